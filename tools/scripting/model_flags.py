"""Flags of the scripts that say something of one model among many, which is known by its file's stem."""

import argparse
from pathlib import Path


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--shape",
        nargs=2,
        action="append",
        default=[],
        metavar=("STEM", "SHAPE"),
        help="hone's --shape for this model",
    )
    parser.add_argument(
        "--range",
        nargs=3,
        action="append",
        default=[],
        metavar=("STEM", "LO", "HI"),
        help="of its inputs; otherwise 0 to 1",
    )


def shape_flags(model: Path, options: argparse.Namespace) -> list[str]:
    return [f"--shape={shape}" for name, shape in options.shape if name == model.stem]


def input_range(model: Path, options: argparse.Namespace) -> tuple[float, float]:
    return next(((float(lo), float(hi)) for name, lo, hi in options.range if name == model.stem), (0, 1))
