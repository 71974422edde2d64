"""Python's statements, containers and classes compute what CPython does."""

import copy
import dataclasses
import enum
import functools
import itertools
import math

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir.support.trees import flatten

CASES = {}
ERRORS = (IndexError, OverflowError, TypeError, ValueError, ZeroDivisionError)


def cells(*shape):
    return np.random.default_rng(shape).uniform(-1, 1, shape)


A, B, M = cells(6), cells(6, 1)[:, 0] + 0.1, cells(3, 6)


def on(*calls):
    """Register a function with the arguments of some calls."""

    def register(function):
        CASES[function.__name__] = function, [each if isinstance(each, tuple) else (each,) for each in calls]
        return function

    return register


def outcome_of(function, arguments):
    """The result, with the arguments as they are afterwards; or the class of the exception."""
    try:
        return function(*(arguments := copy.deepcopy(arguments))), arguments
    except ERRORS as error:
        return next(kind for kind in ERRORS if isinstance(error, kind))


# Jumps.


@on(A, A[:2] * 0.1, A[:0])
def break_continue_and_else(a):
    total = 0.0
    for i, v in enumerate(a):
        if v > 0.5:
            break
        if v < -0.5:
            continue
        total += v * i
    else:
        total = -total
    return total


@on((A, 0.1), (A, 9.0))
def return_from_nested_loops(a, limit):
    for i in range(len(a)):
        for j in range(i):
            if a[i] * a[j] > limit:
                return a[:i] * 2
    return a + 1


@on(2.0)
def newton(y):
    root, steps = y, 0
    while (error := root * root - y) > 1e-12:
        root, steps = root - error / (2 * root), steps + 1
    return root, steps


def checked_half(a, x):
    if x < -5:
        raise ValueError("low")
    if x > 5:
        raise IndexError(f"high: {x}")
    return a[: int(x)]


@on((A, 3.0), (A, 6.0), (A, -6.0))
def values_that_follow_two_checks(a, x):
    return checked_half(a, x)[1:].sum()


# Variables that change kind.


@on((M, 2), (M, 0))
def sum_that_starts_as_a_number(m, rows):
    total = 0
    for i in range(rows):
        total = total + m[i]
    return total


@on(M)
def sums_of_no_rows(m):
    out = np.empty_like(m)
    for i in range(len(m)):
        before = positive = 0
        for j in range(i):
            before = before + m[j]
            if m[j, 0] > 0:
                positive += m[j]
        out[i] = before - 2 * positive + np.sum(before)
    return out


@on((A, 0.0), (A, 5.0))
def none_until_found(a, limit):
    found = previous = None
    rise = 0.0
    for i in range(len(a)):
        if i > 0:
            rise += abs(a[i] - previous)
        previous = a[i]
        if a[i] > limit and (found is None or a[i] > a[found]):
            found = i
    return rise, -1 if found is None else found


@on((A, 1.0), (A, -1.0))
def none_is_used(a, x):
    scale = 2.0 if x > 0 else None
    return a * scale


@on((A, 1.0), (A, -1.0))
def function_that_a_branch_chooses(a, x):
    if x > 0:

        def activation(v):
            return v * x
    else:
        activation = np.tanh
    return activation(a)


@on((A, 3))
def closures_in_a_loop(a, steps):
    def scaled():
        return a * scale

    scale = 1.0
    for i in range(steps):
        shifted = scaled() + i
        inner = lambda: shifted  # noqa: B023, E731
        outer = lambda: inner().sum()  # noqa: B023, E731
        scale = outer()
    return scaled(), [f() for f in [lambda: j for j in (1, 2)]]  # noqa: B023


# Arrays with several names.


@on((M, 1.0), (M, -1.0))
def views_that_meet(m, x):
    row = m[0] if x > 0 else m[2, ::-1]
    row[1:] += row[:-1]
    return m.sum(axis=1), row


@on((M, 3))
def views_that_are_swapped(m, steps):
    old, new = m[0], m[1]
    for _ in range(steps):
        new[1:-1] = old[2:] - old[:-2]
        old, new = new, old
    return m * old


@on((A, B, 4), (A, B, 0))
def arguments_that_are_rebound_and_written(before, now, steps):
    for i in range(steps):
        before[0], now[-1] = i, 0.5
        before, now = now, np.sin(now) - before
    return before + now


@on((A, 4))
def older_name_of_a_carried_array(a, steps):
    u = a + 1
    for _ in range(steps):
        a[0] += 1
        a, u = u, u * 2
    return a - u


@on(A)
def shrinking_argument(a):
    while len(a) > 1:
        a[0] += 1
        a = a[1:] * a[:-1]
    return a


@on(A)
def overlapping_updates(a):
    a[1:] = a[:-1] * 2
    a[:-1] += a[1:]
    before = a + 1
    a[::-1] = a
    return before


@on(A)
def assigned_shape(a):
    b = c = a * 2
    b.shape = (2, -1)
    return b, c


# Containers.


@on((A, 3))
def state_that_is_replaced_and_changed(a, steps):
    state = {"u": a, "t": 0.0}
    for _ in range(steps):
        state["t"] += 0.5
        state = {"u": state["u"] * state["t"], "t": state["t"]}
        if state["t"] > 9:
            return state
    state["t"] = -1.0
    return state


@on(1.0, -1.0)
def changed_on_one_path_and_replaced_on_the_other(x):
    state = {"t": 0.0}
    if x > 0:
        state["t"] = x
    else:
        state = {"t": 2 * x}
    return state


@on(({"w0": M, "w1": M.T * 2, "b0": 0.5, "b1": 1.5}, A, 2))
def keys_that_are_spelt(weights, x, layers):
    for i in range(layers):
        x = np.tanh(weights[f"w{i}"] @ x + weights["b" + str(i)] * weights["b%d" % i])  # noqa: UP031
    return x


@on(A)
def list_that_changes_while_it_is_read(a):
    numbers, total = [a[0], a[1], a[2]], 0.0
    for i, number in enumerate(numbers):
        numbers[min(i + 1, 2)] += number
        total += number
    return total


@on(([M, M.T], A))
def while_over_layers(layers, x):
    i = 0
    while i < len(layers):
        x, i = layers[i] @ x, i + 1
    return x


# Lists that are built as the function runs.


@on((A, 20), (A, 0))
def history_of_a_counted_loop(u, steps):
    states, times = [u], []
    for i in range(steps):
        states.append(states[-1] * 0.9 + i)
        times.append(0.5 * i)
    return np.array(states), np.stack(states).sum(), times, len(times), sum(times, 0.0)


@on((A, 1e-3), (A, 9.0))
def history_of_a_while(u, tolerance):
    history = [(0, u.max(), u)]
    while np.abs(u).max() > tolerance:
        u = u * 0.7
        history.append((len(history), u.max(), u))
    return history, [peak for _, peak, _ in history[1:]]


@on((A, 25))
def every_third_frame(u, steps):
    frames = []
    for step in range(steps):
        u[1:] += 0.1 * u[:-1]
        if step % 3 == 0:
            frames.append(u.copy())
    return np.array(frames)


@on(M)
def comprehensions(m):
    rows = [[v * v for v in row] for row in m]
    positive = [(v, i) for i, row in enumerate(m) for v in row if v > 0]
    return (
        np.array(rows),
        rows,
        np.array(positive),
        {key: m[0, i] for i, key in enumerate("ab")},
        max(positive),
        sorted(m[0]),
    )


@on((A, B))
def table_of_lists(a, b):
    cost = [[0] * (len(b) + 1) for _ in range(len(a) + 1)]
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            cost[i][j] = abs(a[i - 1] - b[j - 1]) + min(cost[i - 1][j], cost[i][j - 1], cost[i - 1][j - 1])
    return cost[-1][-1]


@on((M, 2))
def items_that_are_written_in_place(m, depth):
    rows = [row * 2 for row in m]
    cube = [[[0.0 for _ in row] for row in m] for _ in range(depth)]
    for i in range(len(m)):
        rows[i] += rows[i - 1]
        cube[-1][i][i] = rows[i][0]
    return rows, cube


@on((5, 3), (1, 2))
def lists_as_arrays(n, steps):
    old, new = [0.0] * n, [1.0] * n
    for _ in range(steps):
        for i in range(1, n):
            new[i] = old[i - 1] + 1
        old, new = new, old
    return [0.5, *old[:1]] + [x + y for x, y in zip(old, reversed(new), strict=True)]


@on(A)
def stack(a):
    pending, order = [0], []
    while pending:
        node = pending.pop()
        order += [a[node]]
        pending.extend(child for child in (2 * node + 1, 2 * node + 2) if child < len(a))
    return order


@on(A)
def queue(a):
    path = []
    for i, v in enumerate(a):
        path.insert(0 if v > 0 else -1, (i, a * v))
    return path.pop(1), path


@on((A, 3))
def pyramid(a, levels):
    sizes = []
    for _ in range(levels):
        a = a[::2]
        sizes.append(a)
    return sizes


@on(A, A[:0])
def generators_are_lazy(a):
    doubled = (2 * v for v in a)
    a[:] += 1
    stops_in_time = any(a[i] > -5 for i in range(len(a) * 2))
    return sum(doubled, 0.0), stops_in_time, all(v > 0.5 for v in a if v > 1), max(a, key=abs, default=0.0)


# Builtins.


@on((2.675, 7), (0.5, -7), (0.0, 1), (1e200, 1))
def arithmetic_of_python(x, n):
    return round(x, 2), divmod(n, 2), divmod(x, 0.3)[0], pow(x, 2), 1 / x, n in range(3), sum(map(abs, (x, n)))


@on(A)
def without_warnings(a):
    with np.errstate(divide="ignore"):
        return functools.reduce(lambda total, v: total * v, filter(lambda v: v > 0, 1 / a), 1.0)


@on(A)
def loops_of_itertools(a):
    total = sum(a[i] * j for i, j in itertools.product(range(len(a)), (1, 2)))
    for x, y in itertools.chain(itertools.pairwise(a), itertools.combinations(a.tolist(), 2)):
        total += x * y
        if x == a[1] and y == a[3]:
            break
    return total


# Classes.


class Mode(enum.Enum):
    FAST = 2


@dataclasses.dataclass(frozen=True)
class Vector:
    x: float
    y: float = 1.0

    def __post_init__(self):
        object.__setattr__(self, "length", math.sqrt(self.x**2 + self.y**2))

    def __add__(self, other):
        return Vector(self.x + other.x, self.y + other.y)

    def __rmul__(self, factor):
        return Vector(factor * self.x, factor * self.y) if factor > 0 else self


class Body:
    DRAG = 0.9

    def __init__(self, position):
        self.position, self.path = position, []

    def move(self, by):
        self.position += self.DRAG * by
        self.path.append(self.position.x)


class Charged(Body):
    def __init__(self, position, charge):
        super().__init__(position)
        self.charge = charge

    @property
    def energy(self):
        return self.charge * self.position.length

    def __len__(self):
        return len(self.path)


@on((A, Mode.FAST))
def objects(a, mode):
    body = Charged(Vector(a[0]), charge=mode.value)
    for v in a:
        body.move(v * Vector(v, y=0.5))
    return body.energy, len(body), body.path, isinstance(body, Body), getattr(body, "mass", 1.0)


MISSING = object()


def or_else(value=MISSING):
    return 1.0 if value is MISSING else value


@on(2.0)
def sentinel(x):
    return or_else(), or_else(x)


# Recursion.


@on(cells(8), cells(3))
def pairwise_sum(a):
    return a[0] if len(a) == 1 else pairwise_sum(a[: len(a) // 2]) + pairwise_sum(a[len(a) // 2 :])


@pytest.mark.parametrize("name", CASES)
def test_agrees_with_cpython(name):
    function, calls = CASES[name]
    compiled = em.jit(function, tuned=False)
    for arguments in calls:
        found, wanted = outcome_of(compiled, arguments), outcome_of(function, arguments)
        if isinstance(wanted, type) or isinstance(found, type):
            assert found is wanted
            continue
        (found, found_structure), (wanted, structure) = flatten(found), flatten(wanted)
        assert found_structure == structure
        for one, other in zip(found, wanted, strict=True):
            np.testing.assert_allclose(one, other, rtol=1e-12, strict=True)


@pytest.mark.parametrize("name", ["history_of_a_while", "table_of_lists", "arguments_that_are_rebound_and_written"])
def test_derivatives_agree_with_differences(name):
    function, (arguments, *_) = CASES[name]

    def total(*arguments):
        result = function(*arguments)
        return sum(peak * np.sum(u) for _, peak, u in result[0]) if isinstance(result, tuple) else np.sum(result)

    direction, others = cells(1, len(arguments[0]))[0], arguments[1:]
    above, below = (total(arguments[0] + step * direction, *copy.deepcopy(others)) for step in (1e-6, -1e-6))
    assert em.grad(total)(*arguments) @ direction == pytest.approx((above - below) / 2e-6, rel=1e-6)
