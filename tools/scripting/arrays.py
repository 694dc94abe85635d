"""NumPy arrays as kernels take them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
TOLERANCE = 1e-4
TOLERANCES = {"fp32": TOLERANCE, "fp16": 1e-2, "fp16_math": 5e-2, "bf16": 8e-2}


def aligned(values: Array) -> Array:
    """A copy that starts on a cache line, as every runtime's own tensors do."""
    memory = np.empty(values.nbytes + 64, np.uint8)
    start = -memory.ctypes.data % 64
    copy = memory[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy


def random_inputs(
    described: list[dict[str, Any]], lo: float = -1, hi: float = 1, seed: int = 0
) -> list[Array]:
    """8- and 16-bit integers take all their values."""
    random = np.random.default_rng(seed)

    def values(shape: list[int], dtype: str) -> Array:
        if dtype in ("int8", "uint8", "int16"):
            return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, endpoint=True)
        return random.uniform(lo, hi, shape)

    return [aligned(values(each["shape"], each["dtype"]).astype(each["dtype"])) for each in described]


def relative_error(got: Array, wanted: Array) -> float:
    """The largest difference as a share of the largest wanted value; infinite for a NaN or another shape."""
    if got.shape != wanted.shape:
        return float("inf")
    difference = np.abs(got.astype(np.float64) - wanted).max(initial=0)
    error = difference / max(float(np.abs(wanted.astype(np.float64)).max(initial=0)), 1e-30)
    return float("inf") if np.isnan(error) else float(error)
