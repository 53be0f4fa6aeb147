"""Linear layers with 8-bit weights and activations, which onnxruntime runs on a CPU."""

from functools import partial

import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor, nn

from benchcore.memoization import load_or_compute

# Without VNNI instructions, x86 adds pairs of products in 16 bits, which weights of the full range would overflow.
WEIGHT_LIMIT = 63
# A few input columns are many times larger than the rest. Rotating blocks of columns spreads them evenly, so that
# they do not use up the 8 bits, and it needs no calibration audio.
ROTATION_SIZE = 32
CHUNK_OUTPUT_COUNT = 32
GRAPH = """
<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]>
linear (float[rows, columns] x) => (float[rows, outputs] y)
<int64[1] column_axis = {1}, float min_scale = {1e-20}>
{
    magnitudes = Abs(x)
    row_maxima = ReduceMax(magnitudes, column_axis)
    row_scales = Max(row_maxima, min_scale)
    normalized = Div(x, row_scales)
    product = com.microsoft.DynamicQuantizeMatMul(normalized, weights, weight_scales)
    y = Mul(product, row_scales)
}
"""


class QuantizedLinear(nn.Module):
    """Replaces `linear`. Each frame and each output has a scale of its own. `key` identifies the weights."""

    def __init__(self, linear: nn.Linear, key: str) -> None:
        super().__init__()
        self.bias = linear.bias
        self.rotation = _build_rotation(linear.in_features)
        # The session refers to these arrays. Serialising them into its graph would keep two more copies.
        self.initializers = load_or_compute(key, partial(_quantize_weights, linear, self.rotation))
        self.session = _create_session(self.initializers)
        # The first call makes small permanent allocations. Among large activations, they would fragment the heap.
        self.session.run(None, {"x": np.zeros((1, linear.in_features), np.float32)})

    def forward(self, states: Tensor) -> Tensor:
        rows = _rotate_columns(states, self.rotation).flatten(end_dim=-2)
        (outputs,) = self.session.run(None, {"x": rows.numpy()})
        outputs = torch.from_numpy(outputs).unflatten(0, states.shape[:-1])
        return outputs if self.bias is None else outputs.add_(self.bias)


def quantize_layers(layers: nn.Module, key: str) -> None:
    """Replace the linear modules of the transformer `layers`. `key` identifies the checkpoint."""
    for name, module in list(layers.named_modules()):
        parent = layers.get_submodule(name.rpartition(".")[0])
        # WavLM's attention passes the weights of its projections to a torch function, and never calls them.
        if isinstance(module, nn.Linear) and type(parent).__name__ != "WavLMAttention":
            layers.set_submodule(name, QuantizedLinear(module, f"{key} int8 {name}"))


def _build_rotation(column_count: int) -> Tensor:
    """Return an orthonormal Hadamard matrix whose size divides `column_count`."""
    from scipy.linalg import hadamard

    size = int(np.gcd(column_count, ROTATION_SIZE))
    return torch.from_numpy(hadamard(size) / np.sqrt(size)).float()


def _rotate_columns(values: Tensor, rotation: Tensor) -> Tensor:
    return (values.reshape(-1, len(rotation)) @ rotation).view(values.shape)


def _quantize_weights(linear: nn.Linear, rotation: Tensor) -> dict[str, np.ndarray]:
    """Return the initializers of `GRAPH` for the weights of `linear`, whose input columns are rotated."""
    weights = np.empty((linear.in_features, linear.out_features), np.int8)
    scales = np.empty(linear.out_features, np.float32)
    # Temporaries of a whole matrix would fragment the heap, by several gigabytes for a large model.
    for start in range(0, linear.out_features, CHUNK_OUTPUT_COUNT):
        outputs = slice(start, start + CHUNK_OUTPUT_COUNT)
        rotated = _rotate_columns(linear.weight[outputs].detach().float(), rotation).numpy()
        scales[outputs] = np.abs(rotated).max(axis=1).clip(1e-20) / WEIGHT_LIMIT
        weights[:, outputs] = np.rint(rotated.T / scales[outputs])
    return {"weights": weights, "weight_scales": scales}


def _create_session(initializers: dict[str, np.ndarray]) -> onnxruntime.InferenceSession:
    model = onnx.parser.parse_model(GRAPH)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # clips run in parallel instead
    options.enable_cpu_mem_arena = False  # each of some 200 sessions would keep its largest buffers
    options.enable_mem_pattern = False  # and a plan for each clip length
    for name, values in initializers.items():
        data_type = onnx.helper.np_dtype_to_tensor_dtype(values.dtype)
        tensor = model.graph.initializer.add(name=name, dims=values.shape, data_type=data_type)
        tensor.data_location = onnx.TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value=name)
        options.add_external_initializers([name], [onnxruntime.OrtValue.ortvalue_from_numpy(values)])
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
