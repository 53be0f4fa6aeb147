"""Traversal of a corpus directory."""

import os
import sys
from itertools import product

import pytest
from support import read_corpus, run_bench, write_audio, write_tree


def test_symlink_cycle_is_followed_once(tmp_path):
    write_tree(tmp_path, ["wav/03a01Wa.wav"])
    (tmp_path / "wav" / "up").symlink_to(tmp_path)
    assert len(read_corpus(tmp_path).table) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="other systems require Unicode file names")
def test_undecodable_directory_names_are_read(tmp_path, run_cli):
    for speaker, (directory, emotion) in product(("01", "02"), ((os.fsdecode(b"Col\x8are"), "C"), ("Joie", "J"))):
        (tmp_path / directory).mkdir(exist_ok=True)
        write_audio(tmp_path / f"{speaker}{emotion}.wav").rename(tmp_path / directory / f"{speaker}-{emotion}-1-1.wav")
    assert len(run_bench(tmp_path).predictions) == 4
    assert len(run_bench(tmp_path, pattern="{emotion}/{speaker}-*").predictions) == 4
    _, _, stderr = run_cli("extract", tmp_path, "--features", "mfcc", "--out", "x.csv", "--jobs", 1)
    assert stderr == "Saved 4 rows in x.csv\n"
