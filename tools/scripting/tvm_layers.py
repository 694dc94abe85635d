"""Recognises the usual layers in a TVM dump by their stages' names.

Nothing here reads an expression, so it is a second opinion on Hone's parser.
"""

import re
from dataclasses import dataclass
from pathlib import Path

HEADS = {
    "conv": r"(PaddedInput|pad_temp) (Conv2dOutput|conv2d_nhwc)",
    "conv_nchw": r"pad_temp conv2d_nchw",
    "depthwise": r"PaddedInput DepthwiseConv2d",
    "dense": r"T_dense|T_matmul_NT",
    "matmul": r"matmul",
    "softmax": r"T_softmax_maxelem T_softmax_exp T_softmax_expsum T_softmax_norm",
    "global_average": r"tensor tensor|adaptive_pool_sum adaptive_pool_avg",
    "max_pool": r"pad_temp tensor",
}
STEPS = {
    "add_product": r"T_multiply T_expand_dims T_add",
    "prelu": r"T_relu T_negative T_relu T_multiply T_add",
    "tanh": r"T_minimum T_maximum T_fast_tanh",
    "add_scaled": r"compile_engine_const T_multiply T_add",
    "add": r"T_add|out",
    "scale": r"T_multiply",
    "relu": r"T_relu|compute",
}


@dataclass(frozen=True)
class Layer:
    head: str
    steps: tuple[str, ...]
    stride: int
    padding: int
    factor: float  # Of "add_scaled".

    def __str__(self) -> str:
        return "+".join([self.head, *self.steps])


def _take(names: str, patterns: dict[str, str]) -> tuple[str | None, str]:
    for kind, pattern in patterns.items():
        if found := re.match(f"({pattern}) ", names):
            return kind, names[found.end() :]
    return None, names


def _layer(text: str) -> Layer | None:
    def number(pattern: str, otherwise: str) -> str:
        return next(iter(re.findall(pattern, text)), otherwise)

    head, rest = _take(
        "".join(name + " " for name in re.findall(r"(?m)^\s*(\w+)\([\w, ]*\) \S*= ", text)), HEADS
    )
    steps = []
    while head and rest:
        step, rest = _take(rest, STEPS)
        if step is None:
            return None
        steps.append(step)
    stride, padding = number(r"\((?:yy|i|ax1)\*(\d+)\)", "1"), number(r"\((?:i2|ax2) - (\d+)\)", "0")
    factor = number(r"const\(\) = ([\d.]+)f", "1")
    return Layer(head, tuple(steps), int(stride), int(padding), float(factor)) if head else None


def read_layers(file: Path) -> dict[int, Layer | None]:
    """By task index; None for a kind that is not known here."""
    blocks = re.split(r"(?m)^.*== Task.*$|^\d+/\d+ .*$", file.read_text())
    return dict(enumerate((_layer(block) for block in blocks if "PLACEHOLDER" in block), start=1))
