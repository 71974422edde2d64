"""Each kind of op, on arguments that just fit and on arguments that just do not."""

import re

import numpy as np
import pytest

import enzyme_mlir as em
from harness.arrays import spelled_out
from harness.optimised import fenced

HUGE = 2**62
S = "memref<?xf64, strided<[?], offset: ?>>"
S2 = "memref<?x?xf64, strided<[?, ?], offset: ?>>"
MASK = "vector<4xi1>"
PRELUDE = f"""
%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
%c2 = arith.constant 2 : index
%zero = arith.constant 0.0 : f64
%zeros = arith.constant dense<0.0> : V4
%nothing = arith.constant dense<0.0> : T
%first_j = vector.create_mask %j : {MASK}
%middle = arith.constant dense<[false, true, true, false]> : {MASK}
%x = bufferization.to_tensor %a restrict : M? to T?
"""


def total(type_):
    """Makes `%r` the sum of `%w`."""
    type_ = spelled_out(type_)
    if type_.startswith("vector"):
        axes = list(range(type_.count("x")))
        return f"%r = vector.multi_reduction <add>, %w, %zero {axes} : {type_} to f64"
    axes = list(range(len(re.findall(r"[\d?]x", type_))))
    if type_.startswith("tensor"):
        return f"""%s = linalg.reduce {{ arith.addf }} ins(%w : {type_}) outs(%nothing : T) dimensions = {axes}
            %r = tensor.extract %s[] : T"""
    return f"""%s = memref.alloca() : M
        memref.store %zero, %s[] : M
        linalg.reduce {{ arith.addf }} ins(%w : {type_}) outs(%s : M) dimensions = {axes}
        %r = memref.load %s[] : M"""


ROWS = "%m = memref.expand_shape %a [[0, 1]] output_shape [%c2, 3] : M? into M?x3\n"
GATHER = """%t = tensor.from_elements %i, %j : tensor<2xindex>
    %e = tensor.empty() : T2
    %w = linalg.map ins(%t : tensor<2xindex>) outs(%e : T2) (%at: index, %old: f64) {
      %v = tensor.extract %x[%at] : T?
      linalg.yield %v : f64
    }"""

# `%a` holds 1 to 6. For each: the body, the type of `%w`, the sum that some (i, j, k) give, and others that must raise.
CASES = {
    "affine": ("%r = affine.load %a[symbol(%i) * 2 + 1] : M?", None, {(2,): 6}, [(3,), (-1,)]),
    "atomic": ("%r = memref.atomic_rmw addf %zero, %a[%i] : (f64, M?) -> f64", None, {(5,): 6}, [(6,)]),
    "insert": ("%w = tensor.insert %zero into %x[%i] : T?", "T?", {(5,): 15}, [(6,), (-1,)]),
    "axis": ("%n = memref.dim %a, %i : M?\n %w = memref.subview %a[0][%n][1] : M? to M?", "M?", {(0,): 21}, [(1,)]),
    "subview": (
        f"%w = memref.subview %a[%i][%j][%k] : M? to {S}",
        S,
        {(1, 3, 2): 12, (5, 2, -5): 7, (2, 9, 0): 27, (99, 0, 1): 0, (5, 1, HUGE): 6},
        [(2, 3, 2), (-1, 2, 1), (1, 3, -1), (0, -1, 1), (0, 5, HUGE), (0, HUGE + 1, 4), (0, 3, -(2**63))],
    ),
    "row": (
        ROWS + "%w = memref.subview %m[%i, 0][1, %j][1, 1] : M?x3 to memref<?xf64, strided<[1], offset: ?>>",
        "memref<?xf64, strided<[1], offset: ?>>",
        {(1, 3): 15},
        [(2, 3), (0, 4)],
    ),
    "insert_slice": (
        "%p = tensor.splat %zero[%j] : T?\n %w = tensor.insert_slice %p into %x[%i][%k][1] : T? into T?",
        "T?",
        {(4, 2, 2): 10},
        [(5, 2, 2), (0, 1, 2), (0, 2, 1)],
    ),
    "cast": (
        "%v = memref.subview %a[0][%i][1] : M? to M?\n %w = memref.cast %v : M? to M3",
        "M3",
        {(3,): 6},
        [(2,), (4,)],
    ),
    "layout": (
        f"%v = memref.subview %a[%i][%c2][%j] : M? to {S}\n %w = memref.cast %v : {S} to M?",
        "M?",
        {(0, 1): 3},
        [(1, 1), (0, 2)],
    ),
    "rank": (
        ROWS
        + """%flat = memref.cast %a : M? to memref<*xf64>
        %square = memref.cast %m : M?x3 to memref<*xf64>
        %which = arith.cmpi eq, %i, %c0 : index
        %u = arith.select %which, %flat, %square : memref<*xf64>
        %w = memref.cast %u : memref<*xf64> to M?""",
        "M?",
        {(0,): 21},
        [(1,)],
    ),
    "expand": (
        "%w = memref.expand_shape %a [[0, 1]] output_shape [%i, %j] : M? into M?x?",
        "M?x?",
        {(2, 3): 21},
        [(2, 4), (2, 2), (-2, -3), (4, HUGE), (2, 3 - 2**63)],
    ),
    "collapse": (
        ROWS
        + f"""%v = memref.subview %m[%c0, %c0][%i, %j][%c1, %c1] : M?x3 to {S2}
        %w = memref.collapse_shape %v [[0, 1]] : {S2} into {S}""",
        S,
        {(2, 3): 21, (1, 2): 3},
        [(2, 2)],
    ),
    "reshape": (
        """%t = tensor.from_elements %i, %j : tensor<2xindex>
        %w = tensor.reshape %x(%t) : (T?, tensor<2xindex>) -> T?x?""",
        "T?x?",
        {(3, 2): 21},
        [(3, 3), (-3, -2)],
    ),
    "reshape a buffer": (
        """%t = memref.alloca() : memref<2xindex>
        memref.store %i, %t[%c0] : memref<2xindex>
        memref.store %j, %t[%c1] : memref<2xindex>
        %w = memref.reshape %a(%t) : (M?, memref<2xindex>) -> M?x?""",
        "M?x?",
        {(3, 2): 21},
        [(3, 3)],
    ),
    "reinterpret": (
        f"""%v = memref.subview %a[0][1][1] : M? to memref<1xf64, strided<[1]>>
        %w = memref.reinterpret_cast %v to offset: [%i], sizes: [%j], strides: [%k]
            : memref<1xf64, strided<[1]>> to {S}""",
        S,
        {(1, 3, 2): 12, (5, 6, -1): 21, (9, 0, 1): 0},
        [(2, 3, 2), (4, 6, -1), (0, 5, HUGE), (0, -1, 1)],
    ),
    "reinterpret and load": (
        f"""%w = memref.reinterpret_cast %a to offset: [%i], sizes: [%j], strides: [%c1] : M? to {S}
        %r = memref.load %w[%k] : {S}""",
        None,
        {(4, 9, 1): 6},
        [(4, 9, 2), (0, 1, 1)],
    ),
    "view": (
        """%bytes = memref.alloc(%i) : memref<?xi8>
        %w = memref.view %bytes[%j][%k] : memref<?xi8> to M?
        linalg.fill ins(%zero : f64) outs(%w : M?)""",
        "M?",
        {(24, 8, 2): 0},
        [(23, 8, 2), (24, -8, 2), (24, 0, 2**61)],
    ),
    "local": (
        "%w = memref.alloca(%i) : M?\n memref.store %zero, %w[%j] : M?\n %r = memref.load %a[%c0] : M?",
        None,
        {(3, 2): 1},
        [(3, 3), (-1, 0), (0, 0)],
    ),
    "copy": ("%w = memref.alloc(%i) : M?\n memref.copy %a, %w : M? to M?", "M?", {(6,): 21}, [(5,), (7,), (HUGE,)]),
    "elementwise": ("%p = tensor.splat %zero[%i] : T?\n %w = arith.addf %x, %p : T?", "T?", {(6,): 21}, [(5,), (7,)]),
    "pad": (
        "%w = tensor.pad %x low[%i] high[%j] { ^bb0(%at: index): tensor.yield %zero : f64 } : T? to T9",
        "T9",
        {(1, 2): 21},
        [(-1, 4), (2, 2)],
    ),
    "concat": (
        """%p = tensor.splat %zero[%c1, %i] : T?x?
        %m = tensor.expand_shape %x [[0, 1]] output_shape [%c2, 3] : T? into T?x3
        %w = tensor.concat dim(0) %m, %p : (T?x3, T?x?) -> T?x3""",
        "T?x3",
        {(3,): 21},
        [(2,), (4,)],
    ),
    "tensor.gather": (
        """%t = tensor.from_elements %i, %j : tensor<2x1xindex>
        %w = tensor.gather %x[%t] gather_dims([0]) : (T?, tensor<2x1xindex>) -> T2x1""",
        "T2x1",
        {(5, 0): 7},
        [(0, 6), (-1, 0)],
    ),
    "inside linalg": (GATHER, "T2", {(5, 0): 7}, [(0, 6), (-1, 0)]),
    "inside linalg, by floats": (
        """%e = tensor.empty(%i) : T?
        %p = tensor.extract_slice %x[0][%i][1] : T? to T?
        %w = linalg.map ins(%p : T?) outs(%e : T?) (%at: f64, %old: f64) {
          %whole = arith.fptosi %at : f64 to i64
          %cell = arith.index_cast %whole : i64 to index
          %v = tensor.extract %x[%cell] : T?
          linalg.yield %v : f64
        }""",
        "T?",
        {(5,): 20},
        [(6,)],
    ),
    "inside generate": (
        """%w = tensor.generate %i { ^bb0(%at: index):
          %v = tensor.extract %x[%at] : T?
          tensor.yield %v : f64
        } : T?""",
        "T?",
        {(6,): 21},
        [(7,), (-1,)],
    ),
    "linalg by a remainder": (
        """%e = tensor.empty(%i) : T?
        %w = linalg.generic {indexing_maps = [affine_map<(i) -> (i mod 8)>, affine_map<(i) -> (i)>],
            iterator_types = ["parallel"]} ins(%x : T?) outs(%e : T?) { ^bb0(%v: f64, %old: f64): linalg.yield %v : f64
        } -> T?""",
        "T?",
        {(6,): 21},
        [(9,)],
    ),
    "forall": (
        """%w = scf.forall (%at) in (%i) shared_outs(%o = %x) -> T? {
          %p = tensor.splat %zero : T1
          scf.forall.in_parallel { tensor.parallel_insert_slice %p into %o[%at][1][1] : T1 into T? }
        }""",
        "T?",
        {(5,): 6},
        [(7,)],
    ),
    "inside a reduction": (
        """%at = scf.parallel (%n) = (%c0) to (%c2) step (%c1) init (%c0) -> index {
          scf.reduce(%i : index) { ^bb0(%one: index, %other: index):
            %v = memref.load %a[%i] : M?
            %is_small = arith.cmpf olt, %v, %zero : f64
            %chosen = arith.select %is_small, %c1, %c0 : index
            scf.reduce.return %chosen : index
          }
        }
        %r = memref.load %a[%at] : M?""",
        None,
        {(5,): 1},
        [(6,)],
    ),
    "step": (
        """%r = scf.for %at = %c0 to %i step %j iter_args(%s = %zero) -> f64 {
          %v = memref.load %a[%c1] : M?
          %next = arith.addf %s, %v : f64
          scf.yield %next : f64
        }""",
        None,
        {(4, 2): 4},
        [(4, 0), (4, -1)],
    ),
    "graph": (
        """cf.br ^test(%i, %zero : index, f64)
        ^test(%at: index, %r: f64):
          %more = arith.cmpi slt, %at, %j : index
          cf.cond_br %more, ^body, ^done
        ^body:
          %v = memref.load %a[%at] : M?
          %sum = arith.addf %r, %v : f64
          %next = arith.addi %at, %c1 : index
          cf.br ^test(%next, %sum : index, f64)
        ^done:""",
        None,
        {(0, 6): 21, (9, 9): 0},
        [(0, 7), (-1, 2)],
    ),
    "while, by floats": (
        """%whole = arith.index_cast %i : index to i64
        %limit = arith.sitofp %whole : i64 to f64
        %r, %end = scf.while (%s = %zero, %at = %c0) : (f64, index) -> (f64, index) {
          %more = arith.cmpf olt, %s, %limit : f64
          scf.condition(%more) %s, %at : f64, index
        } do { ^bb0(%s: f64, %at: index):
          %v = memref.load %a[%at] : M?
          %sum = arith.addf %s, %v : f64
          %next = arith.addi %at, %c1 : index
          scf.yield %sum, %next : f64, index
        }""",
        None,
        {(21,): 21},
        [(22,)],
    ),
    "vector": ("%w = vector.load %a[%i] : M?, V4", "V4", {(2,): 18}, [(3,), (-1,), (2**63 - 1,)]),
    "affine vector": ("%w = affine.vector_load %a[symbol(%i)] : M?, V4", "V4", {(2,): 18}, [(3,)]),
    "vector store": ("vector.store %zeros, %a[%i] : M?, V4\n %w = memref.cast %a : M? to M6", "M6", {(2,): 3}, [(3,)]),
    "lane": (
        "%v = vector.load %a[%c0] : M?, V4\n %r = vector.extract %v[%i] : f64 from V4",
        None,
        {(3,): 4},
        [(4,), (-1,)],
    ),
    "masked": (
        f"%w = vector.maskedload %a[%i], %first_j, %zeros : M?, {MASK}, V4 into V4",
        "V4",
        {(4, 2): 11, (2, 9): 18, (99, 0): 0, (-9, -1): 0},
        [(4, 3), (-1, 1)],
    ),
    "masked at both ends": (
        f"%w = vector.maskedload %a[%i], %middle, %zeros : M?, {MASK}, V4 into V4",
        "V4",
        {(3,): 11, (-1,): 3},
        [(4,), (-2,)],
    ),
    "expandload": (
        f"%w = vector.expandload %a[%i], %middle, %zeros : M?, {MASK}, V4 into V4",
        "V4",
        {(4,): 11},
        [(5,), (-1,)],
    ),
    "gather": (
        f"""%at = vector.from_elements %c0, %k, %c1, %k : vector<4xindex>
        %w = vector.gather %a[%i] [%at], %first_j, %zeros : M?, vector<4xindex>, {MASK}, V4 into V4""",
        "V4",
        {(1, 4, 4): 17, (1, 1, 99): 2, (1, 2, -1): 3, (99, 0, 0): 0},
        [(1, 2, 5), (1, 2, -2), (5, 3, 0)],
    ),
    "transfer": ("%w = vector.transfer_read %x[%i], %zero : T?, V4", "V4", {(4,): 11, (6,): 0}, [(-1,)]),
    "transfer in bounds": (
        "%w = vector.transfer_read %a[%i], %zero {in_bounds = [true]} : M?, V4",
        "V4",
        {(2,): 18},
        [(3,)],
    ),
    "transfer of a column": (
        ROWS + "%w = vector.transfer_read %m[%i, %k], %zero {permutation_map = affine_map<(i, j) -> (i)>} : M?x3, V4",
        "V4",
        {(0, 0, 2): 9},
        [(0, 0, 3), (-1, 0, 0)],
    ),
    "transfer under a mask": (
        f"""%w = vector.mask %first_j {{ vector.transfer_read %a[%i], %zero {{in_bounds = [true]}} : M?, V4 }}
            : {MASK} -> V4""",
        "V4",
        {(4, 2): 11},
        [(4, 3)],
    ),
}


@pytest.mark.parametrize("method", ["function", "value_and_grad"])
@pytest.mark.parametrize("name", CASES)
def test_op(name, method):
    body, type_, good, bad = CASES[name]
    lines = [PRELUDE if "%x" in body else PRELUDE[: PRELUDE.index("%x")], body, total(type_) if type_ else ""]
    text = "\n".join(["func.func @f(%a: M?, %i: index, %j: index, %k: index) -> f64 {", *lines, "return %r : f64 }"])
    f = getattr(em.parse(spelled_out(text), filename="op.mlir"), method)("f")

    def call(numbers):
        return f(fenced(np.arange(1.0, 7.0)), *[*numbers, 0, 0][:3])

    for numbers, expected in good.items():
        result = call(numbers)
        assert (result if method == "function" else result[0]) == expected
        assert method == "function" or result[1] @ np.arange(1.0, 7.0) == expected  # Each is linear.
    for numbers in bad:
        with pytest.raises((em.ArgumentError, em.AllocationError), match=r"op\.mlir:\d\d:"):
            call(numbers)
