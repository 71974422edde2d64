"""Loops that LLVM's vectoriser must not see."""

import pytest

from enzyme_mlir import dialect
from enzyme_mlir.backend.loops.structure import Loop, loop_ops
from enzyme_mlir.backend.pitfalls import keep_uniform_chains_scalar
from enzyme_mlir.dialect.reader import read

SINE = "%t = math.sin %v : f64"
PRODUCT = "%t = arith.mulf %v, %v : f64"
POWER = """%t = scf.for %k = %c0 to %c30 step %c1 iter_args(%p = %v) -> f64 {
  %q = arith.mulf %p, %p : f64
  scf.yield %q : f64
}"""


@pytest.mark.parametrize(
    ("cell", "work", "is_withheld"),
    [("%c0", SINE, True), ("%c0", POWER, True), ("%c0", PRODUCT, False), ("%i", SINE, False), ("%i", POWER, False)],
)
def test_only_much_work_on_a_fixed_cell_is_withheld(cell, work, is_withheld):
    text = f"""func.func @f(%x: memref<?xf64>, %y: memref<?xf64>, %n: index) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c30 = arith.constant 30 : index
      scf.for %i = %c0 to %n step %c1 {{
        %v = memref.load %x[{cell}] : memref<?xf64>
        {work}
        memref.store %t, %y[%i] : memref<?xf64>
      }}
      return
    }}"""
    with dialect.new_context() as context:
        module = read(text, "test.mlir", context)
        keep_uniform_chains_scalar(module.operation)
        assert Loop(loop_ops(module.operation)[-1]).is_final == is_withheld
