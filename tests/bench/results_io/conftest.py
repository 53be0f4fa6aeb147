from pathlib import Path

import pytest

from bench.report.page import rendering

FAST_OPTIONS = ("--features", "mfcc", "--clf", "ridge", "--jobs", 1)


@pytest.fixture
def ridge_command(run_cli, corpus_manifest):
    """`bench run` with mfcc and ridge on the test corpus. It takes further arguments."""
    return lambda *arguments: run_cli("run", "--corpus", corpus_manifest, *FAST_OPTIONS, *arguments)


@pytest.fixture
def _stub_figures(monkeypatch):
    files = {"report.html": "page", "figures/intervals.pdf": b"intervals", "figures/map-mfcc.pdf": b"map"}
    monkeypatch.setattr(rendering, "render_page_and_figures", lambda results: files)


@pytest.fixture
def directory_reader():
    """A function that returns the content of each file below a directory, by relative path."""

    def read_files(directory):
        paths = [path for path in Path(directory).rglob("*") if path.is_file()]
        return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}

    return read_files
