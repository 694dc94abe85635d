"""Times tuned quantized models against their peers, and an int8 convolution against the same one in floats."""

import argparse
import tempfile
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np

from tools.bench.model import bind_peer
from tools.bench.rounds import time_in_turns
from tools.scripting.arrays import random_inputs
from tools.scripting.command import hone
from tools.scripting.library import Library
from tools.scripting.surgery import for_litert
from tools.scripting.tflite_writer import TfliteWriter

ROUNDS = 31
MOST_THAT_COUNTS = 2


def write_convolution(file: Path, quantized: bool, side: int = 56, channels: int = 64) -> Path:
    random = np.random.default_rng(0)
    writer, shape = TfliteWriter(), [1, side, side, channels]
    dtype = "int8" if quantized else "float32"
    x = writer.input(shape, dtype)
    w = writer.constant(random.integers(-127, 128, (channels, 3, 3, channels)).astype(dtype))
    b = writer.constant(random.integers(-999, 999, channels).astype("int32" if quantized else "float32"))
    y = writer.operator(
        "CONV_2D", [x, w, b], shape, "Conv2DOptions", dtype, strideW=1, strideH=1, fusedActivationFunction=1
    )
    if quantized:
        writer.quantize(x, [0.02], [-3])
        writer.quantize(w, random.uniform(0.001, 0.002, channels).tolist(), [0] * channels)
        writer.quantize(y, [0.05], [-128])
    file.write_bytes(writer.finish([y]))
    return file


def tuned(model: Path, options: argparse.Namespace, folder: Path) -> Library:
    flags = [model, "--log", options.log, "--threads", options.threads]
    if options.tune:
        hone("tune", *flags, "--time", options.tune)
    hone("compile", *flags, "-o", folder / model.stem)
    return Library(folder / model.stem)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, help="without any, the convolution is timed")
    parser.add_argument("--log", required=True)
    parser.add_argument("--tune", metavar="TIME", help="first tune each for this long")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    ratios = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for model in options.models or [write_convolution(folder / "int8.tflite", True)]:
            library = tuned(model, options, folder)
            inputs = random_inputs(library.manifest["inputs"], 0, 1)
            if options.models:
                peers_model = (
                    for_litert(model, folder, keeps_hybrid=True) if model.suffix == ".tflite" else model
                )
                rival = bind_peer(peers_model, inputs, options.threads)
            else:
                floats = tuned(write_convolution(folder / "float.tflite", False), options, folder)
                rival = floats.bind_model(random_inputs(floats.manifest["inputs"]))
            ours, theirs = time_in_turns(
                {0: library.bind_model(inputs), 1: rival}, ROUNDS, options.threads
            ).values()
            ratios.append(median(b / a for a, b in zip(ours, theirs, strict=True)))
            print(
                f"{model.name}: {median(ours):.3f} ms against {median(theirs):.3f} ms, {ratios[-1]:.2f}x",
                flush=True,
            )
    mean = geometric_mean(min(ratio, MOST_THAT_COUNTS) for ratio in ratios)
    print(
        f"Measured on {options.threads} thread(s). The geometric mean, with ratios capped at 2, is {mean:.2f}."
    )


if __name__ == "__main__":
    main()
