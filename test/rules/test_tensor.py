"""The `tensor` and `bufferization` dialects, and tensors that loops and branches carry."""

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir.support.errors import DifferentiationError
from harness.arrays import Snippet, spelled_out
from harness.random_tensors import random_program


def scattered(a, b):
    a = a.copy()
    a[:, [2, 0]] = b.T
    return a


SNIPPETS = [
    Snippet(
        "elements",
        "%a: T?x2:2x2, %x: f64, %i: index = 1",
        """
        %e = tensor.extract %a[%i, %c0] : T?x2
        %p = arith.mulf %e, %x : f64
        %b = tensor.insert %p into %a[%c0, %i] : T?x2
        %s = tensor.splat %e[%c2] : T?x2
        %f = tensor.from_elements %x, %p, %x, %zero : T2x2
        %g = tensor.cast %f : T2x2 to T?x2
        %r = math.fma %b, %s, %g : T?x2""",
        "T?x2:2x2",
    ),
    Snippet(
        "slices",
        "%a: T?x4:3x4, %b: T2x3, %n: index = 2",
        """
        %row = tensor.extract_slice %a[%n, 1] [1, %n] [1, 2] : T?x4 to T?
        %all = tensor.extract_slice %a[0, 1] [2, 3] [%n, 1] : T?x4 to T2x3
        %p = arith.mulf %all, %b : T2x3
        %r = tensor.insert_slice %row into %p[0, 1] [%n, 1] [1, 1] : T? into T2x3""",
        "T2x3",
    ),
    Snippet(
        "reshapes",
        "%a: T?x?:2x3, %b: T?:2, %n: index = 4",
        """
        %flat = tensor.collapse_shape %a [[0, 1]] : T?x? into T?
        %both = tensor.concat dim(0) %b, %flat : (T?, T?) -> T?
        %pairs = tensor.expand_shape %both [[0, 1]] output_shape [%n, 2] : T? into T?x2
        %sines = math.sin %pairs : T?x2
        %shape = tensor.from_elements %c2, %n : tensor<2xindex>
        %r = tensor.reshape %sines(%shape) : (T?x2, tensor<2xindex>) -> T?x?""",
        "T?x?:2x4",
    ),
    Snippet(
        "pad",
        "%a: T?x2:1x2, %x: f64, %n: index = 1",
        """
        %p = tensor.pad %a low[%n, 0] high[0, 1] {
        ^bb0(%i: index, %j: index):
          tensor.yield %x : f64
        } : T?x2 to T?x3
        %r = tensor.pad %p low[0, 1] high[1, 0] {
        ^bb0(%i: index, %j: index):
          %whole = arith.index_cast %j : index to i64
          %real = arith.sitofp %whole : i64 to f64
          %y = math.powf %x, %real : f64
          tensor.yield %y : f64
        } : T?x3 to T?x4""",
        "T?x4:3x4",
    ),
    Snippet(
        "generate",
        "%a: T3, %m: M3, %n: index = 4",
        """
        %r = tensor.generate %n {
        ^bb0(%i: index):
          %j = arith.remui %i, %c3 : index
          %x = tensor.extract %a[%j] : T3
          %y = memref.load %m[%j] : M3
          %p = arith.mulf %x, %y : f64
          tensor.yield %p : f64
        } : T?""",
        "T?:4",
    ),
    Snippet(
        "gather",
        "%a: T2x3",
        """
        %at = arith.constant dense<[[2], [0], [2]]> : tensor<3x1xi32>
        %r = tensor.gather %a[%at] gather_dims([1]) : (T2x3, tensor<3x1xi32>) -> T3x2x1""",
        "T3x2x1",
        lambda a: a.T[[2, 0, 2], :, None],
    ),
    Snippet(
        "scatter",
        "%a: T2x3, %b: T2x2",
        """
        %at = arith.constant dense<[[2], [0]]> : tensor<2x1xindex>
        %r = tensor.scatter %b into %a[%at] scatter_dims([1]) unique : (T2x2, T2x3, tensor<2x1xindex>) -> T2x3""",
        "T2x3",
        scattered,
    ),
    Snippet(
        "elementwise_rules_that_select",
        "%a: T?:3, %b: T?:3",
        """
        %m = arith.maximumf %a, %b : T?
        %s = math.sqrt %m : T?
        %r = math.powf %s, %b : T?""",
        "T?:3",
    ),
    Snippet(
        "taped_in_a_loop_and_a_branch",
        "%a: T?:3, %b: T?:3, %n: index = 3",
        """
        %r = scf.for %i = %c0 to %n step %c1 iter_args(%t = %a) -> T? {
          %odd = arith.cmpi eq, %i, %c1 : index
          %u = scf.if %odd -> T? {
            %s = math.sin %t : T?
            %e = math.exp %s : T?
            scf.yield %e : T?
          } else {
            %x = tensor.extract %t[%i] : T?
            %y = math.cos %x : f64
            %v = tensor.insert %y into %t[%c1] : T?
            scf.yield %v : T?
          }
          %p = arith.mulf %u, %b : T?
          scf.yield %p : T?
        }""",
        "T?:3",
        options={"plans": [True, False]},
    ),
    Snippet(
        "carried_by_a_while_loop",
        "%a: T2, %n: index = 2",
        """
        %r, %count = scf.while (%t = %a, %i = %c1) : (T2, index) -> (T2, index) {
          %more = arith.cmpi ule, %i, %n : index
          scf.condition(%more) %t, %i : T2, index
        } do {
        ^bb0(%t: T2, %i: index):
          %s = math.sin %t : T2
          %p = arith.mulf %s, %a : T2
          %next = arith.muli %i, %c2 : index
          scf.yield %p, %next : T2, index
        }""",
        "T2",
        options={"plans": [True, False]},
    ),
    Snippet(
        "carried_by_branches",
        "%a: T?:2, %n: index = 3",
        """
        cf.br ^loop(%a, %c1 : T?, index)
        ^loop(%r: T?, %i: index):
        %s = math.sin %r : T?
        %next = arith.addi %i, %c1 : index
        %more = arith.cmpi ult, %i, %n : index
        cf.cond_br %more, ^loop(%s, %next : T?, index), ^done
        ^done:""",
        "T?:2",
        lambda a, n: np.sin(np.sin(a)),
    ),
    Snippet(
        "made_under_a_branch",
        "%a: T?:2, %b: T?:2, %n: index = 2",
        """
        %yes = arith.cmpi eq, %n, %c2 : index
        %u = scf.if %yes -> T? {
          %p = arith.mulf %a, %b : T?
          %e = math.exp %p : T?
          scf.yield %e : T?
        } else {
          scf.yield %b : T?
        }
        %r = arith.select %yes, %u, %a : T?""",
        "T?:2",
        options={"plans": [True, False]},
    ),
    Snippet(
        "buffer_overwritten_after_to_tensor",
        "%m: M?:3",
        """
        %t = bufferization.to_tensor %m restrict : M? to T?
        %s = math.sin %t : T?
        bufferization.materialize_in_destination %s in writable %m : (T?, M?) -> ()
        %r = bufferization.clone %m : M? to M?""",
        "M?:3",
    ),
    Snippet(
        "to_buffer_in_a_loop",
        "%a: T3, %n: index = 2",
        """
        %r = scf.for %i = %c0 to %n step %c1 iter_args(%t = %a) -> T3 {
          %copy = bufferization.alloc_tensor() copy(%t) : T3
          %m = bufferization.to_buffer %copy read_only : T3 to memref<3xf64, strided<[?], offset: ?>>
          %x = memref.load %m[%i] : memref<3xf64, strided<[?], offset: ?>>
          %y = math.sin %x : f64
          %u = tensor.insert %y into %t[%c2] : T3
          %p = arith.mulf %u, %a : T3
          %room = bufferization.alloc_tensor() : T3
          %q = bufferization.materialize_in_destination %p in %room : (T3, T3) -> T3
          scf.yield %q : T3
        }""",
        "T3",
    ),
    Snippet(
        "ownership",
        "%x: f64",
        """
        %true = arith.constant true
        %kept = memref.alloc() : M
        %freed = memref.alloc() : M
        memref.store %x, %freed[] : M
        memref.copy %freed, %kept : M to M
        %owned = bufferization.dealloc (%kept, %freed, %freed : M, M, M) if (%true, %true, %true) retain (%kept : M)
        %y = memref.load %kept[] : M
        %r = math.sin %y : f64
        bufferization.dealloc (%kept : M) if (%owned)""",
        expected=np.sin,
    ),
    Snippet(
        "strides_of_zero",
        "%a: T2x4, %n: index = 0",
        """
        %same = tensor.extract_slice %a[1, 2] [1, 3] [1, 0] : T2x4 to T3
        %maybe = tensor.extract_slice %a[0, 1] [3, 1] [%n, 1] : T2x4 to T3
        %r = arith.mulf %same, %maybe : T3""",
        "T3",
        options={"second_order": False},
    ),
    Snippet(
        "insertions_with_strides_of_zero",
        "%a: T2x4, %b: T3, %n: index = 0",
        """
        %same = tensor.insert_slice %b into %a[1, 2] [1, 3] [1, 0] : T3 into T2x4
        %r = tensor.insert_slice %b into %same[0, 1] [1, 3] [1, %n] : T3 into T2x4""",
        "T2x4",
    ),
]


@pytest.mark.parametrize("snippet", SNIPPETS, ids=lambda snippet: snippet.name)
def test_rule(snippet):
    snippet.check()


def test_bits_are_not_followed_through_a_tensor_of_integers():
    body = """
        %bits = tensor.bitcast %a : T2 to tensor<2xi64>
        %one = tensor.extract %bits[%c1] : tensor<2xi64>
        %r = arith.bitcast %one : i64 to f64"""
    with pytest.raises(DifferentiationError, match="bits of a float"):
        Snippet("bits", "%a: T2", body).check()


def test_materializing_in_the_tensor_of_a_buffer_is_refused():
    body = """
        %whole = bufferization.to_tensor %m restrict writable : M3 to T3
        %part = tensor.extract_slice %whole[1] [2] [1] : T3 to T2
        %r = bufferization.materialize_in_destination %a in %part : (T2, T2) -> T2"""
    with pytest.raises(DifferentiationError, match="give that buffer as the destination"):
        Snippet("in place", "%a: T2, %m: M3", body, "T2").check()


SWEEPS = {
    "a read under a branch": """
        %x = scf.if %odd -> f64 {
          %p = tensor.extract %u[%h] : T?
          %q = math.sin %p : f64
          scf.yield %q : f64
        } else {
          scf.yield %k : f64
        }
        %v = tensor.insert %x into %u[%i] : T?""",
    "a write under a branch": """
        %v = scf.if %odd -> T? {
          %p = tensor.extract %u[%h] : T?
          %q = math.sin %p : f64
          %w = tensor.insert %q into %u[%i] : T?
          scf.yield %w : T?
        } else {
          scf.yield %u : T?
        }""",
    "a slice": """
        %x = tensor.extract_slice %u[%h] [2] [1] : T? to T2
        %y = math.sin %x : T2
        %v = tensor.insert_slice %y into %u[%i] [2] [1] : T2 into T?""",
    "another tensor": """
        %x = tensor.extract %other[%h] : T?
        %y = math.sin %x : f64
        %v = tensor.insert %y into %u[%i] : T?""",
}


@pytest.mark.parametrize("step", SWEEPS)
def test_a_step_that_touches_a_part_costs_only_that_part(step):
    """Nothing frees a tensor here, so the peak counts every copy. One of the whole per step would take 8 n^2 bytes."""
    body = f"""
        %size = arith.addi %n, %c1 : index
        %start = tensor.splat %k[%size] : T?
        %other = math.cos %start : T?
        %t = scf.for %i = %c1 to %n step %c1 iter_args(%u = %start) -> T? {{
          %h = arith.subi %i, %c1 : index
          %parity = arith.remui %i, %c2 : index
          %odd = arith.cmpi eq, %parity, %c1 : index
          {SWEEPS[step]}
          scf.yield %v : T?
        }}
        %r = tensor.extract %t[%c3] : T?"""
    f = Snippet(step, "%k: f64, %n: index = 5", body).check(second_order=False)
    f.gradient(np.array([0.7, 400]))
    assert f.program.peak < 8 * 400**2 / 4


TWICE = Snippet(
    "one adjoint for two carried tensors",
    "%a: T2, %b: T2, %n: index = 3",
    """
    %r, %other = scf.for %i = %c0 to %n step %c1 iter_args(%x = %a, %y = %b) -> (T2, T2) {
      %sum = arith.addf %x, %y : T2
      %s = math.sin %sum : T2
      %first = tensor.extract %s[%c0] : T2
      %copy = bufferization.alloc_tensor() copy(%s) : T2
      %p = tensor.insert %first into %copy[%c1] : T2
      %q = tensor.insert %zero into %s[%c0] : T2
      scf.yield %p, %q : T2, T2
    }""",
    "T2",
)


def test_carried_tensors_do_not_share_memory():
    TWICE.check()


def test_nor_do_they_in_the_back_end():
    source = """func.func @f(%a: T2, %b: T2, %n: index) -> T2 {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%x = %a, %y = %b) -> (T2, T2) {
        %last = tensor.extract %x[%c1] : T2
        %moved = tensor.insert %last into %x[%c0] : T2
        %first = tensor.extract %y[%c0] : T2
        %second = tensor.extract %moved[%i] : T2
        %sum = arith.addf %first, %second : f64
        %t = tensor.from_elements %sum, %first : T2
        scf.yield %t, %t : T2, T2
      }
      return %r#1 : T2
    }"""
    f = em.parse(spelled_out(source)).function("f")
    np.testing.assert_array_equal(f(np.array([1.0, 2.0]), np.array([3.0, 4.0]), 2), [8, 5])


@pytest.mark.parametrize("seed", [2, 17])
def test_random_programs(seed):
    """Seed 17 tapes a loop under a branch, whose other arm has no tape to hand over to the deallocation."""
    program = random_program(seed)
    f = program.check(second_order=False)
    gradients = em.parse(program.source).grad("f", wrt=(0, 1, 2))(*program.arguments)
    np.testing.assert_allclose(np.concatenate([each.ravel() for each in gradients]), f.gradient()[f.active], atol=1e-12)
