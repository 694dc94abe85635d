"""Times a tuned TVM dump on OpenCL against one work item per output, and against CLBlast."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

from tools.bench.clblast import Gemm
from tools.scripting.arrays import TOLERANCE, Array, random_inputs, relative_error
from tools.scripting.command import hone
from tools.scripting.library import Library

Timer = Callable[[], float]


def kernel_timer(library: Library, run: Callable[[], object]) -> Timer:
    def timed() -> float:
        run()
        return library.device_ms()

    return timed


def gemm_timer(data: Array, filters: Array) -> Timer:
    a, b = data.reshape(-1, data.shape[-1]), filters[0, 0]
    gemm = Gemm(a, b)
    gemm()
    if relative_error(gemm.product(), a @ b) > TOLERANCE:
        raise SystemExit("CLBlast's product is wrong")

    def timed() -> float:
        start = time.perf_counter()
        gemm()
        return 1e3 * (time.perf_counter() - start)

    return timed


def time_task(task: dict[str, Any], libraries: dict[str, Library], rounds: int) -> dict[str, float]:
    inputs = random_inputs(task["inputs"])
    runs = {name: library.bind_task(task["index"], inputs) for name, library in libraries.items()}
    if relative_error(runs["tuned"]()[0], runs["naive"]()[0]) > TOLERANCE:
        raise SystemExit(f"task {task['index']}: the outputs differ")
    timers = {name: kernel_timer(libraries[name], run) for name, run in runs.items()}
    data, filters = inputs[0], inputs[1 % len(inputs)]
    if (
        filters.shape[:3] == (1, 1, data.shape[-1])
        and [*data.shape[:3], *filters.shape[3:]] == task["outputs"][0]["shape"]
    ):
        timers["CLBlast"] = gemm_timer(data, filters)
    samples = [{name: timer() for name, timer in timers.items()} for _ in range(rounds)]
    return {name: median(each[name] for each in samples) for name in timers}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dump", type=Path)
    parser.add_argument("--log", required=True)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    totals = {"tuned": 0.0, "naive": 0.0}
    with tempfile.TemporaryDirectory() as folder:
        libraries = {}
        for name, flag in (("tuned", "--require-tuned"), ("naive", "--naive")):
            hone(
                "compile",
                options.dump,
                "--target",
                "opencl",
                "--log",
                options.log,
                flag,
                "-o",
                Path(folder, name),
            )
            libraries[name] = Library(Path(folder, name))
        for task in hone("tasks", options.dump)["tasks"]:
            if "skipped" in task:
                continue
            times = time_task(task, libraries, options.rounds)
            print(f"{task['index']:>3}", *(f"{name} {ms:9.3f}" for name, ms in times.items()), sep="   ")
            totals = {name: total + task["weight"] * times[name] for name, total in totals.items()}
    print(f"Measured medians in ms. By weight: tuned {totals['tuned']:.1f}, naive {totals['naive']:.1f}")
    print(f"naive / tuned: {totals['naive'] / totals['tuned']:.1f}")


if __name__ == "__main__":
    main()
