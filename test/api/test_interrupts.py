"""A signal's handler runs during a long call, and its exception ends the call. Else these would take days."""

import os
import signal
import threading
from contextlib import contextmanager

import numpy as np
import pytest

import enzyme_mlir as em
from harness.resident import bytes_in_use

ENDLESS = 10**15

TEXT = """
func.func @counted(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x) -> f64 {
    %t = math.sin %s : f64
    scf.yield %t : f64
  }
  return %r : f64
}
func.func @summed(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %r = scf.for %i = %c1 to %n step %c3 iter_args(%s = %x) -> f64 {
    %k = arith.index_cast %i : index to i64
    %t = arith.sitofp %k : i64 to f64
    %u = arith.addf %s, %t : f64
    scf.yield %u : f64
  }
  return %r : f64
}
func.func @branching(%x: f64, %n: index) -> f64 {
  cf.br ^again(%x : f64)
^again(%s: f64):
  %t = math.cos %s : f64
  %more = arith.cmpf olt, %t, %x : f64
  cf.cond_br %more, ^again(%t : f64), ^done
^done:
  return %t : f64
}
func.func @recursive(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %more = arith.cmpi ne, %n, %c0 : index
  %r = scf.if %more -> f64 {
    %m = arith.divui %n, %c2 : index
    %a = func.call @recursive(%x, %m) : (f64, index) -> f64
    %b = func.call @recursive(%a, %m) : (f64, index) -> f64
    scf.yield %b : f64
  } else {
    %t = math.sin %x : f64
    scf.yield %t : f64
  }
  return %r : f64
}

func.func @parallel(%x: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c1000000 = arith.constant 1000000 : index
  %r = scf.parallel (%i) = (%c0) to (%c64) step (%c1) init (%x) -> f64 {
    %late = arith.cmpi uge, %i, %c1 : index
    %steps = arith.select %late, %n, %c1000000 : index
    %room = memref.alloc(%c1000000) : memref<?xf64>
    linalg.fill ins(%x : f64) outs(%room : memref<?xf64>)
    %t = scf.for %j = %c0 to %steps step %c1 iter_args(%s = %x) -> f64 {
      %k = arith.remui %j, %c1000000 : index
      %old = memref.load %room[%k] : memref<?xf64>
      memref.store %s, %room[%k] : memref<?xf64>
      %u = math.sin %old : f64
      scf.yield %u : f64
    }
    memref.dealloc %room : memref<?xf64>
    scf.reduce(%t : f64) {
    ^bb0(%a: f64, %b: f64):
      %c = arith.addf %a, %b : f64
      scf.reduce.return %c : f64
    }
  }
  return %r : f64
}"""

C = """
#include <math.h>
#include <stdlib.h>
__attribute__((noinline)) static void step(double *u) { u[1] = sin(u[0]), u[0] = cos(u[1]); }
double f(double x, long n) {
  double *u = calloc(100000, sizeof *u);
  for (*u = x; *u != n;) step(u);
  x = *u;
  free(u);
  return x;
}
"""


@pytest.fixture(scope="module")
def program():
    return em.parse(TEXT)


@contextmanager
def signalled(handler=signal.default_int_handler):
    previous, timer = (
        signal.signal(signal.SIGINT, handler),
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)),
    )
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)


def interrupt(function, *arguments):
    with pytest.raises(KeyboardInterrupt), signalled():
        function(*arguments)


def assert_nothing_is_lost(function, *arguments):
    interrupt(function, *arguments)
    before = bytes_in_use()
    for _ in range(3):
        interrupt(function, *arguments)
    assert bytes_in_use() - before < 500_000


@pytest.mark.parametrize("name", ["counted", "summed", "branching", "recursive"])
@pytest.mark.parametrize("tuned", [False, True])
def test_every_way_to_repeat(name, tuned):
    interrupt(em.parse(TEXT, tuned=tuned).function(name), 2.0, ENDLESS)


@pytest.mark.parametrize("n", [0, 3 * 65536 + 1, 3 * 65536 + 2, 1_000_000])
def test_a_loop_in_stretches_has_the_same_iterations(program, n):
    assert program.function("summed")(0.0, n) == sum(range(1, n, 3))


def test_a_gradient_works_afterwards(program):
    gradient = program.grad("counted", max_tape="10MB")
    interrupt(gradient, 1.0, ENDLESS)
    assert gradient(1.0, 1) == pytest.approx(np.cos(1))


def test_workers_stop_and_lose_nothing(program):
    em.set_threads(2)
    try:
        assert_nothing_is_lost(program.function("parallel"), 1.0, ENDLESS)
    finally:
        em.set_threads(None)


def test_what_c_allocates_is_not_lost(tmp_path):
    (tmp_path / "f.c").write_text(C)
    assert_nothing_is_lost(em.load(tmp_path / "f.c").function("f"), 1.0, 7)


def test_a_handler_that_returns_lets_the_call_go_on(program):
    function, seen = program.function("counted"), []

    def handler(*_):
        seen.append(function(1.0, 1))
        if len(seen) == 2:
            raise KeyboardInterrupt
        threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGINT)).start()

    with pytest.raises(KeyboardInterrupt), signalled(handler):
        function(1.0, ENDLESS)
    assert seen == pytest.approx([np.sin(1)] * 2)


def test_the_call_of_another_thread_goes_on(program):
    function, results = program.function("counted"), []
    other = threading.Thread(target=lambda: results.append(function(1.0, 20_000_000)))
    other.start()
    interrupt(function, 1.0, ENDLESS)
    other.join()
    assert results == pytest.approx([np.sqrt(3 / 20_000_000)], rel=1e-4)
