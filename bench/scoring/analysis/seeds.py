"""Each cell's score under each of several seeds."""

from itertools import product

import pandas as pd

from bench.scoring.compared_cells import ComparedCells

SEED_SCORE_COLUMNS = ["features", "classifier", "seed", "score"]


def tabulate_seed_scores(results: ComparedCells) -> pd.DataFrame:
    """Return `SEED_SCORE_COLUMNS`, with the overall primary metric. A run with one seed has no rows."""
    seeds = results.experiment.seeds
    if len(seeds) == 1 or not results.cells:
        return pd.DataFrame(columns=SEED_SCORE_COLUMNS)
    keys = [(*cell, seed) for cell, seed in product(results.cells, seeds)]
    return pd.DataFrame(keys, columns=SEED_SCORE_COLUMNS[:-1]).assign(
        score=results.estimates.seed_scores[:, -1].ravel()
    )
