"""Compiled code does what the program says, where MLIR's or LLVM's own lowering does something else or gives up."""

import math
from fractions import Fraction

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir.rules.families import ELEMENTWISE
from harness.derivatives import check

both_back_ends = pytest.mark.parametrize("tuned", [True, False])
REVERSED = "memref<?xf64, strided<[-1], offset: ?>>"


@both_back_ends
def test_a_reversed_view(tuned):
    program = em.parse(
        f"""
    memref.global "private" constant @table : memref<4xf64> = dense<[1.0, 2.0, 3.0, 4.0]>
    func.func private @product(%w: {REVERSED}, %i: index) -> f64 attributes {{no_inline}} {{
      %c1 = arith.constant 1 : index
      %twice = arith.addi %i, %i : index
      %j = arith.addi %twice, %c1 : index
      %a = memref.load %w[%c1] : {REVERSED}
      %b = memref.load %w[%j] : {REVERSED}
      %r = arith.mulf %a, %b : f64
      return %r : f64
    }}
    func.func @f(%x: memref<?xf64>, %i: index) -> f64 {{
      %c2 = arith.constant 2 : index
      %c3 = arith.constant 3 : index
      %c4 = arith.constant 4 : index
      %w = memref.subview %x[%c3][%c4][-1] : memref<?xf64> to {REVERSED}
      %p = func.call @product(%w, %i) : ({REVERSED}, index) -> f64
      %table = memref.get_global @table : memref<4xf64>
      %t = memref.reinterpret_cast %table to offset: [%c3], sizes: [%c4], strides: [-1] : memref<4xf64> to {REVERSED}
      %two = memref.load %t[%c2] : {REVERSED}
      %r = arith.mulf %p, %two : f64
      return %r : f64
    }}""",
        tuned=tuned,
    )
    value, gradient = program.value_and_grad("f")(np.array([1.0, 2.0, 3.0, 4.0]), 0)
    assert (value, gradient.tolist()) == (18, [0, 0, 12, 0])


RANGES = [
    ("unsigned", "i8", 0, 250, 100),
    ("unsigned", "i8", 120, 135, 1),
    ("", "i8", -100, 120, 100),
    ("", "i32", 2**31 - 6, 2**31 - 1, 2),
    ("", "i64", -(2**63), 2**63 - 1, 2**62),
    ("unsigned", "i64", 1, 2**64 - 1, 2**62),
    ("unsigned", "index", 2**63 - 2, 2**63 + 2, 1),
    ("", "index", -(2**63), 2**63 - 1, 2**62),
    ("", "i128", -(2**100), 2**100, 2**99),
]


def summed_over(sign, type_, *bounds, known=False, marks=""):
    """A recurrence that reads its counter. Unless the bounds are `known`, an argument that is 0 hides them."""
    integer = "i64" if type_ == "index" else type_
    lines = [f"%zero = arith.fptosi %hidden : f64 to {integer}"]
    for name, bound in zip(("low", "high", "step"), bounds, strict=True):
        lines.append(f"%{name}.c = arith.constant {bound} : {integer}")
        lines.append(f"%{name}.i = arith.ori %{name}.c, {f'%{name}.c' if known else '%zero'} : {integer}")
        lines.append(
            f"%{name} = arith.{'index_cast' if type_ == 'index' else 'bitcast'} %{name}.i : {integer} to {type_}"
        )
    return f"""
    func.func @f(%x: f64, %hidden: f64) -> f64 {{
      {chr(10).join(lines)}
      %seven = arith.constant 7 : {type_}
      %r = scf.for {sign} %i = %low to %high step %step iter_args(%a = %x) -> f64 : {type_} {{
        %digit = arith.rem{"ui" if sign else "si"} %i, %seven : {type_}
        %bits = arith.{"index_cast" if type_ == "index" else "bitcast"} %digit : {type_} to {integer}
        %term = arith.sitofp %bits : {integer} to f64
        %p = arith.mulf %a, %a : f64
        %s = math.fma %term, %x, %p : f64
        %q = math.sin %s : f64
        scf.yield %q : f64
      }} {marks}
      return %r : f64
    }}"""


def summed_by_hand(x, *bounds):
    a, slope = x, 1
    for i in range(*bounds):
        digit = abs(i) % 7 * (-1 if i < 0 else 1)
        a, slope = math.sin(a * a + digit * x), math.cos(a * a + digit * x) * (2 * a * slope + digit)
    return a, slope


@pytest.mark.parametrize("known", [False, True])
@pytest.mark.parametrize("loop", RANGES, ids=str)
def test_a_counter_does_not_wrap(loop, known):
    value, slope = summed_by_hand(0.3, *loop[2:])
    for tuned in (True, False):
        program = em.parse(summed_over(*loop, known=known), tuned=tuned)
        assert program.function("f")(0.3, 0.0) == pytest.approx(value)
        assert program.value_and_grad("f")(0.3, 0.0) == pytest.approx((value, slope))


@pytest.mark.parametrize("marks", ["", "{enzyme.enable_checkpointing = true, enzyme.checkpoint_period = 2 : i64}"])
@pytest.mark.parametrize("loop", RANGES, ids=str)
def test_the_sweeps_agree_under_stock_lowering(loop, marks):
    exact = [summed_by_hand(0.3, *loop[2:])[1]]
    check(summed_over(*loop, marks=marks), 0.3, 0.0, const=[1], exact=exact, lowerable=False)


def test_a_switch_looks_at_the_whole_index():
    arms = {0: 1.0, 2**32: 2.0, -1: 3.0, 2**32 - 1: 4.0}
    cases = "".join(f"case {n} {{ %c = arith.constant {y} : f64 scf.yield %c : f64 }}" for n, y in arms.items())
    f = em.parse(f"""
    func.func @f(%x: f64, %n: index) -> f64 {{
      %r = scf.index_switch %n -> f64 {cases} default {{ scf.yield %x : f64 }}
      return %r : f64
    }}""").function("f")
    for n in (*arms, 1, 2, 3, 2**33, 2**32 + 1, -(2**32)):
        assert f(9.0, n) == arms.get(n, 9)


def rounded(x, mode):
    """To f16, by search."""
    halves = np.arange(2**15 - 1023, dtype=np.uint16).view(np.float16).astype(float)
    inner, outer = halves[halves <= abs(x)][-1], halves[halves >= abs(x)][0]
    if mode == "to_nearest_away":
        is_outer = abs(x) >= 65520 or (outer < math.inf and 2 * Fraction(abs(x)) >= inner + outer)
    else:
        is_outer = mode == ("upward" if x > 0 else "downward")
    return math.copysign(outer if is_outer else inner, x)


@pytest.mark.parametrize("mode", ["upward", "downward", "toward_zero", "to_nearest_away"])
def test_rounding_modes(mode):
    program = em.parse(f"""
    func.func @f(%x: tensor<?xf64>) -> tensor<?xf16> {{
      %r = arith.truncf %x {mode} : tensor<?xf64> to tensor<?xf16>
      return %r : tensor<?xf16>
    }}""")
    x = np.array([0, 1, 1 + 1e-12, 1 - 1e-12, 1 + 2**-11, 1 + 3 * 2**-11, 2**-25, 1e-30, 65505, 65520, 1e9, math.inf])
    x = np.concatenate([x, -x])
    assert program.function("f")(x).tobytes() == np.array([rounded(each, mode) for each in x], np.float16).tobytes()
    assert np.isnan(program.function("f")(np.array([math.nan])))


@both_back_ends
def test_vectors_of_booleans_in_memory(tuned):
    program = em.parse(
        """
    func.func @f(%x: memref<4xf64>, %flags: memref<2x4xi1>) -> f64 {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %no = arith.constant false
      %zeros = arith.constant dense<0.0> : vector<4xf64>
      %all = arith.constant dense<true> : vector<4xi1>
      %order = arith.constant dense<[3, 2, 1, 0]> : vector<4xi32>
      %both = vector.transfer_read %flags[%c0, %c0], %no : memref<2x4xi1>, vector<2x4xi1>
      %first = vector.extract %both[0] : vector<4xi1> from vector<2x4xi1>
      %mask = vector.gather %flags[%c1, %c0][%order], %first, %all
          : memref<2x4xi1>, vector<4xi32>, vector<4xi1>, vector<4xi1> into vector<4xi1>
      vector.store %mask, %flags[%c0, %c0] : memref<2x4xi1>, vector<4xi1>
      %v = vector.maskedload %x[%c0], %mask, %zeros : memref<4xf64>, vector<4xi1>, vector<4xf64> into vector<4xf64>
      %r = vector.reduction <add>, %v : vector<4xf64> into f64
      return %r : f64
    }""",
        tuned=tuned,
    )
    flags = np.array([[1, 0, 1, 1], [1, 0, 0, 0]], bool)
    assert program.grad("f")(np.ones(4), flags).tolist() == [0, 1, 0, 1]
    assert program.function("f")(np.ones(4), flags) == 2
    assert flags[0].tolist() == [False, True, False, True]


@pytest.mark.parametrize(
    ("type_", "into", "out_of"), [("i4", "fptosi", "sitofp"), ("i24", "fptosi", "sitofp"), ("f80", "extf", "truncf")]
)
def test_vectors_of_padded_cells(type_, into, out_of):
    program = em.parse(f"""
    func.func @f(%x: memref<4xf64>, %i: index) -> f64 {{
      %c0 = arith.constant 0 : index
      %cells = memref.alloc() : memref<4x{type_}>
      %v = vector.load %x[%c0] : memref<4xf64>, vector<4xf64>
      %w = arith.{into} %v : vector<4xf64> to vector<4x{type_}>
      vector.store %w, %cells[%c0] : memref<4x{type_}>, vector<4x{type_}>
      %cell = memref.load %cells[%i] : memref<4x{type_}>
      %r = arith.{out_of} %cell : {type_} to f64
      return %r : f64
    }}""")
    assert [program.function("f")(np.array([1.0, -2.0, 3.0, -4.0]), i) for i in range(4)] == [1, -2, 3, -4]


@pytest.mark.parametrize(
    ("kind", "type_", "into", "out_of", "wanted"),
    [
        ("mulf", "f32", "truncf", "extf", (-6, (3, -2))),
        ("addf", "f80", "extf", "truncf", (1, (1, 1))),
        ("maximumf", "f80", "extf", "truncf", (3, (0, 1))),
        ("muli", "i32", "fptosi", "sitofp", (-6, (0, 0))),
        ("maxu", "i4", "fptosi", "sitofp", (-2, (0, 0))),
        ("assign", "i4", "fptosi", "sitofp", (3, (0, 0))),
    ],
)
def test_atomics_that_llvm_lacks(kind, type_, into, out_of, wanted):
    program = em.parse(f"""
    func.func @f(%x: f64, %y: f64) -> f64 {{
      %a = arith.{into} %x : f64 to {type_}
      %b = arith.{into} %y : f64 to {type_}
      %cell = memref.alloca() : memref<{type_}>
      memref.store %a, %cell[] : memref<{type_}>
      %old = memref.atomic_rmw {kind} %b, %cell[] : ({type_}, memref<{type_}>) -> {type_}
      %new = memref.load %cell[] : memref<{type_}>
      %r = arith.{out_of} %new : {type_} to f64
      return %r : f64
    }}""")
    assert program.value_and_grad("f", wrt=(0, 1))(-2.0, 3.0) == wanted


def test_a_generic_atomic_on_a_float():
    cell = np.array(3.0)
    f = em.parse("""
    func.func @f(%cell: memref<f64>) -> f64 {
      %old = memref.generic_atomic_rmw %cell[] : memref<f64> {
      ^bb0(%x: f64):
        %y = arith.mulf %x, %x : f64
        memref.atomic_yield %y : f64
      }
      return %old : f64
    }""").function("f")
    assert (f(cell), cell) == (3, 9)


@pytest.mark.parametrize("exponent", ["i8", "i16", "i32", "i64"])
def test_integer_powers_in_a_loop(exponent):
    program = em.parse(f"""
    func.func @f(%x: memref<?xf64>, %n: memref<?x{exponent}>) -> f64 {{
      %c0 = arith.constant 0 : index
      %zero = arith.constant 0.0 : f64
      %three = arith.constant 3 : {exponent}
      %size = memref.dim %x, %c0 : memref<?xf64>
      %r = affine.for %i = 0 to %size iter_args(%sum = %zero) -> f64 {{
        %base = affine.load %x[%i] : memref<?xf64>
        %k = affine.load %n[%i] : memref<?x{exponent}>
        %power = math.fpowi %base, %k : f64, {exponent}
        %cube = math.fpowi %base, %three : f64, {exponent}
        %term = arith.addf %power, %cube : f64
        %next = arith.addf %sum, %term : f64
        affine.yield %next : f64
      }}
      return %r : f64
    }}""")
    x, n = np.linspace(-2, 2, 50), (np.arange(50) % 7 - 3).astype(f"int{exponent[1:]}")
    assert program.function("f")(x, n) == pytest.approx(np.sum(x**n + x**3))
    assert program.grad("f")(x, n) == pytest.approx(n * x ** (n - 1.0) + 3 * x**2)


def every_function(type_):
    """`@f` adds up the largest lane of each elementwise op, computed on vectors of `type_`."""
    vector, lines = f"vector<2x{type_}>", ["%sum0 = arith.constant 0.0 : f64"]
    into, out_of = ("truncf", "extf") if type_ == "f32" else ("extf", "truncf")
    for name in "xyz":
        lines.append(f"%{name}.s = arith.{into} %{name} : f64 to {type_}")
        lines.append(f"%{name}.v = vector.broadcast %{name}.s : {type_} to {vector}")
    names = [name for name in ELEMENTWISE if name.startswith(("arith.", "math."))]
    names = [name for name in names if name not in ("math.clampf", "math.fpowi")]
    for n, name in enumerate(names):
        operands = ["%z.v"] if name == "math.acosh" else ["%x.v", "%y.v", "%z.v"][: len(ELEMENTWISE[name].terms)]
        lines.append(f"%all{n} = {name} {', '.join(operands)} : {vector}")
        lines.append(f"%one{n} = vector.reduction <maximumf>, %all{n} : {vector} into {type_}")
        lines.append(f"%wide{n} = arith.{out_of} %one{n} : {type_} to f64")
        lines.append(f"%sum{n + 1} = arith.addf %sum{n}, %wide{n} : f64")
    return "\n".join(["func.func @f(%x: f64, %y: f64, %z: f64) -> f64 {", *lines, f"return %sum{len(names)} : f64 }}"])


def test_long_floats():
    single, extended, quadruple = (
        np.hstack(em.parse(every_function(type_), tuned=False).value_and_grad("f", wrt=(0, 1, 2))(0.625, 0.375, 1.25))
        for type_ in ("f32", "f80", "f128")
    )
    assert extended == pytest.approx(single, rel=1e-5)
    assert extended == pytest.approx(quadruple, rel=1e-15)


def test_classes_of_floats():
    f = em.parse("""
    func.func @f(%x: f64) -> (i1, i1) {
      %infinite = math.isinf %x : f64
      %normal = math.isnormal %x : f64
      return %infinite, %normal : i1, i1
    }""").function("f")
    classes = {-math.inf: (1, 0), math.inf: (1, 0), -1.0: (0, 1), 1.0: (0, 1), 1e-310: (0, 0), math.nan: (0, 0)}
    assert {x: f(x) for x in classes} == classes


def test_a_float_that_llvm_lacks_is_refused():
    source = """func.func @f(%x: f32) -> f32 {
      %narrow = arith.truncf %x : f32 to f8E4M3FN
      %wide = arith.extf %narrow : f8E4M3FN to f32
      return %wide : f32
    }"""
    with pytest.raises(em.CompilationError, match=r":2:17: .* on f8E4M3FN"):
        em.parse(source).function("f")(1.0)
