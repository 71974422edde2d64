"""CUDA C++ through `enzyme-c++`. Its PTX is assembled by `ptxas`, and run by the driver."""

import ctypes
import functools
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

from enzyme_mlir.backend.device import driver as memory
from enzyme_mlir.backend.device import toolkit
from enzyme_mlir.frontend.clang.driver.command import drive
from enzyme_mlir.support.errors import EnzymeError
from harness.derivatives import slope

EXAMPLES = Path(__file__).parents[2] / "examples" / "gpu"
RULES = Path(__file__).with_name("Inputs") / "rules.cu"
FOR_DEVICE = ["-O2", "--cuda-device-only", "--cuda-gpu-arch=sm_80", "-S"]


@functools.cache
def ptx_of(source):
    with tempfile.TemporaryDirectory() as folder:
        assert drive([*FOR_DEVICE, str(source), "-o", f"{folder}/out.ptx"], cxx=True) == 0
        return Path(folder, "out.ptx").read_bytes()


def launch(source, name, grid, block, *arguments):
    """Returns the arrays among the arguments, as the kernel leaves them."""
    from cuda.bindings import driver

    arrays = {n: each.copy() for n, each in enumerate(arguments) if isinstance(each, np.ndarray)}
    values = [memory.allocate(each.nbytes) if n in arrays else each for n, each in enumerate(arguments)]
    types = [
        ctypes.c_void_p if n in arrays else ctypes.c_int if type(v) is int else ctypes.c_double
        for n, v in enumerate(values)
    ]
    for n, array in arrays.items():
        memory.copy(values[n], array.ctypes.data, array.nbytes)
    driver.cuCtxPushCurrent(memory.require_gpu())
    _, module = driver.cuModuleLoadDataEx(ptx_of(source) + b"\0", 0, [], [])
    _, kernel = driver.cuModuleGetFunction(module, name.encode())
    (status,) = driver.cuLaunchKernel(kernel, *grid, 1, *block, 1, 0, 0, (tuple(values), tuple(types)), 0)
    status = status or driver.cuCtxSynchronize()[0]
    driver.cuModuleUnload(module)
    driver.cuCtxPopCurrent()
    for n, array in arrays.items():
        memory.copy(array.ctypes.data, values[n], array.nbytes)
        memory.free(values[n])
    assert not status
    return list(arrays.values())


def numbers(*shape, seed):
    return np.random.default_rng(seed).uniform(0.5, 1.5, shape)


@pytest.mark.parametrize("source", sorted(EXAMPLES.glob("*.cu")), ids=lambda source: source.stem)
@pytest.mark.parametrize("chip", ["sm_80", "sm_90"])
def test_ptxas_accepts(source, chip, tmp_path):
    (given := tmp_path / "in.ptx").write_bytes(ptx_of(source))
    subprocess.run([toolkit.ptxas(), "-O0", f"-arch={chip}", given, "-o", tmp_path / "out.cubin"], check=True)


@pytest.mark.parametrize("name", ["math", "shuffles", "steps", "locals", "tiles"])
def test_rule(name):
    x, direction, weights, zeros = *(numbers(80, seed=seed) for seed in range(3)), np.zeros(80)

    def run(mode, x, dx, dy):
        return launch(RULES, f"{name}_{mode}", (2, 1), (40, 1), x, dx, zeros, dy)

    tangent = weights @ run("forward", x, direction, zeros)[3]
    wanted = slope(
        lambda at: weights @ run("value", at, zeros, zeros)[2], x, direction, step=1e-5 if name != "math" else 1e-4
    )
    assert tangent == pytest.approx(wanted, rel=1e-6)
    assert run("reverse", x, zeros, weights)[1] @ direction == pytest.approx(tangent, rel=1e-9)


def test_smooth():
    x, direction, zero, one = numbers(2, 64, seed=0), numbers(2, 64, seed=1), np.zeros(1), np.ones(1)
    ahead, behind = np.roll(x, -1, 1), np.roll(x, 1, 1)
    wanted = 0.7 * (ahead / (1 + np.exp(-0.7 * x * ahead)) + behind / (1 + np.exp(-0.7 * x * behind)))
    _, gradient, total, _ = launch(EXAMPLES / "smooth.cu", "gradient", (2, 1), (64, 1), x, 0 * x, 0.7, zero, one)
    np.testing.assert_allclose(total, np.log1p(np.exp(0.7 * x * ahead)).sum(), rtol=1e-12)
    np.testing.assert_allclose(gradient, wanted, rtol=1e-12)
    *_, tangent = launch(EXAMPLES / "smooth.cu", "tangent", (2, 1), (64, 1), x, direction, 0.7, zero, zero)
    np.testing.assert_allclose(tangent, np.vdot(wanted, direction), rtol=1e-12)


def test_matmul():
    a, b, dc, zeros = *(numbers(11, 11, seed=seed) for seed in range(3)), np.zeros((11, 11))
    _, da, _, db, c, _ = launch(EXAMPLES / "matmul.cu", "gradient", (2, 2), (8, 8), a, zeros, b, zeros, zeros, dc, 11)
    np.testing.assert_allclose([c, da, db], [a @ b, dc @ b.T, a.T @ dc], rtol=1e-12)
    assert b"malloc" not in ptx_of(EXAMPLES / "matmul.cu")


REFUSED = {
    "y[t] = __shfl_down_sync(0xffff, x[t], 1);": "cannot differentiate a shuffle that may leave out some lanes",
    "__shared__ double s[64]; s[t] = x[t]; y[t] = s[t + 1];": "no __syncthreads shows that the whole block is here",
    "kept = x[t]; __syncthreads(); y[t] = kept;": "is in memory that all the blocks share",
}


@pytest.mark.parametrize("body", REFUSED)
def test_refusal(body, tmp_path):
    (source := tmp_path / "k.cu").write_text(f"""#include <enzyme.h>
        __device__ double kept;
        __device__ void f(double *x, double *y) {{ int t = threadIdx.x; {body} }}
        __global__ void k(double **p) {{ __enzyme_autodiff<void>(f, p[0], p[1], p[2], p[3]); }}""")
    with pytest.raises(EnzymeError, match=rf"k\.cu:3:.*{REFUSED[body]}"):
        ptx_of(source)


def test_host_code_is_refused(tmp_path):
    with pytest.raises(EnzymeError, match="only the device code"):
        drive(["-c", str(RULES), "-o", str(tmp_path / "out.o")], cxx=True)


def test_threads_that_skip_a_barrier_stop_the_kernel(mock, tmp_path, capfd):
    """Only on the mock, since a trap ruins a real context."""
    (source := tmp_path / "k.cu").write_text("""#include <enzyme.h>
        __device__ void f(double *x) { if (threadIdx.x > 4) return; __syncthreads(); x[threadIdx.x] *= 2; }
        extern "C" __global__ void k(double *x, double *dx) { __enzyme_autodiff<void>(f, x, dx); }""")
    ones = np.ones(8)
    np.testing.assert_array_equal(launch(source, "k", (1, 1), (5, 1), ones, ones)[1], [2] * 5 + [1] * 3)
    with pytest.raises(AssertionError):
        launch(source, "k", (1, 1), (8, 1), ones, ones)
    assert "traps" in capfd.readouterr().err
