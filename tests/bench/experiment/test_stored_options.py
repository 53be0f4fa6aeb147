from pathlib import Path

from support import write_tree

from bench.experiment.options import make_experiment
from bench.experiment.stored_options import build_stored_options


def test_paths_in_linked_experiment_file_are_relative_to_link(tmp_path):
    write_tree(tmp_path, {"annex/objects/key": 'corpus = "data/manifest.csv"', "study/data/manifest.csv": ""})
    Path("study/e.toml").symlink_to("../annex/objects/key")
    assert Path(make_experiment("study/e.toml").corpus[0]).samefile("study/data/manifest.csv")


def test_linked_input_is_stored_by_link_path(tmp_path):
    write_tree(tmp_path, ["annex/key"])
    Path("manifest.csv").symlink_to("annex/key")
    assert build_stored_options(make_experiment(corpus="manifest.csv"), Path("out"))["corpus"] == ("../manifest.csv",)
