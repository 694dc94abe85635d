"""Runs the `hone` that this checkout built."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("HONE_BIN", ROOT / "build" / "bin"))


def hone(*arguments: object) -> dict[str, Any]:
    """Gives the command's JSON object; raises RuntimeError with its message if it fails."""
    done = subprocess.run([BIN / "hone", *map(str, arguments), "--json"], capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(done.stderr.strip().rpartition("hone: ")[2] or f"status {done.returncode}")
    result: dict[str, Any] = json.loads(done.stdout)
    return result
