import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bench.splitting.blocks import plan_blocks
from bench.splitting.fold import Fold
from bench.splitting.matrix import iterate_matrix_splits


def leave_speakers_out(speakers):
    masks = (speakers == speaker for speaker in np.unique(speakers))
    return [Fold("", np.flatnonzero(~is_test), np.flatnonzero(is_test)) for is_test in masks]


@given(st.integers(2, 60), st.integers(0, 100))
def test_shared_rows_are_whole_training_speakers_of_every_fold(speaker_count, seed):
    rng = np.random.default_rng(seed)
    speakers = rng.permutation(np.repeat(np.arange(speaker_count), rng.integers(1, 5, speaker_count)))
    folds = leave_speakers_out(speakers)
    folds[0] = folds[0]._replace(train=folds[0].train[1:])  # as if that clip shared audio with a test clip
    for index, block in plan_blocks(folds, speakers).items():
        arranged = block.arrange_fold(folds[index])
        assert index in block.fold_indices
        assert sorted(arranged.train) == folds[index].train.tolist()
        shared_rows, other_rows = np.split(arranged.train, [arranged.shared_count])
        assert set(speakers[shared_rows]).isdisjoint([*speakers[other_rows], *block.fold_indices])


def test_every_tenth_fold_shares_a_block():
    speakers = np.arange(100)
    blocks = plan_blocks(leave_speakers_out(speakers), speakers)
    assert list(blocks[13].fold_indices) == list(range(3, 100, 10))
    assert len(blocks[13].shared_rows) == 90
    assert len(blocks) == 100


def test_folds_that_share_too_few_rows_have_no_block():
    speakers = np.repeat(np.arange(40), [60] + [1] * 39)
    assert set(range(40)) - set(plan_blocks(leave_speakers_out(speakers), speakers)) == {0, 10, 20, 30}


def test_each_corpus_of_a_matrix_has_the_blocks_of_its_own_run():
    speakers, corpora = np.arange(60), np.repeat(["a", "b"], [15, 45])
    splits = iterate_matrix_splits(corpora, speakers.astype(str))
    folds = [Fold(name, np.flatnonzero(~is_excluded), np.flatnonzero(is_test)) for name, is_test, is_excluded in splits]
    block, own_block = (
        plan_blocks(folds, speakers)[2 + 15],
        plan_blocks(leave_speakers_out(speakers[15:]), speakers[15:])[0],
    )
    assert (block.family_size, (block.shared_rows - 15).tolist()) == (45, own_block.shared_rows.tolist())
