"""`is10` × `xgboost` on RAVDESS: the whole command, beside the stock script's folds, of which each core runs one."""

import runpy
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import mean

import numpy as np
import pandas as pd
from joblib import Parallel, cpu_count, delayed

from speed.harness import (
    SHARED_DIRECTORY,
    Row,
    measure_medians,
    time_bench_command,
    time_bench_run,
    time_with_cache_copy,
)

CORPUS = SHARED_DIRECTORY / "data/ravdess"
CLIP_COUNTS = (500, 1440)


def run_suite(work_directory: Path) -> Iterator[Row]:
    cache, manifest, path = work_directory / "cache", work_directory / "sample.csv", work_directory / "is10.parquet"
    options = {"corpus": manifest, "audio-root": CORPUS, "features": "is10"}
    for clip_count in CLIP_COUNTS:
        pd.read_csv(CORPUS / "manifest.csv").sample(clip_count, random_state=0).to_csv(manifest, index=False)
        time_bench_run(cache, **options, clf="random")
        time_bench_command("extract", "--overwrite", **options, out=path, cache=cache)
        timers = {
            "plain.py, s": partial(estimate_baseline_seconds, pd.read_parquet(path)),
            "bench, s": partial(time_with_cache_copy, cache, **options, clf="xgboost"),
        }
        seconds = measure_medians(timers)
        yield {"Clips": clip_count} | seconds | {"Ratio": seconds["plain.py, s"] / seconds["bench, s"]}


def estimate_baseline_seconds(features: pd.DataFrame) -> float:
    """Return the seconds of all folds on the output of `bench extract`, without the script's start-up."""
    x = features.filter(regex="^is10_").to_numpy(np.float32)
    y, speakers = (features[column].factorize()[0] for column in ("emotion", "speaker"))
    fold_seconds = Parallel(-1)(delayed(_time_fold)(x, y, speakers, speaker) for speaker in range(cpu_count()))
    return mean(fold_seconds) * (speakers.max() + 1) / cpu_count()


def _time_fold(x: np.ndarray, y: np.ndarray, speakers: np.ndarray, speaker: int) -> float:
    import xgboost  # noqa: F401  (so that its import is not timed)

    predict = runpy.run_path(str(SHARED_DIRECTORY / "baselines/plain.py"))["predict"]
    start_time = time.perf_counter()
    predict("xgboost", x, y, speakers, np.flatnonzero(speakers != speaker), np.flatnonzero(speakers == speaker))
    return time.perf_counter() - start_time
