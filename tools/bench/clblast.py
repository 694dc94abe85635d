"""CLBlast's SGEMM on the first OpenCL device, through the C functions of both libraries."""

import ctypes
from ctypes import byref, c_float, c_size_t, c_uint64, c_void_p

import numpy as np

from tools.scripting.arrays import Array

ALL_DEVICES = c_uint64(0xFFFFFFFF)
COPY_HOST_POINTER = c_uint64(1 << 5)
ROW_MAJOR = 101
AS_IT_IS = 111


def _check(code: int) -> None:
    if code != 0:
        raise RuntimeError(f"OpenCL or CLBlast gave the code {code}")


class Gemm:
    """a @ b, with all three on the device. A call waits for the product."""

    def __init__(self, a: Array, b: Array) -> None:
        self._cl = cl = ctypes.CDLL("libOpenCL.so.1")
        self._blast = ctypes.CDLL("libclblast.so.1")
        for creator in (cl.clCreateContext, cl.clCreateCommandQueue, cl.clCreateBuffer):
            creator.restype = c_void_p
        platform, device = c_void_p(), c_void_p()
        _check(cl.clGetPlatformIDs(1, byref(platform), None))
        _check(cl.clGetDeviceIDs(platform, ALL_DEVICES, 1, byref(device), None))
        context = c_void_p(cl.clCreateContext(None, 1, byref(device), None, None, None))
        self._queue = c_void_p(cl.clCreateCommandQueue(context, device, c_uint64(), None))
        self._product = np.zeros((a.shape[0], b.shape[1]), np.float32)
        self._sizes = [c_size_t(extent) for extent in (*self._product.shape, b.shape[0])]
        self._matrices = [
            (
                c_void_p(cl.clCreateBuffer(context, COPY_HOST_POINTER, c_size_t(x.nbytes), x.ctypes, None)),
                c_size_t(),
                c_size_t(x.shape[1]),
            )
            for x in (a, b, self._product)
        ]

    def __call__(self) -> None:
        a, b, c = self._matrices
        layout = ROW_MAJOR, AS_IT_IS, AS_IT_IS
        _check(
            self._blast.CLBlastSgemm(
                *layout, *self._sizes, c_float(1), *a, *b, c_float(0), *c, byref(self._queue), None
            )
        )
        _check(self._cl.clFinish(self._queue))

    def product(self) -> Array:
        span = c_size_t(), c_size_t(self._product.nbytes)
        _check(
            self._cl.clEnqueueReadBuffer(
                self._queue, self._matrices[2][0], 1, *span, self._product.ctypes, 0, None, None
            )
        )
        return self._product
