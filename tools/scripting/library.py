"""Calls a compiled library in this process, through its C functions."""

import ctypes
import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from tools.scripting.arrays import Array, aligned


def _pointers(arrays: list[Array]) -> Any:
    return (ctypes.c_void_p * len(arrays))(*[array.ctypes.data for array in arrays])


class Library:
    def __init__(self, folder: Path) -> None:
        self.manifest = json.loads((folder / "manifest.json").read_text())
        self._code = ctypes.CDLL(str((folder / self.manifest["library"]).resolve()))
        self._instance = ctypes.c_void_p()
        no_arena = [None, ctypes.c_uint64()] if self.manifest["kind"] == "model" else []
        if weights := self.manifest.get("weights"):
            self._call("create_from", bytes(folder / weights), 0, *no_arena, ctypes.byref(self._instance))
        else:
            self._call("create", 0, *no_arena, ctypes.byref(self._instance))

    def _function(self, name: str) -> Any:
        return getattr(self._code, f"{self.manifest['prefix']}_{name}")

    def _call(self, function: str, *arguments: object) -> None:
        if status := self._function(function)(*arguments):
            raise RuntimeError(f"{function} gave status {status}{self._fault()}")

    def _fault(self) -> str:
        if not self.manifest.get("may_fault") or not self._instance:
            return ""
        function = self._function("fault")
        function.restype = ctypes.c_char_p
        return f": {(function(self._instance) or b'').decode()}"

    def reset(self) -> None:
        self._function("reset")(self._instance)

    def set_size(self, name: str, size: int) -> None:
        self._call("set_size", self._instance, name.encode(), ctypes.c_int64(size))

    def run_model(self, inputs: dict[str, Array]) -> dict[str, Array]:
        """Sets the sizes that the inputs have, and gives the outputs in their true shapes. For a CPU."""
        arrays = [
            np.array(inputs[each["name"]], each["dtype"], order="C") for each in self.manifest["inputs"]
        ]
        settable = {size["name"] for size in self.manifest.get("sizes", [])}
        for described, array in zip(self.manifest["inputs"], arrays, strict=True):
            for name, size in zip(described.get("open_dims", []), array.shape, strict=False):
                if name in settable:
                    self.set_size(name, size)
        outputs = {}
        for number, room in enumerate(self.bind_model(arrays)()):
            described = self.manifest["outputs"][number]
            shape = (ctypes.c_int64 * len(described["shape"]))()
            self._call("output_shape", self._instance, number, shape)
            outputs[described["name"]] = room.ravel()[: math.prod(shape)].reshape(tuple(shape))
        return outputs

    def device_ms(self) -> float:
        """Of the latest call's kernels, for OpenCL."""
        function = self._function("device_ms")
        function.restype = ctypes.c_double
        return float(function(self._instance))

    def bind_task(
        self, index: int, inputs: list[Array], outputs: list[Array] | None = None
    ) -> Callable[[], list[Array]]:
        """Packs a task's constants and gives a function that runs it."""
        task = next(each for each in self.manifest["tasks"] if each["index"] == index)
        results = outputs or [aligned(np.zeros(each["shape"], each["dtype"])) for each in task["outputs"]]
        self._call("pack", self._instance, index, _pointers(inputs))

        def run() -> list[Array]:
            self._call("run", self._instance, index, _pointers(inputs), _pointers(results))
            return results

        return run

    def bind_model(self, inputs: list[Array]) -> Callable[[], list[Array]]:
        results = [aligned(np.zeros(each["shape"], each["dtype"])) for each in self.manifest["outputs"]]
        pointers = _pointers(inputs), _pointers(results)

        # The default keeps the inputs alive for as long as the pointers to them.
        def run(_inputs: list[Array] = inputs) -> list[Array]:
            self._call("run", self._instance, *pointers)
            return results

        return run
