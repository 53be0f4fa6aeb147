from pathlib import Path

import pytest

from bench.experiment.options import make_experiment


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf# a comment\nformat = 1\n", "is empty"),
        ('seed = 1\ncorpus = "Oréau"'.encode("cp1252"), "is not UTF-8: line 2"),
        ('corpus = "data"'.encode("utf-16"), "is UTF-16"),
        (rb'corpus = "C:\Users\me"', "backslash"),
        (rb'corpus = "data\train"', "backslash"),
        (b"seed = 1\nfeatures = mfcc", "line 2 is not TOML"),
        (b'featurs = "mfcc"', "Did you mean 'features'?"),
        (b"seed = 1.5", "not valid"),
        (b"format = 99", "newer serbench"),
    ],
)
def test_invalid_experiment_file_is_refused_with_cause(run_cli, content, cause):
    Path("e.toml").write_bytes(content)
    status, _, stderr = run_cli("run", "e.toml")
    assert (status, stderr.startswith("e.toml"), cause in stderr) == (2, True, True)
    assert "--corpus" not in stderr


def test_byte_order_mark_and_crlf_are_accepted():
    Path("e.toml").write_bytes(b"\xef\xbb\xbfseed = 4\r\nclf = 'ridge'\r\n")
    assert make_experiment("e.toml") == make_experiment(seed=4, clf="ridge")
