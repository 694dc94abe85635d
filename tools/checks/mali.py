"""Puts every default kernel of some models or task lists through Mesa's compiler. Fails if one spills.

python -m tools.checks.mali --gpu mali-g52 --precision fp16 INPUT...
"""

import argparse
import sys
from pathlib import Path

from tools.scripting.command import RefusalError, hone
from tools.scripting.model_flags import add_model_flags, shape_flags

UNITS = ("arithmetic_cycles", "load_store_cycles", "texture_cycles")


def spills_in(source: Path, options: argparse.Namespace) -> int:
    flags = [source, *shape_flags(source, options), "--target", options.gpu, "--precision", options.precision]
    count = len(hone("tasks", *flags)["tasks"])
    tasks = hone("tasks", *flags, "--task", f"1-{count}")["tasks"]
    shaders = [(task, shader) for task in tasks for shader in task["shaders"]]
    busiest = sum(
        task["weight"] * each["items"] * max(each[unit] for unit in UNITS) for task, each in shaders
    )
    least = sum(task["weight"] * each["items"] * each["multiply_add_cycles"] for task, each in shaders)
    spilling = [task["index"] for task, each in shaders if each["spills"] > 0]
    print(
        f"{source.name}: {len(shaders)} kernels, {busiest / 1e6:.2f} M cycles of the busiest unit, "
        f"{least / 1e6:.2f} M of multiply-adds (estimated); tasks that spill: {spilling or 'none'}",
        flush=True,
    )
    return len(spilling)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("inputs", nargs="+", type=Path)
    add_model_flags(parser)
    parser.add_argument("--gpu", default="mali-g57")
    parser.add_argument("--precision", default="fp32")
    options = parser.parse_args()
    spills = 0
    for source in options.inputs:
        try:
            spills += spills_in(source, options)
        except RefusalError as refusal:
            print(f"{source.name}: refused: {refusal}", flush=True)
    sys.exit(spills > 0)


if __name__ == "__main__":
    main()
