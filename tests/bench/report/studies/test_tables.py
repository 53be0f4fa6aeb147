from pathlib import Path

import pytest
from support import run_bench, write_csv


@pytest.mark.parametrize(("south_modes", "is_stated"), [(["speaker"], True), (["speaker", "train"], False)])
def test_ranking_states_speaker_normalization_only_if_all_runs_used_it(
    run_cli, clip_table, tmp_path, south_modes, is_stated
):
    clip_table = clip_table.assign(emotion=clip_table["loud"])
    directories = []
    for name, rows, modes in (("north", clip_table[:36], ["speaker"]), ("south", clip_table[36:], south_modes)):
        manifest = write_csv(rows, tmp_path / name)
        for mode in modes:
            directories.append(run_bench(manifest, clf="ridge", normalize=mode).save(f"{name}-{mode}"))
    status, stdout, _ = run_cli("report", *directories)
    assert (status, "With normalisation by speaker" in stdout) == (0, is_stated)


def test_systems_are_ranked_across_corpora(run_cli, clip_table, tmp_path):
    clip_table = clip_table.assign(emotion=clip_table["loud"])
    run_bench(write_csv(clip_table[:36], tmp_path / "north"), clf="random,ridge,svm").save("north-out")
    run_bench(write_csv(clip_table[36:], tmp_path / "south"), clf="random,ridge").save("south-out")
    ranking, north, south = run_cli("report", "north-out", "south-out", "--out", "both")[1].split("\n# ")
    assert (north[:5], "95% CI" in south, "2 classes" in ranking) == ("north", True, True)
    assert Path("both/results.tex").read_text("utf-8").count("paragraph{Methods}") == 3
    lines = [line.replace(" ", "").split("|") for line in ranking.splitlines() if line.startswith("| mfcc ×")]
    assert [(line[1], line[4]) for line in lines] == [
        ("mfcc×ridge", "1.00"),
        ("mfcc×random", "2.00"),
        ("mfcc×svm", "–"),
    ]
