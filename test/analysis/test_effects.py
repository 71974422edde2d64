"""What ops and calls do to memory, and whether it changes before the reverse sweep comes back for it."""

import pytest

from enzyme_mlir.analysis.graph import Effect
from enzyme_mlir.ir.traversal import body_of
from harness.analysed import analysed

CALLS = """
!cell = memref<f64>
func.func private @unknown(!cell)
func.func private @copy(%from: !cell, %to: !cell) {
  %value = memref.load %from[] : !cell
  memref.store %value, %to[] : !cell
  return
}
func.func private @swapping(%a: !cell, %b: !cell, %again: i1) {
  scf.if %again {
    func.call @swapping(%b, %a, %again) : (!cell, !cell, i1) -> ()
  }
  memref.dealloc %a : !cell
  return
}
func.func @f(%0: !cell, %1: !cell, %again: i1) {
  call @copy(%0, %1) {copy} : (!cell, !cell) -> ()
  call @unknown(%1) {unknown} : (!cell) -> ()
  call @swapping(%0, %1, %again) {swapping} : (!cell, !cell, i1) -> ()
  return
}"""


@pytest.mark.parametrize(
    ("call", "first", "second"),
    [
        ("copy", {Effect.READ}, {Effect.WRITE}),
        ("unknown", set(), {Effect.READ, Effect.WRITE}),
        ("swapping", {Effect.FREE}, {Effect.FREE}),
    ],
)
def test_a_call_has_the_effects_of_its_callee(call, first, second):
    with analysed(CALLS) as f:
        accesses = f.graph.accesses_in(f.op(call))
        effects = [{each.effect for each in accesses if each.memory is f.graph.node(f[n])} for n in (0, 1)]
        assert effects == [first, second]
        assert (f.op(call) in f.graph.unrepeatable) == (call == "unknown")


@pytest.mark.parametrize(
    ("read", "exclusive", "changes"), [("early", [], True), ("early", [1], False), ("late", [], False)]
)
def test_only_a_later_write_to_an_alias_is_a_change(read, exclusive, changes):
    with analysed("""func.func @f(%x: memref<f64>, %y: memref<f64>) {
      %early = memref.load %x[] {early} : memref<f64>
      memref.store %early, %y[] : memref<f64>
      %late = memref.load %x[] {late} : memref<f64>
      return
    }""") as f:
        position = f.graph.spans[f.op(read)].start
        assert f.memory(exclusive).changes(f.graph.node(f[0]), position, body_of(f.function)) == changes


def test_local_and_fresh_memory():
    with analysed("""func.func @f(%n: index, %x: memref<f64>) -> (memref<f64>, memref<f64>) {
      %outer = memref.alloc() {outer} : memref<f64>
      scf.for %i = %n to %n step %n {
        %inner = memref.alloca() {inner} : memref<f64>
      }
      return %outer, %x : memref<f64>, memref<f64>
    }""") as f:
        memory, loop = f.memory(), f.loops[0].op
        assert [memory.is_local_to(f.graph.node(f[name]), loop) for name in ("inner", "outer")] == [True, False]
        assert [*map(memory.is_fresh, f.graph.returned)] == [True, False]
