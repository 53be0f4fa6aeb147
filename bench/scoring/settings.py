"""The tables of a run's swept parameters, and of the settings that its folds selected."""

from collections.abc import Sequence

import pandas as pd

from bench.scoring.estimates import Estimates
from bench.scoring.record import CellRecord

SWEEP_COLUMNS = ["features", "classifier", "parameter", "value", "score", "low", "high"]
TUNED_SETTING_COLUMNS = ["features", "classifier", "component", "fold", "setting", "inner_score", "selected"]
AUXILIARY_COMPONENT = "auxiliary corpus"


def tabulate_sweep(cells: Sequence[CellRecord], estimates: Estimates) -> pd.DataFrame:
    """Return the overall primary score for each swept parameter of the scored `cells`, which `estimates` are of."""
    low, high = estimates.compute_intervals()
    rows = [
        (cell.features, cell.classifier, parameter, value, estimates.scores[index, -1], low[index, -1], high[index, -1])
        for index, cell in enumerate(cells)
        for parameter, value in cell.sweep.items()
    ]
    return pd.DataFrame(rows, columns=SWEEP_COLUMNS)


def tabulate_tuned_settings(cells: Sequence[CellRecord]) -> pd.DataFrame:
    """Return a row for each fold and each candidate of a tuned featureset or of the auxiliary corpora's weight."""
    rows = []
    for cell in cells:
        for component, fit_infos_by_fold in [*cell.encoders.items(), (AUXILIARY_COMPONENT, cell.chosen)]:
            for fold, fit_infos in fit_infos_by_fold.items():
                # All targets share the weight, so the first has its selection.
                for fit_info in fit_infos[:1] if component == AUXILIARY_COMPONENT else fit_infos:
                    rows += [
                        (cell.features, cell.classifier, component, fold, label, score, label == fit_info["selected"])
                        for label, score in fit_info.get("inner_scores", {}).items()
                    ]
    return pd.DataFrame(rows, columns=TUNED_SETTING_COLUMNS).astype({"inner_score": float, "selected": bool})
