"""Times a compiled model and its peer, ONNX Runtime or LiteRT, in interleaved rounds at equal threads."""

import argparse
from collections.abc import Callable
from pathlib import Path
from statistics import median

from tools.bench.rounds import time_in_turns
from tools.scripting.arrays import Array, random_inputs
from tools.scripting.library import Library
from tools.scripting.peers import litert_interpreter, onnx_session


def bind_peer(model: Path, inputs: list[Array], threads: int) -> Callable[[], object]:
    if model.suffix == ".tflite":
        invoke: Callable[[], object] = litert_interpreter(model, inputs, threads).invoke
        return invoke
    session = onnx_session(model, threads)
    binding = session.io_binding()
    for described, x in zip(session.get_inputs(), inputs, strict=True):
        binding.bind_cpu_input(described.name, x)
    for described in session.get_outputs():
        binding.bind_output(described.name)
    return lambda: session.run_with_iobinding(binding)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("folder", type=Path, help="that `hone compile` wrote for it")
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    library = Library(options.folder)
    threads = library.manifest["threads"]
    inputs = random_inputs(library.manifest["inputs"], 0, 1)
    contenders = {"Hone": library.bind_model(inputs), "peer": bind_peer(options.model, inputs, threads)}
    ours, theirs = time_in_turns(contenders, options.rounds, threads).values()
    ratio = median(b / a for a, b in zip(ours, theirs, strict=True))
    print(
        f"{options.model.name}, {threads} thread(s), measured: "
        f"Hone {median(ours):.3f} ms, peer {median(theirs):.3f} ms, {ratio:.2f}x"
    )


if __name__ == "__main__":
    main()
