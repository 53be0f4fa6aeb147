from pathlib import Path

import pytest
from support import run_bench

import bench as api


def test_join_keeps_baseline_and_names_seeds(corpus_manifest):
    run_bench(corpus_manifest, clf="random,ridge", baseline="random").save("first")
    run_bench(corpus_manifest, clf="ridge", seed=1).save("second")
    assert api.load_results("first", "second").baseline == ("mfcc (seed=0)", "random")


def test_joined_runs_equal_single_run(run_cli):
    for name in ("ridge", "random"):
        run_bench("demo", clf=name).save(name)
    assert run_cli("report", "ridge", "random", "--out", "both")[0] == 0
    assert Path("both/results.md").read_text("utf-8") == repr(run_bench("demo", clf="ridge,random"))


def test_varied_option_appears_in_row_names(corpus_manifest):
    for mode in ("train", "speaker"):
        run_bench(corpus_manifest, normalize=mode).save(mode)
    joined = api.load_results("train", "speaker")
    assert joined.scores["features"].tolist() == ["mfcc (normalize=train)", "mfcc (normalize=speaker)"]
    assert "unlabelled audio" in repr(joined)


def test_shared_speaker_normalization_appears_in_title(corpus_manifest):
    for seed in (1, 2):
        run_bench(corpus_manifest, clf="ridge", normalize="speaker", seed=seed).save(f"seed{seed}")
    assert repr(api.load_results("seed1", "seed2")).splitlines()[0].endswith("normalised by speaker")


@pytest.mark.parametrize(
    ("options", "message"), [({"protocol": "kfold:2"}, "folds"), ({"classes": "sad,angry"}, "clips or labels")]
)
def test_runs_with_different_clips_or_folds_are_refused(run_cli, corpus_manifest, options, message):
    run_bench(corpus_manifest).save("a")
    run_bench(corpus_manifest, **options).save("b")
    status, _, stderr = run_cli("report", "a", "b")
    assert (status, f"differ in their {message}" in stderr) == (2, True)


def test_swept_value_survives_an_equal_cell_of_another_run(corpus_manifest):
    run_bench(corpus_manifest, clf="ridge:alpha=1").save("plain")
    run_bench(corpus_manifest, clf="ridge", sweep="alpha=0.1/1").save("swept")
    assert sorted(api.load_results("plain", "swept").sweep["classifier"]) == ["ridge:alpha=0.1", "ridge:alpha=1"]
