"""A convolution task as the other runtimes would hold it in a model."""

from dataclasses import dataclass

import numpy as np

from tools.scripting.arrays import Array
from tools.scripting.tvm_layers import Layer


@dataclass
class PeerLayer:
    activations: list[Array]  # The data, then any residual; channels last.
    weights: Array  # Height, width, input channels, then filters or the depth multiplier.
    bias: Array
    is_depthwise: bool
    stride: int
    padding: int
    output_shape: list[int]
    residual_factor: float
    slopes: Array | None = None
    function: str | None = None  # "relu" or "tanh"


def for_peers(layer: Layer | None, inputs: list[Array], output_shape: list[int]) -> PeerLayer | None:
    """Folds all that is per channel into constants, which Hone's kernel has to work out on each call."""
    if layer is None or layer.head not in ("conv", "depthwise") or "scale" in layer.steps:
        return None
    x, weights, *rest = inputs
    bias = np.zeros(output_shape[-1], np.float32)
    peer = PeerLayer(
        [x], weights, bias, layer.head == "depthwise", layer.stride, layer.padding, output_shape, layer.factor
    )
    for step in layer.steps:
        if step == "add_product":
            peer.bias += rest.pop(0) * rest.pop(0)
        elif step == "prelu":
            peer.slopes = -rest.pop(0).ravel()
        elif step in ("relu", "tanh"):
            peer.function = step
        elif rest[0].size == bias.size:
            peer.bias += rest.pop(0).ravel()
        else:
            peer.activations.append(rest.pop(0))
    return peer
