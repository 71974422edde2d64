"""Which references may name the same memory, by the graph of a function and by where two buffers come from."""

import pytest

from enzyme_mlir.analysis.aliases import escapes, has_distinct_cells, may_alias
from enzyme_mlir.analysis.sharers import Sharers
from enzyme_mlir.ir.traversal import body_of
from harness.analysed import analysed

BUFFERS = """
!buffer = memref<4xf64>
memref.global "private" @variable : !buffer = dense<0.0>
func.func private @unknown(!buffer) -> !buffer
func.func @f(%0: !buffer, %1: !buffer, %2: !buffer {llvm.noalias}, %which: i1) {
  %global = memref.get_global @variable : !buffer {global}
  %own = memref.alloc() {own} : !buffer
  %view = memref.cast %own {view} : !buffer to memref<?xf64>
  %other = memref.alloca() {other} : !buffer
  %chosen = arith.select %which, %other, %0 {chosen} : !buffer
  %passed = memref.alloc() {passed} : !buffer
  %returned = call @unknown(%passed) {returned} : (!buffer) -> !buffer
  return
}"""


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        (0, 1, True),
        (0, 2, False),
        (0, "global", True),
        (2, "global", False),
        (0, "own", False),
        ("own", "view", True),
        ("own", "other", False),
        ("view", "chosen", False),
        ("other", "chosen", True),
        (1, "chosen", True),
        ("passed", "returned", True),
        ("own", "returned", False),
    ],
)
def test_both_analyses_agree(one, other, expected):
    with analysed(BUFFERS) as f:
        assert may_alias(f[one], f[other]) == may_alias(f[other], f[one]) == expected
        assert f.memory(exclusive=[2]).may_alias(f.graph.node(f[one]), f.graph.node(f[other])) == expected


@pytest.mark.parametrize(("name", "expected"), [("own", False), ("other", True), ("passed", True)])
def test_a_view_is_no_escape(name, expected):
    with analysed(BUFFERS) as f:
        assert escapes(f[name]) == expected
        assert f.memory().is_confined(f.graph.node(f[name])) != expected


def test_a_reference_is_followed_through_memory_and_callees():
    with analysed("""
    func.func private @put(%buffer: memref<f64>, %box: memref<memref<f64>>) {
      memref.store %buffer, %box[] : memref<memref<f64>>
      return
    }
    func.func @f() {
      %kept = memref.alloc() {kept} : memref<f64>
      %other = memref.alloc() {other} : memref<f64>
      %box = memref.alloca() : memref<memref<f64>>
      call @put(%kept, %box) : (memref<f64>, memref<memref<f64>>) -> ()
      %taken = memref.load %box[] {taken} : memref<memref<f64>>
      return
    }""") as f:
        assert f.graph.node(f["taken"]) is f.graph.node(f["kept"])
        assert not f.memory().may_alias(f.graph.node(f["taken"]), f.graph.node(f["other"]))


@pytest.mark.parametrize(("stride", "layout", "expected"), [("2", "2", True), ("%step", "?", False)])
def test_a_stride_that_may_be_zero_repeats_cells(stride, layout, expected):
    with analysed(f"""func.func @f(%x: memref<8xf64>, %step: index) {{
      %part = memref.subview %x[0] [4] [{stride}] {{part}} : memref<8xf64> to memref<4xf64, strided<[{layout}]>>
      return
    }}""") as f:
        assert has_distinct_cells(f["part"]) == expected


def test_sharers_see_a_write_through_a_view():
    with analysed("""func.func @f(%x: f64) -> memref<f64> {
      %kept = memref.alloc() {kept} : memref<f64>
      %view = memref.cast %kept : memref<f64> to memref<f64, strided<[]>>
      %early = memref.load %kept[] {early} : memref<f64>
      memref.store %x, %view[] : memref<f64, strided<[]>>
      %late = memref.load %kept[] {late} : memref<f64>
      %given = memref.alloc() {given} : memref<f64>
      return %given : memref<f64>
    }""") as f:
        sharers = Sharers(f["kept"])
        assert sharers.last_change(f.op("kept"), f.op("early")) is None
        assert sharers.last_change(f.op("kept"), f.op("late")) == f.op("late")
        assert sharers.stays_in(body_of(f.function))
        assert not Sharers(f["given"]).stays_in(body_of(f.function))
