import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from classifiers.neural.capture_gate import CaptureGate


def test_graph_capture_excludes_other_threads():
    gate, active_folds, overlaps = CaptureGate(), set(), []

    def train_fold(index):
        with gate.share_device():
            for step in range(20):
                gate.wait_for_captures()
                if step == index:
                    with gate.reserve_device():
                        active_folds.add(index)
                        time.sleep(0.002)
                        overlaps.append(active_folds - {index})
                        active_folds.remove(index)
                active_folds.add(index)
                time.sleep(0.001)
                active_folds.remove(index)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(train_fold, range(12), timeout=60))
    assert overlaps == [set()] * 12


def test_failed_capture_releases_device():
    gate = CaptureGate()

    def capture_graph(error=None):
        with gate.share_device(), gate.reserve_device():
            if error:
                raise error
        return "captured"

    with ThreadPoolExecutor(2) as pool:
        with pytest.raises(RuntimeError, match="out of memory"):
            pool.submit(capture_graph, RuntimeError("out of memory")).result(10)
        assert pool.submit(capture_graph).result(10) == "captured"
