"""Times the gradient of each kernel in `python/` against that of its MLIR form: `python python_forms.py [NAME...]`."""

import sys
from pathlib import Path

import numpy as np
from c_forms import best_milliseconds
from kernels import KERNELS
from python import inversion, race

import enzyme_mlir as em


def forms(name: str) -> tuple:
    """The function, the file of its MLIR form, the arguments, and the positions of those with a gradient."""
    if name == "wave":
        arguments = [np.random.default_rng(0).uniform(0.2, 0.8, 1000), np.zeros(1000), 2000]
        return inversion.wave, Path(inversion.__file__).with_suffix(".mlir"), arguments, (0,)
    return getattr(race, name), KERNELS[name].path, KERNELS[name].arguments(), KERNELS[name].wrt


def row(name: str) -> str:
    function, path, arguments, wrt = forms(name)
    in_mlir, in_python = em.load(path, threads=False).grad(name, wrt=wrt), em.grad(function, wrt, threads=False)
    for found, expected in zip(in_python(*arguments), in_mlir(*arguments), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-9 * np.abs(expected).max())
    mlir, python = best_milliseconds(lambda: in_mlir(*arguments), lambda: in_python(*arguments), rounds=50)
    return f"| `{name}` | {mlir:.2f} | {python:.2f} | {python / mlir:.2f} |"


if __name__ == "__main__":
    print("| Kernel | MLIR, ms | Python, ms | Python / MLIR |\n|---|---|---|---|")
    for each in sys.argv[1:] or [*KERNELS, "wave"]:
        print(row(each), flush=True)
