"""Times tuned quantized models against their peers, or an int8 convolution against a float one."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np

from tools.bench.model import bind_peer
from tools.bench.rounds import time_in_turns
from tools.scripting.arrays import Array, random_inputs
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


def compare(name: str, library: Library, rival: Callable[[], object], inputs: list[Array]) -> float:
    contenders = {"Hone": library.bind_model(inputs), "rival": rival}
    ours, theirs = time_in_turns(contenders, ROUNDS, library.manifest["threads"]).values()
    ratio = median(b / a for a, b in zip(ours, theirs, strict=True))
    print(
        f"{name}, measured: {median(ours):.3f} ms against {median(theirs):.3f} ms, {ratio:.2f}x", flush=True
    )
    return ratio


def time_convolution(options: argparse.Namespace, folder: Path) -> None:
    library = tuned(write_convolution(folder / "int8.tflite", True), options, folder)
    floats = write_convolution(folder / "float.tflite", False)
    hone("compile", floats, "--threads", options.threads, "-o", folder / "direct")
    for name, rival in (("direct", Library(folder / "direct")), ("tuned", tuned(floats, options, folder))):
        run = rival.bind_model(random_inputs(rival.manifest["inputs"]))
        compare(f"int8 against {name} floats", library, run, random_inputs(library.manifest["inputs"]))


def time_model(model: Path, options: argparse.Namespace, folder: Path) -> float:
    library = tuned(model, options, folder)
    inputs = random_inputs(library.manifest["inputs"], 0, 1)
    peers_model = for_litert(model, folder, keeps_hybrid=True) if model.suffix == ".tflite" else model
    return compare(model.name, library, bind_peer(peers_model, inputs, options.threads), inputs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, help="without any, the convolution is timed")
    parser.add_argument("--log", required=True)
    parser.add_argument("--tune", metavar="TIME", help="first tune each for this long")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if not options.models:
            time_convolution(options, Path(folder))
            return
        ratios = [min(time_model(model, options, Path(folder)), MOST_THAT_COUNTS) for model in options.models]
    print(f"The geometric mean, with ratios capped at {MOST_THAT_COUNTS}, is {geometric_mean(ratios):.2f}.")


if __name__ == "__main__":
    main()
