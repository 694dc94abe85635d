"""Checks small models against the outputs stored beside them, untuned and tuned.

    python -m tools.checks.cases FOLDER...

Each FOLDER has model.onnx or model.tflite, and may have input0.npy, ... and expected0.npy, ... Without
those, only `hone validate` judges it.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

from tools.scripting.arrays import TOLERANCE, Array, relative_error
from tools.scripting.command import hone, run_compiled


def numbered(folder: Path, stem: str) -> list[Array]:
    return [np.load(folder / f"{stem}{k}.npy") for k in range(len(list(folder.glob(f"{stem}*.npy"))))]


def error_of(case: Path, model: Path, compiled: Path) -> float:
    """Integers must be equal."""
    hone("validate", compiled, model)
    wanted = numbered(case, "expected")
    outputs = run_compiled(compiled, numbered(case, "input"))["outputs"] if wanted else []
    errors = [
        relative_error(got, right) if got.dtype.kind == "f" else (0 if np.array_equal(got, right) else np.inf)
        for (_, got), right in zip(outputs, wanted, strict=True)
    ]
    return max(errors, default=0)


def check(case: Path, work: Path, trials: int) -> list[float]:
    model, log = next(case.glob("model.*")), work / "t.db"
    hone("compile", model, "-o", work / "untuned")
    for warning in hone("tune", model, "--log", log, "--trials", trials)["warnings"]:
        print(f"{case.name}: {warning}")
    hone("compile", model, "--log", log, "--require-tuned", "-o", work / "tuned")
    return [error_of(case, model, work / kind) for kind in ("untuned", "tuned")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--trials", type=int, default=24)
    arguments = parser.parse_args()
    failures = 0
    for case in filter(Path.is_dir, arguments.folders):
        with tempfile.TemporaryDirectory() as work:
            try:
                errors = check(case, Path(work), arguments.trials)
                print(f"{case.name}: untuned {errors[0]:.1e}, tuned {errors[1]:.1e}", flush=True)
                failures += max(errors) > TOLERANCE
            except RuntimeError as error:
                print(f"{case.name}: {error}", flush=True)
                failures += 1
    sys.exit(f"{failures} failed" if failures else 0)


if __name__ == "__main__":
    main()
