"""Compiles and runs ONNX's backend cases, and counts those that pass, are refused, are wrong or crash."""

import argparse
import os
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from tools.scripting.arrays import Array
from tools.scripting.command import RefusalError, hone, run_compiled
from tools.scripting.peers import peer_tensors

SUITES = ("node", "pytorch-converted", "pytorch-operator")
# The tolerances of ONNX's own runner.
RELATIVE, ABSOLUTE = 1e-3, 1e-7
# The inputs that give a shape, an axis or a mode, which real models hold as constants.
SHAPE_LIKE = {
    "ConstantOfShape": [0],
    "CumSum": [1],
    "Dropout": [1, 2],
    "Expand": [1],
    "OneHot": [1],
    "Pad": [1],
    "Range": [0, 1, 2],
    "ReduceSum": [1],
    "Reshape": [1],
    "Resize": [1, 2, 3],
    "ScatterND": [1],
    "Slice": [1, 2, 3, 4],
    "Split": [1],
    "Squeeze": [1],
    "Tile": [1],
    "Trilu": [1],
    "Unsqueeze": [1],
    "Upsample": [1],
}
# Their stored outputs divide by a length that is not whole. Hone follows ONNX Runtime.
AS_ONNX_RUNTIME = {f"test_resize_downsample_scales_{mode}_align_corners" for mode in ("linear", "cubic")}


def read_arrays(files: list[Path]) -> list[Array]:
    return [numpy_helper.to_array(onnx.load_tensor(file)) for file in files]


def bind_constants(model: onnx.ModelProto, files: list[Path]) -> list[Path]:
    """Gives the files of the inputs that are left."""
    graph = model.graph
    shape_like = {
        name
        for node in graph.node
        for k, name in enumerate(node.input)
        if k in SHAPE_LIKE.get(node.op_type, [])
    }
    known = {each.name for each in graph.initializer}
    left = []
    for name, file in zip([each.name for each in graph.input if each.name not in known], files, strict=False):
        if name in shape_like:
            graph.initializer.append(numpy_helper.from_array(read_arrays([file])[0], name))
        else:
            left.append(file)
    return left


def run_case(case: Path) -> tuple[str, str]:
    inputs, outputs = (
        sorted(
            (case / "test_data_set_0").glob(f"{kind}_*.pb"), key=lambda file: int(file.stem.partition("_")[2])
        )
        for kind in ("input", "output")
    )
    model = onnx.load(case / "model.onnx")
    inputs = bind_constants(model, inputs)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        onnx.save(model, folder / "model.onnx")
        try:
            hone("compile", folder / "model.onnx", "-o", folder, "--no-cache")
        except RefusalError as refusal:
            return "refused", " ".join(str(refusal).partition("model.onnx: ")[2].split())
        except RuntimeError as error:
            return "crashed", str(error)
        try:
            got = run_compiled(folder, read_arrays(inputs))["outputs"]
        except RuntimeError as error:
            return "crashed", str(error)
        expected = read_arrays(outputs)
        if case.name in AS_ONNX_RUNTIME:
            expected = list(peer_tensors(folder / "model.onnx", read_arrays(inputs), inner=[]).values())
        for (name, value), wanted in zip(got, expected, strict=True):
            if (value.shape, value.dtype) != (wanted.shape, wanted.dtype) or not np.allclose(
                value, wanted, RELATIVE, ABSOLUTE, equal_nan=True
            ):
                return "wrong", f"output '{name}'"
    return "passed", ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder",
        type=Path,
        help="that holds node/; Debian's libonnx-testdata has it in /usr/share/libonnx-testdata/data",
    )
    parser.add_argument("--only", default="*", help="a pattern for the cases' names")
    parser.add_argument("--verbose", action="store_true", help="also print the reason for each refusal")
    options = parser.parse_args()
    cases = sorted(case for suite in SUITES for case in (options.folder / suite).glob(options.only))
    counts: Counter[str] = Counter()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for case, (outcome, reason) in zip(cases, pool.map(run_case, cases), strict=True):
            counts[outcome] += 1
            if outcome in ("wrong", "crashed") or (options.verbose and outcome == "refused"):
                print(f"{case.name}: {outcome}: {reason}", flush=True)
    print(
        f"{len(cases)} cases: "
        + ", ".join(f"{counts[each]} {each}" for each in ("passed", "refused", "wrong", "crashed"))
    )
    return 1 if counts["wrong"] or counts["crashed"] or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
