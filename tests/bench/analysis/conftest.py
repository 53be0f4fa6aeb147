from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import pytest
from support import run_bench, write_audio, write_csv

EMOTIONS = ("angry", "happy", "sad")


@pytest.fixture(scope="session")
def study_directory(tmp_path_factory):
    """A manifest of 8 speakers, and three feature tables with the columns `planted`, `noise` and `faint`.

    `planted` follows the emotion in the tables `strong` and `weak`, and in `uneven` only for women.
    """
    directory, rng = tmp_path_factory.mktemp("study"), np.random.default_rng(0)
    rows = product(range(8), ("da", "en"), range(len(EMOTIONS)), range(3))
    table = pd.DataFrame(rows, columns=["speaker", "language", "code", "take"])
    codes, is_female = table["code"].to_numpy(), table["speaker"].to_numpy() % 2 == 0
    files = [f"{index}.wav" for index in table.index]
    for name in files:
        write_audio(directory / name, rng.normal(0, 0.1, 2000))
    manifest = table[["speaker", "language"]].assign(
        file=files,
        recording=table.index // 3,
        sex=np.where(is_female, "female", "male"),
        emotion=np.array(EMOTIONS)[codes],
        arousal=(codes + rng.normal(0, 0.3, len(codes))).round(3),
        loud=(codes == 0).astype(int),
        slow=np.where(table["take"] == 0, "", (codes == 2).astype(int).astype(str)),
    )
    write_csv(manifest, directory)
    for name, signal in {"strong": 3.0, "weak": 0.8, "uneven": 6.0 * is_female}.items():
        features = pd.DataFrame(rng.normal(size=(len(codes), 3)), columns=["planted", "noise", "faint"])
        features["planted"] += signal * (codes - 1)
        features["faint"] += 0.5 * (codes == 1)
        write_csv(features.assign(file=files), directory, f"{name}.csv")
    return directory


@pytest.fixture(scope="session")
def run_study(study_directory):
    """Return a function that runs the tables of `study_directory` that `features` names."""

    def run_tables(features="strong", **options):
        tables = [path for path in study_directory.glob("*.csv") if path.stem in features]
        run = partial(run_bench, study_directory / "manifest.csv", clf="ridge:alpha=1")
        return run(features=features, table=sorted(tables), **options)

    return run_tables
