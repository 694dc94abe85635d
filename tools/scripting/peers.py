"""Whole models in ONNX Runtime and LiteRT."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from tools.scripting.arrays import Array

Tensors = dict[str, Array]


def spinning_choices(threads: int) -> list[bool]:
    """Whether ONNX Runtime's threads go on spinning after a run, as by default. Either may be faster."""
    return [True, False] if threads > 1 else [True]


def onnx_options(threads: int, spins: bool) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    options.add_session_config_entry("session.force_spinning_stop", "0" if spins else "1")
    return options


def onnx_session(
    model: Path | bytes, threads: int = 1, optimised: bool = True, spins: bool = True
) -> onnxruntime.InferenceSession:
    options = onnx_options(threads, spins)
    if not optimised:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options)


def litert_interpreter(
    model: Path, inputs: list[Array], threads: int = 1, kernels: OpResolverType = OpResolverType.AUTO
) -> Interpreter:
    """With other kernels than the usual, it runs without XNNPACK and keeps every tensor."""
    interpreter = Interpreter(
        str(model),
        num_threads=threads,
        experimental_op_resolver_type=kernels,
        experimental_preserve_all_tensors=kernels != OpResolverType.AUTO,
    )
    for described, x in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.resize_tensor_input(described["index"], x.shape)
    interpreter.allocate_tensors()
    for described, x in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(described["index"], x)
    return interpreter


def peer_tensors(
    model: Path,
    inputs: list[Array],
    inner: list[str] | None = None,
    plain_kernels: OpResolverType = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
) -> Tensors:
    """The outputs, as the peer usually gives them; or unoptimised, the outputs and these inner tensors."""
    if model.suffix == ".tflite":
        interpreter = litert_interpreter(
            model, inputs, kernels=OpResolverType.AUTO if inner is None else plain_kernels
        )
        interpreter.invoke()
        wanted = [each for each in interpreter.get_tensor_details() if each["name"] in (inner or [])]
        return {
            each["name"]: np.asarray(interpreter.get_tensor(each["index"]))
            for each in interpreter.get_output_details() + wanted
        }
    proto = onnx.load(model)
    outputs = {each.name for each in proto.graph.output}
    proto.graph.output.extend(onnx.ValueInfoProto(name=name) for name in inner or [] if name not in outputs)
    session = onnx_session(proto.SerializeToString(), optimised=inner is None)
    values = session.run(None, {each.name: x for each, x in zip(session.get_inputs(), inputs, strict=True)})
    return {each.name: value for each, value in zip(session.get_outputs(), values, strict=True)}


def reference_tensors(model: Path, inputs: list[Array], inner: list[str] | None = None) -> Tensors:
    """From LiteRT's reference kernels, or from ONNX Runtime without its optimisations."""
    return peer_tensors(model, inputs, inner or [], OpResolverType.BUILTIN_REF)
