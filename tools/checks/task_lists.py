"""Compiles TVM task dumps and compares every task with NumPy."""

import argparse
import sys
import tempfile
from pathlib import Path

from tools.scripting.arrays import TOLERANCES, random_inputs, relative_error
from tools.scripting.command import hone
from tools.scripting.library import Library
from tools.scripting.numpy_layers import compute
from tools.scripting.tvm_layers import read_layers


def check(file: Path, flags: list[object], folder: Path, tolerance: float) -> bool:
    tasks = [task for task in hone("tasks", file)["tasks"] if "skipped" not in task]
    layers = read_layers(file)
    errors: dict[int, float] = {}
    if tasks:
        hone("compile", file, "-o", folder, *flags)
        library = Library(folder)
        for task in tasks:
            inputs = random_inputs(task["inputs"])
            got = library.bind_task(task["index"], inputs)()[0]
            layer = layers[task["index"]]
            errors[task["index"]] = relative_error(got, compute(layer, inputs)) if layer else float("inf")
    wrong = [index for index, error in errors.items() if error > tolerance]
    worst = max(errors.values(), default=0)
    skipped = len(layers) - len(tasks)
    print(f"{file.name}: {len(tasks)} compiled, {skipped} skipped, worst error {worst:.1e}, wrong {wrong}")
    return not wrong


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dumps", nargs="+", type=Path)
    parser.add_argument("--log", help="compile from this log, which must have every task")
    parser.add_argument("--target", default="cpu")
    parser.add_argument("--precision", choices=TOLERANCES, default="fp32")
    options = parser.parse_args()
    flags: list[object] = ["--log", options.log, "--require-tuned"] if options.log else []
    flags += ["--target", options.target, "--precision", options.precision]
    with tempfile.TemporaryDirectory() as folder:
        passed = [
            check(file, flags, Path(folder, str(k)), TOLERANCES[options.precision])
            for k, file in enumerate(options.dumps)
        ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
