"""Memrefs that a request is given under two names: the derivative is right, or the call stops and says why."""

import numpy as np
import pytest

import enzyme_mlir as em
from harness.derivatives import activities

VIEW = "memref<3xf64, strided<[?], offset: ?>>"

SQUARE = """
  affine.for %i = 0 to 3 {
    %v = affine.load %a[%i] : V
    %square = arith.mulf %v, %v : f64
    affine.store %square, %b[%i] : V
  }
  %r = affine.load %b[1] : V"""

WRITE_THEN_READ = """
  affine.store %x, %a[1] : V
  %r = affine.load %b[1] : V"""

DOT = """
  %u = affine.load %a[1] : V
  %v = affine.load %b[1] : V
  %r = arith.mulf %u, %v : f64"""


def tangent(body, kinds, *slices):
    """Each of `slices` is the offset and the stride of an operand in one array, which holds 1, 2, 3 and so on."""
    views = [f"%v{n} = memref.subview %all[%o{n}] [3] [%s{n}] : memref<24xf64> to V" for n in range(len(slices))]
    parameters = ", ".join(f"%o{n}: index, %s{n}: index" for n in range(len(slices)))
    text = f"""
    func.func private @f(%a: V, %b: V, %x: f64) -> f64 {{ {body}
      return %r : f64
    }}
    func.func @main(%all: memref<24xf64>, {parameters}) -> f64 {{
      %one = arith.constant 1.0 : f64
      {" ".join(views)}
      %r = enzyme.fwddiff @f({"".join(f"%v{n}, " for n in range(len(slices)))}%one, %one)
          {activities([*kinds, "dup"], ["dupnoneed"])} : ({"V, " * len(slices)}f64, f64) -> f64
      return %r : f64
    }}"""
    main = em.parse(text.replace("V", VIEW)).function("main")
    return main(np.arange(1.0, 25.0), *(number for each in slices for number in each))


def test_a_constant_that_is_only_read_gives_the_partial_derivative():
    assert tangent(DOT, ["dup", "const"], (0, 1), (6, 1), (0, 1)) == 8 * 2


def test_a_local_buffer_that_is_written_is_not_the_constant_that_it_may_stand_in_for():
    text = f"""
    func.func private @f(%a: memref<f64>, %b: memref<f64>, %is_own: i1) -> f64 {{
      %u = memref.load %a[] : memref<f64>
      %own = memref.alloca() : memref<f64>
      memref.store %u, %own[] : memref<f64>
      %chosen = arith.select %is_own, %own, %b : memref<f64>
      %v = memref.load %chosen[] : memref<f64>
      %r = arith.mulf %u, %v : f64
      return %r : f64
    }}
    func.func @main(%x: memref<f64>, %dx: memref<f64>, %is_own: i1) -> f64 {{
      %r = enzyme.fwddiff @f(%x, %dx, %x, %is_own) {activities(["dup", "const", "const"], ["dupnoneed"])}
          : (memref<f64>, memref<f64>, memref<f64>, i1) -> f64
      return %r : f64
    }}"""
    main = em.parse(text).function("main")
    assert [main(np.array(3.0), np.array(1.0), is_own) for is_own in (False, True)] == [3, 6]


def test_a_tangent_that_is_only_read_may_be_the_primal():
    assert tangent(DOT, ["dup", "const"], (0, 1), (0, 1), (3, 1)) == 2 * 5


def test_a_shadow_that_is_written_may_not():
    with pytest.raises(em.ExecutionError, match="the shadow of argument #0 is the memory of argument #0"):
        tangent(WRITE_THEN_READ, ["dup", "const"], (0, 1), (2, 1), (9, 1))


@pytest.mark.parametrize("constant", [(0, 2), (2, 0), (4, -2)])
def test_a_constant_that_sees_an_active_write_stops_the_call(constant):
    with pytest.raises(em.ExecutionError, match="constant argument #1 overlaps argument #0"):
        tangent(WRITE_THEN_READ, ["dup", "const"], (0, 2), (12, 1), constant)


def test_interleaved_views_do_not_overlap():
    assert tangent(WRITE_THEN_READ, ["dup", "const"], (0, 2), (12, 1), (1, 2)) == 0


def test_an_elementwise_loop_may_work_in_place():
    assert tangent(SQUARE, ["const", "dup"], (0, 1), (0, 1), (12, 1)) == 0


def test_but_not_shifted():
    with pytest.raises(em.ExecutionError, match="constant argument #0 overlaps argument #1"):
        tangent(SQUARE, ["const", "dup"], (0, 1), (1, 1), (12, 1))


def test_shadows_must_overlap_as_their_primals_do():
    assert tangent(WRITE_THEN_READ, ["dup", "dup"], (0, 1), (12, 1), (0, 1), (12, 1)) == 1
    with pytest.raises(em.ExecutionError, match="their shadows do not"):
        tangent(WRITE_THEN_READ, ["dup", "dup"], (0, 1), (12, 1), (0, 1), (18, 1))
