"""Writes a model of unrelated layers with random shapes, from which the shipped cost model learns."""

import argparse
import math
import random
from pathlib import Path

import numpy as np

from tools.scripting.arrays import Array
from tools.scripting.onnx_writer import weights, write_onnx

LAYERS = 24
# All take about equally long, so that each gets its share of the trials.
MULTIPLY_ADDS = 40e6
WIDTHS = (16, 24, 32, 48, 56, 64, 88, 96, 128, 176, 192, 256, 320, 448, 512, 768, 1024)
ENDINGS = ("y{k} = Identity (a{k})", "y{k} = Relu (a{k})", "s{k} = Sigmoid (a{k}) y{k} = Mul (a{k}, s{k})")


class Layers:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.inputs: list[str] = []
        self.nodes: list[str] = []
        self.constants: dict[str, Array] = {"scale": np.array(0.02, np.float32), "zero": np.array(0, np.int8)}
        self.constants["middle"] = np.array(128, np.uint8)

    def convolution(self, k: int) -> None:
        channels, filters = self.random.choices(WIDTHS, k=2)
        taps, groups = self.random.choice([(1, 1), (1, 1), (3, 1), (3, 1), (3, channels), (5, channels)])
        filters = filters if groups == 1 else channels
        stride = self.random.choice([1, 1, 1, 2]) if taps > 1 else 1
        is_quantized = self.random.random() < 0.35
        work = MULTIPLY_ADDS * (3 if is_quantized else 1) / (1 if groups == 1 else 8)
        side = stride * min(max(round(math.sqrt(work * groups / (channels * filters * taps**2))), 5), 100)
        w = weights(filters, channels // groups, taps, taps, seed=k)
        window = f"<group = {groups}, strides = [{stride}, {stride}], pads = {[taps // 2] * 4}>"

        # Channels come last, as they do inside a model.
        self.inputs.append(f"{'uint8' if is_quantized else 'float'}[1,{side},{side},{channels}] x{k}")
        self.nodes.append(f"t{k} = Transpose <perm = [0, 3, 1, 2]> (x{k})")
        if is_quantized:
            self.constants[f"w{k}"] = np.clip(np.round(w * 50), -127, 127).astype(np.int8)
            self.nodes.append(
                f"y{k} = QLinearConv {window} (t{k}, scale, middle, w{k}, scale, zero, scale, middle)"
            )
        else:
            self.constants[f"w{k}"] = w
            self.nodes += [f"a{k} = Conv {window} (t{k}, w{k})", self.random.choice(ENDINGS).format(k=k)]
        self.nodes.append(f"z{k} = Transpose <perm = [0, 2, 3, 1]> (y{k})")

    def product(self, k: int) -> None:
        depth, columns = (2 * each for each in self.random.choices(WIDTHS[4:], k=2))
        rows = min(max(round(2 * MULTIPLY_ADDS / (depth * columns)), 20), 600)
        self.inputs.append(f"float[{rows},{depth}] x{k}")
        self.constants[f"w{k}"] = weights(depth, columns, seed=k)
        self.nodes += [f"a{k} = MatMul (x{k}, w{k})", f"z{k} = {self.random.choice(['Relu', 'Erf'])} (a{k})"]

    def attention(self, k: int) -> None:
        heads, depth = self.random.choice([2, 4, 8]), self.random.choice([24, 48, 64, 80])
        tokens = round(math.sqrt(MULTIPLY_ADDS / 2 / (heads * depth)))
        self.inputs += [f"float[{heads},{tokens},{depth}] {name}{k}" for name in "qk"]
        self.nodes += [
            f"t{k} = Transpose <perm = [0, 2, 1]> (k{k}) a{k} = MatMul (q{k}, t{k})",
            f"s{k} = Softmax (a{k}) z{k} = MatMul (s{k}, k{k})",
        ]

    def write(self, file: Path) -> None:
        for k in range(LAYERS):
            self.random.choices([self.convolution, self.product, self.attention], [16, 5, 2])[0](k)
        outputs = ", ".join(f"z{k}" for k in range(LAYERS))
        write_onnx(
            file,
            f"({', '.join(self.inputs)}) => ({outputs}) {{ {' '.join(self.nodes)} }}",
            21,
            **self.constants,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("file", type=Path)
    options = parser.parse_args()
    Layers(options.seed).write(options.file)
