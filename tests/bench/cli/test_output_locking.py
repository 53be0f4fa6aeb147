"""The commands lock their output paths, and never replace their inputs."""

import subprocess
import sys
from pathlib import Path

import pytest
from support import write_csv

from bench.storage.locking import lock_output_directory, reserve_output_file

HOLD_LOCK_SCRIPT = """
from pathlib import Path
from bench.storage.locking import lock_output_directory
with lock_output_directory(Path("out")):
    print("locked", flush=True)
    input()
"""
COMMANDS = {
    "run": ("run", "--clf", "ridge", "--out", "out"),
    "train": ("train", "--clf", "ridge", "--preprocess", "none", "--augment", "none", "--out", "out.model"),
    "extract": ("extract", "--out", "out.csv"),
}


def test_locked_directory_is_refused_until_holder_is_killed(run_cli, corpus_options):
    with subprocess.Popen(
        [sys.executable, "-c", HOLD_LOCK_SCRIPT], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        holder.stdout.readline()
        refusals = [run_cli(*COMMANDS["run"], *corpus_options, "--overwrite"), run_cli("report", "out")]
        holder.kill()
    assert all((status, "in use" in stderr) == (2, True) for status, _, stderr in refusals)
    assert run_cli(*COMMANDS["run"], *corpus_options)[0] == 0
    assert not list(Path("out").glob(".*"))


def test_lock_applies_to_symlinked_directory(run_cli, corpus_options):
    Path("out").symlink_to("target")
    with lock_output_directory(Path("target")):
        assert "in use" in run_cli(*COMMANDS["run"], *corpus_options)[2]


@pytest.mark.parametrize("command", ["train", "extract"])
def test_locked_output_file_is_refused(run_cli, corpus_options, command):
    with reserve_output_file(COMMANDS[command][-1], overwrite=False):
        status, _, stderr = run_cli(*COMMANDS[command], *corpus_options)
    assert (status, "in use" in stderr) == (2, True)


def test_refused_run_leaves_no_directory(run_cli):
    assert run_cli("run", "--corpus", "missing", "--out", "new/out")[0] == 2
    assert not Path("new").exists()


@pytest.mark.parametrize("command", ["train", "extract"])
@pytest.mark.parametrize("corpus_path", ["corpus", "corpus/manifest.csv"])
def test_output_file_never_replaces_manifest(run_cli, corpus_manifest, command, corpus_path):
    expected = corpus_manifest.read_bytes()
    status, _, stderr = run_cli(command, "--corpus", corpus_path, "--out", corpus_manifest, "--overwrite")
    assert (status, "is an input" in stderr, corpus_manifest.read_bytes()) == (2, True, expected)


@pytest.mark.parametrize("command", ["train", "extract"])
def test_symlinked_output_file_is_replaced_without_writing_target(run_cli, corpus_options, command):
    output_path = Path(COMMANDS[command][-1])
    Path("annexed").write_text("earlier")
    output_path.symlink_to("annexed")
    assert run_cli(*COMMANDS[command], *corpus_options, "--overwrite")[0] == 0
    assert (output_path.is_symlink(), Path("annexed").read_text()) == (False, "earlier")


def test_model_never_replaces_audio_file(run_cli, clip_table):
    clip = Path(clip_table["file"][0]).copy(Path("clip.wav"))
    expected = clip.read_bytes()
    clip_table.loc[0, "file"] = str(clip.resolve())
    status, _, stderr = run_cli("train", "--corpus", write_csv(clip_table, Path("c")), "--out", clip, "--overwrite")
    assert (status, "is an audio file" in stderr, clip.read_bytes()) == (2, True, expected)
