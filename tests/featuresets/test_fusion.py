import numpy as np
from support import wrap_frames

from featuresets.fusion import fuse_blocks


def test_fused_frames_follow_first_block_timing():
    fine, coarse = wrap_frames([np.arange(4.0)[:, None]]), wrap_frames([np.array([[7.0], [9.0]])])
    assert fuse_blocks([fine, coarse])[0].tolist() == [[0, 7], [1, 7], [2, 9], [3, 9]]
