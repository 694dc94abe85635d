"""Times the commands on a model and its log, and for ten times the layers and trials."""

import argparse
import os
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tools.scripting.command import BIN, hone
from tools.scripting.onnx_writer import weights, write_onnx


def write_chain(file: Path, blocks: int) -> Path:
    """Residual blocks, each with weights of its own."""
    body = " ".join(
        f"a{k} = Conv <pads = [1, 1, 1, 1]> (x{k}, w{k})  b{k} = Relu (a{k})  x{k + 1} = Add (b{k}, x{k})"
        for k in range(blocks)
    )
    constants = {f"w{k}": weights(16, 16, 3, 3, seed=k) for k in range(blocks)}
    return write_onnx(file, f"(float[1,16,16,16] x0) => (x{blocks}) {{ {body} }}", 21, **constants)


def repeat_trials(log: Path, count: int) -> None:
    with closing(sqlite3.connect(log)) as database, database:
        rest = [row[1] for row in database.execute("PRAGMA table_info(trials)")][3:]
        database.execute(
            "WITH RECURSIVE copies(k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM copies WHERE k < ?) "
            f"INSERT INTO trials SELECT NULL, 'copy', k, {', '.join(rest)} FROM copies, trials WHERE id = 1",
            [count],
        )


def cost_of(*arguments: object) -> str:
    start = time.perf_counter()
    with subprocess.Popen([BIN / "hone", *map(str, arguments)], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
    if status != 0:
        raise SystemExit(f"hone {arguments[0]} failed")
    return f"{time.perf_counter() - start:.2f} s, {usage.ru_maxrss / 1024:.0f} MiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--blocks", type=int, default=100)
    parser.add_argument("--trials", type=int, default=100_000)
    options = parser.parse_args()
    for factor in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            model, log = write_chain(Path(scratch, "m.onnx"), factor * options.blocks), Path(scratch, "t.db")
            hone("tune", model, "--log", log, "--trials", 1)
            repeat_trials(log, factor * options.trials)
            print(f"{3 * factor * options.blocks} layers and {factor * options.trials} trials, measured:")
            print("  import ", cost_of("tasks", model))
            print("  look-up", cost_of("tasks", model, "--log", log))
            print("  merge  ", cost_of("log", "merge", Path(scratch, "all.db"), log))
            print("  export ", cost_of("log", "export", log, "-o", log.with_suffix(".jsonl")))
            print(
                "  its import", cost_of("log", "import", Path(scratch, "new.db"), log.with_suffix(".jsonl"))
            )
            print("  report ", cost_of("report", log, "-o", log.with_suffix(".html")))
            print(
                "  compile", cost_of("compile", model, "--log", log, "--no-cache", "-o", Path(scratch, "out"))
            )


if __name__ == "__main__":
    main()
