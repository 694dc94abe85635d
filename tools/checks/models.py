"""Compiles models and compares their outputs and inner tensors with ONNX Runtime's or LiteRT's."""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

from tools.scripting.arrays import TOLERANCES, Array, random_inputs, relative_error
from tools.scripting.command import hone, run_compiled, save_arrays
from tools.scripting.model_flags import add_model_flags, input_range, shape_flags
from tools.scripting.peers import peer_tensors


def matches_evaluator(model: Path, folder: Path, inputs: list[Array]) -> bool:
    checked = hone("validate", folder, model, "--layers", "--inputs", *save_arrays(inputs, folder, "input"))
    worst = max(each["relative_error"] for each in checked["outputs"] + checked["layers"])
    print(f"  against the evaluator: outputs and {len(checked['layers'])} inner tensors {worst:.1e}")
    return bool(checked["passed"])


def compare(model: Path, folder: Path, inputs: list[Array], tolerance: float) -> bool:
    ours = run_compiled(folder, inputs, "--layers")
    usual = peer_tensors(model, inputs)
    outputs = max(relative_error(value, usual[name]) for name, value in ours["outputs"])
    print(f"  outputs {outputs:.1e}", end="; ")
    try:
        plain = peer_tensors(model, inputs, [name for name, _ in ours["layers"]])
    except RuntimeError:
        print("the peer gives no inner tensors")
        return matches_evaluator(model, folder, inputs) and outputs <= tolerance
    spread = max(relative_error(plain[name], value) for name, value in usual.items())
    inner = max((relative_error(value, plain[name]) for name, value in ours["layers"]), default=0)
    print(f"{len(ours['layers'])} inner tensors {inner:.1e}; the peer against itself {spread:.1e}")
    return max(outputs, inner) <= max(tolerance, spread)


def check(model: Path, options: argparse.Namespace, scratch: Path) -> bool:
    shapes = shape_flags(model, options)
    lo, hi = input_range(model, options)
    source = [model, *shapes, "--target", options.target, "--precision", options.precision]
    given = [*source, "--cache", scratch / "cache"]
    tolerance = TOLERANCES[options.precision]
    seconds = []
    for _ in range(2):
        start = time.perf_counter()
        compiled = hone("compile", *given, "-o", scratch / "untuned")
        seconds.append(time.perf_counter() - start)
    print(
        f"{model.name}: {compiled['untuned']} tasks, "
        f"compiled in {seconds[0]:.1f} s, from the cache in {seconds[1]:.1f} s"
    )
    inputs = random_inputs(json.loads((scratch / "untuned/manifest.json").read_text())["inputs"], lo, hi)
    passed = compare(model, scratch / "untuned", inputs, tolerance)
    if options.tune:
        tuned = hone("tune", *source, "--no-cache", "--log", scratch / "t.db", "--time", options.tune)
        compiled = hone("compile", *given, "--log", scratch / "t.db", "-o", scratch / "tuned")
        print(
            f"  tuned with {tuned['trials']} trials ({tuned['failed_trials']} failed) "
            f"in {tuned['seconds']:.1f} s; {compiled['untuned']} tasks have no record"
        )
        passed = compare(model, scratch / "tuned", inputs, tolerance) and passed
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    add_model_flags(parser)
    parser.add_argument("--tune", metavar="TIME", help="compare again after tuning for this long")
    parser.add_argument("--target", default="cpu")
    parser.add_argument("--precision", choices=TOLERANCES, default="fp32")
    options = parser.parse_args()
    failed = []
    for model in options.models:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                passed = check(model, options, Path(scratch))
            except RuntimeError as error:
                print(f"{model.name}: {error}")
                passed = False
        failed += [] if passed else [model.name]
    print(f"{len(options.models) - len(failed)} passed; failed: {failed}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
