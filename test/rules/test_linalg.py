"""The `linalg` dialect, on tensors and on buffers."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from harness.arrays import Snippet
from harness.derivatives import Derivatives


def generic(maps, iterators, operands, body, results=""):
    """`maps` is like "i, j -> i + j; j; i"; `iterators` has a p or an r for each loop."""
    loops, _, indices = maps.partition("->")
    listed = ", ".join(f"affine_map<({loops}) -> ({each})>" for each in indices.split(";"))
    kinds = ", ".join('"parallel"' if kind == "p" else '"reduction"' for kind in iterators)
    head = f"linalg.generic {{indexing_maps = [{listed}], iterator_types = [{kinds}]}} {operands}"
    return f"{head} {{\n{body}\n}}{results and ' -> '}{results}\n"


def softmax(x, axis):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def packed(a, x, _):
    return np.pad(a, ((0, 1), (0, 0)), constant_values=x).reshape(2, 2, 2, 1).transpose(2, 0, 3, 1)


WINDOWS = "{dilations = dense<[1, 2]> : tensor<2xi64>, strides = dense<[2, 1]> : tensor<2xi64>}"
TRANSPOSED = "[affine_map<(i, j, k) -> (k, i)>, affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (i, j)>]"

SNIPPETS = [
    Snippet(
        "matmuls",
        "%a: T?x?:3x2, %b: T?x?:2x3, %c: T?x?:2x2, %v: T?:2",
        f"""
        %m = linalg.matmul indexing_maps = {TRANSPOSED} ins(%a, %b : T?x?, T?x?) outs(%c : T?x?) -> T?x?
        %s = linalg.matmul ins(%m, %c : T?x?, T?x?) outs(%c : T?x?) -> T?x?
        %r = linalg.matvec ins(%s, %v : T?x?, T?) outs(%v : T?) -> T?""",
        "T?:2",
    ),
    Snippet(
        "batches",
        "%a: T2x2x3, %b: T2x3x2, %c: T2x2x2, %d: T2x2",
        """
        %m = linalg.batch_matmul ins(%a, %b : T2x2x3, T2x3x2) outs(%c : T2x2x2) -> T2x2x2
        %r = linalg.batch_reduce_matmul ins(%m, %m : T2x2x2, T2x2x2) outs(%d : T2x2) -> T2x2""",
        "T2x2",
    ),
    Snippet(
        "convolution",
        "%x: T1x4x4x?:1x4x4x1, %w: T2x2x?x2:2x2x1x2, %y: T1x2x2x2",
        f"%r = linalg.conv_2d_nhwc_hwcf {WINDOWS} ins(%x, %w : T1x4x4x?, T2x2x?x2) outs(%y : T1x2x2x2) -> T1x2x2x2",
        "T1x2x2x2",
    ),
    Snippet(
        "pooling",
        "%x: T1x4x4x1, %y: T1x2x2x1 = [[[[0.1], [2.0]], [[0.2], [0.3]]]], %n: index = 2",
        f"""
        %window = tensor.empty(%n) : T2x?
        %high = linalg.pooling_nhwc_max {WINDOWS} ins(%x, %window : T1x4x4x1, T2x?) outs(%y : T1x2x2x1) -> T1x2x2x1
        %r = linalg.pooling_nhwc_sum {WINDOWS} ins(%x, %window : T1x4x4x1, T2x?) outs(%high : T1x2x2x1) -> T1x2x2x1""",
        "T1x2x2x1",
    ),
    Snippet(
        "elementwise_and_moves",
        "%a: T2x3, %v: T3, %x: f64",
        """
        %e = tensor.empty() : T3x2
        %t = linalg.transpose ins(%a : T2x3) outs(%e : T3x2) permutation = [1, 0]
        %b = linalg.broadcast ins(%v : T3) outs(%e : T3x2) dimensions = [1]
        %f = linalg.fill ins(%x : f64) outs(%e : T3x2) -> T3x2
        %q = linalg.div ins(%t, %b : T3x2, T3x2) outs(%f : T3x2) -> T3x2
        %p = linalg.map { arith.mulf } ins(%q, %f : T3x2, T3x2) outs(%e : T3x2)
        %g = linalg.elementwise kind = #linalg.elementwise_kind<exp> ins(%p : T3x2) outs(%e : T3x2) -> T3x2
        %r = linalg.max ins(%g, %t : T3x2, T3x2) outs(%e : T3x2) -> T3x2""",
        "T3x2",
    ),
    Snippet(
        "casts_choices_and_noise",
        "%a: T2x2, %b: T2x2, %low: f64, %high: f64",
        f"""
        %seed = arith.constant 7 : i32
        %counts = arith.constant dense<[[1, -2], [3, 4]]> : tensor<2x2xi32>
        %noise = linalg.fill_rng_2d ins(%low, %high, %seed : f64, f64, i32) outs(%a : T2x2) -> T2x2
        %p = linalg.contract indexing_maps = {TRANSPOSED} ins(%counts, %noise : tensor<2x2xi32>, T2x2)
            outs(%b : T2x2) -> T2x2
        %choice = arith.cmpf ogt, %high, %zero : f64
        %s = linalg.select ins(%choice, %p, %a : i1, T2x2, T2x2) outs(%b : T2x2) -> T2x2
        %r = linalg.powf ins(%b, %s : T2x2, T2x2) outs(%b : T2x2) -> T2x2""",
        "T2x2",
    ),
    Snippet(
        "indices_captures_and_several_results",
        "%a: T?:5, %b: T2x3, %s: T2, %x: f64, %y: f64",
        "%two:2 = "
        + generic(
            "i, j -> 4 - i - j; j floordiv 2 + j mod 2; ; i, j; i",
            "pr",
            "ins(%a, %a, %y : T?, T?, f64) outs(%b, %s : T2x3, T2)",
            """^bb0(%u: f64, %v: f64, %w: f64, %old: f64, %sum: f64):
              %j = linalg.index 1 : index
              %whole = arith.index_cast %j : index to i64
              %real = arith.sitofp %whole : i64 to f64
              %p = math.fma %u, %real, %old : f64
              %q = arith.mulf %p, %x : f64
              %e = math.exp %q : f64
              %less = arith.subf %sum, %e : f64
              %more = math.fma %v, %w, %less : f64
              linalg.yield %e, %more : f64, f64""",
            "(T2x3, T2)",
        )
        + "%r = linalg.reduce { arith.addf } ins(%two#0 : T2x3) outs(%two#1 : T2) dimensions = [1]",
        "T2",
        options={"plans": [True, False]},
    ),
    Snippet(
        "product_with_zeros",
        "%a: T?x3:3x3 = [[0.5, 0.0, 2.0], [0.0, 3.0, 0.0], [1.5, 0.7, 2.0]], %p: T?:3",
        "%r = linalg.reduce { arith.mulf } ins(%a : T?x3) outs(%p : T?) dimensions = [1]",
        "T?:3",
    ),
    Snippet(
        "minimum_and_its_place",
        "%a: T2x?:2x3, %m: T2 = [9.0, 0.01]",
        "%none = arith.constant dense<0> : tensor<2xindex>\n%r, %where = "
        + generic(
            "i, j -> i, j; i; i",
            "pr",
            "ins(%a : T2x?) outs(%m, %none : T2, tensor<2xindex>)",
            """^bb0(%x: f64, %least: f64, %at: index):
              %j = linalg.index 1 : index
              %y = math.sin %x : f64
              %lower = arith.cmpf olt, %y, %least : f64
              %new = arith.minnumf %y, %least : f64
              %place = arith.select %lower, %j, %at : index
              linalg.yield %new, %place : f64, index""",
            "(T2, tensor<2xindex>)",
        ),
        "T2",
    ),
    Snippet(
        "recurrence_with_a_branch",
        "%a: T2x3, %h: T2, %table: T3",
        "%r = "
        + generic(
            "i, j -> i, j; i",
            "pr",
            "ins(%a : T2x3) outs(%h : T2)",
            """^bb0(%x: f64, %state: f64):
              %j = linalg.index 1 : index
              %first = arith.cmpi eq, %j, %c0 : index
              %y = scf.if %first -> f64 {
                scf.yield %x : f64
              } else {
                %k = tensor.extract %table[%j] : T3
                scf.yield %k : f64
              }
              %p = math.fma %state, %y, %x : f64
              %new = math.sin %p : f64
              linalg.yield %new : f64""",
            "T2",
        ),
        "T2",
    ),
    Snippet(
        "complex_matvec",
        "%a: T2x2, %b: T2x2, %s: T",
        """
        %e = tensor.empty() : tensor<2x2xcomplex<f64>>
        %z = linalg.map ins(%a, %b : T2x2, T2x2) outs(%e : tensor<2x2xcomplex<f64>>)
            (%x: f64, %y: f64, %old: complex<f64>) {
          %c = complex.create %x, %y : complex<f64>
          linalg.yield %c : complex<f64>
        }
        %m = linalg.matmul ins(%z, %z : tensor<2x2xcomplex<f64>>, tensor<2x2xcomplex<f64>>)
            outs(%z : tensor<2x2xcomplex<f64>>) -> tensor<2x2xcomplex<f64>>
        %r = linalg.map ins(%m : tensor<2x2xcomplex<f64>>) outs(%a : T2x2) (%c: complex<f64>, %old: f64) {
          %x = complex.im %c : complex<f64>
          linalg.yield %x : f64
        }""",
        "T2x2",
    ),
    Snippet(
        "softmax",
        "%a: T?x3:2x3",
        "%r = linalg.softmax dimension(1) ins(%a : T?x3) outs(%a : T?x3) -> T?x3",
        "T?x3:2x3",
        lambda a: softmax(a, 1),
    ),
    Snippet(
        "softmax_in_place",
        "%r: M3x2",
        "linalg.softmax dimension(0) ins(%r : M3x2) outs(%r : M3x2)",
        "M3x2",
        lambda a: softmax(a, 0),
    ),
    Snippet(
        "pack",
        "%a: T3x2, %x: f64, %e: T2x2x1x2",
        """%r = linalg.pack %a padding_value(%x : f64) outer_dims_perm = [1, 0] inner_dims_pos = [1, 0]
            inner_tiles = [1, 2] into %e : T3x2 -> T2x2x1x2""",
        "T2x2x1x2",
        packed,
    ),
    Snippet(
        "unpack",
        "%a: T?x2x?:2x2x2, %e: T3x2, %n: index = 2",
        "%r = linalg.unpack %a inner_dims_pos = [0] inner_tiles = [%n] into %e : T?x2x? -> T3x2",
        "T3x2",
        lambda a, e, n: a.transpose(0, 2, 1).reshape(4, 2)[:3],
    ),
    Snippet(
        "factors_overwritten_in_a_loop",
        "%a: M?x?:2x2, %b: M?x?:2x2, %r: M?x?:2x2, %n: index = 2",
        """
        scf.for %i = %c0 to %n step %c1 {
          linalg.matmul ins(%a, %b : M?x?, M?x?) outs(%r : M?x?)
          linalg.map { math.sin } ins(%r : M?x?) outs(%a : M?x?)
        }""",
        "M?x?:2x2",
        options={"plans": [True, False]},
    ),
    Snippet(
        "scratch_buffers",
        "%x: M4, %w: M2, %k: f64, %r: M",
        """
        %y = memref.alloc() : M3
        linalg.fill ins(%k : f64) outs(%y : M3)
        linalg.conv_1d ins(%x, %w : M4, M2) outs(%y : M3)
        linalg.dot ins(%y, %y : M3, M3) outs(%r : M)
        memref.dealloc %y : M3""",
        "M",
    ),
    Snippet(
        "overlapping_views",
        "%r: M4, %a: M2x2",
        """
        %low = memref.subview %r[0] [2] [1] : M4 to memref<2xf64, strided<[1]>>
        %next = memref.subview %r[1] [2] [1] : M4 to memref<2xf64, strided<[1], offset: 1>>
        linalg.square ins(%low : memref<2xf64, strided<[1]>>) outs(%next : memref<2xf64, strided<[1], offset: 1>>)
        linalg.matvec ins(%a, %low : M2x2, memref<2xf64, strided<[1]>>)
            outs(%next : memref<2xf64, strided<[1], offset: 1>>)""",
        "M4",
    ),
    Snippet(
        "output_that_is_a_factor_at_run_time",
        "%r: M2x2, %a: M2x2, %n: index = 1",
        """
        %is_one = arith.cmpi eq, %n, %c1 : index
        %same = arith.select %is_one, %r, %a : M2x2
        %other = arith.select %is_one, %a, %r : M2x2
        linalg.matmul ins(%a, %same : M2x2, M2x2) outs(%r : M2x2)
        linalg.matmul ins(%a, %other : M2x2, M2x2) outs(%r : M2x2)""",
        "M2x2",
        options={"second_order": False},
    ),
    Snippet(
        "winograd_convolution",
        "%x: T1x4x4x1, %w: T1x3x3x1, %y: T1x2x2x1",
        """
        %e = tensor.empty() : T4x4x1x1
        %g = linalg.winograd_filter_transform fmr(F_2_3) ins(%w : T1x3x3x1) outs(%e : T4x4x1x1) -> T4x4x1x1
        %tiles = tensor.empty() : T4x4x1x1x1x1
        %d = linalg.winograd_input_transform fmr(F_2_3) ins(%x : T1x4x4x1) outs(%tiles : T4x4x1x1x1x1) -> T4x4x1x1x1x1
        %gs = tensor.expand_shape %g [[0], [1], [2], [3, 4, 5]] output_shape [4, 4, 1, 1, 1, 1]
            : T4x4x1x1 into T4x4x1x1x1x1
        %m = arith.mulf %gs, %d : T4x4x1x1x1x1
        %r = linalg.winograd_output_transform fmr(F_2_3) ins(%m : T4x4x1x1x1x1) outs(%y : T1x2x2x1) -> T1x2x2x1""",
        "T1x2x2x1",
        lambda x, w, y: y + (sliding_window_view(x, w.shape) * w).sum((4, 5, 6, 7)),
        options={"second_order": False},
    ),
]
BY_NAME = {snippet.name: snippet for snippet in SNIPPETS}


@pytest.mark.parametrize("snippet", SNIPPETS, ids=lambda snippet: snippet.name)
def test_rule(snippet):
    snippet.check()


@pytest.mark.parametrize("name", ["matmuls", "factors_overwritten_in_a_loop"])
def test_the_adjoint_of_a_matmul_is_a_matmul(name):
    text = BY_NAME[name].check(second_order=False, plans=[True], const=[2] * (name == "matmuls")).text
    adjoint = text[text.index("func.func private @diffef(") :].partition("\n  }\n")[0]
    assert adjoint.count("linalg.matmul indexing_maps") >= 2


def test_atomic_adds():
    f = BY_NAME["scratch_buffers"].check(second_order=False, options="atomic_add = true")
    assert "memref.atomic_rmw" in f.text


@pytest.mark.parametrize("name", ["maximumf", "minimumf", "maxnumf", "minnumf"])
def test_both_modes_settle_a_tie_as_the_scalar_op_does(name):
    body = f"%r = linalg.reduce {{ arith.{name} }} ins(%a : T3) outs(%m : T) dimensions = [0]"
    start, slope = (0.0 if name.startswith("max") else 5.0), 2 * 2.0 * 0.54**2
    # The short form of `linalg.reduce` passes the running value first.
    exact = [slope, 0, 0] if name.startswith("max") else [0, 0, slope]
    Snippet(name, f"%a: T3 = [2, 2, 2], %m: T = {start}", body, "T").check(second_order=False, exact=[exact, 0])


def test_strong_zero_guards_a_product():
    body = """
        %y = linalg.matvec ins(%a, %v : T2x1, T1) outs(%s : T2) -> T2
        %r = tensor.extract %y[%c0] : T2"""
    snippet = Snippet("guarded", "%a: T2x1 = [[2.0], [Infinity]], %v: T1 = [1.0], %s: T2 = [0, 0]", body)
    f = Derivatives(snippet.source, *snippet.arguments, const=[0, 2], options="strong_zero = true")
    assert f.gradient()[2] == pytest.approx(2 * 2.0 * 2.0 * 0.54**2)
