import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="PyTorch is not installed")

from classifiers.neural.losses import anneal_weights, compute_balancing_weights, compute_weighted_loss  # noqa: E402


def test_balancing_weights_are_inverse_counts():
    codes = np.array([[0, 0], [0, 1], [0, np.nan], [0, np.nan], [1, 1]])
    weights = compute_balancing_weights(codes)
    assert weights.tolist() == [[1, 4], [1, 2], [1, 0], [1, 0], [4, 2]]
    assert anneal_weights(weights, 0.95, 2)[[0, 2]] == pytest.approx(np.array([[1, 1 + 3 * 0.95**2], [1, 0]]))


def test_loss_matches_torch_cross_entropy_and_ignores_unrated_cells():
    outputs, y = torch.randn(5, 2, 2, requires_grad=True), torch.tensor([0, 0, 0, 0, 1])
    codes = np.column_stack([y, np.full(5, np.nan)])
    loss = compute_weighted_loss(
        outputs, torch.tensor(np.nan_to_num(codes)), torch.tensor(compute_balancing_weights(codes)), "classification"
    )
    loss.backward()
    assert loss.item() == pytest.approx(
        torch.nn.functional.cross_entropy(outputs[:, 0], y, torch.tensor([1.0, 4])).item()
    )
    assert not outputs.grad[:, 1].any()
