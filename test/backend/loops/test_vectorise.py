"""Each loop runs as Python and as optimised code, at lengths on every side of the vector widths."""

from __future__ import annotations

import re

import numpy as np
import pytest

from enzyme_mlir.backend.vectorise import planning
from harness.loop_language import Integers, Matrix, Points, Vector, empty, exp, maximum, maxnum, minimum, sqrt
from harness.optimised import Optimised


def elementwise(x: Vector, y: Vector, scale: float):
    for i in range(len(x)):
        y[i] = scale * x[i] + y[i] * float(i)


def dot(x: Vector, y: Vector, s: float):
    for i in range(len(x)):
        s += x[i] * y[i]
    return s


def several_totals(x: Vector, k: Integers):
    high, low, difference, count = -9.0, 9.0, 1.0, 0
    for i in range(1, len(x)):
        high, low, difference, count = maximum(high, x[i]), minimum(x[i], low), difference - x[i], count + k[i]
    return high + 3.0 * low + 5.0 * difference + float(count)


def descending(x: Vector, y: Vector, n: int):
    for k in range(n):
        y[n - 1 - k] += x[k] * x[n - 1 - k]


def stepping(x: Vector, y: Vector):
    position = 0
    for i in range(1, len(x), 3):
        y[position] = exp(x[i])
        position += 1
    return float(position)


def branches(x: Vector, y: Vector, z: Vector):
    s = 0.0
    for i in range(len(x)):
        if x[i] > 0.0:
            s += sqrt(x[i])
            if i + 1 < len(x):
                y[i] = x[i + 1]
        else:
            z[i] += exp(x[i])
    return s


def guarded_division(k: Integers, y: Vector, n: int):
    for i in range(n):
        if k[i] != 0:
            y[i] = exp(float(n // k[i]) * 0.01)


def load_that_no_lane_takes(x: Vector, y: Vector, n: int):
    for i in range(n):
        y[i] = exp(x[i])
        if x[i] > 100.0:
            y[i] = x[n + 3]
        if x[i] < -100.0:
            y[i] = float(7 % (len(x) - n))


def gather_and_scatter(x: Vector, k: Integers, y: Vector):
    for i in range(len(k)):
        y[k[i]] += exp(x[k[i]])


def previous_value(x: Vector, y: Vector):
    older, old = 1.0, 2.0
    for i in range(len(x)):
        new = exp(x[i])
        y[i] = new + 2.0 * old + 3.0 * older
        older, old = old, new
    return older - old


def triangle(x: Vector, forces: Vector):
    s = 0.0
    for i in range(len(x)):
        for j in range(i):
            d = x[i] - x[j]
            s += d * d
            forces[i] += d
            forces[j] -= d
    return s


def interleaved(p: Points, forces: Points, flat: Vector):
    for i in range(len(p)):
        for j in range(i + 1, len(p)):
            d = exp(p[i, 0] - p[j, 2])
            forces[j, 1] += d
            forces[i, 1] -= d
            for k in range(p.shape[1]):
                forces[j, k] += p[j, k] * d
            if 3 * j + 1 < len(flat):
                flat[3 * j + 1] += d


def column_that_changes(p: Points, y: Vector):
    for i in range(len(p)):
        for j in range(i):
            y[j] += exp(-abs(p[j, 0]))
        p[i // 2, 0] = y[0]


def flat_rows(x: Vector, y: Vector, n: int):
    for i in range(n // 4):
        for j in range(4):
            y[i * 4 + j] = exp(x[i]) * float(j)


INNER = [
    *(elementwise, dot, several_totals, descending, stepping, branches, guarded_division, load_that_no_lane_takes),
    *(gather_and_scatter, previous_value, triangle, interleaved, column_that_changes),
]


def taped_recurrence(c: Vector, x: Vector, dc: Vector):
    s = 0.0
    for i in range(len(x)):
        tape, power = empty(len(c)), 1.0
        for j in range(len(c)):
            tape[j] = power
            power = power * 0.25 * x[i] + c[j]
        s += power
        for k in range(len(c)):
            dc[len(c) - 1 - k] += tape[len(c) - 1 - k] * power
    return s


def reused_rows(x: Matrix, q: Matrix, dx: Matrix, n: int):
    s = 0.0
    for point in range(n):
        for i in range(n):
            z = 0.0
            for j in range(i + 1):
                z = 0.5 * z + q[i, j] * x[point, j]
                dx[point, j] += z
            s += z * z
    return s


def private_winner(x: Matrix, y: Vector, n: int):
    for i in range(n):
        scores, best, winner = empty(n), -9.0, 0
        for j in range(n):
            scores[j] = exp(x[j, i])
            winner = j if x[j, i] > best else winner
            best = maximum(best, x[j, i])
        scores[winner] += 1.0
        if best > 1.0:
            scores[0] = 7.0
        z = 0.0
        for j in range(n):
            z = 0.5 * z + scores[j]
        y[i] = z


def ragged_rows(x: Vector, k: Integers, y: Vector):
    s = 0.0
    for i in range(len(k)):
        z, cell = 0.0, empty(1)
        cell[0] = x[i]
        for j in range(k[i]):
            z += x[j] * cell[0]
        e = exp(exp(exp(-z * z)) - exp(-abs(z)))
        s += e
        for j in range(k[i]):
            y[j] += e
    return s


def nearest_row(x: Matrix, c: Matrix, sums: Matrix, n: int):
    for i in range(n):
        z, nearest = 0.0, 0
        for k in range(n):
            z = exp(-abs(z + x[k, i]))
            nearest = k if z > 0.9 else nearest
        for j in range(n):
            sums[nearest, j] += x[i, j] - c[nearest, j]


def search_over_rows(x: Matrix, q: Matrix, n: int):
    best, winner = -1.0, -1
    for point in range(n):
        z = 0.0
        for i in range(n):
            for j in range(n):
                z = 0.5 * z + q[i, j] * x[point, j]
        winner = point if z > best else winner
        best = maximum(best, z)
    return best + 100.0 * float(winner)


OUTER = [nearest_row, search_over_rows, taped_recurrence, reused_rows, private_winner, ragged_rows]


def recurrence(x: Vector, s: float):
    for i in range(len(x)):
        s = 0.5 * s + x[i]
    return s


def prefix_sums(x: Vector, y: Vector):
    s = 0.0
    for i in range(len(x)):
        s += x[i]
        y[i] = s


def through_memory(x: Vector):
    for i in range(2, len(x)):
        x[i] = 0.5 * x[i - 2] + 1.0


def reads_what_it_accumulates(x: Vector, k: Integers):
    for i in range(len(x)):
        x[i] += 0.1 * exp(-abs(x[k[i]]))


def last_store_wins(x: Vector, k: Integers, y: Vector):
    for i in range(len(x)):
        y[k[i]] = exp(x[i])


def overlapping_rows(x: Vector, y: Vector, n: int):
    for i in range(n // 3 - 1):
        z = x[i]
        for j in range(4):
            z = exp(-z * z)
            y[i * 3 + j] = z


def doubled_total(x: Vector):
    s = 0.0
    for i in range(len(x)):
        s = s + s + x[i]
    return s


def restarted_total(x: Vector):
    s = 0.0
    for i in range(len(x)):
        s = s + x[i] if x[i] > -1.0 else 0.0
    return s


def swapped(x: Vector):
    a, b = 1.0, 2.0
    for i in range(len(x)):
        a, b = b, a
        x[i] = exp(x[i]) * a


def driven_recurrence(x: Vector, y: Vector, s: float):
    for i in range(len(x)):
        s = 0.5 * s * exp(-abs(x[len(x) - 1 - i])) + exp(-abs(y[i]))
        y[(i + 1) % len(x)] = s
    return s


ORDERED = [
    *(recurrence, prefix_sums, through_memory, reads_what_it_accumulates, last_store_wins, overlapping_rows),
    *(doubled_total, restarted_total, swapped, driven_recurrence),
]


def first_greatest(x: Vector):
    best, winner = -1.0, -1
    for i in range(len(x)):
        winner = i if x[i] > best else winner
        best = maximum(best, x[i])
    return best + 100.0 * float(winner)


def last_least(x: Vector):
    best, prize = 1.0, 0.5
    for i in range(len(x)):
        best, prize = (x[i] if best >= x[i] else best), (float(i) if best >= x[i] else prize)
    return best + 100.0 * prize


def keeps_unless_beaten(x: Vector):
    best, winner = -1.0, -1
    for i in range(len(x)):
        winner = winner if best >= x[i] else i
        best = maxnum(best, x[i])
    return best + 100.0 * float(winner)


SEARCHES = [first_greatest, last_least, keeps_unless_beaten]
ALL = [*INNER, *OUTER, *ORDERED, *SEARCHES, flat_rows]


@pytest.fixture(scope="module", params=[32, 64])
def optimised(request):
    return Optimised.of(ALL, register_bytes=request.param)


def named(functions):
    return pytest.mark.parametrize("function", functions, ids=lambda function: function.__name__)


@named([*INNER, *SEARCHES])
def test_independent_iterations_are_vectorised(optimised, function):
    assert optimised.is_vectorised(function)
    optimised.check_lengths(function)


def test_a_large_body_has_its_tail_as_written(monkeypatch):
    monkeypatch.setattr(planning, "_LARGE_BODY", 1)
    functions = [several_totals, descending, branches, gather_and_scatter, previous_value]
    optimised = Optimised.of(functions)
    for function in functions:
        assert optimised.is_vectorised(function)
        optimised.check_lengths(function)
    assert "maskedload" not in optimised.text["several_totals"]


@named(OUTER)
def test_the_outer_loop_is_vectorised_where_the_inner_cannot_be(optimised, function):
    outermost = re.findall(r"^  \S.*scf\.for.*|^  scf\.for.*", optimised.text[function.__name__], re.MULTILINE)
    assert any("step %c1 " not in loop for loop in outermost)
    optimised.check_lengths(function, (0, 1, 3, 17, 37))


@named(ORDERED)
def test_dependent_iterations_keep_their_order(optimised, function):
    optimised.check_lengths(function)


def test_a_recurrence_has_its_independent_functions_computed_ahead(optimised):
    functions = [line for line in optimised.text["driven_recurrence"].splitlines() if "math.exp" in line]
    assert functions
    assert all("vector<" in line for line in functions)
    optimised.check_lengths(driven_recurrence, (127, 128, 129, 300))


def test_a_long_loop_is_peeled_to_align_it(optimised):
    optimised.check_lengths(several_totals, (256, 257, 301))


def test_strided_cells_that_are_swept_repeatedly_become_neighbours(optimised):
    assert "gather" not in optimised.text["interleaved"]


def test_flattened_indices(optimised):
    optimised.check_lengths(flat_rows)


@named(SEARCHES)
def test_a_search_settles_ties_and_nans_as_written(optimised, function):
    rng = np.random.default_rng(0)
    for values in ([-1, 0, 1], [-2, -1, 2], [-3, -0.0, 0.0], [np.nan, 1, 2, 3, 0.5], [np.inf, -np.inf, 1]):
        for length in (5, 16, 23, 67):
            optimised.check(function, rng.choice(np.array(values, float), length))


def test_arrays_that_may_overlap_keep_their_order():
    optimised = Optimised.of([elementwise], distinct=False)
    ours, theirs = np.arange(41.0), np.arange(41.0)
    optimised.run("elementwise", ours[:-1], ours[1:], 0.5)
    elementwise(theirs[:-1], theirs[1:], 0.5)
    np.testing.assert_allclose(ours, theirs)
