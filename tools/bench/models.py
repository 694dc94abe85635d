"""Times models against the peer that runs each file, ONNX Runtime or LiteRT, in interleaved rounds."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np

from tools.bench.rounds import time_in_turns
from tools.scripting.arrays import Array, random_inputs
from tools.scripting.command import hone, save_arrays, tuned_log
from tools.scripting.library import Library
from tools.scripting.model_flags import add_model_flags, input_range, shape_flags
from tools.scripting.onnx_writer import write_onnx
from tools.scripting.peers import litert_interpreter, onnx_session, spinning_choices
from tools.scripting.surgery import for_litert
from tools.scripting.tflite_writer import TfliteWriter

# A few calls of a small model are over before either side's threads have woken.
LEAST_TURN_MS = 30


def bind_peer(model: Path, inputs: list[Array], threads: int, spins: bool = True) -> Callable[[], object]:
    if model.suffix == ".tflite":
        invoke: Callable[[], object] = litert_interpreter(model, inputs, threads).invoke
        return invoke
    session = onnx_session(model, threads, spins=spins)
    binding = session.io_binding()
    for described, x in zip(session.get_inputs(), inputs, strict=True):
        binding.bind_cpu_input(described.name, x)
    for described in session.get_outputs():
        binding.bind_output(described.name)
    return lambda: session.run_with_iobinding(binding)


def empty_call_ms(threads: int, scratch: Path) -> dict[str, float]:
    """What calling each side from Python costs: Hone, and the peer for each kind of file."""
    writer = TfliteWriter()
    (scratch / "empty.tflite").write_bytes(writer.finish([writer.operator("NEG", [writer.input([1])], [1])]))
    write_onnx(scratch / "empty.onnx", "(float[1] x) => (y) { y = Neg (x) }")
    hone("compile", scratch / "empty.onnx", "-o", scratch / "empty")
    inputs = [np.zeros(1, np.float32)]
    calls = {kind: bind_peer(scratch / f"empty{kind}", inputs, threads) for kind in (".onnx", ".tflite")}
    calls["Hone"] = Library(scratch / "empty").bind_model(inputs)
    return {name: min(samples) for name, samples in time_in_turns(calls, 11, 1, LEAST_TURN_MS).items()}


def compiled(model: Path, options: argparse.Namespace, folder: Path) -> Library:
    shapes = shape_flags(model, options)
    flags = [model, *shapes, "--threads", options.threads]
    if options.tune:
        log = options.logs / f"{model.stem}-{options.threads}-{options.tune}.db"
        flags += ["--log", tuned_log(log, *flags, "--time", options.tune)]
    hone("compile", *flags, "-o", folder)
    return Library(folder)


def time_model(model: Path, options: argparse.Namespace, empty_ms: dict[str, float], scratch: Path) -> float:
    library = compiled(model, options, scratch / model.stem)
    lo, hi = input_range(model, options)
    inputs = random_inputs(library.manifest["inputs"], lo, hi)
    hone("validate", scratch / model.stem, model, "--inputs", *save_arrays(inputs, scratch, "x"))
    peers_model = for_litert(model, scratch, keeps_hybrid=True) if model.suffix == ".tflite" else model
    choices = spinning_choices(options.threads) if model.suffix == ".onnx" else [True]
    peers = {"" if spins else "force_spinning_stop": spins for spins in choices}
    calls = {name: bind_peer(peers_model, inputs, options.threads, spins) for name, spins in peers.items()}
    calls["Hone"] = library.bind_model(inputs)
    times = time_in_turns(calls, options.rounds, options.threads, LEAST_TURN_MS)
    setting = min(peers, key=lambda name: median(times[name]))
    ours = [ms - empty_ms["Hone"] for ms in times["Hone"]]
    theirs = [ms - empty_ms[model.suffix] for ms in times[setting]]
    ratio = median(b / a for a, b in zip(ours, theirs, strict=True))
    print(f"{model.name:<42}{median(ours):>10.3f}{median(theirs):>10.3f}{ratio:>8.2f}  {setting}", flush=True)
    return ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    add_model_flags(parser)
    parser.add_argument("--tune", metavar="TIME", help="for each model that has no log yet")
    parser.add_argument("--logs", type=Path, default=Path(), help="the folder that keeps the logs")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=11)
    options = parser.parse_args()
    print(f"{'measured, ms':<42}{'Hone':>10}{'peer':>10}{'ratio':>8}  the peer's setting, if not its usual")
    with tempfile.TemporaryDirectory() as scratch:
        empty_ms = empty_call_ms(options.threads, Path(scratch))
        ratios = [time_model(model, options, empty_ms, Path(scratch)) for model in options.models]
    print(f"geometric mean: {geometric_mean(ratios):.2f}; least: {min(ratios):.2f}")


if __name__ == "__main__":
    main()
