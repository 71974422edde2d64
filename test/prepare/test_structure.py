"""Lifting nests what follows each early exit, so these give the deepest programs that the sweeps meet."""

import math

import pytest

import enzyme_mlir as em
from harness.derivatives import Derivatives, check


def early_exits(count):
    steps = (
        f"""%x{n + 1} = math.sin %x{n} : f64
        %done{n} = arith.cmpf olt, %x{n + 1}, %limit : f64
        cf.cond_br %done{n}, ^exit{n}, ^next{n}
        ^exit{n}: %r{n} = arith.mulf %x{n + 1}, %x0 : f64
        return %r{n} : f64
        ^next{n}:"""
        for n in range(count)
    )
    return "\n".join(["func.func @f(%x0: f64, %limit: f64) -> f64 {", *steps, f"return %x{count} : f64", "}"])


def test_a_chain_of_early_exits_grows_linearly():
    check(early_exits(22), 1.0, 0.36, plans=[True])  # It takes one of the last exits.
    short, long = (Derivatives(early_exits(count), 1.0, 0.0, modes=["reverse"]).text for count in (20, 50))
    assert long.count("f64") < 2.5 * short.count("f64")


def depth_of(text):
    return max(len(line) - len(line.lstrip()) for line in text.splitlines()) // 2


def iterated_sine(times):
    """Its value and its derivative at 1."""
    x, slope = 1.0, 1.0
    for _ in range(times):
        x, slope = math.sin(x), slope * math.cos(x)
    return x, slope


def test_a_long_chain_is_made_shallow():
    gradient = em.parse(early_exits(40)).grad("f")
    assert depth_of(gradient.mlir) < 16
    for times in range(1, 41):
        x, slope = iterated_sine(times)
        assert gradient(1.0, x + 1e-9) == pytest.approx(slope + x)
    assert gradient(1.0, 0.0) == pytest.approx(slope)


@pytest.mark.parametrize(("buffer", "is_cut"), [("%out", True), ("%own", False)])
def test_a_chain_without_results_is_cut_unless_a_reference_would_cross(buffer, is_cut):
    """Each level uses the value of the one before it, and that of the second."""
    levels = (
        f"""%own{n or ""} = memref.alloca(%n) : memref<?xf64>
        %v{n + 2} = math.sin %v{n + 1} : f64
        memref.store %v{n + 2}, {buffer}[%c0] : memref<?xf64>
        %again{n} = memref.load {buffer}[%last] : memref<?xf64>
        %p{n} = arith.mulf %again{n}, %v2 : f64
        memref.store %p{n}, %out[%c0] : memref<?xf64>
        %goes_on{n} = arith.cmpf ogt, %v{n + 2}, %limit : f64
        scf.if %goes_on{n} {{"""
        for n in range(36)
    )
    text = f"""func.func @f(%v0: f64, %limit: f64, %n: index, %last: index) -> f64 {{
      %c0 = arith.constant 0 : index
      %out = memref.alloca(%n) : memref<?xf64>
      %v1 = math.sin %v0 : f64
      %enters = arith.cmpf ogt, %v1, %limit : f64
      scf.if %enters {{ {" ".join(levels)} {"}" * 37}
      %r = memref.load %out[%c0] : memref<?xf64>
      return %r : f64
    }}"""
    gradient = em.parse(text).grad("f")
    assert (depth_of(gradient.mlir) < 20) == is_cut
    for times in (2, 11, 20, 37):
        (x, slope), (second, second_slope) = iterated_sine(times), iterated_sine(2)
        assert gradient(1.0, x + 1e-9, 1, 0) == pytest.approx(slope * second + x * second_slope)
