"""Times the convolutions of a TVM dump in Hone, ONNX Runtime and LiteRT, beside the machine's roofline."""

import argparse
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

from tools.bench.litert_layer import LiteRtLayer
from tools.bench.onnxruntime_layer import OnnxRuntimeLayer
from tools.bench.peer_layer import for_peers
from tools.bench.rounds import time_in_turns
from tools.scripting.arrays import TOLERANCE, random_inputs, relative_error
from tools.scripting.command import hone
from tools.scripting.library import Library
from tools.scripting.peers import spinning_choices
from tools.scripting.tvm_layers import Layer, read_layers

COLUMNS = ("Hone", "ONNX Runtime", "LiteRT", "faster peer", "roofline")


def time_task(
    task: dict[str, Any], layer: Layer | None, library: Library, rounds: int, folder: Path
) -> dict[str, list[float]]:
    inputs = random_inputs(task["inputs"])
    peer = for_peers(layer, inputs, task["outputs"][0]["shape"])
    if peer is None:
        return {}
    threads = library.manifest["threads"]
    ours = library.bind_task(task["index"], inputs)
    sessions = [OnnxRuntimeLayer(peer, threads, spins, folder) for spins in spinning_choices(threads)]
    litert = LiteRtLayer(peer, threads)
    turns = time_in_turns(dict(enumerate([ours, litert, *sessions])), rounds, threads)
    onnx_runtime = min((session.kernel_ms() for session in sessions), key=median)
    times = {"Hone": turns[0], "ONNX Runtime": onnx_runtime, "LiteRT": turns[1]}
    if max(relative_error(ours()[0], each.output()) for each in (sessions[0], litert)) > TOLERANCE:
        raise SystemExit(f"task {task['index']}: the outputs differ")
    return times


def report(timed: list[tuple[dict[str, Any], dict[str, list[float]]]], peaks: list[dict[str, Any]]) -> None:
    least = [(task, min(map(min, times.values())) / 1e3) for task, times in timed]
    flops = max(
        [each["peak_flops_per_second"] for each in peaks]
        + [task["flops"] / seconds for task, seconds in least if seconds > 1e-4]
    )
    bandwidth = max(
        [each["peak_bytes_per_second"] for each in peaks]
        + [task["bytes"] / seconds for task, seconds in least if seconds > 1e-3]
    )
    print(f"{'task':>4} {'weight':>6}" + "".join(f"{column:>14}" for column in COLUMNS))
    totals = dict.fromkeys(COLUMNS, 0.0)
    for task, times in timed:
        row = {name: median(samples) for name, samples in times.items()}
        row["faster peer"] = min(row["ONNX Runtime"], row["LiteRT"])
        row["roofline"] = 1e3 * max(task["flops"] / flops, task["bytes"] / bandwidth)
        print(
            f"{task['index']:>4} {task['weight']:>6}" + "".join(f"{row[column]:>14.3f}" for column in COLUMNS)
        )
        totals = {column: totals[column] + task["weight"] * row[column] for column in COLUMNS}
    print(f"{'weighted':>11}" + "".join(f"{totals[column]:>14.1f}" for column in COLUMNS))
    print(f"Measured medians in ms. Roofline at {flops / 1e9:.0f} GFLOP/s and {bandwidth / 1e9:.1f} GB/s.")
    print(f"Hone / roofline: {totals['Hone'] / totals['roofline']:.2f}")
    print(f"faster peer / Hone: {totals['faster peer'] / totals['Hone']:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dump", type=Path)
    parser.add_argument("--log", required=True)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    layers = read_layers(options.dump)
    tasks = [task for task in hone("tasks", options.dump)["tasks"] if "skipped" not in task]
    smallest = min(tasks, key=lambda task: task["bytes"])["index"]
    timed, peaks = [], []
    with tempfile.TemporaryDirectory() as folder:
        hone("compile", options.dump, "--log", options.log, "--threads", options.threads, "-o", folder)
        library = Library(Path(folder))
        for task in tasks:
            peaks.append(hone("bench", folder, "--task", smallest))
            if times := time_task(task, layers[task["index"]], library, options.rounds, Path(folder)):
                timed.append((task, times))
            else:
                print(f"task {task['index']} is no convolution that the peers are given here; left out")
    report(timed, peaks)


if __name__ == "__main__":
    main()
