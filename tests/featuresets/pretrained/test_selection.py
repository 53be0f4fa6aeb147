import numpy as np

from benchcore.context import Context
from featuresets.pretrained.selection import LayerSelection


def test_tuning_selects_discriminative_layers():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(600, 8, 30)).astype("f4"), rng.integers(2, size=(600, 1)).astype(float)
    x[:, 4:6] += 0.25 * y[..., None]
    assert LayerSelection(8, Context()).fit(x.reshape(600, -1), y, np.arange(600) % 6).fit_info_[0]["layers"] == "5-6"


def test_steady_tuning_keeps_default_among_equivalent_layers():
    def count_default_selections(steady_tuning):
        selection, selected_ranges = LayerSelection(4, Context(steady_tuning=steady_tuning)), []
        for seed in range(8):
            rng = np.random.default_rng(seed)
            y = rng.integers(2, size=(120, 1)).astype(float)
            x = (rng.normal(size=(120, 1, 10)) + 0.5 * y[..., None] + rng.normal(0, 0.3, (120, 4, 10))).astype("f4")
            selected_ranges.append(selection.fit(x.reshape(120, -1), y, np.arange(120) % 6).fit_info_[0]["layers"])
        return selected_ranges.count("2-4")

    assert count_default_selections(True) >= 7 > count_default_selections(False)
