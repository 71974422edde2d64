"""A value is active if it depends on an active input and reaches an active output."""

import pytest

from enzyme_mlir.analysis.activity import ActiveSet
from enzyme_mlir.dialect.activity import Activity
from harness.analysed import analysed

FUNCTION = """
func.func private @first(%a: f64, %b: f64) -> f64 {
  return %a : f64
}
func.func @f(%x: f64, %c: f64, %n: index) -> f64 {
  %constant = math.exp %c {constant} : f64
  %unused = math.exp %x {unused} : f64
  %ignored = math.sin %x {ignored} : f64
  %called = call @first(%x, %ignored) {called} : (f64, f64) -> f64
  %whole = arith.fptosi %x : f64 to i64
  %rounded = arith.sitofp %whole {rounded} : i64 to f64
  %cell = memref.alloca() {cell} : memref<f64>
  %spare = memref.alloca() {spare} : memref<f64>
  memref.store %x, %spare[] {dead_store} : memref<f64>
  memref.store %called, %cell[] : memref<f64>
  memref.store %constant, %cell[] {overwrite} : memref<f64>
  %loaded = memref.load %cell[] {loaded} : memref<f64>
  %r:2 = scf.for %i = %n to %n step %n iter_args(%a = %rounded, %b = %loaded) -> (f64, f64) {
    %second_time = math.cos %a {second_time} : f64
    scf.yield %b, %second_time : f64, f64
  }
  return %r#0 : f64
}"""


def active_in(f, x=Activity.ACTIVE):
    return ActiveSet.for_request(f.graph, [x, Activity.CONST, Activity.CONST], [Activity.ACTIVE])


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["called", "cell", "loaded", "second_time"], True),
        (["constant", "unused", "ignored", "rounded", "spare"], False),
    ],
)
def test_values(names, expected):
    with analysed(FUNCTION) as f:
        assert {name: active_in(f).has(f[name]) for name in names} == dict.fromkeys(names, expected)


def test_storing_a_constant_in_active_memory_is_active():
    with analysed(FUNCTION) as f:
        assert active_in(f).has_op(f.op("overwrite"))
        assert not active_in(f).has_op(f.op("dead_store"))


def test_nothing_is_active_without_an_active_input():
    with analysed(FUNCTION) as f:
        assert not any(map(active_in(f, Activity.CONST).has_op, f.graph.ops))
