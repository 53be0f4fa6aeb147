"""Building an ONNX graph from Python expressions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

# Old enough for the onnxruntime of 2023, and for its mobile and web builds.
OPSETS = {"": 18, "ai.onnx.ml": 3}
IR_VERSION = 8
FLOAT, INT64 = TensorProto.FLOAT, TensorProto.INT64


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value in a graph. The other operand of an operator is a Tensor, or a constant: float32 or int64."""

    graph: Graph
    name: str

    __array_ufunc__ = None  # so that `array + tensor` is not applied element by element

    def apply(self, operator: str, *operands: Any, **attributes: Any) -> Tensor:
        """Return the output of the ONNX `operator` for this tensor and `operands`."""
        return self.graph.add_node(operator, self, *operands, **attributes)

    def __add__(self, other: Any) -> Tensor:
        return self.apply("Add", other)

    def __sub__(self, other: Any) -> Tensor:
        return self.apply("Sub", other)

    def __mul__(self, other: Any) -> Tensor:
        return self.apply("Mul", other)

    def __truediv__(self, other: Any) -> Tensor:
        """For integers, the quotient is truncated."""
        return self.apply("Div", other)

    def __matmul__(self, other: Any) -> Tensor:
        return self.apply("MatMul", other)

    def get_length(self) -> Tensor:
        """Return the size of the first axis, with shape (1,)."""
        return self.apply("Shape", end=1)

    def slice_axis(self, start: Any, stop: Any, axis: int = 0) -> Tensor:
        """`start` and `stop` are integers, or tensors of shape (1,)."""
        start, stop = (bound if isinstance(bound, Tensor) else [bound] for bound in (start, stop))
        return self.apply("Slice", start, stop, [axis])

    def pad_to(self, length: Tensor) -> Tensor:
        """Append zeros to a vector that is shorter than `length`."""
        missing_count = (length - self.get_length()).apply("Max", 0)
        return self.apply("Pad", self.graph.concatenate([[0], missing_count]))


class Graph:
    """Collects nodes and constants."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._indices = count()

    def add_node(self, operator: str, *operands: Any, **attributes: Any) -> Tensor:
        """Return the first output of `operator`. An operand of None omits an optional input."""
        return self.add_multi_output_node(operator, 1, *operands, **attributes)[0]

    def add_multi_output_node(
        self, operator: str, output_count: int, *operands: Any, **attributes: Any
    ) -> list[Tensor]:
        """Return the first `output_count` outputs of `operator`."""
        inputs = ["" if operand is None else self.add_constant(operand).name for operand in operands]
        outputs = [f"{operator}_{next(self._indices)}" for _ in range(output_count)]
        self._nodes.append(helper.make_node(operator, inputs, outputs, **attributes))
        return [Tensor(self, name) for name in outputs]

    def add_constant(self, value: Any) -> Tensor:
        """Return `value` as a tensor. float64 becomes float32, and any integer int64."""
        if isinstance(value, Tensor):
            return value
        array = np.asarray(value)
        if array.dtype == np.float64 or array.dtype.kind in "iu":
            array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self._constants.append(numpy_helper.from_array(array, f"constant_{next(self._indices)}"))
        return Tensor(self, self._constants[-1].name)

    def concatenate(self, tensors: Sequence[Any], axis: int = 0) -> Tensor:
        return self.add_node("Concat", *tensors, axis=axis)

    def stack_iterations(self, iteration_count: Tensor, compute_iteration: Callable[[Tensor], Tensor]) -> Tensor:
        """Return the float results of `compute_iteration` on a new first axis. Its index has the shape (1,)."""
        index, condition = (Tensor(self, f"loop_{next(self._indices)}") for _ in range(2))
        outer_nodes, self._nodes = self._nodes, []
        result = compute_iteration(index.apply("Reshape", [1]))
        next_condition = condition.apply("Identity")
        body_inputs = [_declare_value(index, INT64, []), _declare_value(condition, TensorProto.BOOL, [])]
        body_outputs = [_declare_value(next_condition, TensorProto.BOOL, []), _declare_value(result, FLOAT, None)]
        body, self._nodes = helper.make_graph(self._nodes, "iteration", body_inputs, body_outputs), outer_nodes
        return self.add_node("Loop", iteration_count.apply("Squeeze"), True, body=body)

    def build_model(
        self, inputs: dict[str, Sequence[int | str]], outputs: dict[str, tuple[Tensor, Sequence[int | str]]]
    ) -> onnx.ModelProto:
        """Return the model with these float `inputs` and `outputs`, by name and with their shapes."""
        renamings = [helper.make_node("Identity", [tensor.name], [name]) for name, (tensor, _) in outputs.items()]
        graph = helper.make_graph(
            [*self._nodes, *renamings],
            "serbench",
            [helper.make_tensor_value_info(name, FLOAT, shape) for name, shape in inputs.items()],
            [helper.make_tensor_value_info(name, FLOAT, shape) for name, (_, shape) in outputs.items()],
            self._constants,
        )
        opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
        return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="serbench")


def _declare_value(tensor: Tensor, element_type: int, shape: Sequence[int] | None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(tensor.name, element_type, shape)
