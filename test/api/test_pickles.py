"""What is compiled can be sent to another process."""

import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir.interfaces.registry import MODELS

TEXT = """
memref.global @k : memref<f64> = dense<1.0>
func.func @set(%v: f64) {
  %g = memref.get_global @k : memref<f64>
  memref.store %v, %g[] : memref<f64>
  return
}
func.func @f(%x: f64) -> f64 {
  %g = memref.get_global @k : memref<f64>
  %k = memref.load %g[] : memref<f64>
  %s = func.call @square(%x) : (f64) -> f64
  %y = arith.mulf %k, %s : f64
  return %y : f64
}
func.func @square(%x: f64) -> f64 {
  %y = arith.mulf %x, %x : f64
  return %y : f64
}"""


def test_a_spawned_process():
    program = em.parse(TEXT)
    program.function("set")(5.0)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert list(pool.map(program.grad("f"), [1.0, 2.0])) == [10, 20]


def test_functions_that_travel_together_stay_of_one_program():
    program = em.parse(TEXT)
    program, gradient, vjp = pickle.loads(pickle.dumps((program, program.grad("f"), program.vjp("f"))))
    program.function("set")(2.0)
    assert program.batch(gradient)(np.array([1.0, 2.0])).tolist() == [4, 8]
    assert vjp(3.0)[1](1.0) == 12


def test_a_rule_must_be_registered_on_both_sides(own_rules):
    own_rules.elementwise("@square", lambda d, x, out: 7 * d)
    data = pickle.dumps(em.parse(TEXT).grad("f"))
    assert pickle.loads(data)(1.0) == 7
    del MODELS["@square"]
    with pytest.raises(em.InputError, match="a rule for '@square'"):
        pickle.loads(data)
