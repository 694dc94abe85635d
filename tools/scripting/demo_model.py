"""Writes enhance.onnx, a small image network with seeded weights, and image.npy, an input for it."""

import argparse
from pathlib import Path

import numpy as np

from tools.scripting.onnx_writer import weights, write_onnx

GRAPH = """(float[1,3,128,128] image) => (float[1,3,128,128] enhanced) {
  [stem] a = Conv <pads = [1, 1, 1, 1]> (image, stem_weights, bias)
  [stem_prelu] b = PRelu (a, slopes)
  [depthwise] c = Conv <pads = [1, 1, 1, 1], group = 32> (b, depthwise_weights)
  [pointwise] d = Conv (c, pointwise_weights, bias)
  [pointwise_prelu] e = PRelu (d, slopes)
  [body] f = Conv <pads = [1, 1, 1, 1]> (e, body_weights, bias)
  [skip] g = Add (f, b)
  [head] h = Conv (g, head_weights)
  [head_tanh] i = Tanh (h)
  [residual] enhanced = Add (image, i)
}"""


def write_demo(folder: Path) -> None:
    write_onnx(
        folder / "enhance.onnx",
        GRAPH,
        stem_weights=weights(32, 3, 3, 3),
        depthwise_weights=weights(32, 1, 3, 3),
        pointwise_weights=weights(32, 32, 1, 1),
        body_weights=weights(32, 32, 3, 3),
        head_weights=weights(3, 32, 1, 1),
        bias=weights(32) / 8,
        slopes=weights(32, 1, 1) / 4,
    )
    np.save(folder / "image.npy", np.random.default_rng(0).random((1, 3, 128, 128), np.float32))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    write_demo(parser.parse_args().folder)
