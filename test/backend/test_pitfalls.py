"""Loops that LLVM takes hours to interleave. A child process compiles them, so that a hang is a failure."""

import subprocess
import sys

import numpy as np

SINES = """%a = math.sin %v : f64
  %b = math.sin %a : f64
  %c = math.sin %b : f64
  %t = math.sin %c : f64"""
POWER = """%t = scf.for %k = %c0 to %c40 step %c1 iter_args(%p = %v) -> f64 {
  %q = arith.mulf %p, %p : f64
  scf.yield %q : f64
}"""

# The loop may write the cell that it reads, so the chain cannot be hoisted.
PROGRAM = """func.func @f(%x: f64, %from: index, %n: index) -> f64 {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c40 = arith.constant 40 : index
  %cells = memref.alloc(%n) : memref<?xf64>
  linalg.fill ins(%x : f64) outs(%cells : memref<?xf64>)
  scf.for %i = %c1 to %n step %c1 {{
    %v = memref.load %cells[%from] : memref<?xf64>
    {work}
    %old = memref.load %cells[%i] : memref<?xf64>
    %new = arith.addf %old, %t : f64
    memref.store %new, %cells[%i] : memref<?xf64>
  }}
  %r = memref.load %cells[%c40] : memref<?xf64>
  memref.dealloc %cells : memref<?xf64>
  return %r : f64
}}"""

SCRIPT = """
import sys
import enzyme_mlir as em

for text in sys.argv[1:]:
    print(em.parse(text).function("f")(1.0, 0, 100))
"""


def test_a_long_chain_from_a_fixed_cell_compiles():
    command = [sys.executable, "-c", SCRIPT, *(PROGRAM.format(work=work) for work in (SINES, POWER))]
    results = subprocess.check_output(command, text=True, timeout=120).split()
    np.testing.assert_allclose([*map(float, results)], [1 + np.sin(np.sin(np.sin(np.sin(1)))), 2])
