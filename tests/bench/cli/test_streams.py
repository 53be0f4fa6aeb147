import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from bench.cli import main

COMMANDS = {
    "run": ("run", "--clf", "ridge", "--out", "out"),
    "train": ("train", "--clf", "ridge", "--preprocess", "none", "--augment", "none", "--out", "out.model"),
    "extract": ("extract", "--out", "out.csv"),
}


def open_closed_pipe():
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    return os.fdopen(write_descriptor, "w", buffering=1)


@pytest.mark.skipif(sys.platform == "win32", reason="a closed pipe is no BrokenPipeError on Windows")
@pytest.mark.parametrize(("command", "expected_status"), [("run", 141), ("train", 141), ("extract", 0)])
def test_output_is_saved_when_both_streams_are_closed_pipes(corpus_options, command, expected_status):
    with open_closed_pipe() as stdout, open_closed_pipe() as stderr, redirect_stdout(stdout), redirect_stderr(stderr):
        assert main([*COMMANDS[command], *corpus_options]) == expected_status
    assert Path("out/scores.csv" if command == "run" else COMMANDS[command][-1]).stat().st_size


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_results_are_saved_when_standard_output_is_full(corpus_options, capsys):
    with Path("/dev/full").open("w", buffering=1) as stdout, redirect_stdout(stdout):
        assert main([*COMMANDS["run"], *corpus_options]) == 2
    assert "No space left on device" in capsys.readouterr().err
    assert Path("out/scores.csv").exists()
