"""Differentiation inside the user's own Context, module and PassManager."""

import math
import runpy
from pathlib import Path

import numpy as np
import pytest
from mlir import ir
from mlir.dialects import arith, func
from mlir.passmanager import PassManager

import enzyme_mlir as em
from enzyme_mlir import embed
from enzyme_mlir.embed import Activity

EXAMPLES = Path(__file__).parents[2] / "examples"
TEXT = """
func.func @power(%x: f64, %limit: f64) -> f64 {
  %unused = arith.constant 7.0 : f64
  %y = scf.while (%a = %x) : (f64) -> f64 {
    %is_small = arith.cmpf olt, %a, %limit : f64
    scf.condition(%is_small) %a : f64
  } do {
  ^bb0(%a: f64):
    %next = arith.mulf %a, %x : f64
    scf.yield %next : f64
  }
  return %y : f64
}
func.func private @unknown(f64) -> f64
func.func @opaque(%x: f64) -> f64 {
  %y = func.call @unknown(%x) : (f64) -> f64
  return %y : f64
}
func.func @diffepower(%x: f64, %limit: f64, %seed: f64) -> (f64, f64) {
  return %seed, %seed : f64, f64
}
func.func @first(%x: memref<?xf64>, %i: index) -> f64 {
  %xi = memref.load %x[%i] : memref<?xf64>
  %fixed = enzyme.ignore_derivatives %xi : f64 -> f64
  %y = arith.mulf %xi, %fixed : f64
  return %y : f64
}"""


@pytest.fixture
def module():
    with ir.Context(), ir.Location.file("compiler.py", 1, 1):
        yield embed.parse(TEXT, filename="user.mlir")


def function(module, name):
    return ir.SymbolTable(module.operation)[name]


def run(module, name, *arguments):
    return em.load(module, tuned=False).function(name)(*arguments)


def add_gradient(module, primal, name):
    """A caller that asks for the gradient in the first argument."""
    types = primal.type.inputs
    with ir.InsertionPoint(module.body):
        caller = func.FuncOp(name, (types, types[:1]))
    with ir.InsertionPoint(caller.add_entry_block()):
        activity = [Activity.ACTIVE] + [Activity.CONST] * (len(types) - 1)
        seed = arith.ConstantOp(types[0], 1.0)
        func.ReturnOp(embed.autodiff(primal, [*caller.arguments, seed], activity, [Activity.ACTIVENONEED]))
    return caller


def handles_in(op):
    found = []
    op.operation.walk(lambda inner: found.append(inner) or ir.WalkResult.ADVANCE)
    return found


def test_a_derivative_is_added_and_nothing_else_changes(module):
    before, handles = str(module), handles_in(module)
    derivative = embed.differentiate(function(module, "power"))
    assert isinstance(derivative, func.FuncOp) and derivative.name.value == "power_vjp"
    assert str(module).startswith(before.rstrip("}\n"))
    assert handles_in(module)[: len(handles) - 1] == handles[:-1]
    assert "enzyme." not in str(module)[len(before) :]
    assert run(module, "power_vjp", 2.0, 10.0, 1.0) == (32, 0)
    assert run(module, "diffepower", 2.0, 10.0, 1.0) == (1, 1)


def test_derivatives_of_derivatives_and_of_one_function_again(module):
    power = function(module, "power")
    slope = embed.differentiate(power, [Activity.ACTIVE, Activity.CONST], name="slope")
    embed.differentiate(power, mode="forward")
    embed.differentiate(slope, [Activity.DUP, Activity.CONST, Activity.CONST], mode="forward", name="curvature")
    assert embed.differentiate(power).name.value == "power_vjp"
    assert embed.differentiate(power, max_tape=10_000).name.value == "power_vjp_0"
    assert run(module, "power_jvp", 2.0, 1.0, 10.0, 0.0) == (16, 32)
    assert run(module, "curvature", 2.0, 1.0, 10.0, 1.0) == (32, 48)
    assert run(module, "power_vjp_0", 2.0, 10.0, 1.0) == (32, 0)


def test_buffers_get_shadows_and_marks_stay_for_the_next_derivative(module):
    for name in ("once", "again"):
        embed.differentiate(function(module, "first"), name=name)
    shadow = np.ones(2)
    run(module, "again", np.array([3.0, 5.0]), shadow, 1, 1.0)
    assert shadow.tolist() == [1, 6]


@pytest.mark.parametrize("way", ["lower", "pass", "pipeline"])
def test_requests_are_lowered_and_handles_stay_valid(module, way):
    power = function(module, "power")
    text, handles = str(power), handles_in(power)
    caller = add_gradient(module, power, "gradient")
    assert "enzyme.autodiff @power(" in embed.to_text(module)
    if way == "lower":
        embed.lower(module)
    else:
        manager = PassManager("builtin.module")
        embed.add_passes(manager, *["enzyme{plan=false},convert-enzyme-to-memref"] * (way == "pipeline"))
        manager.run(module.operation)
    assert handles_in(power) == handles and str(power) == text
    assert "call @" in str(caller) and "enzyme." not in str(module)
    assert run(module, "gradient", 2.0, 10.0) == 32


def test_an_error_is_located_and_leaves_module_and_context_usable(module):
    manager = PassManager("builtin.module")
    embed.add_passes(manager, fast_math=False)
    good, bad = (add_gradient(module, function(module, name), f"d{name}") for name in ("power", "opaque"))
    before = str(module)
    attempts = [
        lambda: embed.differentiate(function(module, "opaque")),
        lambda: embed.lower(module),
        lambda: embed.run_passes(manager, module),
    ]
    for attempt in attempts:
        with pytest.raises(em.DifferentiationError, match="'unknown' has no body") as caught:
            attempt()
        assert str(caught.value.position) == "user.mlir:16:8" and str(module) == before
    with pytest.raises(ir.MLIRError, match=r'"user\.mlir":16:8'):
        manager.run(module.operation)
    assert str(module) == before
    bad.erase()
    manager.add("canonicalize")
    embed.run_passes(manager, module)
    assert "fastmath" not in str(module) and run(module, good.name.value, 2.0, 10.0) == 32


def test_an_exception_in_a_users_rule_does_not_poison_the_context(module, own_rules):
    own_rules.describes("@unknown")(lambda op, facts: 1 / 0)
    add_gradient(module, function(module, "opaque"), "gradient")
    manager = PassManager("builtin.module")
    embed.add_passes(manager)
    with pytest.raises(ZeroDivisionError):
        embed.run_passes(manager, module)
    own_rules.elementwise("@unknown", lambda d, x, out: d * own_rules.cos(x))
    embed.run_passes(manager, module)
    function(module, "opaque").erase()
    assert "math.cos" in str(module)


def test_the_other_builders():
    with ir.Context(), ir.Location.unknown():
        embed.register()
        module, f64 = ir.Module.create(), ir.F64Type.get()
        with ir.InsertionPoint(module.body):

            @func.func(f64)
            def f(x):
                return arith.mulf(x, embed.ignore_derivatives(x))

            @func.func(f64, f64)
            def tangent(x, dx):
                return embed.fwddiff(f.func_op, [x, dx], [Activity.DUP], [Activity.DUPNONEED])

            @func.func(ir.RankedTensorType.get([2], f64))
            def each(xs):
                return embed.batch(f.func_op, [xs], [2])

        embed.lower(module)
    assert run(module, "tangent", math.pi, 1.0) == math.pi
    assert run(module, "each", np.array([2.0, 3.0])).tolist() == [4, 9]


def test_the_users_own_ops_stay_in_the_derivative(own_rules):
    runpy.run_path(str(EXAMPLES / "toy.py"))
    module = embed.parse((EXAMPLES / "toy.mlir").read_text(), ir.Context())
    embed.differentiate(function(module, "neuron"))
    assert "toy.sigmoid" in str(function(module, "diffeneuron"))
    assert run(module, "neuron_vjp", 0.0, 1.0, 1.0) == (0.5, 0)


def test_bad_requests_build_nothing(module):
    first, before = function(module, "first"), str(module)
    x, i = first.arguments
    dup, const, active = Activity.DUP, Activity.CONST, Activity.ACTIVE
    inside = ir.InsertionPoint.at_block_begin(first.entry_block)
    for message, attempt in {
        "must have the type": lambda: embed.autodiff(first, [x, i], [dup, const], [active], ip=inside),
        "an activity for each": lambda: embed.autodiff(first, [x, i], [dup], [active], ip=inside),
        "a list of Activity": lambda: embed.fwddiff(first, [x, i], ["dup", "const"], [dup], ip=inside),
        "an insertion point": lambda: embed.fwddiff(first, [x, x, i], [dup, const], [dup]),
        "width": lambda: embed.fwddiff(first, [x, x, i], [dup, const], [dup], width=-1, ip=inside),
        "lives in a shadow": lambda: embed.differentiate(first, [active, const]),
        "cannot be called 'power'": lambda: embed.differentiate(first, name="power"),
        "has no body": lambda: embed.differentiate(function(module, "unknown")),
        "expected a func.FuncOp": lambda: embed.differentiate(module),
        "no option 'fast'": lambda: embed.lower(module, fast=True),
        "unknown pass": lambda: embed.add_passes(PassManager("builtin.module"), "enzym"),
        "a PassManager for": lambda: embed.add_passes(PassManager("func.func")),
    }.items():
        with pytest.raises(em.EnzymeError, match=message):
            attempt()
        assert str(module) == before


def test_a_context_without_the_dialect_is_refused_and_then_registered():
    with ir.Context(), ir.Location.unknown():
        module, manager = ir.Module.parse(TEXT.partition("func.func @first")[0]), PassManager("builtin.module")
        with pytest.raises(em.InputError, match="lacks the dialect"):
            add_gradient(ir.Module.create(), function(module, "power"), "gradient")
        embed.add_passes(manager)
        with pytest.raises(ir.MLIRError, match="lacks the dialect"):
            manager.run(module.operation)
        embed.differentiate(function(module, "power"))
    assert run(module, "power_vjp", 2.0, 10.0, 1.0) == (32, 0)
