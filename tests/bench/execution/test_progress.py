import sys

import pytest

from bench.execution.progress import RemainingTimeEstimator, show_stage


def test_remaining_time_omits_the_startup():
    estimator = RemainingTimeEstimator(total_cost=100)
    for seconds in range(64):  # a model loads for 60 s, and then one job ends each second
        estimator.add_sample(seconds, max(0, seconds - 60))
    assert estimator.estimate_seconds() == pytest.approx(97)


def test_jobs_that_end_together_give_no_estimate():
    estimator = RemainingTimeEstimator(total_cost=100)
    assert estimator.estimate_seconds() is None
    estimator.add_sample(60, 1)
    estimator.add_sample(60.25, 2)
    assert estimator.estimate_seconds() is None


def test_remaining_time_follows_the_recent_rate():
    estimator = RemainingTimeEstimator(total_cost=100)
    for seconds, completed_cost in [(1, 10), (2, 20), (12, 30), (22, 40)]:
        estimator.add_sample(seconds, completed_cost)
    assert estimator.estimate_seconds() == pytest.approx(60)


@pytest.mark.parametrize(("is_terminal", "expected"), [(True, "Auditing…\r         \r"), (False, "")])
def test_stage_is_shown_and_erased_only_on_a_terminal(is_terminal, expected, monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    with show_stage("Auditing"):
        pass
    assert capsys.readouterr().err == expected
