import errno
import shutil
from pathlib import Path

import pytest
from support import run_bench, write_tree

import bench as api
from bench.storage.inventory import find_owned_files


@pytest.mark.usefixtures("_stub_figures")
@pytest.mark.parametrize("name", ["figures/intervals.pdf", "figures/map-mfcc.pdf", "run.json", "experiment.toml"])
def test_user_file_is_not_replaced_even_with_overwrite(ridge_command, name, directory_reader):
    write_tree(Path("paper"), {name: "user content"})
    status, _, stderr = ridge_command("--out", "paper", "--report", "--overwrite")
    assert (status, name in stderr) == (2, True)
    assert directory_reader("paper") == {name: b"user content"}


@pytest.mark.usefixtures("_stub_figures")
@pytest.mark.parametrize("name", ["figures/intervals.pdf", "results.tex"])
def test_edited_output_is_not_replaced_by_run_or_report(ridge_command, run_cli, name, directory_reader):
    ridge_command("--out", "paper", "--report")
    Path("paper", name).write_text("user content")
    expected = directory_reader("paper")
    assert ridge_command("--out", "paper", "--overwrite")[0] == run_cli("report", "paper")[0] == 2
    assert directory_reader("paper") == expected


@pytest.mark.usefixtures("_stub_figures")
def test_user_copy_of_figure_is_kept_on_rerun(ridge_command):
    ridge_command("--out", "paper", "--report")
    shutil.copy("paper/figures/intervals.pdf", "paper/figures/map-submitted.pdf")
    assert ridge_command("--out", "paper", "--seed", 1, "--overwrite")[0] == 0
    assert Path("paper/figures/map-submitted.pdf").read_bytes() == b"intervals"


def test_line_ending_conversion_preserves_ownership(ridge_command, directory_reader):
    ridge_command("--out", "out")
    files = {name: content.replace(b"\n", b"\r\n") for name, content in directory_reader("out").items()}
    assert find_owned_files(write_tree(Path("out"), files)) == files.keys()
    assert len(api.load_results("out").predictions) == 60


@pytest.mark.parametrize("method_name", ["write_bytes", "move"])
def test_write_error_is_rolled_back(corpus_manifest, monkeypatch, method_name, directory_reader):
    expected = directory_reader(run_bench(corpus_manifest, clf="ridge").save("out"))
    results = run_bench(corpus_manifest, clf="random")
    original_method = getattr(Path, method_name)

    def fail_on_sixth_file(path, argument):
        if path.name == "new5":
            raise OSError(errno.ENOSPC, "No space left on device")
        return original_method(path, argument)

    monkeypatch.setattr(Path, method_name, fail_on_sixth_file)
    with pytest.raises(api.InputError, match="No space left"):
        results.save("out", overwrite=True)
    assert directory_reader("out") == expected


def test_annexed_results_are_replaced_without_writing_through_links(ridge_command, run_cli, directory_reader):
    ridge_command("--out", "out")
    Path("annex").mkdir()
    annex_directory = Path("out").move("annex/objects")
    Path("out").mkdir()
    for path in annex_directory.iterdir():
        Path("out", path.name).symlink_to(Path("..", path))
    expected = directory_reader(annex_directory)
    assert len(api.load_results("out").predictions) == 60
    assert run_cli("run", "out/experiment.toml", "--jobs", 1, "--out", "out")[0] == 0
    assert not any(path.is_symlink() for path in Path("out").iterdir())
    assert directory_reader(annex_directory) == expected
