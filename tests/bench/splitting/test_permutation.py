import numpy as np
import pandas as pd
import pytest

from bench.splitting.fold import Fold
from bench.splitting.permutation import plan_permutations

SPEAKERS = np.repeat(np.arange(8), [2, 4, 4, 4, 4, 6, 6, 10])
ROWS = np.arange(len(SPEAKERS))


def draw_permutations(y, fold_indices=SPEAKERS, groups=None, **columns):
    table = pd.DataFrame({"speaker": SPEAKERS, "file": ROWS} | columns)
    folds = [Fold("", ROWS[fold_indices != index], ROWS[fold_indices == index]) for index in np.unique(fold_indices)]
    scheme, description = plan_permutations(table, y[:, None].astype(float), groups, folds)
    return np.array([scheme.permute_labels(0, index)[:, 0] for index in range(300)]), description


def test_speaker_labels_are_permuted_uniformly_among_speakers():
    labels, description = draw_permutations(SPEAKERS < 3)
    by_speaker = labels[:, np.unique(SPEAKERS, return_index=True)[1]]
    assert (labels == by_speaker[:, SPEAKERS]).all()
    assert (by_speaker.sum(axis=1) == 3).all()
    assert by_speaker.mean(axis=0) == pytest.approx(3 / 8, abs=0.09)
    assert description == "among the speakers"


def test_stratified_folds_keep_their_class_counts():
    labels, description = draw_permutations(SPEAKERS % 2, fold_indices=SPEAKERS // 4)
    by_speaker = labels[:, np.unique(SPEAKERS, return_index=True)[1]]
    assert (by_speaker.reshape(-1, 2, 4).sum(axis=2) == 2).all()
    assert len(np.unique(by_speaker, axis=0)) == 36
    assert description == "among the speakers of each fold"


def test_clip_labels_stay_with_their_speaker():
    y = ROWS % 2 + 2 * SPEAKERS
    labels, description = draw_permutations(y)
    assert (labels // 2 == SPEAKERS).all()
    assert (labels.sum(axis=1) == y.sum()).all()
    assert (labels != y).mean() == pytest.approx(0.5, abs=0.03)
    assert description == "among each speaker's clips"


@pytest.mark.parametrize("source", ["session", "file", "groups"])
def test_clips_of_a_recording_keep_one_label(source):
    y = ROWS // 2 % 2
    labels, _ = draw_permutations(y, **{source: ROWS // 2})
    assert (labels[:, ::2] == labels[:, 1::2]).all()
    assert (labels != y).any()


def test_groups_of_several_speakers_keep_one_label():
    families = SPEAKERS // 2
    labels, description = draw_permutations(families % 2, fold_indices=families, groups=families)
    assert (labels == labels[:, np.unique(families, return_index=True)[1]][:, families]).all()
    assert description == "among the groups"
