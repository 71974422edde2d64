"""What the speed of translated code rests on."""

import collections

import numpy as np

from enzyme_mlir import dialect
from enzyme_mlir.frontend.python.translation import Request, translate
from enzyme_mlir.ir.traversal import ancestors, walk
from harness.counted import CountedProgram

X = np.linspace(0, 1, 10)


def ops_of(function, *arguments):
    """How many there are of each name: in all, and inside loops. `carried` counts the memrefs that loops carry."""
    everywhere, in_loops = collections.Counter(), collections.Counter()
    with dialect.new_context():
        module = translate(Request(function, arguments, {})).module
        module.operation.verify()
        for op in walk(module.operation):
            everywhere[op.name] += 1
            in_loops[op.name] += any(each.name in ("scf.for", "scf.while") for each in ancestors(op))
            if op.name in ("scf.for", "scf.while"):
                everywhere["carried"] += sum("memref" in str(result.type) for result in op.results)
    return everywhere, in_loops


def test_an_expression_is_one_loop_with_no_temporaries():
    everywhere, _ = ops_of(lambda a, b: np.sum(np.sin(a[1:]) * (b[1:] - b[:-1]) ** 2), X, X)
    assert (everywhere["scf.for"], everywhere["memref.alloc"]) == (1, 0)


def test_a_time_loop_makes_no_arrays():
    def wave(speed, steps):
        before, now = np.zeros_like(speed), speed * 2
        for _ in range(steps):
            before[1:-1] = 2 * now[1:-1] - before[1:-1] + speed[1:-1] * np.diff(now, 2)
            before, now = now, before
        return now.sum()

    _, in_loops = ops_of(wave, X, 5)
    assert in_loops["memref.alloc"] == in_loops["cf.assert"] == 0


def test_plain_loops_have_no_checks():
    def plain(a, out):
        count = 0
        for i in range(1, len(a) - 1):
            for j in range(i):
                out[i] += a[i + 1] * a[j - 1] - a[-1]
            count += 2
        return count

    assert ops_of(plain, X, X)[1]["cf.assert"] == 0


def test_a_list_has_its_room_before_a_counted_loop():
    def squares(a, observed):
        found = []
        for x in a:
            for y in a:
                found.append(x * y)
        return np.sum((np.array(found) - observed) ** 2)

    everywhere, in_loops = ops_of(squares, X, np.ones(100))
    assert everywhere["carried"] == in_loops["memref.alloc"] == in_loops["scf.if"] == in_loops["cf.assert"] == 0


def test_a_sum_that_starts_at_zero_has_no_branch():
    everywhere, _ = ops_of(lambda rows: sum(row * row for row in rows), np.ones((3, 4)))
    assert everywhere["scf.if"] == everywhere["carried"] == 0


def test_buffers_that_change_hands_are_freed_once():
    def churn(x, steps):
        first = np.full(3, x)
        older, u, kept = first, first + 1, []
        for i in range(steps):
            u[0] += 1
            older, u = u[::-1], (older if i % 3 == 0 else u[1:].sum() * older / 9)
            if u[1] > 0:
                kept.append(u + 0)
            if i == 30:
                return u[0]
        return first.sum() + np.array(kept).sum()

    with dialect.new_context():
        program = CountedProgram(translate(Request(churn, (0.5, 20), {}, may_assume=False)).module)
    for steps in (0, 1, 20, 40):
        assert np.isclose(program("main", 0.5, steps), churn(0.5, steps))
