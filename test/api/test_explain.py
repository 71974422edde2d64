"""`explain` tells what the compiled gradient does."""

import numpy as np
import pytest

import enzyme_mlir as em

LOOP = """func.func @f(%w: memref<?xf64>, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f64
  %end = scf.for %i = %c0 to %n step %c1
      iter_args(%x = %one) -> f64 {
    %wi = memref.load %w[%i] : memref<?xf64>
    %shifted = arith.addf %x, %wi : f64
    %square = arith.mulf %shifted, %x : f64
    %next = math.sin %square : f64
    scf.yield %next : f64
  }
  return %end : f64
}"""
LAYER = """func.func @f(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = math.exp %x : tensor<?xf32>
  return %y : tensor<?xf32>
}"""


def routes(compiled):
    return [(each.position.line, each.route.value, each.bytes) for each in compiled.explain().decisions]


def test_each_line_has_its_route_and_the_bytes_are_those_measured():
    gradient = em.parse(LOOP, filename="models/loop.mlir").grad("f")
    assert routes(gradient) == [(5, "stored", 8), (7, "reloaded", 0), (8, "recomputed", 0), (9, "recomputed", 0)]
    assert str(gradient.explain()).splitlines()[:2] == [
        "loop.mlir:5  %end = scf.for %i = %c0 to %n step %c1",
        "    stored        f64 carried by scf.for: 8 bytes per iteration",
    ]
    gradient(np.zeros(100_000), 100_000)
    assert gradient.peak_bytes == pytest.approx(8 * 100_000, rel=0.35)


def test_without_the_planner_everything_is_stored():
    assert {route for _, route, _ in routes(em.parse(LOOP, plan=False, tuned=False).grad("f"))} == {"stored"}


def test_a_budget_shows_as_checkpoints():
    assert (5, "checkpointed", 0) in routes(em.parse(LOOP, tuned=False).grad("f", max_tape="1MB"))


def test_a_tensor_is_kept_and_forward_mode_stores_nothing():
    program = em.parse(LAYER, tuned=False)
    assert "tensor<?xf32> from math.exp: 4 bytes a cell per call" in str(program.vjp("f").pullback.explain())
    assert str(program.jvp("f").explain()) == "nothing is stored"
