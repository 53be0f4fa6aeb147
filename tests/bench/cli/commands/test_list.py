from itertools import pairwise

from featuresets.catalog import FEATURESETS
from featuresets.costs import COSTS


def test_list_shows_names_and_parameters(run_cli):
    status, stdout, _ = run_cli("list")
    assert status == 0
    assert all(word in stdout for word in ("rmfcc", ":order=16", ":C=0.1/1/10/100", "embedding", "ravdess", "demo"))


def test_list_shows_what_each_featureset_costs_and_needs(run_cli):
    lines = run_cli("list")[1].splitlines()
    next_lines = {line.partition(" ")[0]: next_line for line, next_line in pairwise(lines)}
    assert set(FEATURESETS) - set(COSTS) == {"metadata", "hf"}
    assert f"Costs {COSTS['is10'].seconds_per_minute} s for a minute of audio" in next_lines["is10"]
    assert "Needs openSMILE (non-commercial licence)." in next_lines["is10"]
    assert "a download of 1.0 GB" in next_lines["whisper-small"]
    assert "the deep extra" in next_lines["gru"]
