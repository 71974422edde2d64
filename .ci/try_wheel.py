"""What a user does first, run against the installed wheel with no extra.

That is the gradients of a Python function and of MLIR, and `enzyme-opt`. What needs an extra must say so.
"""

import subprocess
import sys
from importlib import metadata
from pathlib import Path

import numpy as np

import enzyme_mlir as em

PROGRAM = """
func.func @square(%x: f64) -> f64 {
  %y = arith.mulf %x, %x : f64
  return %y : f64
}
func.func @slope(%x: f64) -> f64 {
  %one = arith.constant 1.0 : f64
  %dx = enzyme.autodiff @square(%x, %one)
      <activity = [#enzyme.activity<enzyme_active>], ret_activity = [#enzyme.activity<enzyme_activenoneed>]>
      : (f64, f64) -> f64
  return %dx : f64
}
"""


def energy(x):
    return np.linalg.solve(np.diag(x), x**3).sum()


def complaint(use):
    try:
        use()
    except em.EnzymeError as error:
        return str(error)
    return "it works"


assert em.__file__.startswith(sys.prefix), em.__file__
needed = sorted(each for each in metadata.requires("enzyme-mlir") if "extra ==" not in each)
assert len(needed) == 3, f"the base install is NumPy, MLIR and LLVM, and has become {needed}"

x = np.array([1.0, 2.0])
assert np.allclose(em.grad(energy)(x), 2 * x)
assert em.parse(PROGRAM).grad("square")(3.0) == 6.0

stock = subprocess.check_output(["enzyme-opt", "--enzyme-pipeline"], input=PROGRAM, text=True)
assert "enzyme." not in stock, stock
assert em.parse(stock).function("slope")(3.0) == 6.0

Path("empty.c").touch()
for extra, use in [
    ("c", lambda: em.load("empty.c")),
    ("cuda", lambda: em.to_device(x)),
    ("scipy", lambda: em.minimize(energy, x)),
    ("jax", lambda: em.from_jax(energy, x)),
    ("torch", lambda: em.to_torch(energy)),
]:
    said = complaint(use)
    assert f"pip install {extra}" in said or f'pip install "enzyme-mlir[{extra}]"' in said, said
print("The wheel works.")
