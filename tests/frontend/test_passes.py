"""The graph passes: what they make of usual networks, and that random ones stay right."""

import json
import random
from math import prod
from pathlib import Path

import numpy as np
import pytest

from tools.scripting.command import hone
from tools.scripting.onnx_writer import weights, write_onnx
from tools.scripting.tflite_writer import TfliteWriter

BLOCK = """
  p{0} = Pad (r{1}, pads)
  [conv{0}] c{0} = Conv (p{0}, w)
  [norm{0}] n{0} = BatchNormalization (c{0}, v, v, v, variance)
  [sum{0}] s{0} = Add (n{0}, r{1})
  [relu{0}] r{0} = Relu (s{0})
"""


def test_residual_blocks_become_one_task_with_a_weight(matches_peer):
    body = (
        "r0 = Conv (x, first)"
        + "".join(BLOCK.format(k + 1, k) for k in range(3))
        + "y = GlobalAveragePool (r3)"
    )
    constants = {
        "first": weights(8, 3, 1, 1),
        "w": weights(8, 8, 3, 3),
        "v": weights(8),
        "variance": 1 + weights(8) ** 2,
    }
    matches_peer(
        write_onnx(
            "model.onnx", f"(float[1,3,9,11] x) => (y) {{ {body} }}", pads=[0, 0, 1, 1] * 2, **constants
        )
    )
    _, block, _ = hone("tasks", "model.onnx")["tasks"]
    assert (block["name"], block["weight"]) == ("Pad+Conv+BatchNormalization+Add+Relu", 3)
    # Channels are last, and one bias is all that remains of the normalisation.
    assert [each["shape"] for each in block["inputs"]] == [[1, 9, 11, 8], [3, 3, 8, 8], [8]]
    assert {"name": "norm2", "op": "BatchNormalization"} in block["layers"]


def test_concatenations_slices_and_reshapes_cost_no_step(matches_peer):
    graph = """(float[1,3,5,7] x) => (y) {
      a = Conv (x, first)
      b = Conv (x, second)
      both = Concat <axis = 1> (a, b)
      part = Slice (both, starts, ends, axes)
      c = Conv (part, last)
      d = Transpose <perm = [0, 2, 3, 1]> (c)
      y = Reshape (d, shape)
    }"""
    constants = {"first": weights(4, 3, 1, 1), "second": weights(6, 3, 1, 1), "last": weights(2, 5, 1, 1)}
    matches_peer(
        write_onnx("model.onnx", graph, starts=[2], ends=[7], axes=[1], shape=[1, -1, 2], **constants)
    )
    assert len(json.loads(Path("out/manifest.json").read_text())["steps"]) == 3


def test_a_layer_has_one_key_in_both_formats():
    w = weights(5, 3, 3, 4)
    writer = TfliteWriter()
    fields = {"strideW": 1, "strideH": 1, "fusedActivationFunction": 1}
    y = writer.operator(
        "CONV_2D",
        [writer.input([1, 6, 7, 4]), writer.constant(w), writer.constant(weights(5))],
        [],
        "Conv2DOptions",
        **fields,
    )
    Path("model.tflite").write_bytes(writer.finish([y]))
    graph = """(float[1,6,7,4] x) => (y) {
      a = Transpose <perm = [0, 3, 1, 2]> (x)
      b = Conv <pads = [1, 1, 1, 1]> (a, w, bias)
      c = Relu (b)
      y = Transpose <perm = [0, 2, 3, 1]> (c)
    }"""
    write_onnx("model.onnx", graph, w=weights(5, 4, 3, 3), bias=weights(5))
    keys = [[task["key"] for task in hone("tasks", f"model.{kind}")["tasks"]] for kind in ("onnx", "tflite")]
    assert keys[0] == keys[1]
    assert len(keys[0]) == 1


class RandomGraph:
    """Layers of 4 dimensions that read recent ones, so that views, homes and fusions meet in many ways."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.shapes = {
            "x": [self.random.choice(each) for each in ([1, 1, 2], [1, 3, 4], [1, 4, 5], [1, 6, 7])]
        }
        self.lines, self.constants = [], {}

    def constant(self, values):
        self.constants[name := f"k{len(self.constants)}"] = values
        return name

    def emit(self, call, shape):
        self.shapes[name := f"t{len(self.shapes)}"] = list(shape)
        self.lines.append(f"{name} = {call}")

    def conv(self, x, shape):
        groups = self.random.choice([1, 1, shape[1]])
        filters, taps = groups * self.random.choice([1, 2, 5]), self.random.choice([1, 3])
        w = self.constant(weights(filters, shape[1] // groups, taps, taps))
        self.emit(
            f"Conv <group = {groups}, pads = {[taps // 2] * 4}> ({x}, {w})", [shape[0], filters, *shape[2:]]
        )

    def scale(self, x, shape):
        amount = self.constant(
            weights(*[self.random.choice([1, extent]) for extent in shape]) + np.float32(1)
        )
        self.emit(f"{self.random.choice(['Add', 'Mul'])} ({x}, {amount})", shape)

    def combine(self, x, shape):
        other = self.random.choice([name for name, each in self.shapes.items() if each == shape])
        self.emit(
            self.random.choice(
                [f"Add ({x}, {other})", f"Max ({other}, {x})", f"Tanh ({x})", f"Softmax <axis = 1> ({x})"]
            ),
            shape,
        )

    def concatenate(self, x, shape):
        dim = self.random.randrange(4)
        fitting = [
            name
            for name, each in self.shapes.items()
            if each[:dim] + each[dim + 1 :] == shape[:dim] + shape[dim + 1 :]
        ]
        parts = [*self.random.choices(fitting, k=self.random.choice([1, 2])), x]
        joined = [*shape[:dim], sum(self.shapes[name][dim] for name in parts), *shape[dim + 1 :]]
        self.emit(f"Concat <axis = {dim}> ({', '.join(parts)})", joined)

    def slice(self, x, shape):
        dim = self.random.randrange(4)
        start, step = self.random.randrange(shape[dim]), self.random.choice([1, 1, 2, -1])
        kept = range(start, shape[dim] if step > 0 else -1, step)
        operands = ", ".join(self.constant([each]) for each in (start, 999 * step, dim, step))
        self.emit(f"Slice ({x}, {operands})", [*shape[:dim], len(kept), *shape[dim + 1 :]])

    def transpose(self, x, shape):
        order = self.random.sample(range(4), 4)
        self.emit(f"Transpose <perm = {order}> ({x})", [shape[dim] for dim in order])

    def reshape(self, x, shape):
        other = self.random.choice(
            [
                self.random.sample(shape, 4),
                [1, shape[0] * shape[1], *shape[2:]],
                [*shape[:2], 1, shape[2] * shape[3]],
            ]
        )
        self.emit(f"Reshape ({x}, {self.constant(other)})", other)

    def pad(self, x, shape):
        pads = [self.random.choice([0, 0, 1]) for _ in range(8)]
        self.emit(
            f"Pad ({x}, {self.constant(pads)})",
            [extent + pads[k] + pads[k + 4] for k, extent in enumerate(shape)],
        )

    def save(self):
        steps = [
            self.conv,
            self.conv,
            self.scale,
            self.scale,
            self.combine,
            self.concatenate,
            self.slice,
            self.transpose,
            self.reshape,
            self.pad,
        ]
        for _ in range(20):
            small = [name for name, shape in self.shapes.items() if prod(shape) < 3000]
            x = self.random.choice(small[-3:] + small[-1:])
            self.random.choice(steps)(x, self.shapes[x])
        names = list(self.shapes)[1:]
        outputs = sorted({names[-1], *self.random.sample(names, 3)})
        body = "\n".join(self.lines)
        return write_onnx(
            "model.onnx",
            f"(float{self.shapes['x']} x) => ({', '.join(outputs)}) {{ {body} }}",
            **self.constants,
        )


@pytest.mark.parametrize("seed", range(16))
def test_random_graphs_match_onnx_runtime(seed, matches_peer):
    matches_peer(RandomGraph(seed).save())
