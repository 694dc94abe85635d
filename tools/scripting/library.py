"""Calls a compiled library in this process, through its C functions."""

import ctypes
import json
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
        self._call("create", 0, *no_arena, ctypes.byref(self._instance))

    def _call(self, function: str, *arguments: object) -> None:
        if status := getattr(self._code, f"{self.manifest['prefix']}_{function}")(*arguments):
            raise RuntimeError(f"{function} gave status {status}")

    def device_ms(self) -> float:
        """Of the latest call's kernels, for OpenCL."""
        function = getattr(self._code, f"{self.manifest['prefix']}_device_ms")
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

        def run() -> list[Array]:
            self._call("run", self._instance, *pointers)
            return results

        return run
