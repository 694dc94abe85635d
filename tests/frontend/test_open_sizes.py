"""Sizes that change from run to run: those that depend on the data, ranges of --dim, and states."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tools.scripting.arrays import TOLERANCE, relative_error
from tools.scripting.command import hone, run_compiled
from tools.scripting.library import Library
from tools.scripting.onnx_writer import weights, write_onnx
from tools.scripting.peers import peer_tensors


def assert_matches_peer(library, model, **inputs):
    wanted = peer_tensors(model, list(inputs.values()), inner=[])
    errors = {name: relative_error(got, wanted[name]) for name, got in library.run_model(inputs).items()}
    assert {name: error for name, error in errors.items() if error > TOLERANCE} == {}


def noise(*shape):
    return np.random.default_rng(shape).uniform(-1, 1, shape).astype(np.float32)


def test_sorting_searching_and_scattering(matches_peer):
    graph = """(float[6,40] x) => (a, b, c, d, e, f, g, h, i, j, k, l) {
      tenfold = Mul(x, three)  whole = Round(tenfold)  integers = Cast<to=7>(whole)
      a, b = TopK(whole, seven)
      c, d = TopK<axis=0, largest=0>(integers, two)
      e = NonZero(integers)
      f, g, h, i = Unique<sorted=0>(whole)
      narrow = Slice(integers, zero, two, one)
      signs = Sign(narrow)
      j = Unique<axis=0>(signs)
      k = ScatterElements<axis=1, reduction="add">(x, integers, x)
      rows = Slice(integers, zero, one, one)
      l = ScatterND<reduction="max">(x, rows, whole) }"""
    matches_peer(write_onnx("m.onnx", graph, three=np.float32(3), seven=[7], two=[2], zero=[0], one=[1]))


def test_a_scattered_mean_of_integers_rounds_down():
    graph = '(int64[2] x, int64[2] at, int64[2] u) => (y) { y = ScatterElements<reduction="mean">(x, at, u) }'
    hone("compile", write_onnx("m.onnx", graph), "-o", "out")
    inputs = {"x": np.array([-2, 8]), "at": np.array([0, 0]), "u": np.array([-3, -3])}
    assert Library(Path("out")).run_model(inputs)["y"].tolist() == [-3, 8]


DETECTOR = """(float[50,5] x) => (found, padded, mean) {
  scores = Gather<axis=1>(x, four)
  passes = Greater(scores, bar)
  [passing] places = NonZero(passes)  rows = Transpose(places)  kept = GatherND(x, rows)
  corners = Slice(kept, zero, fours, one)  boxes = Unsqueeze(corners, zero)
  own = Gather<axis=1>(kept, four)  classes = Reshape(own, one_class)
  chosen = NonMaxSuppression(boxes, classes, twenty, overlap)
  numbers = Gather<axis=1>(chosen, two)  found = Gather(kept, numbers)
  count = Shape<end=1>(found)  lacking = Sub(twenty, count)
  amounts = Concat<axis=0>(zero, zero, lacking, zero)  padded = Pad(found, amounts)
  both = Concat<axis=0>(found, x)  mean = ReduceMean(both, zero) }"""


def detector():
    scalars = {"four": np.int64(4), "two": np.int64(2), "bar": np.float32(0.2), "overlap": np.float32([0.1])}
    return write_onnx(
        "m.onnx", DETECTOR, zero=[0], one=[1], fours=[4], twenty=[20], one_class=[1, 1, -1], **scalars
    )


def test_a_detector_gives_the_true_number_of_boxes_from_none_to_all(matches_peer):
    matches_peer(model := detector())
    library = Library(Path("out"))
    assert [each.get("open_dims") for each in library.manifest["outputs"]] == [["?", ""], None, None]
    for shift in (-2, -0.7, 2):
        assert_matches_peer(library, model, x=noise(50, 5) + np.float32([0, 0, 0, 0, shift]))


def test_a_capacity_that_is_exceeded_is_an_error(refused):
    hone("compile", detector(), "--capacity", "passing=5", "-o", "out")
    np.save("x.npy", np.ones((50, 5), np.float32))
    assert "'passing' (NonZero): a size is over its capacity of 5" in refused(
        "run", "out", "x.npy", "-o", "y", status=1
    )
    assert "no node 'pasing'" in refused("tasks", "m.onnx", "--capacity", "pasing=5")


OPEN_GRAPHS = {
    "attention": """q = MatMul(x, w)  k = Transpose<perm=[0,2,1]>(x)  s = MatMul(q, k)
                    p = Softmax(s)  v = MatMul(p, x)  y = LayerNormalization(v, scale)""",
    "windows": """c = Transpose<perm=[0,2,1]>(x)  d = Conv<pads=[2,1], strides=[2]>(c, taps)
                  e = ConvTranspose<strides=[3]>(d, taps)
                  y = AveragePool<kernel_shape=[3], pads=[1,1]>(e)""",
    "movement": """r = Slice(x, minus, far, one, minus)  j = Concat<axis=1>(r, x)  t = Transpose(j)
                   f = Flatten(t)  y = CumSum(f, last)""",
    "shapes": """s = Shape(x)  n = Gather(s, last)  r = Range(origin, n, last)  f = Cast<to=1>(r)
                 u = Unsqueeze(f, one)  e = Expand(u, s)  m = ReduceMean(x, one)
                 t = Gather<axis=1>(x, minus)  y = Sum(e, m, t)""",
    "recurrent": """t = Transpose<perm=[1,0,2]>(x)
                    y = GRU<hidden_size=64, direction="reverse">(t, gates, gates)""",
}


@pytest.mark.parametrize("body", OPEN_GRAPHS)
def test_one_library_takes_any_size_of_a_range(body):
    constants = {
        "w": weights(64, 64),
        "scale": weights(64),
        "taps": weights(64, 64, 3),
        "gates": weights(1, 192, 64),
    }
    constants |= {"minus": [-1], "far": [-9999], "one": [1], "last": np.int64(1), "origin": np.int64(0)}
    model = write_onnx(
        "m.onnx", f"(float[batch,sequence,64] x) => (y) {{ {OPEN_GRAPHS[body]} }}", **constants
    )
    hone("compile", model, "--dim", "batch=1..2", "--dim", "sequence=1..41", "-o", "out")
    library = Library(Path("out"))
    library.run_model({"x": np.full((2, 41, 64), np.nan)})  # What is left in the padding must not count.
    for batch, sequence in [(1, 1), (2, 17), (1, 40), (2, 41)]:
        assert_matches_peer(library, model, x=noise(batch, sequence, 64))
    assert hone("validate", "out", model)["passed"]


def test_a_range_has_one_copy_of_the_weights_and_kernels_for_a_few_rows():
    model = write_onnx("m.onnx", "(float[n,256] x) => (y) { y = MatMul(x, w) }", w=weights(256, 256))
    hone("compile", model, "--dim", "n=1,16,200", "--weights-file", "-o", "out")
    assert Path("out/model.weights").stat().st_size < 1.01 * 4 * 256 * 256
    shapes = [
        task["outputs"][0]["shape"] for task in json.loads(Path("out/manifest.json").read_text())["tasks"]
    ]
    assert [16, 256] in shapes
    x = noise(199, 256)
    assert relative_error(run_compiled(Path("out"), [x])["outputs"][0][1], x @ weights(256, 256)) < TOLERANCE
    with pytest.raises(RuntimeError, match="status 1"):
        Library(Path("out")).set_size("n", 201)


def test_messages_on_dimensions_use_the_files_names(refused):
    model = write_onnx("m.onnx", "(float[batch,n] a, float[batch,n] b) => (y) { y = Add(a, b) }")
    assert "pass --dim batch=? --dim n=?," in refused("tasks", model)
    assert "no open dimension 'm'; it has: batch, n" in refused("tasks", model, "--dim", "m=3")
    hone("compile", model, "--dim", "batch=1", "--dim", "n=2..8", "-o", "out")
    for name, size in {"a": 3, "b": 4, "long": 9}.items():
        np.save(name, noise(1, size))
    assert "'b' has 4 along 'n'" in refused("run", "out", "a.npy", "b.npy", "-o", "y")
    assert "at most [1, 8]" in refused("run", "out", "long.npy", "long.npy", "-o", "y")


CACHE = """(float[2,new,4] x, float[2,old,4] past_k, float[2] past_a, float[2] past_b)
  => (y, now_k, now_a, now_b) {
  now_k = Concat<axis=1>(past_k, x)
  mean = ReduceMean<keepdims=0>(now_k, inner)
  now_a = Identity(past_b)  now_b = Add(past_a, mean)  y = Sub(now_a, now_b) }"""


def test_states_grow_in_place_swap_and_reset(refused):
    model = write_onnx("m.onnx", CACHE, inner=[1, 2])
    flags = ["--dim", "new=1..3", "--state", "now_*=past_*"]
    assert "give a dimension that grows a range" in refused("tasks", model, *flags, "--dim", "old=4")
    hone("compile", model, *flags, "--dim", "old=0..8", "-o", "out")
    library = Library(Path("out"))
    assert [each["name"] for each in library.manifest["inputs"] + library.manifest["outputs"]] == ["x", "y"]
    for _ in range(2):
        states = [noise(2, 0, 4), np.zeros(2, np.float32), np.zeros(2, np.float32)]
        for new in (3, 1, 2, 2):
            wanted, *states = peer_tensors(model, [noise(2, new, 4), *states]).values()
            assert relative_error(library.run_model({"x": noise(2, new, 4)})["y"], wanted) < TOLERANCE
        with pytest.raises(RuntimeError, match=r"status 7: .* over its capacity of 8"):
            library.run_model({"x": noise(2, 1, 4)})
        library.reset()
    assert hone("validate", "out", model)["passed"]
    assert hone("bench", "out")["median_ms"] > 0


def test_a_cut_needs_no_shapes_and_leaves_unknown_operators_behind(refused):
    graph = """(float[2,3] x, float[n] u) => (y) {
      a = Neg(x)  [grow] b = Tile(a, twice)  c = Relu(b)  y = Nameless(c, u) }"""
    model = write_onnx("m.onnx", graph, twice=[2, 1])
    assert "--from or --to" in refused("tasks", model)
    assert "that is a node, which writes: b" in refused("tasks", model, "--to", "grow")
    hone("compile", model, "--from", "b", "--to", "c", "-o", "out")
    ((name, got),) = run_compiled(Path("out"), [noise(4, 3)])["outputs"]
    assert (name, got.tolist()) == ("c", np.maximum(noise(4, 3), 0).tolist())
    assert hone("validate", "out", model)["passed"]


def test_a_library_takes_only_its_own_file_of_weights(device, refused):
    for seed in (0, 1):
        model = write_onnx(
            "m.onnx", "(float[2,64] x) => (y) { y = MatMul(x, w) }", w=weights(64, 64, seed=seed)
        )
        hone("compile", model, "--weights-file", "-o", f"out{seed}")
    assert hone("validate", "out1", model, "--device", device)["passed"]
    Path("out0/model.weights").replace("out1/model.weights")
    assert "not the library's own" in refused("bench", "out1", "--device", device, status=1)


def test_random_numbers_differ_from_run_to_run_and_repeat_after_a_reset():
    graph = """(float[40000] x) => (u, n) {
      u = RandomUniformLike<low=2.0, high=4.0>(x)  n = RandomNormalLike<scale=3.0, seed=1.0>(x) }"""
    hone("compile", write_onnx("m.onnx", graph), "-o", "out")
    library, inputs = Library(Path("out")), {"x": np.zeros(40000)}
    first, second = library.run_model(inputs), library.run_model(inputs)
    library.reset()
    assert library.run_model(inputs)["n"].tolist() == first["n"].tolist()
    assert np.quantile(first["u"], [0, 0.25, 1]) == pytest.approx([2, 2.5, 4], abs=0.02)
    assert np.quantile(first["n"], [0.1587, 0.5, 0.9772]) == pytest.approx([-3, 0, 6], abs=0.15)
    draws = [first["u"][1:], first["u"][:-1], second["u"][1:], first["n"][1:]]
    assert np.abs(np.corrcoef(draws) - np.eye(4)).max() < 0.02


def test_a_foreign_file_is_named(refused):
    Path("model.safetensors").write_bytes((2).to_bytes(8, "little") + b'{"a"')
    subprocess.run(["truncate", "-s", "3G", "model.safetensors"], check=True)
    assert "a safetensors file, which has weights but no graph; export" in refused(
        "tasks", "model.safetensors"
    )
