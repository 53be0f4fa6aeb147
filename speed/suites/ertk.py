"""IS10 and a nested SVM on RAVDESS, beside ERTK."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd
import soundfile
import yaml
from joblib import cpu_count

from speed.harness import SHARED_DIRECTORY, Row, measure_medians, time_bench_run, time_command, time_with_cache_copy

CORPUS = SHARED_DIRECTORY / "data/ravdess"
CACHED_CASES = (("svm", "auto"), ("svm", "block"), ("kernel-ridge", "auto"), ("kernel-ridge", "fold"))


def run_suite(work_directory: Path) -> Iterator[Row]:
    if "ERTK_BIN" not in os.environ:
        raise SystemExit("Set ERTK_BIN to the bin directory of an environment that has ERTK. See docs/speed.md.")
    bin_directory, options = Path(os.environ["ERTK_BIN"]), {"corpus": CORPUS, "features": "is10"}
    _write_ertk_corpus(work_directory)
    empty_cache, feature_cache = work_directory / "empty", work_directory / "features"
    empty_cache.mkdir()
    time_bench_run(feature_cache, **options, clf="random")

    def time_ertk_extraction() -> float:
        paths = (work_directory / "files.txt", work_directory / "is10.nc")
        flags = ("--processor", "opensmile", "--corpus", "ravdess", "--n_jobs", cpu_count(), "opensmile_config=IS10")
        return time_command(bin_directory / "ertk-dataset", "process", *paths, *flags).seconds

    def time_ertk_fit() -> float:
        (work_directory / "ertk.csv").unlink(missing_ok=True)
        return time_command(bin_directory / "ertk-cli", "exp2", work_directory / "experiment.yaml").seconds

    cached_timers: dict[str, Callable[[], float]] = {
        f"{clf}, --tuning-scope {scope}": partial(
            time_with_cache_copy, feature_cache, **options, clf=clf, **{"tuning-scope": scope}
        )
        for clf, scope in CACHED_CASES
    }
    cold_timer = partial(time_with_cache_copy, empty_cache, **options)
    seconds = measure_medians(
        {"extraction": time_ertk_extraction, "svm": cold_timer, "fit": time_ertk_fit, **cached_timers}
    )
    cases = [("svm", "nothing", seconds["extraction"] + seconds["fit"])]
    cases += [(name, "features", seconds["fit"]) for name in cached_timers]
    for name, cached, ertk_seconds in cases:
        times = {"ERTK, s": ertk_seconds, "bench, s": seconds[name], "Ratio": ertk_seconds / seconds[name]}
        yield {"Classifier": name, "Cached": cached} | times


def _write_ertk_corpus(directory: Path) -> None:
    """Write the experiment to `directory`, and the corpus as WAV files, since ERTK reads no FLAC."""
    table = pd.read_csv(CORPUS / "manifest.csv", dtype=str)
    table["name"] = [Path(file).stem for file in table["file"]]
    files = [directory / f"{name}.wav" for name in table["name"]]
    for source, file in zip(table["file"], files, strict=True):
        soundfile.write(file, *soundfile.read(CORPUS / source, dtype="int16"))
    (directory / "files.txt").write_text("".join(f"{file}\n" for file in files))
    table.assign(label=table["emotion"])[["name", "label"]].to_csv(directory / "label.csv", index=False)
    table[["name", "speaker"]].to_csv(directory / "speaker.csv", index=False)
    corpus = {"name": "ravdess", "partitions": ["label", "speaker"], "subsets": {"all": {"clips": "files.txt"}}}
    grid = {"kernel": ["rbf"], "C": [0.1, 1, 10, 100], "gamma": [gamma / 1582 for gamma in (0.25, 1, 4)]}
    experiment = {
        "data": {
            "datasets": {"ravdess": {"path": str(directory / "corpus.yaml")}},
            "features": str(directory / "is10.nc"),
        },
        "model": {"type": "sk/svm", "config": {}, "param_grid": grid},
        "training": {"n_jobs": cpu_count()},
        "eval": {"cv": {"part": "speaker", "kfold": -1}, "inner_kfold": 3, "inner_part": "speaker"},
        "results": str(directory / "ertk.csv"),
    }
    for name, content in (("corpus", corpus), ("experiment", experiment)):
        (directory / f"{name}.yaml").write_text(yaml.safe_dump(content))
