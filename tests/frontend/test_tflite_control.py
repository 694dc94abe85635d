"""TFLite's recurrent layers, subgraphs, variables, detections and packed constants, against LiteRT."""

from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import OpResolverType
from flatbuffers import flexbuffers

from tools.scripting.arrays import TOLERANCE, random_inputs, relative_error
from tools.scripting.command import hone
from tools.scripting.library import Library
from tools.scripting.onnx_writer import weights
from tools.scripting.peers import litert_interpreter
from tools.scripting.tflite_writer import TfliteWriter

TANH = schema.ActivationFunctionType.TANH


def assert_matches_over_runs(writer, outputs, runs=20):
    """Integers must be equal. Both keep their variables from run to run."""
    (model := Path("m.tflite")).write_bytes(writer.finish(outputs))
    hone("compile", model, "-o", "out")
    library = Library(Path("out"))
    described = library.manifest["inputs"]
    interpreter = litert_interpreter(model, random_inputs(described), kernels=OpResolverType.BUILTIN_REF)
    for seed in range(runs):
        inputs = random_inputs(described, seed=seed)
        for each, x in zip(interpreter.get_input_details(), inputs, strict=True):
            interpreter.set_tensor(each["index"], x)
        interpreter.invoke()
        got = library.run_model({each["name"]: x for each, x in zip(described, inputs, strict=True)})
        for each in interpreter.get_output_details():
            assert relative_error(got[each["name"]], interpreter.get_tensor(each["index"])) <= TOLERANCE
    assert hone("validate", "out", model)["passed"]


def integers(writer, dtype, scale, *shape, most=127, seed=0):
    values = np.random.default_rng([seed, *shape]).integers(-most, most, shape).astype(dtype)
    return writer.quantize(writer.constant(values), [scale], [0])


@pytest.mark.parametrize("is_plain", [True, False])
def test_a_float_lstm(is_plain):
    w = TfliteWriter()

    def constants(*shape, count=4, wanted=True):
        return [
            w.constant(weights(*shape, seed=k)) if wanted and (is_plain or k > 0) else -1
            for k in range(count)
        ]

    width = 6 if is_plain else 4
    inputs = [
        w.input([2, 5, 3]),
        *constants(6, 3),
        *constants(6, width),
        *constants(6, count=3, wanted=not is_plain),
    ]
    inputs += [
        *constants(6),
        *([-1, -1] if is_plain else [w.constant(weights(4, 6)), w.constant(weights(4))]),
    ]
    inputs += [w.variable([2, width]), w.variable([2, 6]), *constants(6, wanted=not is_plain)]
    options = {"fusedActivationFunction": TANH, "cellClip": 0.7, "projClip": 1.0}
    y = w.operator(
        "UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, [2, 5, width], "UnidirectionalSequenceLSTMOptions", **options
    )
    assert_matches_over_runs(w, [y])


@pytest.mark.parametrize("cell_scale", [2**-11, 2**-13])
def test_an_int8_lstm_is_exact(cell_scale):
    w = TfliteWriter()
    inputs = [w.quantize(w.input([1, 5, 8], "int8"), [0.02], [-7])]
    inputs += [integers(w, "int8", 0.004 + k / 1000, 16, size, seed=k) for size in (8, 16) for k in range(4)]
    inputs += [-1] * 3 + [integers(w, "int32", 1e-4, 16, most=5000, seed=k) for k in range(4)] + [-1] * 2
    inputs += [
        w.quantize(w.variable([1, 16], "int8"), [0.007], [3]),
        w.quantize(w.variable([1, 16], "int16"), [cell_scale], [0]),
    ]
    options = {"fusedActivationFunction": TANH, "cellClip": 3.0}
    y = w.operator(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        inputs + [-1] * 4,
        [1, 5, 16],
        "UnidirectionalSequenceLSTMOptions",
        "int8",
        **options,
    )
    w.graph.operators[-1].intermediates = [w.tensor([0]) for _ in range(4)] + [
        w.quantize(w.tensor([0], "int8"), [0.007], [3])
    ]
    assert_matches_over_runs(w, [w.quantize(y, [0.007], [3])])


def test_svdf_and_rnn():
    w = TfliteWriter()
    relu = {"fusedActivationFunction": schema.ActivationFunctionType.RELU}
    x = w.input([2, 7])
    filters = [w.constant(weights(*shape)) for shape in [(8, 7), (8, 5), (4,)]]
    outputs = [w.operator("SVDF", [x, *filters, w.variable([2, 40])], [2, 4], "SVDFOptions", rank=2, **relu)]
    cell = [w.constant(weights(*shape)) for shape in [(4, 7), (4, 4), (4,)]]
    outputs.append(w.operator("RNN", [x, *cell, w.variable([2, 4])], [2, 4], "RNNOptions", **relu))
    inputs = [w.quantize(w.input([2, 7], "int8"), [0.02], [5]), integers(w, "int8", 0.01, 8, 7)]
    inputs += [integers(w, "int16", 1e-3, 8, 5, most=900), integers(w, "int32", 1e-6, 4, most=90000)]
    inputs.append(w.quantize(w.variable([2, 40], "int16"), [1e-3], [0]))
    outputs.append(
        w.quantize(w.operator("SVDF", inputs, [2, 4], "SVDFOptions", "int8", rank=2, **relu), [0.1], [-9])
    )
    assert_matches_over_runs(w, outputs)


def test_a_variable_is_initialised_once_and_changed_in_a_loop_and_a_branch():
    w = TfliteWriter()

    def handle(graph):
        return graph.operator(
            "VAR_HANDLE", [], [], "VarHandleOptions", "resource", container="", sharedName="sum"
        )

    def read(graph):
        return graph.operator("READ_VARIABLE", [handle(graph)], [4], "ReadVariableOptions")

    def assign(graph, value):
        graph.operator("ASSIGN_VARIABLE", [handle(graph), value], [], "AssignVariableOptions", count=0)

    initialiser, condition, body, halving, negating = (w.subgraph() for _ in range(5))
    assign(initialiser, initialiser.constant(weights(4)))
    turn, _ = condition.input([1], "int32"), condition.input([3, 4])
    condition.graph.outputs = [
        condition.operator("LESS", [turn, condition.constant(np.int32([3]))], [1], dtype="bool")
    ]
    turn, rows = body.input([1], "int32"), body.input([3, 4])
    row = body.operator(
        "RESHAPE",
        [body.operator("GATHER", [rows, turn], [1, 4], "GatherOptions"), body.constant(np.int32([4]))],
        [4],
    )
    assign(body, body.operator("ADD", [read(body), row], [4], "AddOptions"))
    body.graph.outputs = [
        body.operator("ADD", [turn, body.constant(np.int32([1]))], [1], "AddOptions", "int32"),
        rows,
    ]
    halving.graph.outputs = [
        halving.operator("MUL", [halving.input([4]), halving.constant(np.float32([0.5]))], [4], "MulOptions")
    ]
    assign(halving, halving.graph.outputs[0])
    negating.graph.outputs = [negating.operator("NEG", [negating.input([4])], [4])]

    w.operator("CALL_ONCE", [], [], "CallOnceOptions", count=0, initSubgraphIndex=1)
    start = [w.constant(np.int32([0])), w.input([3, 4])]
    turns = w.operator("WHILE", start, [1], "WhileOptions", "int32", condSubgraphIndex=2, bodySubgraphIndex=3)
    w.graph.operators[-1].outputs.append(w.tensor([3, 4]))
    is_positive = w.operator("GREATER", [w.input([1]), w.constant(np.float32([0]))], [1], dtype="bool")
    y = w.operator("IF", [is_positive, read(w)], [4], "IfOptions", thenSubgraphIndex=4, elseSubgraphIndex=5)
    assert_matches_over_runs(w, [y, turns])


def test_a_subgraph_that_calls_itself_is_refused(refused):
    w = TfliteWriter()
    y = w.operator("NEG", [w.input([1])], [1])
    for graph in (w, w.subgraph()):
        graph.operator("CALL_ONCE", [], [], "CallOnceOptions", count=0, initSubgraphIndex=1)
    Path("m.tflite").write_bytes(w.finish([y]))
    assert "nest over 16 deep" in refused("tasks", "m.tflite")


@pytest.mark.parametrize("is_regular", [False, True])
def test_the_end_of_an_ssd(is_regular):
    w = TfliteWriter()
    anchors = np.random.default_rng(0).uniform(0.2, 0.8, (60, 4)).astype(np.float32)
    w.operator("CUSTOM", [w.input([1, 60, 4]), w.input([1, 60, 4]), w.constant(anchors)], [], count=4)
    w.model.operatorCodes[-1].customCode = "TFLite_Detection_PostProcess"
    options = {
        "max_detections": 6,
        "max_classes_per_detection": 1,
        "num_classes": 3,
        "use_regular_nms": is_regular,
    }
    options |= {"nms_score_threshold": 0.1, "nms_iou_threshold": 0.4, "detections_per_class": 3}
    options |= {"y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 4.0}
    w.graph.operators[-1].customOptions = list(flexbuffers.Dumps(options))
    assert_matches_over_runs(w, w.graph.operators[-1].outputs, runs=3)


def test_selections_updates_and_a_cut():
    w = TfliteWriter()
    x = w.input([5, 9])
    best = w.operator("TOPK_V2", [x, w.constant(np.array(3, np.int32))], [5, 3])
    w.graph.operators[-1].outputs.append(places := w.tensor([5, 3], "int32"))
    found = w.operator(
        "WHERE",
        [w.operator("GREATER", [x, w.constant(np.float32([0]))], [5, 9], dtype="bool")],
        [1, 2],
        dtype="int64",
    )
    start = w.operator(
        "RESHAPE",
        [
            w.operator(
                "SLICE",
                [places, *(w.constant(np.int32(each)) for each in ([0, 0], [1, 2]))],
                [1, 2],
                dtype="int32",
            ),
            w.constant(np.int32([2])),
        ],
        [2],
        dtype="int32",
    )
    updated = w.operator("DYNAMIC_UPDATE_SLICE", [x, w.constant(weights(2, 4)), start], [5, 9])
    assert_matches_over_runs(w, [best, places, found, updated], runs=3)
    hone("compile", "m.tflite", "--from", f"t{places}", "--to", f"t{start}", "-o", "cut")
    assert Library(Path("cut")).run_model({f"t{places}": np.arange(15).reshape(5, 3)})[
        f"t{start}"
    ].tolist() == [0, 1]


def test_sparse_constants_with_blocks():
    w = TfliteWriter()
    stored = w.constant(weights(3, 2, 2))
    numbers = schema.SparseIndexVector.Uint8Vector
    compressed = schema.DimensionMetadataT(
        format=1,
        arraySegmentsType=numbers,
        arraySegments=schema.Uint8VectorT([0, 2, 3]),
        arrayIndicesType=numbers,
        arrayIndices=schema.Uint8VectorT([0, 2, 1]),
    )
    whole = schema.DimensionMetadataT(denseSize=2)
    w.graph.tensors[stored].shape = [4, 6]
    w.graph.tensors[stored].sparsity = schema.SparsityParametersT(
        [0, 1, 2, 3], [0, 1], [whole, compressed, whole, whole]
    )
    assert_matches_over_runs(
        w,
        [w.operator("ADD", [w.input([4, 6]), w.operator("DENSIFY", [stored], [4, 6])], [4, 6], "AddOptions")],
        runs=1,
    )


def test_weights_of_4_bits():
    w = TfliteWriter()
    packed = np.random.default_rng(0).integers(0, 256, (6, 32)).astype(np.uint8)
    scales = np.linspace(0.1, 0.2, 6)
    matrix = w.quantize(w.constant(packed), scales, [0] * 6)
    w.graph.tensors[matrix].shape, w.graph.tensors[matrix].type = [6, 64], schema.TensorType.INT4
    y = w.operator("FULLY_CONNECTED", [w.input([2, 64]), matrix, -1], [2, 6], "FullyConnectedOptions")
    Path("m.tflite").write_bytes(w.finish([y]))
    hone("compile", "m.tflite", "-o", "out")
    codes = (np.stack([packed % 16, packed // 16], -1).reshape(6, 64).astype(int) + 8) % 16 - 8
    library = Library(Path("out"))
    (got,) = library.run_model({library.manifest["inputs"][0]["name"]: weights(2, 64)}).values()
    assert relative_error(got, weights(2, 64) @ (codes * scales[:, None]).T) < TOLERANCE
