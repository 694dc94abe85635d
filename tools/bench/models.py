"""Times models against the fastest runtime that gets each right, in interleaved rounds of one process."""

import argparse
import json
import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np

from tools.bench.rounds import time_in_turns
from tools.bench.runtimes import RUNTIMES, Bound, silenced
from tools.scripting.arrays import Array, random_inputs, relative_error
from tools.scripting.command import hone, save_arrays, tuned_log
from tools.scripting.library import Library
from tools.scripting.model_flags import add_model_flags, input_range, shape_flags
from tools.scripting.onnx_writer import write_onnx
from tools.scripting.peers import peer_tensors
from tools.scripting.surgery import for_litert
from tools.scripting.tflite_writer import TfliteWriter

# A few calls of a small model are over before either side's threads have woken.
LEAST_TURN_MS = 30
# A peer counts if it is this near the file's own runtime. Integer runtimes round differently at every layer.
PEER_TOLERANCE = 1e-2
QUANTIZED_PEER_TOLERANCE = 0.5


@dataclass
class Result:
    model: str
    threads: int
    ms: dict[str, float]  # The median of each contender.
    ratios: dict[str, float]  # Each of Hone's builds against the fastest peer.
    peer: str
    left_out: dict[str, str]


def check_peer(runtime: str, model: Path, inputs: list[Array], wanted: list[Array], scratch: Path) -> float:
    """Gives its error. It may crash, so this runs in a process of its own."""
    with silenced():
        errors = [0.0]
        for run, outputs in RUNTIMES[runtime](model, inputs, 1, scratch).values():
            run()
            errors += [relative_error(a.reshape(b.shape), b) for a, b in zip(outputs(), wanted, strict=True)]
    return max(errors)


def correct_peers(
    model: Path, inputs: list[Array], tolerance: float, options: argparse.Namespace, scratch: Path
) -> tuple[list[str], dict[str, str]]:
    wanted = list(peer_tensors(model, inputs).values())
    left_out = {}
    for runtime in options.peers:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            try:
                error = process.submit(check_peer, runtime, model, inputs, wanted, scratch).result()
            except ImportError:
                raise SystemExit(f"{runtime} is missing; run tools/setup --peers, or name --peers") from None
            except Exception:
                left_out[runtime] = "fails"
            else:
                left_out |= {} if error <= tolerance else {runtime: f"off by {error:.1g}"}
    return [each for each in options.peers if each not in left_out], left_out


def bind_peers(
    runtimes: list[str], model: Path, inputs: list[Array], threads: int, scratch: Path
) -> dict[str, Bound]:
    with silenced():
        return {k: v for each in runtimes for k, v in RUNTIMES[each](model, inputs, threads, scratch).items()}


def empty_call_ms(options: argparse.Namespace, scratch: Path) -> dict[str, float]:
    """What calling each contender from Python costs."""
    writer = TfliteWriter()
    (scratch / "empty.tflite").write_bytes(
        writer.finish([writer.operator("NEG", [writer.input([1, 1])], [1, 1])])
    )
    write_onnx(scratch / "empty.onnx", "(float[1,1] x) => (float[1,1] y) { y = Neg (x) }", opset=17)
    hone("compile", scratch / "empty.onnx", "-o", scratch / "empty")
    inputs = [np.zeros((1, 1), np.float32)]
    peers = bind_peers(options.peers, scratch / "empty.onnx", inputs, options.threads, scratch)
    peers |= bind_peers(["litert"], scratch / "empty.tflite", inputs, options.threads, scratch)
    calls = {name: run for name, (run, _) in peers.items()}
    calls["untuned"] = calls["tuned"] = Library(scratch / "empty").bind_model(inputs)
    return {name: min(samples) for name, samples in time_in_turns(calls, 5, 1, LEAST_TURN_MS).items()}


def builds_of(model: Path, options: argparse.Namespace, scratch: Path) -> dict[str, Path]:
    flags = [model, *shape_flags(model, options), "--threads", options.threads]
    folders = {"untuned": scratch / f"{model.stem}-untuned"}
    hone("compile", *flags, "-o", folders["untuned"])
    if options.tune:
        log = options.logs / f"{model.stem}-{options.threads}-{options.tune}.db"
        folders["tuned"] = scratch / f"{model.stem}-tuned"
        hone(
            "compile", *flags, "--log", tuned_log(log, *flags, "--time", options.tune), "-o", folders["tuned"]
        )
    return folders


def time_model(model: Path, options: argparse.Namespace, empty_ms: dict[str, float], scratch: Path) -> Result:
    folders = builds_of(model, options, scratch)
    libraries = {name: Library(folder) for name, folder in folders.items()}
    manifest = libraries["untuned"].manifest
    inputs = random_inputs(manifest["inputs"], *input_range(model, options))
    for folder in folders.values() if options.validate else []:
        hone("validate", folder, model, "--inputs", *save_arrays(inputs, scratch, "x"))

    peers_model = for_litert(model, scratch, keeps_hybrid=True) if model.suffix == ".tflite" else model
    has_bytes = any("8[" in task["expression"] for task in manifest["tasks"])
    tolerance = QUANTIZED_PEER_TOLERANCE if has_bytes else PEER_TOLERANCE
    runtimes, left_out = correct_peers(peers_model, inputs, tolerance, options, scratch)
    peers = bind_peers(runtimes, peers_model, inputs, options.threads, scratch)
    calls = {name: run for name, (run, _) in peers.items()}
    calls |= {name: library.bind_model(inputs) for name, library in libraries.items()}
    times = {
        name: [ms - empty_ms[name] for ms in samples]
        for name, samples in time_in_turns(calls, options.rounds, options.threads, LEAST_TURN_MS).items()
    }
    peer = min(peers, key=lambda name: median(times[name]))
    ratios = {
        name: median(a / b for a, b in zip(times[peer], times[name], strict=True)) for name in libraries
    }
    ms = {name: median(each) for name, each in times.items()}
    return Result(model.name, options.threads, ms, ratios, peer, left_out)


def line_for(result: Result) -> str:
    own = "".join(f"{result.ms[name]:>10.3f}{ratio:>6.2f}x" for name, ratio in result.ratios.items())
    peers = sorted((ms, name) for name, ms in result.ms.items() if name not in result.ratios)
    remarks = [f"{name} {ms:.3f}" for ms, name in peers] + [
        f"{k} {why}" for k, why in result.left_out.items()
    ]
    return f"{result.model:<40}{own}  {'; '.join(remarks)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    add_model_flags(parser)
    parser.add_argument("--tune", metavar="TIME", help="for each model that has no log yet")
    parser.add_argument("--logs", type=Path, default=Path(), help="the folder that keeps the logs")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--peers", nargs="+", choices=RUNTIMES, default=list(RUNTIMES))
    parser.add_argument("--validate", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--json", type=Path, help="a file to which each model's result is added as a line")
    options = parser.parse_args()
    builds = "".join(f"{name:>17}" for name in ["untuned", *(["tuned"] if options.tune else [])])
    print(f"{'measured, ms':<40}{builds}  peers")
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        empty_ms = empty_call_ms(options, Path(scratch))
        for model in options.models:
            results.append(time_model(model, options, empty_ms, Path(scratch)))
            print(line_for(results[-1]), flush=True)
            if options.json:
                with options.json.open("a") as file:
                    print(json.dumps(asdict(results[-1])), file=file)
    for build in results[0].ratios:
        ratios = [result.ratios[build] for result in results]
        print(f"{build}: geometric mean {geometric_mean(ratios):.2f}; least {min(ratios):.2f}")


if __name__ == "__main__":
    main()
