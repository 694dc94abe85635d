"""Latency against tuning time, for Hone and TVM's MetaSchedule, on TVM dumps and ONNX models.

Each tuner's results are kept in FOLDER, and the benchmark resumes from them. Needs `tools/setup --tvm`.
"""

import argparse
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

from matplotlib.figure import Figure

from tools.bench import meta_schedule
from tools.bench.peer_layer import for_peers
from tools.bench.rounds import time_in_turns
from tools.scripting.arrays import TOLERANCE, Array, random_inputs, relative_error
from tools.scripting.command import hone, tuned_log
from tools.scripting.library import Library
from tools.scripting.model_flags import add_model_flags, input_range, shape_flags
from tools.scripting.tvm_layers import read_layers

# A program of TVM's, and how to make the same call in a library of Hone's.
Piece = tuple[meta_schedule.Program, Callable[[Library], Callable[[], list[Array]]]]
Latencies = dict[tuple[str, int], float]  # By tuner and seconds of tuning, in ms.


def pieces_of_list(dump: Path) -> list[Piece]:
    def piece(task: dict[str, Any]) -> Piece:
        inputs = random_inputs(task["inputs"])
        layer = for_peers(layers[task["index"]], inputs, task["outputs"][0]["shape"])
        if layer is None:
            raise SystemExit(f"task {task['index']} is no convolution that TVM is given here")
        program = meta_schedule.layer_program(layer, task["weight"])
        return program, lambda library: library.bind_task(task["index"], inputs)

    layers = read_layers(dump)
    return [piece(task) for task in hone("tasks", dump)["tasks"]]


def piece_of_model(model: Path, described: list[dict[str, Any]], lo: float, hi: float) -> Piece:
    inputs = random_inputs(described, lo, hi)
    named = {each["name"]: x for each, x in zip(described, inputs, strict=True)}
    return meta_schedule.model_program(model, named), lambda library: library.bind_model(inputs)


def first_output(result: Any) -> Array:
    values: Array = (result if hasattr(result, "numpy") else result[0]).numpy()
    return values


def compare(file: Path, options: argparse.Namespace, scratch: Path) -> Latencies:
    shapes = shape_flags(file, options)
    flags = [file, *shapes, "--threads", options.threads]
    libraries = {}
    for seconds in options.hone_seconds:
        log = options.folder / f"{file.stem}-{options.threads}-{seconds}s.db"
        hone(
            "compile",
            *flags,
            "--log",
            tuned_log(log, *flags, "--time", f"{seconds}s"),
            "-o",
            scratch / log.stem,
        )
        libraries[seconds] = Library(scratch / log.stem)
    manifest = libraries[options.hone_seconds[0]].manifest
    pieces = (
        [piece_of_model(file, manifest["inputs"], *input_range(file, options))]
        if manifest["kind"] == "model"
        else pieces_of_list(file)
    )
    records = options.folder / f"{file.stem}-{options.threads}-tvm"
    meta_schedule.tune([program for program, _ in pieces], options.threads, max(options.tvm_seconds), records)
    trials = meta_schedule.trials_by_seconds(records, options.tvm_seconds)
    latencies: Latencies = {}
    for program, bind in pieces:
        ours = {("Hone", seconds): bind(library) for seconds, library in libraries.items()}
        theirs = {
            ("MetaSchedule", seconds): meta_schedule.bind(program, options.threads, records, count)
            for seconds, count in trials.items()
        }
        outputs = [call()[0] for call in ours.values()] + [first_output(call()) for call in theirs.values()]
        if max(relative_error(each, outputs[-1]) for each in outputs) > TOLERANCE:
            raise SystemExit(f"{file}: the outputs differ")
        for key, samples in time_in_turns(ours | theirs, options.rounds, options.threads).items():
            latencies[key] = latencies.get(key, 0) + program.weight * median(samples)
    print(f"{file.name}, measured; MetaSchedule's trials by seconds: {trials}")
    for (tuner, seconds), ms in latencies.items():
        print(f"{tuner:<14}{seconds:>6} s{ms:>12.2f} ms", flush=True)
    return latencies


def plot(results: dict[Path, Latencies], threads: int, file: Path) -> None:
    figure = Figure(figsize=(4.5 * len(results), 3.4), layout="constrained")
    for k, (path, latencies) in enumerate(results.items()):
        axes = figure.add_subplot(1, len(results), k + 1)
        for tuner in dict.fromkeys(name for name, _ in latencies):
            points = [(seconds / 60, ms) for (name, seconds), ms in latencies.items() if name == tuner]
            axes.plot(*zip(*points, strict=True), marker="o", label=tuner)
        title = f"{path.name}, --threads {threads}"
        axes.set(title=title, xlabel="minutes of tuning", ylabel="latency, ms (measured)", yscale="log")
        axes.grid(which="both", alpha=0.3)
        axes.legend()
    figure.savefig(file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("inputs", nargs="+", type=Path)
    add_model_flags(parser)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--hone-seconds", type=int, nargs="+", default=[20, 120])
    parser.add_argument("--tvm-seconds", type=int, nargs="+", default=[120, 600, 900, 1200])
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--plot", type=Path, metavar="FILE.png")
    options = parser.parse_args()
    os.environ["TVM_NUM_THREADS"] = str(options.threads)
    options.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        results = {file: compare(file, options, Path(scratch)) for file in options.inputs}
    if options.plot:
        plot(results, options.threads, options.plot)


if __name__ == "__main__":
    main()
