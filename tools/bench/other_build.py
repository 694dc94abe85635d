"""Times models as this build compiles them against another build's, untuned, in interleaved rounds.

python -m tools.bench.other_build OTHER/bin/hone MODEL...
"""

import argparse
import subprocess
import tempfile
from pathlib import Path
from statistics import geometric_mean, median

from tools.bench.rounds import time_in_turns
from tools.scripting.arrays import random_inputs
from tools.scripting.command import BIN
from tools.scripting.library import Library
from tools.scripting.model_flags import add_model_flags, input_range, shape_flags

LEAST_TURN_MS = 30


def speed_up(model: Path, options: argparse.Namespace, scratch: Path) -> float | None:
    """None if either build refuses the model."""
    libraries = {}
    for name, program in {"ours": BIN / "hone", "theirs": options.other}.items():
        flags = [*shape_flags(model, options), f"--threads={options.threads}", f"--name={name}"]
        done = subprocess.run(
            [program, "compile", model, *flags, "-o", scratch / name], capture_output=True, text=True
        )
        if done.returncode != 0:
            print(f"{model.name:<42}left out: {done.stderr.strip()[:200]}")
            return None
        libraries[name] = Library(scratch / name)
    inputs = random_inputs(libraries["ours"].manifest["inputs"], *input_range(model, options))
    calls = {name: library.bind_model(inputs) for name, library in libraries.items()}
    ours, theirs = time_in_turns(calls, options.rounds, options.threads, LEAST_TURN_MS).values()
    ratio = median(b / a for a, b in zip(ours, theirs, strict=True))
    print(f"{model.name:<42}{median(ours):>10.3f}{median(theirs):>10.3f}{ratio:>8.3f}", flush=True)
    return ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("other", type=Path)
    parser.add_argument("models", nargs="+", type=Path)
    add_model_flags(parser)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()

    print(f"{'measured, ms':<42}{'this':>10}{'other':>10}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as scratch:
        found = [speed_up(model, options, Path(scratch) / model.name) for model in options.models]
    ratios = [ratio for ratio in found if ratio is not None]
    print(f"geometric mean: {geometric_mean(ratios):.3f}; least: {min(ratios):.3f}")


if __name__ == "__main__":
    main()
