import pandas as pd
import pytest
from screening_support import make_study, run_study
from support import PLAIN_TRAINING, write_csv

import bench
from benchcore.errors import InputError

SETTINGS = {"features": "mfcc", "clf": "ridge", "preprocess": "none", "augment": "none", "jobs": 1}


@pytest.fixture
def study(tmp_path):
    table = make_study(tmp_path)
    return table.assign(
        ill=(table["diagnosis"] == "patient").astype(int), odd=table["speaker"].isin(["s0", "s3", "s4"])
    )


def train_and_load(study, tmp_path, **options):
    manifest = write_csv(study.query("split == 'train'"), tmp_path / "train")
    bench.train(manifest, aggregate="speaker", out="study.model", **PLAIN_TRAINING | SETTINGS | options)
    return bench.load_model("study.model")


@pytest.mark.parametrize(
    ("options", "fold_column", "model_column"),
    [
        ({"target": "diagnosis"}, "p_patient", "p_patient"),
        ({"target": "ill,odd"}, "p_1", "p_ill"),
        ({"target": "severity", "task": "regression"}, "predicted", "severity"),
    ],
)
def test_saved_model_aggregates_as_its_fold_does(study, tmp_path, options, fold_column, model_column):
    target = options["target"].split(",")[0]
    groups = run_study(study, tmp_path, protocol="split", **SETTINGS | options).group_predictions
    expected = groups[groups["target"] == target]
    model = train_and_load(study, tmp_path, **options)
    table = model.predict(corpus=study.query("split == 'test'"), keep_non_speech=True, jobs=1)
    assert table[["group", "clip_count"]].to_numpy().tolist() == expected[["group", "clip_count"]].to_numpy().tolist()
    assert table[model_column].tolist() == pytest.approx(expected[fold_column].tolist(), abs=1e-5)
    assert table[target].tolist() == pytest.approx(expected["predicted"].tolist(), abs=1e-5)


def test_clips_without_groups_get_a_row_each(study, tmp_path):
    model, options = train_and_load(study, tmp_path, target="diagnosis"), {"keep_non_speech": True, "jobs": 1}
    files = study["file"][:3].tolist()
    by_clip = model.predict(files, **options)
    assert len(by_clip) == 3
    assert model.predict(files, one_speaker=True, **options)["p_patient"].tolist() == pytest.approx(
        [by_clip["p_patient"].mean()]
    )
    unnamed = pd.DataFrame({"file": files})
    assert len(model.predict(corpus=unnamed, aggregate="none", **options)) == 3
    with pytest.raises(InputError, match="add --aggregate none"):
        model.predict(corpus=unnamed, **options)
    with pytest.raises(InputError, match="Name a --corpus"):
        model.predict(files, aggregate="speaker", **options)
