"""Runs on a board: checks and times TFLite models with a delegate. See backends/npu/delegate.h.

Standard input has a line of JSON and then the models. Standard output gets one JSON object.
"""

from __future__ import annotations

import ctypes
import importlib
import json
import os
import sys
import time
from typing import Any

MODULES = ("ai_edge_litert.interpreter", "tflite_runtime.interpreter", "tensorflow.lite.python.interpreter")
INPUT_SETS = 3
LEAST_SAMPLE_SECONDS = 0.002


class RefusalError(Exception):
    """Its arguments are a status and a message."""


def import_interpreter() -> Any:
    for name in MODULES:
        try:
            return importlib.import_module(name)
        except ImportError:
            continue
    raise RefusalError(
        "missing",
        "its Python has no TFLite interpreter; "
        "install ai-edge-litert or tflite-runtime there, or name another with --python",
    )


def seeded_inputs(interpreter: Any, seed: int) -> list[Any]:
    import numpy as np

    random = np.random.RandomState(seed)
    inputs = []
    for described in interpreter.get_input_details():
        kind = np.dtype(described["dtype"])
        # Wider integers may be indices.
        lo, hi = (
            (np.iinfo(kind).min, np.iinfo(kind).max) if kind.kind in "iu" and kind.itemsize <= 2 else (0, 2)
        )
        inputs.append(
            random.uniform(
                -1 if kind.kind == "f" else lo, 1 if kind.kind == "f" else hi, described["shape"]
            ).astype(kind)
        )
    return inputs


def outputs_for(interpreter: Any, inputs: list[Any]) -> list[Any]:
    for described, x in zip(interpreter.get_input_details(), inputs):
        interpreter.set_tensor(described["index"], x)
    interpreter.invoke()
    return [interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()]


def error_of(got: Any, wanted: Any, described: dict[str, Any]) -> float:
    """As a share of the largest float, or of a quantized type's range. Other integers must be equal."""
    import numpy as np

    if got.shape != wanted.shape:
        return float("inf")
    difference = float(np.nan_to_num(np.abs(got.astype(float) - wanted), nan=np.inf).max(initial=0))
    if wanted.dtype.kind == "f":
        return difference / max(float(np.abs(wanted).max(initial=0)), 1e-30)
    if described["quantization"][0]:
        return float(difference / (2 ** (8 * wanted.itemsize) - 1))
    return float("inf") if difference else 0


class Cpu:
    """The original model without the delegate, in the reference kernels and in the usual ones."""

    def __init__(self, lite: Any, model: bytes, threads: int, tolerance: float) -> None:
        import numpy as np

        try:
            plain = lite.Interpreter(
                model_content=model, experimental_op_resolver_type=lite.OpResolverType.BUILTIN_REF
            )
            self.usual = lite.Interpreter(model_content=model, num_threads=threads)
            for each in (plain, self.usual):
                each.allocate_tensors()
            self.inputs = [seeded_inputs(plain, seed) for seed in range(INPUT_SETS)]
            self.outputs = [[outputs_for(each, x) for x in self.inputs] for each in (plain, self.usual)]
        except (RuntimeError, ValueError) as error:
            raise RefusalError(
                "missing",
                f"its interpreter cannot run the model on the CPU, so nothing could be checked: {error}",
            ) from None
        # How wrong a delegate would be that always gave one value.
        spreads = [
            error_of(np.full_like(y, first.ravel()[:1]), y, described)
            for outputs in self.outputs[0]
            for y, first, described in zip(outputs, self.outputs[0][0], plain.get_output_details())
        ]
        if max(spreads) <= tolerance or not all(np.isfinite(y).all() for ys in self.outputs[0] for y in ys):
            raise RefusalError(
                "missing",
                "on random inputs the model's outputs hardly vary or are not finite, so they prove nothing",
            )

    def distance_to(self, outputs: list[list[Any]]) -> float:
        """To the nearer of the two, as what the delegate leaves runs in the usual kernels."""
        described = self.usual.get_output_details()
        return min(
            max(
                error_of(*each)
                for got, wanted in zip(outputs, kernels)
                for each in zip(got, wanted, described)
            )
            for kernels in self.outputs
        )


def load_delegate(lite: Any, path: str, options: dict[str, str]) -> Any:
    try:
        ctypes.CDLL(path)["tflite_plugin_create_delegate"]
    except (OSError, AttributeError) as error:
        raise RefusalError(
            "missing", f"it cannot load the delegate ({error}); give its path on the device"
        ) from None
    return lite.load_delegate(path, options)


def delegated_parts(wrapped: Any) -> list[dict[str, list[int]]]:
    return [
        {"inputs": list(map(int, wrapped.NodeInputs(k))), "outputs": list(map(int, wrapped.NodeOutputs(k)))}
        for k in range(wrapped.NumNodes())
        if wrapped.NodeName(k) == "DELEGATE"
    ]


def start(
    lite: Any, job: dict[str, Any], options: dict[str, str], model: bytes, cpu: Cpu
) -> tuple[Any, dict[str, Any]]:
    began = time.perf_counter()
    delegate = load_delegate(lite, job["delegate"], options)
    interpreter = lite.Interpreter(
        model_content=model, experimental_delegates=[delegate], num_threads=job["threads"]
    )
    # Before the tensors are allocated, which is when the interpreter adds a delegate of its own.
    parts = delegated_parts(interpreter._interpreter)
    interpreter.allocate_tensors()
    outputs = [outputs_for(interpreter, cpu.inputs[0])]
    first_run_ms = 1e3 * (time.perf_counter() - began)
    outputs += [outputs_for(interpreter, x) for x in cpu.inputs[1:]]
    return interpreter, {
        "parts": parts,
        "first_run_ms": first_run_ms,
        "error": min(cpu.distance_to(outputs), 1e30),
    }


def sample_ms(interpreter: Any) -> float:
    interpreter.invoke()
    calls, began = 0, time.perf_counter()
    while calls == 0 or time.perf_counter() - began < LEAST_SAMPLE_SECONDS:
        interpreter.invoke()
        calls += 1
    return 1e3 * (time.perf_counter() - began) / calls


def measure(job: dict[str, Any], original: bytes, models: list[bytes]) -> dict[str, Any]:
    lite = import_interpreter()
    cpu = Cpu(lite, original, job["threads"], job["tolerance"])
    try:
        started = [
            start(lite, job, options, model or original, cpu)
            for options, model in zip(job["options"], models)
        ]
        timed = [*started, (cpu.usual, {})]
        for number in range(job["rounds"]):
            for interpreter, result in timed[:: -1 if number % 2 else 1]:
                result.setdefault("samples_ms", []).append(sample_ms(interpreter))
    except (RuntimeError, ValueError) as error:
        raise RefusalError("refused", str(error)) from None
    return {"status": "ok", "runs": [result for _, result in timed]}


def main() -> None:
    # Whatever a delegate prints must not get into the answer.
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    job = json.loads(sys.stdin.buffer.readline())
    original, *models = [sys.stdin.buffer.read(size) for size in job["sizes"]]
    try:
        result = measure(job, original, models)
    except RefusalError as refusal:
        result = {"status": refusal.args[0], "message": refusal.args[1]}
    except (AttributeError, ImportError, TypeError) as error:
        result = {
            "status": "missing",
            "message": f"its interpreter is broken or too old ({error}); upgrade it",
        }
    with answer:
        json.dump(result, answer)


if __name__ == "__main__":
    main()
