"""Our own transcendental functions, against wider arithmetic: accuracy, then every special value."""

import functools
import itertools
import math

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir.native import codegen

pytestmark = pytest.mark.skipif(not codegen.host().has_fma, reason="without an FMA the C library does all the math")

LANES = 8
DTYPES = {"f32": np.float32, "f64": np.float64}


def long_erf(x):
    """A series of positive terms, so that nothing cancels."""
    x = np.clip(x, -7, 7)
    term = total = x
    for n in range(1, 200):
        term = term * 2 * x * x / (2 * n + 1)
        total = total + term
    return total * np.exp(-x * x) / np.sqrt(np.arctan(np.longdouble(1)))


REFERENCES = {
    "exp": np.exp,
    "log": np.log,
    "log1p": np.log1p,
    "tanh": np.tanh,
    "sin": np.sin,
    "cos": np.cos,
    "erf": long_erf,
    "powf": np.power,
}


@functools.cache
def compiled(name, element):
    """Gives the function on vectors, on scalars in a loop, and on the state of a loop."""
    array, vector = f"memref<?x{element}>", f"vector<{LANES}x{element}>"

    def apply(x, y, type_):
        return f"math.{name} {x}{f', {y}' if name == 'powf' else ''} : {type_}"

    return em.parse(f"""
      func.func @f(%x: {array}, %y: {array}) -> ({array}, {array}, {array}) {{
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %lanes = arith.constant {LANES} : index
        %n = memref.dim %x, %c0 : {array}
        %vectors = memref.alloc(%n) : {array}
        %scalars = memref.alloc(%n) : {array}
        %states = memref.alloc(%n) : {array}
        scf.for %i = %c0 to %n step %lanes {{
          %a = vector.load %x[%i] : {array}, {vector}
          %b = vector.load %y[%i] : {array}, {vector}
          %r = {apply("%a", "%b", vector)}
          vector.store %r, %vectors[%i] : {array}, {vector}
        }}
        %first = memref.load %x[%c0] : {array}
        scf.for %i = %c0 to %n step %c1 iter_args(%state = %first) -> {element} {{
          %a = memref.load %x[%i] : {array}
          %b = memref.load %y[%i] : {array}
          %r = {apply("%a", "%b", element)}
          memref.store %r, %scalars[%i] : {array}
          %s = {apply("%state", "%b", element)}
          memref.store %s, %states[%i] : {array}
          %after = arith.addi %i, %c1 : index
          %wrapped = arith.remui %after, %n : index
          %next = memref.load %x[%wrapped] : {array}
          scf.yield %next : {element}
        }}
        return %vectors, %scalars, %states : {array}, {array}, {array}
      }}""").function("f")


def check(name, element, x, y):
    dtype = DTYPES[element]
    with np.errstate(all="ignore"):
        x, y = (np.resize(each, -(-len(each) // LANES) * LANES).astype(dtype) for each in (x, y))
        exact = REFERENCES[name](*(each.astype(np.longdouble) for each in (x, y)[: 1 + (name == "powf")]))
        rounded = exact.astype(dtype)
        finite = np.isfinite(rounded)
        ulp = np.spacing(np.minimum(np.abs(rounded), np.finfo(dtype).max / 2))
        for result in compiled(name, element)(x, y):
            np.testing.assert_array_equal(result[~finite], rounded[~finite])
            np.testing.assert_array_equal(np.signbit(result[exact == 0]), np.signbit(rounded[exact == 0]))
            errors = np.where(finite, np.abs(result - exact) / ulp, 0)
            worst = np.argmax(errors)
            assert errors[worst] <= 4, f"{name}({x[worst]!r}, {y[worst]!r})"


@pytest.mark.parametrize("element", DTYPES)
@pytest.mark.parametrize("name", REFERENCES)
def test_within_four_ulp(name, element):
    random, count, limits = np.random.default_rng(0), 4000, np.finfo(DTYPES[element])
    largest = float(np.log(limits.max))
    every_scale = np.exp(random.uniform(np.log(float(limits.smallest_subnormal)), largest, count))
    quarter_turns = np.round(10 ** random.uniform(0, 8, count)) * (math.pi / 2)
    x = np.concatenate(
        [
            *(random.uniform(-width, width, count) for width in (0.5, 2, 7, 1.1 * largest)),
            every_scale * random.choice([-1, 1], count),
            1 + random.normal(size=count) * 10 ** random.uniform(-12, 0, count),
            quarter_turns,
        ]
    )
    with np.errstate(all="ignore"):
        y = random.uniform(-1.05, 1.05, len(x)) * largest / np.log(np.abs(x))  # Powers over the whole range.
    check(name, element, x, np.where(x < 0, np.round(y), y))


@pytest.mark.parametrize("element", DTYPES)
@pytest.mark.parametrize("name", REFERENCES)
def test_special_values(name, element):
    limits = np.finfo(DTYPES[element])
    sizes = [0, limits.smallest_subnormal, limits.tiny, 0.5, 1, 2, 3, 2**24 + 2, 1e22, limits.max, np.inf, np.nan]
    special = [sign * float(size) for size in sizes for sign in (1, -1)]
    check(name, element, *np.array(list(itertools.product(special, special))).T)


@pytest.mark.parametrize("tuned", [True, False])
def test_library_functions_keep_their_accuracy_on_any_type(tuned):
    function = em.parse(
        """
        func.func @f(%x: f64, %h: f16) -> (f64, f64, f16, f64, f64) {
          %grid = vector.broadcast %x : f64 to vector<2x3xf64>
          %grown = math.expm1 %grid : vector<2x3xf64>
          %a = vector.extract %grown[1, 2] : f64 from vector<2x3xf64>
          %b = math.log1p %x : f64
          %c = math.exp %h : f16
          %s, %t = math.sincos %x : f64
          return %a, %b, %c, %s, %t : f64, f64, f16, f64, f64
        }""",
        tuned=tuned,
    ).function("f")
    assert function(1e-20, 1.0) == (1e-20, 1e-20, np.exp(np.float16(1)), 1e-20, 1.0)


def test_constant_powers():
    exponents = [-1.0, 0.0, 1.0, 2.0, 3.0, 4.0, 0.5]
    body = "".join(
        f"%e{i} = arith.constant {e} : f64\n %r{i} = math.powf %x, %e{i} : f64\n" for i, e in enumerate(exponents)
    )
    names, types = ", ".join(f"%r{i}" for i in range(len(exponents))), ", ".join(["f64"] * len(exponents))
    function = em.parse(f"func.func @f(%x: f64) -> ({types}) {{ {body} return {names} : {types} }}").function("f")
    with np.errstate(all="ignore"):
        for x in (1.7, -3.0, 0.0, np.inf, np.nan):
            np.testing.assert_allclose(function(x), np.power(x, exponents), rtol=1e-15)
