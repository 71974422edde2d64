"""What each activity means, higher orders, and what a request knows that the function does not."""

import math

import numpy as np
import pytest

import enzyme_mlir as em
from harness.derivatives import activities, check

CELL = "memref<f64>"


def run(source, *arguments):
    return em.parse(source, tuned=False).function("main")(*arguments)


def cells_after(body, op, kind_of_y):
    """(x, dx, y, dy) after a derivative of `body`, which is given %x and %y, starting from (3, 10, 7, 2)."""
    operands = ["%x", "%dx", "%y", "%dy"][: 3 + (kind_of_y != "const")]
    start = "\n".join(
        f"%{name} = memref.alloca() : {CELL}\n%{name}0 = arith.constant {value}.0 : f64\n"
        f"memref.store %{name}0, %{name}[] : {CELL}"
        for name, value in {"x": 3, "dx": 10, "y": 7, "dy": 2}.items()
    )
    end = "\n".join(f"%{name}1 = memref.load %{name}[] : {CELL}" for name in ("x", "dx", "y", "dy"))
    return run(f"""
    func.func @f(%x: {CELL}, %y: {CELL}) {{
      %a = memref.load %x[] : {CELL}
      %square = arith.mulf %a, %a : f64
      %one = arith.constant 1.0 : f64
      {body}
      return
    }}
    func.func @main() -> (f64, f64, f64, f64) {{
      {start}
      enzyme.{op} @f({", ".join(operands)}) {activities(["dup", kind_of_y], [])}
          : ({", ".join([CELL] * len(operands))}) -> ()
      {end}
      return %x1, %dx1, %y1, %dy1 : f64, f64, f64, f64
    }}""")


SQUARE = f"memref.store %square, %y[] : {CELL}"
READ_BACK = f"{SQUARE}\n%b = memref.load %y[] : {CELL}\nmemref.store %b, %x[] : {CELL}"


@pytest.mark.parametrize(
    ("body", "kind_of_y", "forward", "reverse"),
    [
        (SQUARE, "dup", (3, 10, 9, 60), (3, 22, 9, 0)),
        (SQUARE, "dupnoneed", (3, 10, 7, 60), (3, 22, 7, 0)),
        (SQUARE, "const", (3, 10, 9, 2), (3, 10, 9, 2)),
        (READ_BACK, "dupnoneed", (9, 60, 9, 60), (9, 72, 9, 0)),
        (f"memref.store %one, %y[] : {CELL}", "dup", (3, 10, 1, 0), (3, 10, 1, 0)),
    ],
    ids=["dup", "dupnoneed", "const", "dupnoneed that is read", "a constant clears"],
)
def test_the_memory_contract(body, kind_of_y, forward, reverse):
    assert cells_after(body, "fwddiff", kind_of_y) == forward
    assert cells_after(body, "autodiff", kind_of_y) == reverse


def derivative(name, of, mode):
    if mode == "f":
        request = f"enzyme.fwddiff @{of}(%x, %one) {activities(['dup'], ['dupnoneed'])}"
    else:
        request = f"enzyme.autodiff @{of}(%x, %one) {activities(['active'], ['activenoneed'])}"
    return f"""
    func.func @{name}(%x: f64) -> f64 {{
      %one = arith.constant 1.0 : f64
      %r = {request} : (f64, f64) -> f64
      return %r : f64
    }}"""


def nested(primal, nestings, x):
    """For each string of modes, that nesting of derivatives of @f."""
    chains = {modes[:n] for modes in nestings for n in range(1, len(modes) + 1)}
    functions = [derivative(f"f{chain}", f"f{chain[:-1]}", chain[-1]) for chain in sorted(chains)]
    calls = [f"%{modes} = call @f{modes}(%x) : (f64) -> f64" for modes in nestings]
    types = ", ".join(["f64"] * len(nestings))
    main = [f"func.func @main(%x: f64) -> ({types}) {{", *calls, f"return %{', %'.join(nestings)} : {types}", "}"]
    return run("\n".join([primal, *functions, *main]), x)


def test_third_derivatives_through_a_loop_and_a_call():
    fifth_power = """
    func.func private @times(%a: f64, %b: f64) -> f64 attributes {no_inline} {
      %r = arith.mulf %a, %b : f64
      return %r : f64
    }
    func.func @f(%x: f64) -> f64 {
      %r = affine.for %i = 0 to 4 iter_args(%p = %x) -> f64 {
        %q = func.call @times(%p, %x) : (f64, f64) -> f64
        affine.yield %q : f64
      }
      return %r : f64
    }"""
    assert nested(fifth_power, ["fff", "rrr", "rfr", "frf"], 2.0) == (240.0,) * 4


def test_ignore_derivatives_holds_at_every_order():
    primal = """
    func.func @f(%x: f64) -> f64 {
      %frozen = enzyme.ignore_derivatives %x : f64 -> f64
      %r = arith.mulf %frozen, %x : f64
      return %r : f64
    }"""
    assert nested(primal, ["f", "r", "ff", "fr", "rf", "rr"], 3.0) == (3, 3, 0, 0, 0, 0)


def test_a_function_operand_is_followed():
    source = f"""
    func.func private @sin(f64) -> f64
    func.func private @apply(%g: (f64) -> f64, %x: f64) -> f64 {{
      %r = call_indirect %g(%x) : (f64) -> f64
      return %r : f64
    }}
    func.func @main(%x: f64) -> f64 {{
      %g = constant @sin : (f64) -> f64
      %r = enzyme.autodiff @apply(%g, %x, %x) {activities(["const", "active"], ["activenoneed"])}
          : ((f64) -> f64, f64, f64) -> f64
      return %r : f64
    }}"""
    assert run(source, 0.5) == pytest.approx(0.5 * math.cos(0.5))


def test_one_scratch_buffer_passed_twice_has_one_shadow():
    source = f"""
    func.func @f(%x: f64, %to: {CELL}, %from: {CELL}) -> f64 {{
      memref.store %x, %to[] : {CELL}
      %r = memref.load %from[] : {CELL}
      return %r : f64
    }}
    func.func @main(%x: f64) -> f64 {{
      %m = memref.alloca() : {CELL}
      %r = enzyme.autodiff @f(%x, %m, %m, %x) {activities(["active", "const", "const"], ["activenoneed"])}
          : (f64, {CELL}, {CELL}, f64) -> f64
      return %r : f64
    }}"""
    assert run(source, 2.0) == 2.0


def test_strided_scratch_gets_a_shadow_of_its_layout():
    strided = "memref<?xf64, strided<[?], offset: ?>>"
    source = f"""
    func.func private @g(%x: f64, %work: {strided}, %k: index) -> f64 {{
      %e = math.exp %x : f64
      memref.store %e, %work[%k] : {strided}
      %r = affine.load %work[1] : {strided}
      return %r : f64
    }}
    func.func @f(%x: f64, %k: index) -> f64 {{
      %whole = memref.alloca() : memref<9xf64>
      %part = memref.subview %whole[2] [2] [5] : memref<9xf64> to memref<2xf64, strided<[5], offset: 2>>
      %work = memref.cast %part : memref<2xf64, strided<[5], offset: 2>> to {strided}
      %r = enzyme.autodiff @g(%x, %work, %k, %x) {activities(["active", "const", "const"], ["activenoneed"])}
          : (f64, {strided}, index, f64) -> f64
      return %r : f64
    }}"""
    check(source, 0.5, 1, exact=[1.5 * math.exp(0.5)])


def test_an_inactive_function_is_a_constant():
    source = """
    func.func private @square(%x: f64) -> f64 attributes {enzyme.inactive} {
      %r = arith.mulf %x, %x : f64
      return %r : f64
    }
    func.func @f(%x: f64) -> f64 {
      %s = call @square(%x) : (f64) -> f64
      %r = arith.mulf %s, %x : f64
      return %r : f64
    }"""
    check(source, 3.0, exact=[9.0])


def test_a_copy_between_integer_buffers_that_have_shadows():
    ints = "memref<i32>"
    source = f"""
    func.func @f(%from: {ints}, %to: {ints}) {{
      memref.copy %from, %to : {ints} to {ints}
      return
    }}
    func.func @main(%n: i32) -> i32 {{
      {" ".join(f"%{name} = memref.alloca() : {ints}" for name in ("a", "da", "b", "db"))}
      memref.store %n, %a[] : {ints}
      enzyme.autodiff @f(%a, %da, %b, %db) {activities(["dup", "dup"], [])} : ({", ".join([ints] * 4)}) -> ()
      %r = memref.load %b[] : {ints}
      return %r : i32
    }}"""
    assert run(source, 7) == 7


def test_a_result_that_nobody_takes_is_freed_though_the_function_frees_others_like_it():
    source = f"""
    func.func @grow(%x: f64, %n: index) -> ({CELL}, f64) {{
      %first = memref.alloc() : {CELL}
      memref.store %x, %first[] : {CELL}
      %last = affine.for %i = 0 to %n iter_args(%old = %first) -> {CELL} {{
        %new = memref.alloc() : {CELL}
        %a = memref.load %old[] : {CELL}
        %b = math.sin %a : f64
        memref.store %b, %new[] : {CELL}
        memref.dealloc %old : {CELL}
        affine.yield %new : {CELL}
      }}
      %r = memref.load %last[] : {CELL}
      return %last, %r : {CELL}, f64
    }}
    func.func @f(%x: f64, %n: index) -> f64 {{
      %tangent = enzyme.fwddiff @grow(%x, %x, %n) {activities(["dup", "const"], ["constnoneed", "dupnoneed"])}
          : (f64, f64, index) -> f64
      %gradient = enzyme.autodiff @grow(%x, %n, %tangent)
          {activities(["active", "const"], ["constnoneed", "activenoneed"])} : (f64, index, f64) -> f64
      return %gradient : f64
    }}"""
    check(source, 0.7, 2, plans=(True,))


def test_interleaved_sweeps_do_not_share_the_adjoint_of_a_global():
    marks = activities(["active"], ["activenoneed"])
    source = f"""
    memref.global "private" @state : {CELL} = dense<1.0>
    func.func private @f(%x: f64) -> f64 {{
      %state = memref.get_global @state : {CELL}
      %old = memref.load %state[] : {CELL}
      %new = arith.mulf %old, %x : f64
      memref.store %new, %state[] : {CELL}
      return %new : f64
    }}
    func.func @main(%x: f64) -> (f64, f64) {{
      %one = arith.constant 1.0 : f64
      %first = enzyme.autodiff_split_mode.primal @f(%x) {marks} : (f64) -> !enzyme.Tape
      %second = enzyme.autodiff_split_mode.primal @f(%x) {marks} : (f64) -> !enzyme.Tape
      %b = enzyme.autodiff_split_mode.reverse @f(%one, %second) {marks} : (f64, !enzyme.Tape) -> f64
      %a = enzyme.autodiff_split_mode.reverse @f(%one, %first) {marks} : (f64, !enzyme.Tape) -> f64
      return %a, %b : f64, f64
    }}"""
    assert run(source, 3.0) == (1.0, 3.0)


def test_a_copy_between_unranked_buffers():
    source = """
    func.func private @copy(%from: memref<*xf64>, %to: memref<*xf64>) attributes {no_inline} {
      memref.copy %from, %to : memref<*xf64> to memref<*xf64>
      return
    }
    func.func @f(%x: memref<2x2xf64>) -> f64 {
      %y = memref.alloca() : memref<2x2xf64>
      %from = memref.cast %x : memref<2x2xf64> to memref<*xf64>
      %to = memref.cast %y : memref<2x2xf64> to memref<*xf64>
      call @copy(%from, %to) : (memref<*xf64>, memref<*xf64>) -> ()
      %a = affine.load %y[1, 0] : memref<2x2xf64>
      %r = arith.mulf %a, %a : f64
      return %r : f64
    }"""
    gradient = em.parse(source, tuned=False).grad("f")(np.array([[1.0, 2.0], [3.0, 4.0]]))
    assert gradient.tolist() == [[0, 0], [6, 0]]
