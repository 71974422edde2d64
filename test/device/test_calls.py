"""Arrays in and out of a function on a GPU, its memory, and its failures."""

import gc
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir.native import dlpack

PROGRAM = """
memref.global "private" @calls : memref<i64> = dense<0>
func.func @scale(%x: memref<?x2xf64>, %y: memref<?x2xf64>, %a: f64) {
  linalg.map ins(%x : memref<?x2xf64>) outs(%y : memref<?x2xf64>) (%v: f64, %old: f64) {
    %square = arith.mulf %v, %v : f64
    %r = arith.mulf %square, %a : f64
    linalg.yield %r : f64
  }
  return
}
func.func @count(%size: index, %divisor: i64) -> (i64, tensor<?xi1>) {
  %calls = memref.get_global @calls : memref<i64>
  %one = arith.constant 1 : i64
  %before = memref.atomic_rmw addi %one, %calls[] : (i64, memref<i64>) -> i64
  %quotient = arith.divsi %before, %divisor : i64
  %true = arith.constant true
  %flags = tensor.splat %true[%size] : tensor<?xi1>
  return %quotient, %flags : i64, tensor<?xi1>
}"""
X = np.arange(12.0).reshape(6, 2)


@pytest.fixture(scope="module")
def program():
    return em.parse(PROGRAM, device="cuda")


class Foreign:
    """Another library's array, which we know only through DLPack. NumPy describes it, and never reads it."""

    def __init__(self, array, view=lambda cells: cells, *, is_old=False):
        self.array, self.view, self.is_old = array, view, is_old
        self.__array_interface__ = {"data": (array.address, False), "shape": array.shape, "typestr": array.dtype.str}

    def __dlpack_device__(self):
        return dlpack.CUDA, 0

    def __dlpack__(self, *, stream, **newer):
        assert stream == 1
        if newer and self.is_old:
            raise TypeError("unexpected keyword argument 'max_version'")
        capsule = self.view(np.asarray(self)).__dlpack__(**newer)
        dlpack.relabel(capsule, dlpack.CUDA)
        return capsule


def test_numpy_arrays_are_copied_there_and_back(program):
    y = np.zeros((2, 6)).T
    program.function("scale")(X, y, 2.0)
    assert (y == 2 * X**2).all()


@pytest.mark.parametrize("is_old", [False, True])
def test_device_arrays_are_used_in_place(program, mock, is_old):
    x, y = em.to_device(X), em.to_device(0 * X)
    copied = mock["bytes_copied"]
    program.function("scale")(*(Foreign(each, lambda cells: cells[2:], is_old=is_old) for each in (x, y)), 2.0)
    assert mock["bytes_copied"] - copied < 8 and mock["unfinished"] == mock.library.mock_contexts() == 0
    assert (np.asarray(y)[2:] == 2 * X[2:] ** 2).all() and not np.asarray(y)[:2].any()


def test_results_stay_on_the_device_and_a_pullback_keeps_its_own_arguments(program):
    x = em.to_device(X)
    y, pullback = program.vjp("scale", (0, 2))(x, 0 * X, 2.0)
    program.function("scale")(X, x, 0.0)
    of_x, of_a = pullback(y)
    assert isinstance(of_x, em.DeviceArray) and (np.asarray(of_x) == 8 * X**3).all() and of_a == (2 * X**4).sum()
    assert (np.from_dlpack(y, device="cpu") == np.asarray(pickle.loads(pickle.dumps(y)))).all()


@pytest.mark.parametrize("options", [{}, {"max_version": (1, 0)}])
def test_a_capsule_keeps_its_array_alive(mock, options):
    array = em.to_device(X.astype(np.float32))
    address, in_use, capsule = array.address, mock["bytes_in_use"], array.__dlpack__(stream=1, **options)
    del array
    assert dlpack.describe(capsule).address == address and mock["bytes_in_use"] == in_use
    assert (dlpack.describe(capsule).dtype, dlpack.describe(capsule).shape) == ("float32", (6, 2))
    with pytest.raises((BufferError, RuntimeError), match="Unsupported device"):
        np.from_dlpack(type("Lent", (), {"__dlpack__": lambda *_, **__: capsule})())  # noqa: F821
    del capsule
    gc.collect()
    assert mock["bytes_in_use"] == in_use - X.size * 4


def test_device_arguments_are_checked(program):
    x, scale = em.to_device(X), program.function("scale")
    for y, complaint in [
        (Foreign(em.to_device(np.zeros((12, 2))), lambda cells: cells[::2]), "is not contiguous"),
        (em.to_device(X.astype(np.float32)), "must have dtype float64, not float32"),
        (em.to_device(X.T), r"must have shape \(\?, 2\)"),
        (Foreign(em.to_device(X), lambda cells: np.broadcast_to(cells, X.shape)), "is read-only"),
        (em.to_device(X[1:]), "shapes that do not agree|along axis 0"),
        (x, "shares memory with argument 0"),
    ]:
        with pytest.raises(em.ArgumentError, match=complaint):
            scale(x, y, 1.0)


def test_globals_last_and_failures_lose_no_memory(program, mock, monkeypatch):
    count = program.function("count")
    first, flags = count(3, 1)
    assert flags.tolist() == [True] * 3 and count(0, 1)[0] == first + 1
    in_use = mock["bytes_in_use"]
    for _ in range(3):
        with pytest.raises(em.ExecutionError, match=r"<text>:15:\d+: error: this integer division is by zero"):
            count(3, 0)
    assert mock["bytes_in_use"] == in_use
    with pytest.raises(em.AllocationError, match="the GPU has no memory left"):
        count(2 * mock["capacity"], 1)
    assert count(1, 1)[0] == first + 2


def test_threads_take_turns(program):
    def scaled(factor):
        program.function("scale")(X, y := 0 * X, factor)
        return (y == factor * X**2).all()

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(scaled, np.arange(20.0)))


def test_a_function_that_is_dropped_unloads_its_kernels(mock):
    loaded = mock["modules"]
    em.parse(PROGRAM, device="cuda").function("scale")(X, 0 * X, 1.0)
    gc.collect()
    assert mock["modules"] == loaded


def test_without_a_gpu_there_is_one_clear_error(mock):
    script = "import enzyme_mlir as em, numpy\ntry: em.to_device(numpy.ones(1))\nexcept RuntimeError as e: print(e)"
    for folder in ("", mock.folder):
        environment = os.environ | {"LD_LIBRARY_PATH": folder, "CUDA_VISIBLE_DEVICES": ""}
        printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
        assert printed.startswith("error: there is no usable NVIDIA GPU\nnote: ") and "hint: load the" in printed
