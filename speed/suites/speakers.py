"""Leaving out each of 100 speakers, beside ten folds of the same clips, as whole commands."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import pandas as pd

from speed.feature_tables import generate_features, write_feature_table, write_noise_corpus
from speed.harness import Row, measure_medians, time_bench_run, time_with_cache_copy

CLIP_COUNT, SPEAKER_COUNT = 2000, 100
COLUMN_COUNTS = (88, 1582)
PROTOCOLS = {"Ten folds, s": "kfold:10", "Leave one out, s": "loso"}
LABELS = {"of clips": {}, "of speakers": {"target": "diagnosis", "aggregate": "speaker"}}


def run_suite(work_directory: Path) -> Iterator[Row]:
    _, y, speakers = generate_features(CLIP_COUNT, SPEAKER_COUNT, 1)
    manifest, cache = write_noise_corpus(work_directory / "corpus", y, speakers), work_directory / "cache"
    pd.read_csv(manifest).assign(diagnosis=[f"group{code}" for code in speakers % 2]).to_csv(manifest, index=False)
    for column_count in COLUMN_COUNTS:
        x, _, _ = generate_features(CLIP_COUNT, SPEAKER_COUNT, column_count)
        table = write_feature_table(work_directory / "generated.parquet", x)
        options = {"corpus": manifest, "table": table, "features": "generated"}
        time_bench_run(cache, **options, clf="random", protocol="kfold:2")  # decodes the clips
        for clf, labels in product(("svm", "ridge"), LABELS):
            time_run = partial(time_with_cache_copy, cache, **options, **LABELS[labels], clf=clf)
            seconds = measure_medians({name: partial(time_run, protocol=value) for name, value in PROTOCOLS.items()})
            ratio = seconds["Leave one out, s"] / seconds["Ten folds, s"]
            yield {"Classifier": clf, "Columns": column_count, "Labels": labels} | seconds | {"Ratio": ratio}
