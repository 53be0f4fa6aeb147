import pytest
from screening_support import make_study, run_study

from bench.report.summary import conclude_run, list_findings, summarize_run

PITCH, RATE = "metadata:columns=pitch", "metadata:columns=rate"


@pytest.fixture
def study(tmp_path):
    """`pitch` separates the two classes perfectly, and `rate` is noise."""
    return make_study(tmp_path, effect=20)


def run_clips(table, directory, **options):
    return run_study(table, directory, aggregate="", **options)


def test_conclusion_of_one_cell_has_its_score_interval_and_chance(study, tmp_path):
    results = run_clips(study, tmp_path, features=PITCH)
    low, chance = (100 * results.scores[name][0] for name in ("low", "chance"))
    assert conclude_run(results) == (
        f"{PITCH} × ridge:alpha=1 reaches UAR 100.0 (95% CI {low:.1f} to 100.0). Chance UAR is {chance:.1f}."
    )


def test_conclusion_says_if_chance_is_within_the_interval(study, tmp_path):
    assert conclude_run(run_clips(study, tmp_path, features=RATE)).endswith(", which is within that interval.")


@pytest.mark.parametrize(
    ("tied_count", "expected"),
    [
        (0, "and differs from every other cell."),
        (2, f"but {PITCH} × ridge:alpha=2 and {PITCH} × ridge:alpha=3 cannot be told from it."),
        (5, f"{PITCH} × ridge:alpha=4 and 2 more cells cannot be told from it."),
        (6, "but no other cell can be told from it."),
    ],
)
def test_conclusion_names_the_tied_cells(study, tmp_path, tied_count, expected):
    results = run_clips(study, tmp_path, features=PITCH, clf=[f"ridge:alpha={alpha}" for alpha in range(1, 8)])
    results.comparisons["tied_with_best"] = results.comparisons.index <= tied_count
    assert conclude_run(results).startswith(f"{PITCH} × ridge:alpha=1 ")
    assert expected in conclude_run(results)


def test_conclusion_names_no_winner_without_a_paired_test(study, tmp_path):
    conclusion = conclude_run(run_clips(study, tmp_path, features=[RATE, PITCH], protocol="split"))
    assert conclusion.startswith(
        f"{PITCH} × ridge:alpha=1 scores highest, with UAR 100.0, but the speakers are too few"
    )


def test_findings_count_skipped_clips_and_name_failures(study, tmp_path):
    study.loc[[34, 35], "file"] = ["absent1.wav", "absent2.wav"]
    results = run_clips(study, tmp_path, features=PITCH)
    results.record.cells[0].failure = "out of memory"
    findings = dict(list_findings(results))
    assert findings["Skipped"] == "2 clips, such as absent1.wav: no such file."
    assert findings["Failed"].endswith("out of memory")
    assert conclude_run(results) == "No cell could be scored."


def test_summary_has_a_significant_gap_as_a_finding_and_not_as_a_table(study, tmp_path):
    results = run_clips(study, tmp_path, features=PITCH)
    assert "Largest gap" in repr(results)
    assert [table.title for table in summarize_run(results).tables] == ["Scores"]
    assert "Gap" not in dict(list_findings(results))
    gap = {"best_value": "male", "worst_value": "female", "best_score": 0.9, "worst_score": 0.6, "low": 0.01}
    results.gaps.loc[results.gaps["column"] == "sex", list(gap)] = list(gap.values())
    assert dict(list_findings(results))["Gap"] == "The best cell's UAR is 90.0 for sex male and 60.0 for female."
