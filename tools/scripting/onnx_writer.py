"""Writes small ONNX models from ONNX's own text syntax."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper, parser

from tools.scripting.arrays import Array


def weights(*shape: int, seed: int = 0) -> Array:
    """Scaled so that a layer's outputs are about as large as its inputs."""
    values = np.random.default_rng([seed, *shape]).normal(size=shape) / np.sqrt(np.prod(shape[1:]))
    return np.asarray(values, np.float32)


def write_onnx(
    file: Path | str, graph: str, opset: int = 21, **constants: Array | Sequence[int] | Sequence[float]
) -> Path:
    """`graph` is "(float[1,3] x) => (y) { y = Relu(x) }". Lists become int64 or float32 constants."""
    model = parser.parse_model(
        f'<ir_version: 10, opset_import: ["" : {opset}, "com.microsoft" : 1]> graph {graph}'
    )
    for name, values in constants.items():
        array = np.asarray(values)
        model.graph.initializer.append(
            numpy_helper.from_array(array.astype(np.float32) if array.dtype == np.float64 else array, name)
        )
    onnx.save(model, file)
    return Path(file)
