"""The `llvm` dialect as `enzyme-opt` gets it, with no C front end before it."""

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir import dialect
from enzyme_mlir.dialect.reader import read
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.passes.pipeline import run_pipeline

ACTIVE, NONEED, DUP, CONST = (f"#enzyme.activity<enzyme_{name}>" for name in ("active", "activenoneed", "dup", "const"))
MIXED = "!llvm.struct<(f64, i32, f64)>"

PROGRAM = f"""
llvm.func @malloc(i64) -> !llvm.ptr
llvm.func @free(!llvm.ptr)

// x^n, kept on the heap and copied, times sin(x).
llvm.func @power(%x: f64, %n: i32) -> f64 {{
  %zero = llvm.mlir.constant(0 : i32) : i32
  %one = llvm.mlir.constant(1 : i32) : i32
  %unit = llvm.mlir.constant(1.0 : f64) : f64
  %bytes = llvm.mlir.constant(8 : i64) : i64
  %cell = llvm.call @malloc(%bytes) : (i64) -> !llvm.ptr
  %copy = llvm.alloca %one x f64 : (i32) -> !llvm.ptr
  llvm.store %unit, %cell : f64, !llvm.ptr
  llvm.br ^loop(%zero : i32)
^loop(%i: i32):
  %old = llvm.load %cell : !llvm.ptr -> f64
  %new = llvm.fmul %old, %x : f64
  llvm.store %new, %cell : f64, !llvm.ptr
  %next = llvm.add %i, %one : i32
  %again = llvm.icmp "slt" %next, %n : i32
  llvm.cond_br %again, ^loop(%next : i32), ^done
^done:
  "llvm.intr.memcpy"(%copy, %cell, %bytes) <{{isVolatile = false}}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
  llvm.call @free(%cell) : (!llvm.ptr) -> ()
  %product = llvm.load %copy : !llvm.ptr -> f64
  %sine = llvm.intr.sin(%x) : (f64) -> f64
  %r = llvm.fmul %product, %sine : f64
  llvm.return %r : f64
}}

func.func @reverse(%x: f64, %n: i32, %d: f64) -> (f64, f64) {{
  %r = enzyme.autodiff @power(%x, %n, %d) {{activity = [{ACTIVE}, {CONST}], ret_activity = [{ACTIVE}]}}
    : (f64, i32, f64) -> !llvm.struct<(f64, f64)>
  %value = llvm.extractvalue %r[0] : !llvm.struct<(f64, f64)>
  %slope = llvm.extractvalue %r[1] : !llvm.struct<(f64, f64)>
  return %value, %slope : f64, f64
}}

func.func @forward(%x: f64, %n: i32, %d: f64) -> (f64, f64) {{
  %r:2 = enzyme.fwddiff @power(%x, %d, %n) {{activity = [{DUP}, {CONST}], ret_activity = [{DUP}]}}
    : (f64, f64, i32) -> (f64, f64)
  return %r#0, %r#1 : f64, f64
}}

llvm.func @of_struct(%s: {MIXED}) -> f64 {{
  %x = llvm.extractvalue %s[0] : {MIXED}
  %n = llvm.extractvalue %s[1] : {MIXED}
  %y = llvm.extractvalue %s[2] : {MIXED}
  %p = llvm.call @power(%x, %n) : (f64, i32) -> f64
  %r = llvm.fdiv %p, %y : f64
  llvm.return %r : f64
}}

func.func @by_member(%x: f64, %n: i32, %y: f64) -> (f64, f64) {{
  %d = arith.constant 1.0 : f64
  %0 = llvm.mlir.undef : {MIXED}
  %1 = llvm.insertvalue %x, %0[0] : {MIXED}
  %2 = llvm.insertvalue %n, %1[1] : {MIXED}
  %s = llvm.insertvalue %y, %2[2] : {MIXED}
  %g = enzyme.autodiff @of_struct(%s, %d) {{activity = [{ACTIVE}], ret_activity = [{NONEED}]}}
    : ({MIXED}, f64) -> {MIXED}
  %dx = llvm.extractvalue %g[0] : {MIXED}
  %dy = llvm.extractvalue %g[2] : {MIXED}
  return %dx, %dy : f64, f64
}}
"""

X = 0.7
VALUE, SLOPE = X**3 * np.sin(X), 3 * X**2 * np.sin(X) + X**3 * np.cos(X)


@pytest.fixture(scope="module")
def program():
    return em.parse(PROGRAM, tuned=False)


@pytest.mark.parametrize("mode", ["forward", "reverse"])
def test_branches_memory_and_intrinsics(program, mode):
    assert program.function(mode)(X, 3, 2.0) == pytest.approx((VALUE, 2 * SLOPE))


def test_a_struct_has_a_gradient_for_each_float(program):
    assert program.function("by_member")(X, 3, 2.0) == pytest.approx((SLOPE / 2, -VALUE / 4))


def test_a_derivative_of_a_derivative(program):
    curvature = (6 * X - X**3) * np.sin(X) + 6 * X**2 * np.cos(X)
    assert program.jvp("reverse")(X, 3, 1.0, 1.0)[1] == pytest.approx((SLOPE, curvature))


def test_the_derivative_of_an_llvm_function_is_one_too():
    module = read(PROGRAM, "program.mlir", dialect.new_context())
    run_pipeline(module.operation, "enzyme")
    symbols = Symbols(module.operation)
    assert symbols["power"].name == symbols["diffepower"].name == "llvm.func"
    assert symbols.find("power.raised") is None
