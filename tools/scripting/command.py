"""Runs the `hone` that this checkout built."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import numpy as np

from tools.scripting.arrays import Array

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("HONE_BIN", ROOT / "build" / "bin"))


class RefusalError(RuntimeError):
    """Hone named something wrong with its input."""


def hone(*arguments: object) -> dict[str, Any]:
    """Gives the command's JSON object; raises RuntimeError with its message if it fails."""
    done = subprocess.run([BIN / "hone", *map(str, arguments), "--json"], capture_output=True, text=True)
    if done.returncode != 0:
        kind = RefusalError if done.returncode == 2 else RuntimeError
        raise kind(done.stderr.strip().rpartition("hone: ")[2] or f"status {done.returncode}")
    result: dict[str, Any] = json.loads(done.stdout)
    return result


def tuned_log(log: Path, *arguments: object) -> Path:
    """Tunes unless the log is there. A run that is cut short leaves none, so budgets never add up."""
    if not log.exists():
        partial = log.with_suffix(".partial")
        partial.unlink(missing_ok=True)
        hone("tune", *arguments, "--log", partial)
        partial.rename(log)
    return log


def save_arrays(arrays: list[Array], folder: Path, stem: str) -> list[Path]:
    files = [folder / f"{stem}{k}.npy" for k in range(len(arrays))]
    for file, array in zip(files, arrays, strict=True):
        np.save(file, array)
    return files


def run_compiled(folder: Path, inputs: list[Array], *flags: object) -> dict[str, list[tuple[str, Array]]]:
    """The names and values under "outputs" and, with --layers, under "layers"."""
    written = hone("run", folder, *save_arrays(inputs, folder, "input"), "-o", folder / "results", *flags)
    return {
        kind: [(each["name"], np.load(each["file"], mmap_mode="r")) for each in files]
        for kind, files in written.items()
    }
