"""How values flow through regions and branches."""

import pytest
from mlir import ir

from enzyme_mlir.ir.control import control_of, flows_of, sources_of, targets_of
from enzyme_mlir.ir.traversal import find

SOURCE = """
func.func @f(%n: index, %go: i1, %a: f64, %b: f32) {
  %r = scf.for %i = %n to %n step %n iter_args(%x = %a) -> f64 {
    %next = arith.negf %x : f64
    scf.yield %next : f64
  }
  %s = affine.for %j = 0 to %n iter_args(%y = %b) -> f32 {
    affine.yield %y : f32
  }
  %t = scf.if %go -> f64 { scf.yield %a : f64 } else { scf.yield %r : f64 }
  %w = scf.while (%p = %a, %q = %b) : (f64, f32) -> f32 {
    %more = arith.cmpf olt, %p, %p : f64
    scf.condition(%more) %q : f32
  } do {
  ^bb0(%z: f32):
    scf.yield %t, %z : f64, f32
  }
  %e = scf.execute_region -> f64 {
    cf.cond_br %go, ^one(%a : f64), ^two(%r : f64)
  ^one(%u: f64):
    scf.yield %u : f64
  ^two(%v: f64):
    scf.yield %v : f64
  }
  return
}"""
NAMES = "n go a b r i x next s j y t w p q more z e u v"


@pytest.fixture(scope="module")
def module():
    with ir.Context():
        parsed = ir.Module.parse(SOURCE)
        yield parsed.operation


def values_in(op):
    """The values under `op` in the order of the text."""
    yield from op.results
    for region in op.regions:
        for block in region.blocks:
            yield from block.arguments
            for inner in block.operations:
                yield from values_in(inner)


def spelled(module, values):
    names = dict(zip(values_in(module), NAMES.split(), strict=True))
    return " ".join(names[value] for value in values)


@pytest.mark.parametrize(
    ("name", "flows", "deciders"),
    [
        ("scf.for", "a x, a r, next x, next r", "n n n"),
        ("affine.for", "b y, b s, y y, y s", "n"),
        ("scf.if", "a t, r t", "go"),
        ("scf.while", "a p, t p, b q, z q, q z, q w", "more"),
        ("scf.execute_region", "u e, v e", None),
        ("cf.cond_br", "a u, r v", None),
        ("arith.negf", "", None),
    ],
)
def test_flows_and_deciders(module, name, flows, deciders):
    (op,) = find(module, name)
    assert ", ".join(spelled(module, pair) for pair in flows_of(op)) == flows
    control = control_of(op)
    assert (control and spelled(module, control.deciders)) == deciders


def test_one_value_is_followed_either_way(module):
    (loop,), (condition,) = find(module, "scf.for"), find(module, "scf.condition")
    assert spelled(module, sources_of(loop.result)) == "a next"
    assert [spelled(module, targets_of(loop, position)) for position in (0, 3)] == ["", "x r"]
    assert [spelled(module, targets_of(condition, position)) for position in (0, 1)] == ["", "z w"]
