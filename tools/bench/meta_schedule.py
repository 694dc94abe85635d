"""TVM's MetaSchedule, with the passes of its static_shape_tuning_pipeline, and packed weights."""

import json
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
import tvm
from tvm import relax
from tvm.ir.utils import derived_object
from tvm.relax.frontend.onnx import from_onnx
from tvm.s_tir import meta_schedule

from tools.bench.peer_layer import PeerLayer
from tools.scripting.arrays import Array

# Its default of 64 would not visit each task of a list once in 20 minutes on two cores.
TRIALS_IN_ROUND = 16
MORE_TRIALS_THAN_TIME_ALLOWS = 1_000_000
OUT_OF_TIME = "MetaSchedule has no limit on time, so it is stopped"
WORKLOADS, RECORDS, ROUNDS = "database_workload.json", "database_tuning_record.json", "rounds.json"


@dataclass
class Program:
    module: Any
    inputs: list[Array]
    weight: int


def layer_program(layer: PeerLayer, weight: int) -> Program:
    """Channels last, as the dump has it."""
    inputs = [
        relax.Var(f"x{k}", relax.TensorType(x.shape, "float32")) for k, x in enumerate(layer.activations)
    ]
    builder = relax.BlockBuilder()
    with builder.function("main", inputs):
        with builder.dataflow():
            y = relax.op.nn.conv2d(
                inputs[0],
                relax.const(layer.weights),
                strides=layer.stride,
                padding=layer.padding,
                groups=layer.weights.shape[2] if layer.is_depthwise else 1,
                data_layout="NHWC",
                kernel_layout="HWOI" if layer.is_depthwise else "HWIO",
            )
            if layer.bias.any():
                y += relax.const(layer.bias)
            for residual in inputs[1:]:
                y += residual * relax.const(layer.residual_factor, "float32")
            if layer.slopes is not None:
                zero = relax.const(0, "float32")
                y = relax.op.maximum(y, zero) + relax.op.minimum(y, zero) * relax.const(layer.slopes)
            elif layer.function:
                y = {"relu": relax.op.nn.relu, "tanh": relax.op.tanh}[layer.function](y)
            y = builder.emit_output(y)
        builder.emit_func_output(y)
    return Program(builder.get(), layer.activations, weight)


def model_program(model: Path, inputs: dict[str, Array]) -> Program:
    shapes = {name: list(x.shape) for name, x in inputs.items()}
    return Program(from_onnx(onnx.load(model), shapes), list(inputs.values()), 1)


def _target(threads: int) -> Any:
    cpu = tvm.target.codegen.llvm_get_system_cpu()
    return tvm.target.Target({"kind": "llvm", "mcpu": cpu, "num-cores": threads})


def _tasks_of(program: Program, target: Any) -> list[Any]:
    passes = [
        relax.transform.DecomposeOpsForInference(),
        relax.transform.CanonicalizeBindings(),
        relax.get_pipeline("zero"),
        relax.transform.AttachAttrLayoutFreeBuffers(),
    ]
    with target:
        module = tvm.transform.Sequential(passes)(program.module)
    return [
        meta_schedule.ExtractedTask(
            task.task_name, task.mod, task.target, task.dispatched, task.weight * program.weight
        )
        for task in meta_schedule.relax_integration.extract_tasks(module, target)
    ]


def tune(programs: list[Program], threads: int, seconds: float, folder: Path) -> None:
    """Notes how many records there were after each round. A folder that is complete is left as it is."""
    if (folder / ROUNDS).exists():
        return
    for stale in (WORKLOADS, RECORDS):
        (folder / stale).unlink(missing_ok=True)
    start = time.monotonic()
    rounds: list[tuple[float, int]] = []

    @derived_object
    class Clock(meta_schedule.measure_callback.PyMeasureCallback):  # type: ignore[misc]
        def apply(self, *_: object) -> None:
            rounds.append((time.monotonic() - start, len((folder / RECORDS).read_text().splitlines())))
            if rounds[-1][0] > seconds and len(rounds) >= len(tasks):
                raise RuntimeError(OUT_OF_TIME)

    tasks = [task for program in programs for task in _tasks_of(program, _target(threads))]
    contexts, weights = meta_schedule.relax_integration.extracted_tasks_to_tune_contexts(
        tasks, str(folder), seed=1
    )
    try:
        meta_schedule.tune_tasks(
            tasks=contexts,
            task_weights=weights,
            work_dir=str(folder),
            max_trials_global=MORE_TRIALS_THAN_TIME_ALLOWS * len(tasks),
            max_trials_per_task=MORE_TRIALS_THAN_TIME_ALLOWS,
            num_trials_per_iter=TRIALS_IN_ROUND,
            measure_callbacks=[*meta_schedule.MeasureCallback.create("default"), Clock()],
        )
    except RuntimeError as error:
        if OUT_OF_TIME not in str(error):
            raise
    (folder / ROUNDS).write_text(json.dumps(rounds[len(tasks) - 1 :]))


def trials_by_seconds(folder: Path, budgets_seconds: list[int]) -> dict[int, int]:
    """At the end of the round that was under way as each budget ran out.

    There is no result until every task has had a round.
    """
    rounds = json.loads((folder / ROUNDS).read_text())
    ends = (next((each for each in rounds if each[0] >= budget), rounds[-1]) for budget in budgets_seconds)
    return {round(seconds): trials for seconds, trials in ends}


def bind(program: Program, threads: int, folder: Path, trials: int) -> Callable[[], Any]:
    """Compiles with the first so many records."""
    target = _target(threads)
    with tempfile.TemporaryDirectory() as then:
        Path(then, WORKLOADS).write_text((folder / WORKLOADS).read_text())
        Path(then, RECORDS).write_text("".join((folder / RECORDS).read_text().splitlines(True)[:trials]))
        pipeline = relax.get_pipeline(
            "static_shape_tuning", total_trials=0, target=target, work_dir=then, cpu_weight_prepack=True
        )
        machine = relax.VirtualMachine(tvm.compile(pipeline(program.module), target), tvm.cpu())
    inputs = [tvm.runtime.tensor(x) for x in program.inputs]
    return lambda: machine["main"](*inputs)
