"""Times a 3x3 convolution of 64 to 64 channels at 56x56 in int8, against Hone's own in floats."""

import argparse
import tempfile
from pathlib import Path
from statistics import median

import numpy as np

from tools.bench.rounds import time_in_turns
from tools.scripting.arrays import random_inputs
from tools.scripting.command import hone
from tools.scripting.library import Library
from tools.scripting.tflite_writer import TfliteWriter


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tune", metavar="TIME", default="30s")
    options = parser.parse_args()
    contenders = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("int8, tuned", "float, tuned", "float, default"):
            model = write_convolution(Path(scratch, "m.tflite"), name.startswith("int8"))
            flags = [model, "--threads", 1, *(["--log", Path(scratch, "t.db")] if "tuned" in name else [])]
            if "tuned" in name:
                hone("tune", *flags, "--time", options.tune)
            (task,) = hone("compile", *flags, "-o", Path(scratch, name))["tasks"]
            library = Library(Path(scratch, name))
            label = name + (" (Winograd)" if "winograd" in task["schedule"] else "")
            contenders[label] = library.bind_model(random_inputs(library.manifest["inputs"]))
        times = time_in_turns(contenders, 31, 1)
    for name, own in times.items():
        ratio = median(b / a for a, b in zip(times["int8, tuned"], own, strict=True))
        print(f"{name}: {median(own):.3f} ms, measured; {ratio:.2f}x int8's")


if __name__ == "__main__":
    main()
