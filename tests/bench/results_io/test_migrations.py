import shutil
from pathlib import Path

import pytest

import bench as api

FORMAT_1_RUN = Path(__file__).parents[2] / "fixtures/format-1/kfold-run"


def load_format_1_experiment(title, file_options):
    """Load a format-1 directory whose results.md has `title`, and whose experiment file has `file_options`."""
    shutil.copytree(FORMAT_1_RUN, "out")
    Path("out/results.md").write_text(f"# {title}\n")
    Path("out/experiment.toml").write_text(f"format = 1\n{file_options}\n")
    return api.load_results("out").experiment


@pytest.mark.parametrize(
    ("description", "file_protocol", "expected"),
    [
        ("leave one speaker out", "kfold:3", "loso"),
        ("leave one speaker out, normalised by speaker", "cross", "loso"),
        ("3 speaker folds", "loso", "kfold:3"),
        ("the corpus's own split, speaker-dependent", "loso", "split"),
        (r"leave one site\_ out", "loso", "group:site_"),
        ("leave one corpus out", "loso", "cross"),
        ("leave one corpus out", "group:corpus", "group:corpus"),
        ("2 of 6 speakers held out", "holdout:0.34", "holdout:0.34"),
        ("3 of 6 speakers held out", "holdout:0.34", "holdout:0.5"),
        ("a title that the user wrote", "kfold:3", "kfold:3"),
    ],
)
def test_protocol_in_title_overrides_experiment_file(description, file_protocol, expected):
    assert load_format_1_experiment(f"synthetic: {description}", f'protocol = "{file_protocol}"').protocol == expected


@pytest.mark.parametrize(
    ("qualifiers", "expected"),
    [("", ()), (" (synthetic speech)", ()), (" (synthetic speech, sex=male, take=1/2)", ("sex=male", "take=1/2"))],
)
def test_filters_in_title_override_experiment_file(qualifiers, expected):
    assert load_format_1_experiment(f"synthetic{qualifiers}: 3 speaker folds", 'where = "sex=female"').where == expected
