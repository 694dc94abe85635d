"""The layers of tvm_layers in NumPy, in double precision."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tools.scripting.arrays import Array
from tools.scripting.tvm_layers import Layer


def _taps(layer: Layer, x: Array, size: int, fill: float = 0) -> Iterator[tuple[int, int, Array]]:
    sides = (layer.padding, layer.padding)
    padded = np.pad(x, [(0, 0), sides, sides, (0, 0)], constant_values=fill)
    windows = sliding_window_view(padded, (size, size), axis=(1, 2))[:, :: layer.stride, :: layer.stride]
    return ((i, j, windows[..., i, j]) for i, j in np.ndindex(size, size))


def _head(layer: Layer, x: Array, operands: Iterator[Array]) -> Array:
    if layer.head == "softmax":
        return np.asarray(np.exp(x) / np.exp(x).sum(axis=-1, keepdims=True))
    if layer.head == "global_average":
        return np.asarray(x.mean(axis=(1, 2), keepdims=True))
    if layer.head == "max_pool":
        return np.asarray(np.max([tap for _, _, tap in _taps(layer, x, 3, -np.inf)], axis=0))
    w = next(operands)
    if layer.head in ("dense", "matmul"):
        return np.asarray(x @ (w.T if layer.head == "dense" else w))
    if layer.head == "depthwise":
        return np.asarray(sum(tap * w[i, j, :, 0] for i, j, tap in _taps(layer, x, len(w))))
    if layer.head == "conv_nchw":
        x, w = x.transpose(0, 2, 3, 1), w.transpose(2, 3, 1, 0)
    y = np.asarray(sum(tap @ w[i, j] for i, j, tap in _taps(layer, x, len(w))))
    return y.transpose(0, 3, 1, 2) if layer.head == "conv_nchw" else y


def compute(layer: Layer, inputs: list[Array]) -> Array:
    operands = (each.astype(np.float64) for each in inputs)
    y = _head(layer, next(operands), operands)
    for step in layer.steps:
        match step:
            case "add":
                y = y + next(operands)
            case "add_product":
                y = y + next(operands) * next(operands)
            case "add_scaled":
                y = y + layer.factor * next(operands)
            case "scale":
                y = y * next(operands)
            case "relu":
                y = np.maximum(y, 0)
            case "prelu":  # The dump holds the slopes negated.
                y = np.where(y > 0, y, -next(operands) * y)
            case "tanh":
                y = np.tanh(y)
    return y
