"""A fold. It is apart from the protocols, so that a worker that fits it need not import pandas."""

from typing import NamedTuple

import numpy as np


class Fold(NamedTuple):
    name: str
    train: np.ndarray  # row indices
    test: np.ndarray
    shared_count: int = 0  # of the first rows of `train`, which all folds of its tuning block have
