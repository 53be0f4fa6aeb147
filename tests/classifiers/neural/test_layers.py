import pytest

torch = pytest.importorskip("torch", reason="PyTorch is not installed")

from classifiers.neural.layers import Heads  # noqa: E402


def test_heads_have_independent_weights():
    heads = Heads(5, (4, 3), target_count=2, output_count=2)
    heads(torch.randn(8, 5))[:, 0].sum().backward()
    assert not any(weight.grad.chunk(2)[1].any() for weight in heads.parameters())
