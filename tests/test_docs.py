"""The docs. `sh` and `python` blocks are run in order; `console` blocks need data or a model, and are parsed."""

import re
import runpy
import shlex
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from support import write_csv

import bench
import classifiers
import featuresets
from bench.cli.parser import parse_arguments
from bench.evaluation.cells import parse_cells
from bench.experiment.options import make_experiment
from bench.plugins import load_catalogs

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md")), ROOT / "results/README.md"]


def find_code_blocks(page, *languages):
    matches = re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page.read_text("utf-8"))
    return [(language, text) for language, text in matches if language in languages]


def parse_commands(text):
    return [
        shlex.split(line, comments=True)[1:]
        for line in text.replace("\\\n", "").splitlines()
        if line.startswith("bench ")
    ]


def copy_tutorial_recordings(clip_table):
    """Lay out one clip of each speaker and emotion as the tutorial does, with s0 as its new speaker."""
    for row in clip_table.drop_duplicates(["speaker", "emotion"]).itertuples():
        directory, speaker = ("new", "16") if row.speaker == "s0" else ("recordings", row.speaker)
        Path(directory).mkdir(exist_ok=True)
        shutil.copy(row.file, f"{directory}/{speaker}_{row.emotion}_01.wav")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if find_code_blocks(page, "sh", "python")], ids=lambda page: page.name
)
def test_page_commands_run(page, clip_table, run_cli, monkeypatch, tmp_path):
    if re.search("-embedding|attention", str(find_code_blocks(page, "sh"))) and not find_spec("torch"):
        pytest.skip("PyTorch is not installed")
    if "bench export" in str(find_code_blocks(page, "sh")) and not find_spec("onnx"):
        pytest.skip("onnx is not installed")
    shutil.copytree(Path(clip_table["file"][0]).parent, "corpus")
    write_csv(clip_table.assign(file=[Path(file).name for file in clip_table["file"]]), Path("corpus"))
    copy_tutorial_recordings(clip_table)
    monkeypatch.syspath_prepend(tmp_path)
    if "--clear" in page.read_text("utf-8"):
        monkeypatch.setenv("BENCH_CACHE", "separate_cache")
    namespace = {}
    for language, text in find_code_blocks(page, "sh", "python"):
        if language == "sh":
            for arguments in parse_commands(text):
                status, output, errors = run_cli(*arguments)
                assert status == 0, (arguments, output, errors)
        elif file := re.match(r"# (\w+\.py)\n", text):
            Path(file[1]).write_text(text)
        else:
            exec(text, namespace)


@pytest.mark.parametrize(
    "arguments",
    [
        arguments
        for page in PAGES
        for _, text in find_code_blocks(page, "console")
        for arguments in parse_commands(text)
    ],
    ids=" ".join,
)
def test_console_command_is_valid(arguments, monkeypatch):
    pytest.importorskip("transformers", reason="transformers is not installed")
    monkeypatch.chdir(ROOT)
    assert parse_cells(make_experiment(**parse_arguments(arguments[0], arguments[1:])), load_catalogs())


@pytest.mark.parametrize("file", sorted(ROOT.glob("results/*/experiment.toml")), ids=lambda file: file.parent.name)
def test_published_experiment_is_valid_and_indexed(file):
    pytest.importorskip("transformers", reason="transformers is not installed")
    if not file.parent.name[0].isdigit():  # those named by a date are a user's own
        linked_name = "experiment.toml" if file.parent.name == "best" else "results.md"  # the recipe has no corpus
        assert f"({file.parent.name}/{linked_name})" in (ROOT / "results/README.md").read_text("utf-8")
        assert parse_cells(make_experiment(file), load_catalogs())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text("utf-8")):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_api_reference_has_every_public_name():
    names = set(re.findall(r"`(?:\w+\.)?(\w+)", (ROOT / "docs/api.md").read_text("utf-8")))
    classes = (bench.Results, bench.Study, bench.Preview, bench.Model)
    attributes = re.findall(r"(?m)^    (\w+): ", "\n".join(cls.__doc__ for cls in classes))
    assert "scores" in attributes
    assert {*bench.__all__, *featuresets.__all__, *classifiers.__all__, *attributes} - names == set()


@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/*.md")), ids=lambda page: page.name)
def test_page_is_listed_in_the_readme(page):
    assert f"(docs/{page.name})" in (ROOT / "README.md").read_text("utf-8")


def test_architecture_paths_exist():
    paths = re.findall(r"`(\w+/[\w/.]*)`", (ROOT / "docs/architecture.md").read_text("utf-8"))
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_example_runs(corpus_manifest, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["example", str(corpus_manifest)])
    runpy.run_path(str(ROOT / "examples/compare_featuresets.py"), run_name="__main__")
    assert "mfcc+brightness" in capsys.readouterr().out
