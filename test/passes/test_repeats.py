"""From Python, requests that differ only in their seeds are merged without being asked."""

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir.passes import repeats

FORWARD = "<activity = [#enzyme.activity<enzyme_dup>], ret_activity = [#enzyme.activity<enzyme_dupnoneed>]>"
REVERSE = "<activity = [#enzyme.activity<enzyme_active>], ret_activity = [#enzyme.activity<enzyme_activenoneed>]>"
SOURCE = """
memref.global "private" @runs : memref<i64> = dense<0>
func.func private @f(%x: TYPE) -> TYPE {
  EFFECT
  %y = math.sin %x : TYPE
  return %y : TYPE
}
func.func @main(%x: TYPE, %u: TYPE) -> TYPE {
  %a = enzyme.REQUEST @f(%x, %u) ACTIVITY : (TYPE, TYPE) -> TYPE
  %v = arith.mulf %u, %x : TYPE
  %b = enzyme.REQUEST @f(%x, %v) ACTIVITY : (TYPE, TYPE) -> TYPE
  %r = arith.subf %a, %b : TYPE
  return %r : TYPE
}
"""
COUNTS = """
  %runs = memref.get_global @runs : memref<i64>
  %one = arith.constant 1 : i64
  %old = memref.load %runs[] : memref<i64>
  %new = arith.addi %old, %one : i64
  memref.store %new, %runs[] : memref<i64>
"""


@pytest.fixture
def widths(monkeypatch) -> list[int]:
    found, emit = [], repeats.emit_merged
    monkeypatch.setenv("ENZYME_MLIR_CACHE", "")
    monkeypatch.setattr(repeats, "emit_merged", lambda group, *rest: found.append(len(group)) or emit(group, *rest))
    return found


def program(type_: str, *, reverse: bool = False, effect: str = ""):
    request, activity = ("autodiff", REVERSE) if reverse else ("fwddiff", FORWARD)
    text = SOURCE.replace("REQUEST", request).replace("ACTIVITY", activity)
    return em.parse(text.replace("TYPE", type_).replace("EFFECT", effect))


@pytest.mark.parametrize(
    ("type_", "reverse"), [("f64", False), ("f64", True), ("tensor<?xf64>", False), ("tensor<3xf64>", True)]
)
def test_two_seeds_become_lanes(type_, reverse, widths):
    x = 0.3 if type_ == "f64" else np.array([0.3, 0.7, 1.1])
    assert program(type_, reverse=reverse).function("main")(x, 2 * x) == pytest.approx(2 * x * (1 - x) * np.cos(x))
    assert widths == [2]


def test_an_effect_happens_for_each_request(widths):
    assert program("f64", effect=COUNTS).function("main")(0.3, 1.0) == pytest.approx(0.7 * np.cos(0.3))
    assert not widths


def test_requests_under_another_stay_apart(widths):
    assert program("f64").grad("main", wrt=1)(0.3, 1.0) == pytest.approx(0.7 * np.cos(0.3))
    assert not widths
