"""The runtimes that Hone is compared with, each at its best settings that keep float32."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tools.scripting.arrays import Array
from tools.scripting.peers import litert_interpreter, onnx_session, spinning_choices

# The first runs a model as cheaply as the runtime's interface allows. The second then gives its outputs.
Bound = tuple[Callable[[], object], Callable[[], list[Array]]]
Runtime = Callable[[Path, list[Array], int, Path], dict[str, Bound]]


def onnxruntime(model: Path, inputs: list[Array], threads: int, _: Path) -> dict[str, Bound]:
    def bound(spins: bool) -> Bound:
        session = onnx_session(model, threads, spins=spins)
        binding = session.io_binding()
        for described, x in zip(session.get_inputs(), inputs, strict=True):
            binding.bind_cpu_input(described.name, x)
        for described in session.get_outputs():
            binding.bind_output(described.name)
        return lambda: session.run_with_iobinding(binding), binding.copy_outputs_to_cpu

    choices = spinning_choices(threads) if model.suffix == ".onnx" else []
    return {"ONNX Runtime" + ("" if spins else ", force_spinning_stop"): bound(spins) for spins in choices}


def litert(model: Path, inputs: list[Array], threads: int, _: Path) -> dict[str, Bound]:
    if model.suffix != ".tflite":
        return {}
    interpreter = litert_interpreter(model, inputs, threads)
    ends = interpreter.get_output_details()
    return {"LiteRT": (interpreter.invoke, lambda: [interpreter.get_tensor(each["index"]) for each in ends])}


def openvino(model: Path, inputs: list[Array], threads: int, _: Path) -> dict[str, Bound]:
    import openvino as ov

    core = ov.Core()
    network = core.read_model(model)
    network.reshape({k: x.shape for k, x in enumerate(inputs)})
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",
        "ENABLE_HYPER_THREADING": True,  # Or it may take fewer threads than it is given.
        "ENABLE_CPU_PINNING": False,  # It would pin the thread that calls the other runtimes too.
    }
    request = core.compile_model(network, "CPU", settings).create_infer_request()
    for k, x in enumerate(inputs):
        request.get_input_tensor(k).data[...] = x
    return {
        "OpenVINO": (
            lambda: request.infer(share_outputs=True),
            lambda: [each.data for each in request.output_tensors],
        )
    }


def names_in(model: Path) -> tuple[list[str], list[str]]:
    """Of the inputs and the outputs."""
    if model.suffix == ".onnx":
        session = onnx_session(model, optimised=False)
        return [each.name for each in session.get_inputs()], [each.name for each in session.get_outputs()]
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(model))
    return (
        [each["name"] for each in interpreter.get_input_details()],
        [each["name"] for each in interpreter.get_output_details()],
    )


def mnn(model: Path, inputs: list[Array], threads: int, scratch: Path) -> dict[str, Bound]:
    import MNN

    # The converter's own command would upload usage figures.
    converted = scratch / f"{model.stem}.mnn"
    flags = ["-f", model.suffix[1:].upper(), "--modelFile", model, "--MNNModel", converted, "--bizCode", "x"]
    script = "import sys, _tools; _tools.mnnconvert(sys.argv)"
    subprocess.run([sys.executable, "-c", script, *map(str, flags)], check=True, capture_output=True)

    manager = MNN.nn.create_runtime_manager(({"backend": 0, "numThread": threads, "precision": "high"},))
    module = MNN.nn.load_module_from_file(str(converted), *names_in(model), runtime_manager=manager)
    order = MNN.expr.NCHW if model.suffix == ".onnx" else MNN.expr.NHWC
    held = [x.astype(np.float32 if x.dtype.kind == "f" else np.int32) for x in inputs]
    given = [
        MNN.expr.const(x, list(x.shape), order, MNN.expr.float if x.dtype.kind == "f" else MNN.expr.int)
        for x in held
    ]

    def outputs() -> list[Array]:
        plain = [MNN.expr.convert(each, order) for each in module.forward(given)]
        return [np.array(each.read()) for each in plain]

    return {"MNN": (lambda: (manager, module.forward(given)), outputs)}


def ncnn(model: Path, inputs: list[Array], threads: int, scratch: Path) -> dict[str, Bound]:
    import ncnn as library

    if model.suffix != ".onnx":
        return {}
    # pnnx writes beside its input. Its Python package would import PyTorch.
    (scratch / "ncnn.onnx").write_bytes(model.read_bytes())
    (pnnx,) = Path(library.__file__).parents[1].glob("pnnx/pnnx")
    shapes = ",".join(
        str(list(x.shape)).replace(" ", "") + ("i64" if x.dtype.kind == "i" else "") for x in inputs
    )
    subprocess.run(
        [pnnx, "ncnn.onnx", f"inputshape={shapes}", "fp16=0"], cwd=scratch, check=True, capture_output=True
    )

    network = library.Net()
    network.opt.num_threads = threads
    for narrow in ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage"):
        setattr(network.opt, f"use_{narrow}", False)
    if network.load_param(str(scratch / "ncnn.ncnn.param")) or network.load_model(
        str(scratch / "ncnn.ncnn.bin")
    ):
        raise RuntimeError("it lacks a layer")
    given = [
        library.Mat(np.ascontiguousarray(x[0], np.float32 if x.dtype.kind == "f" else np.int32)).clone()
        for x in inputs
    ]

    def run() -> list[Any]:
        extractor = network.create_extractor()
        for k, x in enumerate(given):
            extractor.input(f"in{k}", x)
        return [extractor.extract(name)[1] for name in sorted(network.output_names())]

    return {"ncnn": (run, lambda: [np.array(each) for each in run()])}


RUNTIMES: dict[str, Runtime] = {each.__name__: each for each in (onnxruntime, litert, openvino, mnn, ncnn)}


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """Some runtimes print as they load."""
    kept = [os.dup(stream) for stream in (1, 2)]
    with Path(os.devnull).open("w") as nowhere:
        for stream in (1, 2):
            os.dup2(nowhere.fileno(), stream)
        try:
            yield
        finally:
            for stream, copy in zip((1, 2), kept, strict=True):
                os.dup2(copy, stream)
                os.close(copy)
