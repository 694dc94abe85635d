"""The commands on models, and the library that they give, as a user meets them."""

import ctypes
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from tools.scripting.arrays import TOLERANCE, relative_error
from tools.scripting.command import BIN, ROOT, hone, run_compiled
from tools.scripting.demo_model import write_demo
from tools.scripting.library import Library
from tools.scripting.onnx_writer import weights, write_onnx
from tools.scripting.peers import peer_tensors

GRAPH = """(float[1,3,H,10] x) => (y) {
  [first] a = Conv <pads = [1, 1, 1, 1]> (x, w)
  [relu] b = Relu (a)
  [second] c = Conv <pads = [1, 1, 1, 1]> (b, v)
  [pool] y = GlobalAveragePool (c)
}"""
MODEL = ["model.onnx", "--shape", "x=1x3x12x10"]
ONES = np.ones((1, 3, 12, 10), np.float32)


@pytest.fixture(autouse=True)
def model(in_own_folder):
    write_onnx("model.onnx", GRAPH, w=weights(16, 3, 3, 3), v=weights(16, 16, 3, 3))


def first_output():
    return float(peer_tensors(Path("model.onnx"), [ONES])["y"].ravel()[0])


def run_c(source, *arguments):
    Path("main.c").write_text(source)
    subprocess.check_call(["gcc", "-Wall", "-Werror", "-Iout", "main.c", *arguments])
    return subprocess.call(["./a.out"])


def test_tune_compile_validate_and_bench(matches_peer):
    tuned = hone("tune", *MODEL, "--log", "t.db", "--trials", 12)
    assert tuned["model_ms"] > 0
    matches_peer(*MODEL, "--log", "t.db", "--require-tuned")
    timed = hone("bench", "out")
    assert 0 < timed["min_ms"] <= timed["median_ms"]
    assert [task["name"] for task in timed["tasks"]] == ["Conv+Relu", "Conv", "GlobalAveragePool"]
    assert sum(task["share"] for task in timed["tasks"]) == pytest.approx(1)


def test_one_task_of_a_model_compiles_as_a_list():
    hone("compile", *MODEL, "--task", 2, "-o", "out")
    assert [each["task"] for each in hone("validate", "out", *MODEL)["outputs"]] == [2]


def test_validate_names_the_first_layer_that_departs(refused):
    hone("compile", *MODEL, "-o", "out")
    np.save("x.npy", ONES)
    np.save("y.npy", y := peer_tensors(Path("model.onnx"), [ONES])["y"])
    (output,) = hone("validate", "out", "model.onnx", "--inputs", "x=x.npy", "--expected", "y.npy")["outputs"]
    assert output["sqnr_db"] > 100
    assert output["cosine"] == pytest.approx(1)

    np.save("y.npy", y * np.float32(1.01))
    flags = ["--inputs", "x.npy", "--expected", "y.npy", "--json"]
    report = json.loads(
        subprocess.run([BIN / "hone", "validate", "out", "model.onnx", *flags], capture_output=True).stdout
    )
    assert not report["passed"]
    assert report["outputs"][0]["sqnr_db"] == pytest.approx(40.09, abs=0.01)
    assert report["outputs"][0]["max_error"] == pytest.approx(0.01 * np.abs(y).max(), rel=0.01)

    write_onnx("other.onnx", GRAPH, w=weights(16, 3, 3, 3), v=weights(16, 16, 3, 3, seed=1))
    assert "departs from the evaluator is 'second' (Conv)" in refused(
        "validate", "out", "other.onnx", status=1
    )


def test_equal_inputs_give_equal_bytes_whatever_the_cache_holds():
    def compiled(*flags):
        hone("compile", *MODEL, "-o", "out", *flags)
        return {file.name: file.read_bytes() for file in Path("out").iterdir()}

    fresh = compiled("--no-cache")
    assert not Path("cache").exists()
    assert compiled() == compiled() == fresh
    entries = list(Path("cache").iterdir())
    assert len(entries) == 6
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:-1])
    assert compiled() == compiled("--cache", "model.onnx/cannot") == fresh


def test_two_models_and_two_instances_run_at_once_without_allocating():
    for name in ("first", "second"):
        hone("compile", *MODEL, "--name", name, "--threads", 2, "-o", "out")
    source = """
        #include <math.h>
        #include <pthread.h>
        #include <stdlib.h>
        #include "first.h"
        #include "second.h"
        static int allocations;
        int __real_posix_memalign(void**, size_t, size_t);
        int __wrap_posix_memalign(void** p, size_t a, size_t n) {
          ++allocations;
          return __real_posix_memalign(p, a, n);
        }
        static float x[360];
        static void* work(void* model) {
          float y[16];
          for (int k = 0; k < 200; ++k) {
            if (first_run(model, (const void*[]){x}, (void*[]){y}) || fabsf(y[0] - WANTED) > 1e-4f) exit(1);
          }
          return 0;
        }
        int main(void) {
          for (int k = 0; k < 360; ++k) x[k] = 1;
          first_instance *a, *b;
          second_instance* c;
          const uint64_t bytes = first_arena_bytes(3);
          char* arena = malloc(bytes + 1);
          if (first_create(3, arena + 1, bytes - 1, &a) != HONE_BAD_ARGUMENT) return 2;
          if (first_create(3, arena + 1, bytes, &a) || first_create(1, 0, 0, &b)) return 3;
          if (second_create(0, 0, 0, &c)) return 3;
          if (first_run(a, 0, 0) != HONE_BAD_ARGUMENT || second_info()->inputs[0]->shape[2] != 12) return 4;
          allocations = 0;
          pthread_t other;
          pthread_create(&other, 0, work, a);
          work(b);
          pthread_join(other, 0);
          first_destroy(a), first_destroy(b), second_destroy(c);
          return allocations;
        }"""
    assert (
        run_c(
            source,
            f"-DWANTED={first_output()}f",
            "out/libfirst.a",
            "out/libsecond.a",
            "-pthread",
            "-Wl,--wrap=posix_memalign",
        )
        == 0
    )
    needed = subprocess.check_output(
        ["nm", "--undefined-only", "--just-symbols", "-D", "out/libfirst.so"], text=True
    ).split()
    assert [name for name in needed if not name.startswith(("pthread_", "sem_", "sched_", "mem"))] == [
        "free",
        "getpid",
        "madvise",
        "munmap",
        "posix_memalign",
    ]


def test_a_freestanding_model_needs_no_library():
    hone("compile", *MODEL, "--freestanding", "-o", "out")
    source = """
        #include "model.h"
        static float x[360], y[16];
        static int check(void) {
          for (int k = 0; k < 360; ++k) x[k] = 1;
          model_instance *model, *second;
          if (model_create(2, 0, 0, &model) != HONE_NO_RESOURCES || model_create(0, 0, 0, &model)) return 1;
          if (model_create(0, 0, 0, &second) != HONE_NO_RESOURCES) return 2;
          if (model_run(model, (const void*[]){x}, (void*[]){y})) return 3;
          return y[0] > WANTED - 1e-4f && y[0] < WANTED + 1e-4f ? 42 : 4;
        }
        __attribute__((force_align_arg_pointer)) void _start(void) {
          __asm__ volatile("syscall" : : "a"(60), "D"(check()));
        }"""
    assert (
        run_c(
            source, f"-DWANTED={first_output()}f", "-nostdlib", "-static", "-ffreestanding", "out/libmodel.a"
        )
        == 42
    )


def test_create_fails_cleanly_on_a_cpu_without_the_instructions():
    hone("compile", *MODEL, "--target", "x86-64-avx2", "-o", "out")
    source = (
        '#include "model.h"\nint main(void) { model_instance* model; return model_create(0, 0, 0, &model); }'
    )
    run_c(source, "out/libmodel.a", "-pthread")
    assert subprocess.call(["qemu-x86_64", "-cpu", "Nehalem", "./a.out"]) == 2


def test_the_example_builds_with_the_cmake_package():
    write_demo(Path())
    hone("compile", "enhance.onnx", "--name", "enhance", "-o", "out")
    cmake = Path(sys.executable).with_name("cmake")
    subprocess.check_call(
        [
            cmake,
            "-GNinja",
            "-S",
            ROOT / "examples/enhance",
            "-B",
            "app",
            f"-Denhance_DIR={Path('out').resolve()}",
        ]
    )
    subprocess.check_call([cmake, "--build", "app"])
    ramp = np.linspace(0, 1, 3 * 128 * 128, endpoint=False, dtype=np.float32).reshape(1, 3, 128, 128)
    printed = subprocess.check_output(["app/enhance-example"], text=True)
    assert float(printed.split()[-1]) == pytest.approx(
        peer_tensors(Path("enhance.onnx"), [ramp])["enhanced"].ravel()[0], abs=1e-4
    )


def test_any_text_may_name_a_tensor():
    name = 'x*/"\\\n??/=é'
    model = onnx.load("model.onnx")
    model.graph.input[0].name = model.graph.node[0].input[0] = name
    onnx.save(model, "odd.onnx")
    hone("compile", "odd.onnx", "--shape", f"{name}=1x3x12x10", "-o", "out")
    np.save("x.npy", ONES)
    hone("run", "out", f"{name}=x.npy", "-o", "results")
    assert run_c(
        '#include "model.h"\nint main(void) { return model_info()->inputs[0]->name[3]; }', "out/libmodel.a"
    ) == ord('"')


def test_external_data_is_read_from_the_models_folder_only(refused):
    Path("inner").mkdir()
    onnx.save(
        onnx.load("model.onnx"),
        "inner/model.onnx",
        save_as_external_data=True,
        location="data",
        size_threshold=0,
    )
    given = ["inner/model.onnx", *MODEL[1:]]
    hone("compile", *given, "-o", "out")
    got = run_compiled(Path("out"), [ONES])["outputs"][0][1]
    assert relative_error(got, peer_tensors(Path("model.onnx"), [ONES])["y"]) < TOLERANCE

    Path("inner/data").rename("data")
    assert "'data' is missing" in refused("tasks", *given)
    Path("inner/data").write_bytes(Path("data").read_bytes()[:-1])
    assert "'data' is truncated" in refused("tasks", *given)
    Path("inner/data").unlink()
    Path("inner/data").symlink_to("../data")
    assert "outside the model's folder" in refused("tasks", *given)
    model = onnx.load("inner/model.onnx", load_external_data=False)
    for location in ("../data", str(Path("data").resolve())):
        model.graph.initializer[0].external_data[0].value = location
        Path("inner/model.onnx").write_bytes(model.SerializeToString())
        assert f"'{location}' lies outside" in refused("tasks", *given)


@pytest.mark.parametrize(
    ("body", "causes"),
    [
        (
            "[one] a = Det (x) [two] b = Det (a) [three] y = my.Own (b)",
            ["Det: 'one', 'two'", "my.Own: 'three'"],
        ),
        ("a = Cast <to = 7> (x) [bad] y = Reshape (x, a)", ["node 'bad' (Reshape)", "list of integers"]),
        ("a = Add (x, y) y = Relu (a)", ["cycle"]),
        ("y = Relu <sideways = 1> (x)", ["attribute 'sideways' is not supported"]),
        ("y = Relu (x, x)", ["input 2 is not supported"]),
        ("y = Softmax <axis = 2> (x)", ["axis 2 is out of range"]),
        ("y = Cast <to = 11> (x)", ["type DOUBLE"]),
        ("y = Relu (z)", ["nothing defines 'z'"]),
    ],
)
def test_bad_graphs_are_refused_by_name(body, causes, refused):
    message = refused("tune", write_onnx("bad.onnx", f"(float[2,2] x) => (y) {{ {body} }}"), "--log", "t.db")
    assert [cause for cause in causes if cause not in message] == []
    assert not Path("t.db").exists()


def test_bad_files_and_shapes_are_refused_by_name(refused):
    assert "--dim H=?" in refused("tasks", "model.onnx")
    assert "cannot be 1x4x12x10" in refused("tasks", "model.onnx", "--shape", "1x4x12x10")
    assert "its inputs are: x" in refused("tasks", "model.onnx", "--shape", "z=1x3x12x10")
    assert "is no shape" in refused("tasks", "model.onnx", "--shape", "x=large")
    whole = Path("model.onnx").read_bytes()
    for length in (0, len(whole) // 2, len(whole) - 6):
        Path("cut.onnx").write_bytes(whole[:length])
        assert "truncated" in refused("tasks", "cut.onnx")
    Path("pointer.onnx").write_text("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n")
    assert "Git LFS pointer" in refused("tasks", "pointer.onnx")
    assert "opset 99" in refused("tasks", write_onnx("new.onnx", "(float[2] x) => (y) { y = Relu (x) }", 99))


def test_the_operator_table_in_the_docs_is_current():
    assert (
        subprocess.check_output([BIN / "hone", "operators"], text=True)
        == (ROOT / "docs/operators.md").read_text()
    )


@pytest.mark.parametrize(("side", "is_copied"), [(150, False), (1100, True)])
def test_weights_that_outgrow_half_the_l2_are_copied_beside_the_arena(side, is_copied):
    w, x = weights(side, side), weights(1, side)
    graph = f"(float[1,{side}] x) => (y) {{ a = MatMul (x, w) y = Softmax (a) }}"
    hone("compile", write_onnx("m.onnx", graph, w=w), "-o", f"out{side}")
    # The runner brings an arena, so it reads the weights in place.
    ((_, in_place),) = run_compiled(Path(f"out{side}"), [x])["outputs"]
    library = Library(Path(f"out{side}"))
    assert np.array_equal(library.bind_model([x])()[0], in_place)
    # The first fields of hone_model, in runtime/model.c.
    _table, _pool, arena, weights_in_use = (ctypes.c_void_p * 4).from_address(library._instance.value)
    assert (weights_in_use == arena) == is_copied
