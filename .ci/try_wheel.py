"""What a user does first, run against the installed wheel: one gradient from Python, and one from `enzyme-opt`."""

import subprocess
import sys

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

assert em.__file__.startswith(sys.prefix), em.__file__
assert em.parse(PROGRAM).grad("square")(3.0) == 6.0

stock = subprocess.check_output(["enzyme-opt", "--enzyme-pipeline"], input=PROGRAM, text=True)
assert "enzyme." not in stock, stock
assert em.parse(stock).function("slope")(3.0) == 6.0
print("The wheel works.")
