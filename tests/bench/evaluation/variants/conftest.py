from uuid import uuid4

import pytest

from bench.evaluation import fold_jobs
from bench.evaluation.dataset import Dataset


@pytest.fixture
def fitted_steps(monkeypatch):
    """Every encoder and pipeline that a fold fits. Features are cached, and fits are not."""
    steps = []

    def wrap_function(fit_step):
        def fit_and_record(*arguments, **options):
            steps.append(fit_step(*arguments, **options))
            return steps[-1]

        return fit_and_record

    for name in ("fit_encoder", "fit_pipeline"):
        monkeypatch.setattr(fold_jobs, name, wrap_function(getattr(fold_jobs, name)))
    monkeypatch.setattr(Dataset, "hash_fold", lambda dataset, fold: uuid4().hex)
    return steps
