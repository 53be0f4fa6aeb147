import numpy as np
import pytest
from support import PLAIN_TRAINING, run_bench

import bench
from bench.corpora.synthesis import synthesize_speech
from benchcore.context import Context
from benchcore.errors import InputError
from featuresets.catalog import parse_features

torch = pytest.importorskip("torch", reason="PyTorch is not installed")
pytest.importorskip("onnxruntime", reason="onnxruntime is not installed")

from featuresets.pretrained.quantization import QuantizedLinear  # noqa: E402


@pytest.mark.parametrize("column_count", [7, 48, 256])
def test_quantized_linear_is_accurate_for_rows_of_any_scale(column_count):
    torch.manual_seed(column_count)
    linear = torch.nn.Linear(column_count, 64, bias=False).requires_grad_(False)
    rows = torch.randn(2, 5, column_count) * torch.logspace(-3, 3, 5)[:, None]
    rows[..., 0] *= 30
    quantized, expected = QuantizedLinear(linear, "key"), linear(rows)
    assert ((quantized(rows) - expected).norm(dim=-1) / expected.norm(dim=-1)).max() < 0.04
    assert not quantized(torch.zeros(1, 3, column_count)).any()


@pytest.mark.parametrize("name", ["whisper", "wav2vec2", "hubert", "wavlm"])
def test_int8_approximates_float32(checkpoint_directories, name):
    featureset = parse_features(f"hf:model={checkpoint_directories[name]}")[0].featureset
    exact, quantized = (
        featureset.get_extractor("vector", Context(precision=precision)).extract(synthesize_speech(0, "sad", 0))
        for precision in ("float32", "int8")
    )
    assert 0 < np.linalg.norm(quantized - exact) < 0.03 * np.linalg.norm(exact)


def test_int8_leaves_trained_networks_in_float32(checkpoint_directories, corpus_manifest):
    options = {"clf": "dense:epochs=1", "protocol": "split"}
    exact = run_bench(corpus_manifest, features="logmel", precision="float32", **options)
    encoder = f"hf:model={checkpoint_directories['whisper']}"
    mixed = run_bench(corpus_manifest, features=f"logmel,{encoder}", precision="int8", **options)
    assert mixed.predictions["predicted"][:12].equals(exact.predictions["predicted"])
    assert mixed.record.precision == "int8"
    assert run_bench(corpus_manifest, features="logmel", precision="int8", **options).record.precision == "float32"


def test_int8_model_predicts_in_int8(checkpoint_directories, corpus_manifest, clip_table):
    features = f"hf:model={checkpoint_directories['whisper']}"
    options = {"jobs": 1, **PLAIN_TRAINING}
    bench.train(corpus_manifest, features=features, clf="ridge", precision="int8", out="int8.model", **options)
    model = bench.load_model("int8.model")
    assert model.card.precision == "int8"
    assert len(model.predict(clip_table["file"][0])) == 1
    with pytest.raises(InputError, match="int8 runs on a CPU"):
        model.predict(clip_table["file"][0], device="cuda")
