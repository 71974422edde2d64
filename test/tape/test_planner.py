"""What the planner stores. That its derivatives are right is shown by running them, in `autodiff/test_programs.py`."""

import itertools
import random
import re

import numpy as np
import pytest

from enzyme_mlir.tape.mincut import SINK, SOURCE, source_side
from harness.cases import cases_in
from harness.derivatives import Derivatives, check
from harness.loop_language import translate

CASES = {case.name: case for name in ("core", "memory", "corners") for case in cases_in(name)}


def gradient_of(source, *arguments, **options):
    text = Derivatives(source, *arguments, modes=["gradient"], **options).text
    return text.partition("func.func private @diffef(")[2].partition("func.func")[0]


def gradient_of_case(name, **options):
    return gradient_of(CASES[name].source, *CASES[name].arguments, **options)


SUM_OF_PAIRS = """
def f(x: Vector):
    total = 0.0
    for i in range(len(x)):
        for j in range(i):
            total = total + sqrt(x[i] * x[j])
    return total
"""
PENDULUM = """
def f(x: float, n: int):
    v = 0.0
    for t in range(n):
        v = v - 0.1 * sin(x)
        x = x + 0.1 * v
    return x
"""
LARGEST = """
def f(x: Vector):
    top = 0.0
    for i in range(len(x)):
        top = maximum(top, exp(x[i]))
    return top
"""


def test_a_sum_needs_no_tape_and_no_first_run():
    text = gradient_of(translate(SUM_OF_PAIRS), [1.0, 2.0])
    assert "memref.alloc" not in text
    assert text.count("scf.for") == 2


def test_a_recurrence_stores_only_what_its_partials_need():
    assert gradient_of(translate(PENDULUM), 1.0, 3).count("memref.alloc") == 1


def test_a_maximum_reverses_only_its_winner():
    text = gradient_of(translate(LARGEST), [1.0, 2.0])
    assert "memref.alloc" not in text
    assert text.count("scf.for") == 1


@pytest.mark.parametrize("name", ["triangular_nest", "sparse_rows_with_a_recurrence"])
def test_a_ragged_nest_allocates_outside_its_loops(name):
    assert set(re.findall(r"^( *)%\w+ = memref.alloc", gradient_of_case(name), re.M)) == {"    "}


FACTORS = """
def f(a: Matrix, n: int):
    for i in range(n):
        for j in range(i):
            for k in range(j + LAG):
                a[i, j] = a[i, j] - 0.1 * a[i, k] * a[k, j]
    return 0.0
"""
SHRINKING = """
def f(a: Matrix, n: int):
    for i in range(n):
        for j in range(n):
            for k in range(i + LAG, n):
                a[i, j] = a[i, j] + 0.1 * sin(a[k, j])
    return 0.0
"""


@pytest.mark.parametrize(
    ("source", "lag", "tapes"),
    [
        (FACTORS, 0, []),
        (FACTORS, 1, ["?xf64"]),
        (SHRINKING, 1, ["?x?xf64"]),
        (SHRINKING.replace("i + LAG", "LAG"), 0, ["?x?x?xf64"]),
    ],
    ids=["final", "not final", "each cell once", "a cell changes between reads"],
)
def test_only_what_is_overwritten_is_taped(source, lag, tapes):
    text, matrix = translate(source.replace("LAG", str(lag))), np.arange(16).reshape(4, 4) / 16
    assert re.findall(r"memref.alloc.* : memref<([?x]+f64)>", gradient_of(text, matrix, 4)) == tapes
    check(text, matrix, 4)


def test_without_a_plan_everything_is_pushed():
    assert "push" not in gradient_of_case("uneven_step")
    assert "push" in gradient_of_case("uneven_step", plan=False)


def test_affine_loops_stay_affine():
    text = gradient_of_case("affine_stencil")
    assert (text.count("affine.for"), text.count("affine.if"), text.count("scf.")) == (2, 2, 0)


def test_fast_math_can_be_turned_off():
    assert "fastmath<reassoc,nsz,arcp,contract>" in gradient_of_case("arithmetic")
    assert "fastmath" not in gradient_of_case("arithmetic", fast_math=False)


@pytest.mark.parametrize("seed", range(30))
def test_the_cut_is_minimal(seed):
    choices, vertices = random.Random(seed), 8
    edges = [(choices.randrange(vertices), choices.randrange(vertices), choices.randrange(9)) for _ in range(24)]

    def price(side):
        return sum(capacity for tail, head, capacity in edges if side[tail] and not side[head])

    found = source_side(vertices, edges)
    assert found[SOURCE] and not found[SINK]
    assert price(found) == min(price((True, False, *rest)) for rest in itertools.product([True, False], repeat=6))
