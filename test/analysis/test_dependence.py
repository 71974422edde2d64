"""Whether two iterations of a loop may touch one cell."""

import random
from collections import defaultdict
from itertools import product

import pytest

from enzyme_mlir.analysis.accesses import accesses_in
from enzyme_mlir.analysis.dependence import (
    Footprint,
    distance,
    is_reorderable,
    separation,
    separation_within,
    writes_are_disjoint,
)
from harness.analysed import nest

LOOP = "for i in range(n):"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (["x[i] = x[i] + y[i + 1]"], True),
        (["x[n - i] = s"], True),
        (["x[2 * i] = x[2 * i + 1]"], True),
        (["x[i] = x[n + i]"], True),
        (["a[i, at[i]] = s"], True),
        (["for j in range(m):", "x[i * m + j] = s"], True),
        (["t = empty(1)", "t[0] = s"], True),
        (["x[0] = s"], False),
        (["x[i] = x[i + 1]"], False),
        (["x[i * k] = s"], False),
        (["x[at[i]] = s"], False),
        (["a[i, k] = a[k, i]"], True),
        (["a[i, k] = a[k, i + 1]"], False),
        (["for j in range(m + 1):", "x[i * m + j] = s"], False),
    ],
)
def test_reordering(body, expected):
    with nest(LOOP, *body) as f:
        assert is_reorderable(f.loops[0]) == expected


def test_arguments_may_overlap():
    with nest(LOOP, "x[i] = y[i]", distinct=False) as f:
        assert not is_reorderable(f.loops[0])


@pytest.mark.parametrize(("offset", "expected"), [(2, True), (-2, False)])
def test_lanes_may_read_ahead_of_a_write(offset, expected):
    with nest(LOOP, f"x[i] = x[i + {offset}]") as f:
        loop, (load, store) = f.loops[0], accesses_in(f.function)
        assert distance(load, loop, store, loop) == offset
        assert is_reorderable(loop, in_lockstep=True) == expected


@pytest.mark.parametrize(
    ("statement", "exclusive", "expected"),
    [
        ("x[i + 1] = x[i + 1] * s", [], True),
        ("a[k, i] = a[m, i]", [], True),
        ("x[i] = y[0]", [0], True),
        ("x[i] = y[0]", [], False),
        ("x[i] = x[i - 1]", [], False),
        ("x[k] = s", [], False),
    ],
)
def test_disjoint_writes(statement, exclusive, expected):
    with nest(LOOP, statement) as f:
        loop, memory = f.loops[0], f.memory(exclusive)
        accesses = memory.outer_accesses(loop.op)
        assert writes_are_disjoint(accesses, memory, loop) == expected


def separation_of_all(f):
    return separation_within([*map(Footprint.of, f.graph.accesses_in(f.function))], f.loops[0])


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([LOOP, "t = x[i]"], 1),
        ([LOOP, "t = x[i - 1] + x[i + 1]"], 3),
        (["for i in range(0, n, 2):", "t = x[i - 1] + x[i + 1]"], 2),
        ([LOOP, "t = a[i, i] + a[i + 4, i + 1]"], 2),
        ([LOOP, "for j in range(i * 4, i * 4 + 4):", "t = x[j]"], 1),
        ([LOOP, "for j in range(0, 9, 2):", "t = x[j - i * 4]"], 3),
        ([LOOP, "t = x[k + i] + x[k + i + 1]"], 2),
        ([LOOP, "for j in range(m):", "t = x[i * m + j]"], 1),
        ([LOOP, "t = x[i] + x[i * 2]"], None),
        ([LOOP, "t = x[i] + y[i]"], None),
        ([LOOP, "for j in range(m):", "t = x[i + j]"], None),
    ],
)
def test_separation(lines, expected):
    with nest(*lines) as f:
        assert separation_of_all(f) == expected


def test_iterations_said_to_be_apart_never_meet():
    """Random pairs of indices, against the cells that a run of the nest touches."""
    rng, claims = random.Random(0), 0
    for _ in range(300):
        step, inner = rng.choice("112"), rng.choice(["m", "2", "i, i + 2", "i", "-1, 2", "0, m, 2", "i * m, i * m + m"])
        stride = rng.choice(["0", "1", "-1", "3", "-4", "m", "m", "(0 - m)", "(m + 1)", "k"])
        indices = [
            f"{rng.choice([stride] * 5 + ['1'])} * i + {rng.choice([0, 0, 1, 1, -1])} * j + {rng.choice('000112nk')}"
            for _ in range(2)
        ]
        loops = f"for i in range(0, n, {step}):", f"for j in range({inner}):"
        with nest(*loops, *(f"x[{index}] = s" for index in indices)) as f:
            one, two = map(Footprint.of, f.graph.accesses_in(f.function))
            claimed = separation([one], [two], f.loops[0])
        if claimed is None:
            continue
        claims += 1
        touched = [compile(f"[({each}, i) {loops[0][:-1]} {loops[1][:-1]}]", "nest", "eval") for each in indices]
        for n, m, k in product([2, 7], [-1, 1, 3], [-2, 0, 1]):
            first, second = (eval(each, {"n": n, "m": m, "k": k}) for each in touched)
            visitors = defaultdict(list)
            for cell, i in first:
                visitors[cell].append(i)
            gaps = [abs(i - other) // int(step) for cell, i in second for other in visitors[cell]]
            assert max(gaps, default=0) < claimed, (loops, indices, n, m, k)
    assert claims > 30
