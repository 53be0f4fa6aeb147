from pathlib import Path

import numpy as np
import pytest
from support import write_tree
from table_support import CLIP_COUNT, FILES, NOISE, build_clips, read_features, write_table

from benchcore.errors import InputError


def test_repeated_row_is_refused():
    with pytest.raises(InputError, match="more than one row for 2 of the clips"):
        read_features(write_table(file=FILES + FILES[:2], noise=0.5))


@pytest.mark.parametrize(
    "prefix", ["", "./wav/", "../study/wav/", "/mnt/old/study/wav/", "C:\\Users\\me\\Study\\wav\\"]
)
def test_paths_of_same_corpus_match(prefix):
    path = write_table(file=[prefix + Path(file).name for file in FILES[::-1]])
    np.testing.assert_array_equal(read_features(path).values[:, 0], np.float32(NOISE[::-1]))


@pytest.mark.parametrize("prefix", ["/data/other/", "/data/other/wav/", "noisy/", "../other/wav/"])
def test_paths_of_another_corpus_are_refused(prefix):
    with pytest.raises(InputError, match="files of another corpus"):
        read_features(write_table(file=[prefix + Path(file).name for file in FILES], id=FILES))


def test_existing_files_match_by_content(tmp_path):
    for directory, content in (("study", "same"), ("copy", "same"), ("noisy/study", "different")):
        write_tree(tmp_path / directory, dict.fromkeys(FILES, content))
    assert read_features(write_table(file=[f"copy/{file}" for file in FILES])).names == ["noise"]
    with pytest.raises(InputError, match="files of another corpus"):
        read_features(write_table(file=[f"noisy/study/{file}" for file in FILES]))


def test_numeric_ids_do_not_override_mismatched_file_names():
    ids = list(map(str, range(CLIP_COUNT)))
    assert read_features(write_table(file=ids), build_clips().assign(id=ids)).names == ["noise"]
    with pytest.raises(InputError, match="no row for 120"):
        read_features(write_table(file=[f"x{clip_id}.wav" for clip_id in ids], id=ids), build_clips().assign(id=ids))


def test_segments_of_one_file_match_by_numeric_id():
    ids = list(map(str, range(CLIP_COUNT)))
    segments = build_clips().assign(id=ids, file=FILES[0], path=build_clips()["path"][0])
    values = read_features(write_table(file=FILES[0], id=ids[::-1]), segments).values
    np.testing.assert_array_equal(values[:, 0], np.float32(NOISE[::-1]))
