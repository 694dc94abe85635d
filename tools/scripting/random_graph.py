"""Seeded ONNX graphs whose inputs have a large mean and whose reductions are long, with NumPy's results."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tools.scripting.arrays import TOLERANCE, Array, relative_error
from tools.scripting.onnx_writer import write_onnx

MOST_ELEMENTS = 2**21
PLANES = [(5, 7), (19, 33), (64, 64), (127, 251), (3, 40001), (512, 512), (1000, 1000), (1021, 1027)]
RANGES = [(250, 255), (0, 255), (1000, 1100), (-1, 1), (100.3, 100.3), (-60, -50)]


@dataclass
class Node:
    text: str  # With {} for each operand.
    operands: list[int]
    compute: Callable[..., Array]


def windows(x: Array, size: int, fill: float = 0) -> Array:
    padded = np.pad(x, [(0, 0), (0, 0)] + [(size // 2, size // 2)] * 2, constant_values=fill)
    return sliding_window_view(padded, (size, size), (2, 3))


def softmax(x: Array, axis: int) -> Array:
    powers = np.exp(x - x.max(axis, keepdims=True))
    return np.asarray(powers / powers.sum(axis, keepdims=True))


class RandomGraph:
    """Every tensor has four dimensions. Value 0 is the input, and each node adds one."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        height, width = PLANES[self.rng.integers(len(PLANES))]
        channels = int(self.rng.integers(1, min(MOST_ELEMENTS // (height * width), 40) + 1))
        lo, hi = RANGES[self.rng.integers(len(RANGES))]
        self.input = self.rng.uniform(lo, hi, (1, channels, height, width)).astype(np.float32)
        self.noise = 0.0
        self.constants: dict[str, Array] = {}
        self.nodes: list[Node] = []
        self.values: list[Array] = [self.input.astype(np.float64)]
        local = [
            self.convolution,
            self.pool,
            self.activation,
            self.residual,
            self.transpose,
            self.concatenation,
        ]
        long = [self.normalization, self.against_statistic, self.long_product, self.long_softmax]
        for kinds in (local, local + long, long, local + long, local)[self.rng.integers(2) :]:
            kinds[self.rng.integers(len(kinds))]()

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values[-1].shape

    def constant(self, values: Array) -> str:
        self.constants[name := f"c{len(self.constants)}"] = values
        return name

    def weights(self, *shape: int, terms: int = 1) -> Array:
        """Half of the time all of one sign, so that nothing cancels."""
        signed = self.rng.normal(size=shape) / np.sqrt(terms)
        return np.asarray(signed if self.rng.integers(2) else np.abs(signed) / np.sqrt(terms), np.float32)

    def add(self, text: str, compute: Callable[..., Array], *operands: int) -> int:
        self.nodes.append(node := Node(text, list(operands) or [len(self.nodes)], compute))
        self.values.append(compute(*(self.values[k] for k in node.operands)))
        return len(self.nodes)

    def convolution(self) -> None:
        _, channels, height, width = self.shape
        size = int(self.rng.choice([1, 3])) if channels <= 64 else 1
        filters = int(self.rng.integers(1, min(max(MOST_ELEMENTS // (height * width), 1), 24) + 1))
        w = self.weights(filters, channels, size, size, terms=channels * size * size)
        self.add(
            f"Conv<pads={[size // 2] * 4}>({{}}, {self.constant(w)})",
            lambda x: np.einsum("nchwij,fcij->nfhw", windows(x, size), w.astype(float), optimize=True),
        )

    def pool(self) -> None:
        window = "kernel_shape=[3,3], pads=[1,1,1,1]"
        if self.rng.integers(2):
            self.add(f"MaxPool<{window}>({{}})", lambda x: windows(x, 3, -np.inf).max((4, 5)))
        else:
            self.add(
                f"AveragePool<{window}, count_include_pad=1>({{}})", lambda x: windows(x, 3).mean((4, 5))
            )

    def activation(self) -> None:
        functions: dict[str, Callable[[Array], Array]] = {
            "Abs": np.abs,
            "Tanh": np.tanh,
            "LeakyRelu<alpha=0.25>": lambda x: np.maximum(x, x / 4),
        }
        name = list(functions)[self.rng.integers(len(functions))]
        self.add(name + "({})", functions[name])

    def residual(self) -> None:
        other = self.rng.choice([k for k, value in enumerate(self.values) if value.shape == self.shape])
        name, function = [("Add", np.add), ("Mul", np.multiply)][self.rng.integers(2)]
        self.add(name + "({}, {})", function, len(self.nodes), int(other))

    def transpose(self) -> None:
        self.add("Transpose<perm=[0,1,3,2]>({})", lambda x: x.transpose(0, 1, 3, 2))

    def concatenation(self) -> None:
        if 2 * self.values[-1].size <= MOST_ELEMENTS:
            first = len(self.nodes)
            self.add(
                "Concat<axis=1>({}, {})",
                lambda *parts: np.concatenate(parts, 1),
                first,
                self.add("Neg({})", np.negative),
            )

    def normalization(self) -> None:
        axis = int(self.rng.integers(4))
        axes = tuple(range(axis, 4)) if axis > 0 else (2, 3)
        scale = self.weights(*(self.shape[axis:] if axis > 0 else self.shape[1:2]))
        operands = f"({{}}, {self.constant(scale)}, {self.constant(np.zeros_like(scale))})"
        factor = scale if axis > 0 else scale[:, None, None]

        def compute(x: Array) -> Array:
            centred = x - self.rounded(x.mean(axes, keepdims=True))
            return np.asarray(
                centred / np.sqrt((centred**2).mean(axes, keepdims=True) + np.float32(1e-5)) * factor
            )

        self.add(
            (f"LayerNormalization<axis={axis}>" if axis > 0 else "InstanceNormalization") + operands, compute
        )

    def against_statistic(self) -> None:
        axes = [(2, 3), (1, 2, 3), (3,), (2,)][self.rng.integers(4)]
        statistics: dict[str, Callable[[Array], Array]] = {
            "ReduceMean": lambda x: x.mean(axes, keepdims=True),
            "ReduceSum": lambda x: x.sum(axes, keepdims=True),
            "ReduceL1": lambda x: np.abs(x).sum(axes, keepdims=True),
            "ReduceL2": lambda x: np.sqrt((x * x).sum(axes, keepdims=True)),
            "ReduceMax": lambda x: x.max(axes, keepdims=True),
        }
        name, first = list(statistics)[self.rng.integers(len(statistics))], len(self.nodes)
        statistic = self.add(f"{name}({{}}, {self.constant(np.array(axes))})", statistics[name])
        self.add("Sub({}, {})", np.subtract, first, statistic)

    def flatten(self) -> None:
        shape = (1, 1, self.shape[1], self.shape[2] * self.shape[3])
        self.add(f"Reshape({{}}, {self.constant(np.array(shape))})", lambda x: x.reshape(shape))

    def long_product(self) -> None:
        self.flatten()
        w = self.weights(
            self.shape[3], int(self.rng.integers(1, 4 if self.shape[3] > 10**5 else 20)), terms=self.shape[3]
        )
        self.add(f"MatMul({{}}, {self.constant(w)})", lambda x: x @ w.astype(float))

    def long_softmax(self) -> None:
        self.flatten()
        self.add("Softmax<axis=3>({})", lambda x: softmax(x, 3))

    def write(self, file: Path) -> Path:
        body = " ".join(
            f"v{k + 1} = " + node.text.format(*(f"v{each}" for each in node.operands))
            for k, node in enumerate(self.nodes)
        )
        return write_onnx(
            file,
            f"(float{list(self.input.shape)} v0) => (v{len(self.nodes)}) {{ {body} }}",
            21,
            **self.constants,
        )

    def rounded(self, x: Array) -> Array:
        """As it is, but while float32_error() is at work."""
        return np.asarray(x * (1 + self.rng.choice([-self.noise, self.noise], x.shape))) if self.noise else x

    def float32_error(self) -> float:
        """How far the result moves when each operand and each mean is one unit in the last place off."""
        self.noise, values = 2.0**-23, self.values[:1]
        for node in self.nodes:
            values.append(node.compute(*(self.rounded(values[k]) for k in node.operands)))
        self.noise = 0
        return relative_error(values[-1], self.values[-1])

    def allowed_error(self, error: float) -> float:
        """1e-4 of the largest value, unless the graph is so ill-conditioned that roundings come near that."""
        return (
            TOLERANCE
            if error <= TOLERANCE
            else max(TOLERANCE, *(16 * self.float32_error() for _ in range(3)))
        )
