"""A loop that LLVM takes hours to interleave. A child process compiles it, so that a hang is a failure."""

import subprocess
import sys

import numpy as np
import pytest

# LLVM learns that the counter is never 4 too late to hoist the chain.
PROGRAM = """func.func @f(%x: memref<?xf64>, %n: index) -> f64 {
  %c2 = arith.constant 2 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %top = scf.for %i = %c1 to %n step %c2 iter_args(%m = %zero) -> f64 {
    %t = scf.index_switch %i -> f64
    case 4 {
      scf.yield %zero : f64
    } default {
      %v = memref.load %x[%c1] : memref<?xf64>
      %a = math.sin %v : f64
      %b = math.tanh %a : f64
      %c = math.sin %b : f64
      %d = math.sin %c : f64
      scf.yield %d : f64
    }
    %next = arith.maximumf %m, %t : f64
    scf.yield %next : f64
  }
  return %top : f64
}"""

SCRIPT = "import sys, numpy, enzyme_mlir as em; print(em.parse(sys.argv[1]).function('f')(numpy.ones(2), 100))"


def test_a_long_chain_from_a_fixed_cell_compiles():
    result = subprocess.check_output([sys.executable, "-c", SCRIPT, PROGRAM], timeout=120)
    assert float(result) == pytest.approx(np.sin(np.sin(np.tanh(np.sin(1)))))
