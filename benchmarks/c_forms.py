"""Times the gradient of each kernel in `c/` against that of its MLIR form: `python c_forms.py [NAME...]`."""

import ctypes
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from kernels import KERNELS, Kernel

import enzyme_mlir as em
from enzyme_mlir.cli.cc import run as enzyme_cc

SOURCES = Path(__file__).with_name("c")

# The sizes that C needs after the kernel's own arguments.
SIZES = {
    "lse": lambda x: [len(x)],
    "llsq": lambda c, n: [len(c)],
    "gmm": lambda alpha, mu, q, x: [len(alpha), *x.shape],
    "nbody": lambda x, y, z: [len(x)],
}


def compiled_gradient(kernel: Kernel, source: Path, scratch: str):
    library, is_fortran = str(Path(scratch, f"{source.name}.so")), source.suffix == ".f90"
    options = ["-O3", "-march=native", "-shared", "-fPIC", *["-J", scratch] * is_fortran]
    if enzyme_cc([*options, str(source), "-o", library], fortran=is_fortran):
        sys.exit(1)
    function, arguments = ctypes.CDLL(library).gradient, kernel.arguments()
    shadows = {position: np.zeros_like(arguments[position]) for position in kernel.wrt}
    passed = [each for at, argument in enumerate(arguments) for each in (argument, shadows.get(at)) if each is not None]
    passed += SIZES[kernel.name](*arguments) if kernel.name in SIZES else []
    converted = [each.ctypes.data_as(ctypes.c_void_p) if isinstance(each, np.ndarray) else each for each in passed]

    def gradient() -> list[np.ndarray]:
        for shadow in shadows.values():
            shadow.fill(0)
        function(*converted)
        return list(shadows.values())

    return gradient


def best_milliseconds(*calls, rounds: int = 200) -> list[float]:
    """Taking turns, so that a busy moment is not held against one of them."""
    best = [np.inf] * len(calls)
    for _ in range(rounds):
        for position, call in enumerate(calls):
            call()
            start = time.thread_time()
            call()
            best[position] = min(best[position], 1e3 * (time.thread_time() - start))
    return best


def main() -> None:
    print("| Kernel | MLIR, ms | C, ms | C / MLIR |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or sorted(path.stem for path in SOURCES.glob("*.c")):
            kernel, arguments = KERNELS[name], KERNELS[name].arguments()
            in_c = compiled_gradient(kernel, SOURCES / f"{name}.c", scratch)
            in_mlir = em.load(kernel.path, threads=False).grad(name, wrt=kernel.wrt)
            for found, expected in zip(in_c(), in_mlir(*arguments), strict=True):
                np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-9 * np.abs(expected).max())
            mlir, c = best_milliseconds(lambda: in_mlir(*arguments), in_c)  # noqa: B023 (called at once)
            print(f"| `{name}` | {mlir:.2f} | {c:.2f} | {c / mlir:.2f} |", flush=True)


if __name__ == "__main__":
    main()
