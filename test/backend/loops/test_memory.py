"""Stencils, cells kept in registers, hoisted buffers and dead work."""

from __future__ import annotations

import numpy as np
import pytest

from harness.loop_language import Matrix, Vector, empty, exp
from harness.optimised import Optimised


def three_points(x: Vector, y: Vector):
    for i in range(1, len(x) - 1):
        y[i - 1] += x[i]
        y[i] -= 2.0 * x[i]
        y[i + 1] += 3.0 * x[i]
        y[i] += x[i - 1]


def backwards_with_a_gap(x: Vector, y: Vector, n: int):
    for k in range(n - 3):
        y[n - 1 - k] += x[k]
        y[n - 4 - k] += 2.0 * x[k]


def five_points(x: Matrix, y: Matrix, n: int):
    for i in range(1, n - 1):
        for j in range(1, n - 1):
            y[i - 1, j] += x[i, j]
            y[i + 1, j] += 2.0 * x[i, j]
            y[i, j - 1] += 3.0 * x[i, j]
            y[i, j + 1] += 4.0 * x[i, j]
            y[i, j] -= x[i, j]


def stencil_that_is_read(x: Vector, y: Vector):
    for i in range(1, len(x) - 1):
        y[i + 1] += 0.5 * y[i]
        y[i - 1] += x[i]


def fixed_cell_that_is_read(x: Vector, y: Vector, n: int):
    for i in range(n):
        y[n - 1] += x[i] + 0.1 * y[i]


def fixed_cell_of_an_empty_loop(x: Vector, y: Vector, n: int):
    for i in range(n - 100):
        y[n] += x[i]


def fixed_cells_under_branches(x: Vector, y: Vector, n: int):
    for i in range(n):
        if x[i] > 0.0:
            y[n - 1] += x[i]
            if x[i] > 100.0:
                y[n] += 1.0
        else:
            y[0] -= exp(x[i])


def stores_that_may_be_read(x: Vector, y: Vector, n: int):
    for i in range(n):
        old = y[i]
        y[i] = 0.0
        y[i] = 1.0
        x[i] = y[n - 1 - i] + y[i]
        y[n - 1 - i] = 2.0
        x[i] += y[i]
        y[i] = old


def handed_over(x: Vector, y: Vector, z: Vector):
    for _ in range(2):
        for i in range(len(x) - 1):
            y[i] += x[i + 1]
            x[i + 1] = z[i]
        for i in range(len(x) - 1):
            x[i] += 0.5 * y[i]


def copied_back(x: Vector, y: Vector):
    t = empty(len(x))
    for _ in range(2):
        for i in range(3, len(x) - 1):
            t[i] = x[i - 3] - x[i - 1] * y[i] + x[i + 1]
        for i in range(3, len(x) - 1):
            x[i] = 0.5 * t[i]


def copied_back_downwards(x: Vector, y: Vector, n: int):
    for _ in range(2):
        for i in range(2, n):
            y[i] = x[n - i + 1] + x[n - i]
        for i in range(2, n):
            x[n - i] = y[i]


def zero_between_steps(x: Vector, y: Vector):
    t = empty(len(x))
    for i in range(len(x)):
        t[i] = 0.0
    for _ in range(3):
        for i in range(len(x)):
            t[i] += x[i]
        for i in range(len(x)):
            y[i] += t[i] * x[i]
            t[i] = 0.0


def nearly_constant(x: Vector, y: Vector):
    two_values = empty(len(x))
    added_to = empty(len(x))
    for i in range(len(x)):
        two_values[i] = 0.5
        added_to[i] = 0.5
    for i in range(len(x) - 1):
        if x[i] > 0.0:
            two_values[i] = 0.25
            added_to[i] += 0.5
    for i in range(len(x)):
        y[i] = two_values[i] * x[i] + added_to[i]


def needs_a_later_iteration(x: Vector, y: Vector):
    for _ in range(2):
        for i in range(len(x) - 1):
            y[i] = 0.5 * x[i]
        for i in range(len(x) - 1):
            x[i] += y[i + 1]


def overwrites_what_is_still_needed(x: Vector, y: Vector):
    for _ in range(2):
        for i in range(1, len(x) - 1):
            y[i] = x[i - 1] - x[i + 1]
        for i in range(1, len(x) - 1):
            x[i] = 0.5 * y[i]


def shifts(x: Vector, y: Vector):
    for i in range(len(x) - 1):
        x[i] = 0.5 * x[i + 1]
    for i in range(len(x) - 1):
        y[i] = 1.0 + x[i]
        x[i] = 0.5 * y[i + 1]


def buffers_that_cannot_be_one(x: Vector, n: int):
    early, mirrored, first, second = empty(n), empty(n), empty(n), empty(n)
    for i in range(n):
        first[i] = exp(x[i])
        second[i] = 2.0 * x[i]
    for i in range(n):
        early[i] = 1.0 + x[i]
        x[i] = first[i]
    for i in range(n):
        mirrored[i] = second[n - 1 - i]
    for i in range(n):
        x[i] += early[n - 1 - i] * mirrored[i]


def store_between_load_and_update(x: Vector, y: Vector, n: int):
    for i in range(n):
        old = y[i]
        y[n - 1 - i] = x[i]
        y[i] = old + 1.0


def scratch(x: Vector, n: int):
    s = 1.0
    for i in range(n):
        window = empty(n - 1)
        for j in range(n - 1):
            window[j] = s * x[j]
        s = x[i]
        for j in range(n - 1):
            s = 0.5 * s + 0.1 * window[j]
    return s


def filled_then_added_to(x: Matrix, n: int):
    whole, partly, read = empty(n, n), empty(n), empty(n)
    for i in range(n):
        partly[i] = 3.0
        read[i] = 4.0
    for i in range(n):
        for j in range(n):
            whole[i, j] = 2.0
    for i in range(1, n):
        partly[i] += x[0, i]
    for i in range(n):
        read[i] += read[n - 1 - i]
    for i in range(n):
        for j in range(n):
            whole[i, j] += x[i, j]
    for i in range(n):
        for j in range(n):
            x[i, j] = whole[j, i] * partly[i] + read[j]


def repeating_tape(a: Matrix, x: Vector, y: Vector, n: int):
    same, differs = empty(2, n, n), empty(2, n, n)
    for t in range(2):
        for r in range(n):
            for j in range(n):
                same[t, r, j] = 2.0 * x[j]
                differs[t, r, j] = y[j]
            y[r] += a[r, t % n]
        for j in range(n):
            x[j] = y[j]
    for t in range(2):
        for r in range(n):
            for j in range(n):
                a[r, j] += same[1 - t, r, j] * differs[t, r, j]


def taken_and_cleared(x: Vector, y: Vector, n: int):
    for i in range(n):
        taken = 1.0
        if x[i] > 0.0:
            taken = y[i]
            y[i] = 0.0
        x[i] = taken


def unused(x: Vector):
    log, ignored, s = empty(len(x)), 0.0, 0.0
    for i in range(len(x)):
        ignored = exp(ignored) + x[i]
        log[i] = ignored
        log[0] += log[i]
        s += x[i]
    return s


ALL = [
    buffers_that_cannot_be_one,
    *(handed_over, needs_a_later_iteration, overwrites_what_is_still_needed, shifts),
    *(copied_back, copied_back_downwards),
    stores_that_may_be_read,
    *(three_points, backwards_with_a_gap, five_points),
    *(stencil_that_is_read, fixed_cell_that_is_read, fixed_cell_of_an_empty_loop),
    *(
        fixed_cells_under_branches,
        store_between_load_and_update,
        scratch,
        filled_then_added_to,
        repeating_tape,
        taken_and_cleared,
        unused,
        zero_between_steps,
        nearly_constant,
    ),
]


@pytest.fixture(scope="module")
def optimised():
    return Optimised.of(ALL)


@pytest.mark.parametrize("function", ALL)
def test_results_are_unchanged(optimised, function):
    optimised.check_lengths(function)


@pytest.mark.parametrize(("function", "rows"), [(three_points, 1), (backwards_with_a_gap, 1), (five_points, 3)])
def test_a_stencil_stores_each_row_once(optimised, function, rows):
    assert optimised.text[function.__name__].count("vector.store") == rows


def test_a_stencil_does_not_spread_an_infinity(optimised):
    x = np.ones(40)
    x[20] = np.inf
    optimised.check(backwards_with_a_gap, x, np.ones(40), 40)


def test_a_working_buffer_is_allocated_once(optimised):
    text = optimised.text["scratch"]
    assert text.index("memref.alloc") < text.index("scf.for")


def test_a_fill_joins_the_first_accumulation(optimised):
    assert "arith.constant dense<2.0" in optimised.text["filled_then_added_to"]  # Now a term, and no longer stored.
    assert "arith.constant 2.0" not in optimised.text["filled_then_added_to"]


def test_a_tape_loses_an_axis_along_which_it_repeats(optimised):
    allocations = [line.split(" : ")[-1] for line in optimised.text["repeating_tape"].splitlines() if ".alloc" in line]
    assert sorted(allocations) == ["memref<2x?x?xf64>", "memref<2x?xf64>"]


def test_a_masked_load_stays_before_the_store_that_clears_it_when_llvm_vectorises():
    Optimised.of([taken_and_cleared], distinct=False).check_lengths(taken_and_cleared)


def test_light_loops_in_a_time_step_are_fused(optimised):
    assert optimised.text["handed_over"].count("step %c16") == 1
    optimised.check_lengths(handed_over, (257, 300))


def test_a_stencil_and_its_copy_back_become_one_loop_in_place(optimised):
    assert "alloc" not in optimised.text["copied_back"] and "vector.shuffle" in optimised.text["copied_back"]


def test_a_buffer_that_is_zero_between_steps_is_removed(optimised):
    assert "alloc" not in optimised.text["zero_between_steps"]


def test_work_that_only_feeds_itself_is_removed(optimised):
    assert "alloc" not in optimised.text["unused"]
    assert "exp" not in optimised.text["unused"]
