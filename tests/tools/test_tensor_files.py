"""Inputs as NumPy saves them."""

from pathlib import Path

import numpy as np
import pytest

from tools.scripting.command import hone
from tools.scripting.onnx_writer import write_onnx

A, B = np.linspace(-1, 1, 6).reshape(2, 3), np.arange(3)


@pytest.fixture(autouse=True)
def compiled(in_own_folder):
    graph = '(float[2,3] a, int8[3] "b/c") => (y) { d = Cast<to=1>("b/c") y = Sub(a, d) }'
    hone("compile", write_onnx("m.onnx", graph), "-o", "out")


def result_of(*files):
    return np.load(hone("run", "out", *files, "-o", "results")["outputs"][0]["file"])


@pytest.mark.parametrize("dtype", ["f8", ">f8", "f2"])
def test_numpys_default_types_are_converted(dtype):
    np.save("a.npy", np.asfortranarray(A.astype(dtype)))
    np.save("b.npy", B)
    np.testing.assert_array_equal(result_of("a.npy", "b.npy"), A.astype(dtype).astype("f4") - B.astype("f4"))


@pytest.mark.parametrize("value", [128, 0.5, np.nan])
def test_a_value_that_would_change_is_refused(value, refused):
    np.savez("x.npz", A, [0, value, 1])
    assert f"it holds {value}, but 'b/c' is int8" in refused("run", "out", "x.npz", "-o", "results")


def test_archives_go_by_name_or_else_in_order():
    np.savez("ordered.npz", A, B)
    np.savez_compressed("named.npz", **{"b/c": B, "label": [7], "a": A})
    np.savez("one.npz", B)
    np.save("a.npy", A)
    for files in (["ordered.npz"], ["named.npz"], ["b/c=one.npz", "a.npy"], ["a.npy", "b/c=named.npz"]):
        np.testing.assert_allclose(result_of(*files), A - B, 1e-6)


def test_a_damaged_or_short_archive_is_refused(refused):
    np.savez("x.npz", a=A)
    assert "takes 2 tensor(s): a, b/c" in refused("run", "out", "x.npz", "-o", "results")
    np.savez("x.npz", A, B)
    whole = Path("x.npz").read_bytes()
    for damaged in (whole[:-30], whole.replace(A.tobytes(), (2 * A).tobytes())):
        Path("x.npz").write_bytes(damaged)
        assert "x.npz: the archive is damaged" in refused("run", "out", "x.npz", "-o", "results")
