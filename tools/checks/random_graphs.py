"""Holds seeded random graphs, each tuned briefly, to a float64 reference.

python -m tools.checks.random_graphs --count 1000
"""

import argparse
import sys
import tempfile
from pathlib import Path

from tools.scripting.arrays import TOLERANCE, relative_error
from tools.scripting.command import hone, run_compiled
from tools.scripting.random_graph import RandomGraph


def error_of(graph: RandomGraph, work: Path, trials: int, *flags: object) -> float:
    """Untuned if there are no trials."""
    model = graph.write(work / "model.onnx")
    if trials > 0:
        # Random picks stray furthest from the default.
        hone("tune", model, "--log", work / "t.db", "--trials", trials, "--ranker", "random", *flags)
        flags = (*flags, "--log", work / "t.db", "--require-tuned")
    hone("compile", model, "-o", work / "out", *flags)
    return relative_error(run_compiled(work / "out", [graph.input])["outputs"][0][1], graph.values[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--trials", type=int, default=4)
    arguments = parser.parse_args()
    failures = ill_conditioned = 0
    for seed in range(arguments.first, arguments.first + arguments.count):
        graph = RandomGraph(seed)
        with tempfile.TemporaryDirectory() as work:
            try:
                error = error_of(graph, Path(work), arguments.trials)
            except RuntimeError as refusal:
                print(f"seed {seed}: {refusal}", flush=True)
                failures += 1
                continue
        allowed = graph.allowed_error(error)
        ill_conditioned += TOLERANCE < error <= allowed
        if error > allowed:
            print(f"seed {seed}: off by {error:.1e}, where {allowed:.1e} is allowed", flush=True)
            failures += 1
    print(
        f"{arguments.count} graphs: {failures} failed; {ill_conditioned} were past 1e-4, as float32 must be"
    )
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
