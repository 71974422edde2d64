"""The functions of one loaded program share its globals."""

import ctypes
import gc
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import enzyme_mlir as em

TEXT = """
memref.global "private" @signgam : memref<f64> = dense<2.0>
func.func @set(%v: f64) {
  %k = memref.get_global @signgam : memref<f64>
  memref.store %v, %k[] : memref<f64>
  return
}
func.func @f(%x: f64) -> f64 {
  %g = memref.get_global @signgam : memref<f64>
  %k = memref.load %g[] : memref<f64>
  %y = arith.mulf %k, %x : f64
  %z = arith.mulf %y, %x : f64
  return %z : f64
}
memref.global "private" @held : memref<memref<?xf64>> = uninitialized
func.func @hold(%x: memref<?xf64>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : memref<?xf64>
  %copy = memref.alloc(%n) : memref<?xf64>
  memref.copy %x, %copy : memref<?xf64> to memref<?xf64>
  %g = memref.get_global @held : memref<memref<?xf64>>
  memref.store %copy, %g[] : memref<memref<?xf64>>
  return
}
func.func @by_held(%x: f64, %i: index) -> f64 {
  %g = memref.get_global @held : memref<memref<?xf64>>
  %table = memref.load %g[] : memref<memref<?xf64>>
  %k = memref.load %table[%i] : memref<?xf64>
  %y = arith.mulf %k, %x : f64
  return %y : f64
}"""

C = """
#include <stdlib.h>
static double k = 2, *table, scratch[3];
static _Thread_local double own = 1;
static double square(double x) { return x * x; }
static double cube(double x) { return x * x * x; }
static double (*shape)(double) = square;
void set(double v) { k = v; }
double f(double x) { return k * x * x; }
void fill(int n) { table = malloc(n * sizeof *table); for (int i = 0; i < n; i++) table[i] = i; }
double by_table(double x, int i) { return table[i] * x; }
void choose(int is_cube) { shape = is_cube ? cube : square; }
double shaped(double x) { return shape(x); }
double doubling(double x) { k *= 2; return k * x; }
void set_own(double v) { own = v; }
double by_own(double x) { return own * x; }
double through(double x, int n) {
  double sum = 0;
  for (int i = 0; i < 3; i++) scratch[i] = x * i;
  for (int i = 0; i < n; i++) sum += scratch[i] * scratch[i];
  return sum;
}
"""


@pytest.fixture
def in_c(tmp_path):
    (tmp_path / "model.c").write_text(C)
    return lambda: em.load(tmp_path / "model.c")


@pytest.mark.parametrize("language", ["mlir", "c"])
def test_functions_share_and_loads_do_not(language, in_c):
    load = in_c if language == "c" else lambda: em.parse(TEXT)
    one, cached = load(), load()
    early = one.grad("f")
    one.function("set")(5.0)
    assert (early(3.0), one.value_and_grad("f")(3.0), one.hessian("f")(3.0)) == (30, (45, 30), 10)
    assert cached.grad("f")(3.0) == 12
    cached.function("set")(7.0)
    assert (cached.grad("f")(3.0), early(3.0)) == (42, 30)


def test_globals_outlive_the_program_and_the_function_that_made_them(in_c):
    program = in_c()
    program.function("fill")(4)
    program.function("choose")(1)
    by_table, shaped = program.grad("by_table"), program.value_and_grad("shaped")
    del program
    gc.collect()
    assert (by_table(1.0, 3), shaped(2.0)) == (3, (8, 12))


def test_a_buffer_held_in_a_global():
    program = em.parse(TEXT)
    program.function("hold")(np.array([3.0, 4.0]))
    assert program.grad("by_held")(1.0, 1) == 4
    assert program.vjp("by_held")(1.0, 0)[1](2.0) == 6


def test_each_thread_has_its_thread_locals(in_c):
    program = in_c()
    gradient = program.grad("by_own")
    program.function("set_own")(5.0)
    with ThreadPoolExecutor(1) as pool:
        assert (gradient(1.0), pool.submit(gradient, 1.0).result()) == (5, 1)
    assert pickle.loads(pickle.dumps(gradient))(1.0) == 5


def test_a_derivative_through_a_global_of_c(in_c):
    assert in_c().grad("through")(2.0, 3) == 20


def test_check_sees_the_globals_as_they_are():
    program = em.parse(TEXT)
    program.function("set")(np.inf)
    with pytest.raises(em.CheckError, match="gives a NaN"):
        program.check("f", 0.0)


def test_check_starts_every_run_alike_and_changes_nothing(in_c):
    program = in_c()
    program.function("set")(5.0)
    assert program.check("doubling", 3.0).conclusive
    assert program.function("f")(1.0) == 5


@pytest.mark.parametrize("language", ["mlir", "c"])
def test_an_export_takes_the_values_along(language, in_c, tmp_path):
    program, slope = in_c() if language == "c" else em.parse(TEXT), ctypes.c_double()
    program.function("set")(5.0)
    program.grad("f").export(tmp_path / "slope.so", name="slope")
    ctypes.CDLL(tmp_path / "slope.so").slope(ctypes.c_double(3), ctypes.byref(slope))
    assert slope.value == 30


def test_an_address_cannot_be_exported(in_c, tmp_path):
    program = in_c()
    program.function("fill")(4)
    with pytest.raises(em.ArgumentError, match="the global 'table' holds addresses"):
        program.grad("by_table").export(tmp_path / "slope.o")


def test_a_pickle_takes_the_values_along_and_then_parts_ways():
    program = em.parse(TEXT)
    program.function("set")(5.0)
    set_, gradient = pickle.loads(pickle.dumps((program.function("set"), program.grad("f"))))
    assert gradient(3.0) == 30
    set_(7.0)
    assert (gradient(3.0), program.grad("f")(3.0)) == (42, 30)
    assert pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(program)))).grad("f")(3.0) == 30


def test_an_address_cannot_be_pickled(in_c):
    program = in_c()
    assert pickle.loads(pickle.dumps(program.grad("shaped")))(3.0) == 6
    program.function("fill")(4)
    with pytest.raises(em.ArgumentError, match="its global 'table' holds addresses"):
        pickle.dumps(program)
