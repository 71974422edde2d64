"""Each short cut that makes Python fast, beside programs that break its conditions."""

import copy
import math

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir.support.trees import flatten


def cells(*shape):
    return np.random.default_rng(shape).uniform(-1, 1, shape)


def assert_same(function, *arguments):
    """The results, and the arguments afterwards."""
    ours, theirs = copy.deepcopy(arguments), copy.deepcopy(arguments)
    found, expected = flatten((em.jit(function)(*ours), ours))[0], flatten((function(*theirs), theirs))[0]
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-10, atol=1e-12, strict=True)


def assert_slope(function, x, *others, **options):
    way, step = cells(*x.shape, 1)[..., 0], 1e-6
    ahead, behind = (function(x + sign * step * way, *copy.deepcopy(others)) for sign in (1, -1))
    gradient = em.grad(function, **options)(x, *others)
    assert np.vdot(gradient, way) == pytest.approx((ahead - behind) / (2 * step), rel=1e-5)


def masked(a, m):
    a, m, positive = a.copy(), m.copy(), a > 0
    chosen = a[positive]
    a[positive] = np.sqrt(a[positive]) + 1
    total = chosen.sum() + a[positive].mean()  # `chosen` and the mask are older than that write.
    a[positive] = a[positive][::-1]  # It reads cells that other iterations write.
    a[positive] = np.cumsum(a[positive])
    low = a[a < 0]
    a -= 5  # The mask of `low` would now be another.
    rows = m[:, 0] > 0
    m[rows] = m[rows] * m[0]  # Every row reads the first, which is written.
    m[m > 0.1] = np.max(m[m < 0])
    for turn in range(2):
        total += (low * turn).sum()
    return total + (low * low).sum() + a @ np.arange(len(a)) + (m[rows] ** 2).sum() + (m * m).sum()


def test_masks():
    m = cells(5, 4)
    m[0] = 0.7, -0.3, 0.5, 0.9
    assert_same(masked, cells(12), m)
    assert_slope(masked, cells(12), m)


def products(a, b, v, stack):
    z = a + 1j * b.T
    of_vectors = v @ a, a.T @ v, v[1:] @ a[1:, ::2], a @ b[:, :1]
    return of_vectors, a[1:] @ b[:, ::-1], z @ b, stack[:1] @ stack.mT, stack[:, :2, :2] @ stack[:, :2]


def weighed_products(a, b, stack):
    return np.sum((a.T @ stack @ b.T) ** 2) + np.sum((a[:, 0] @ a) ** 2)


def test_products():
    assert_same(products, cells(7, 6), cells(6, 7), cells(7), cells(2, 7, 7))
    assert_slope(weighed_products, cells(7, 6), cells(6, 7), cells(2, 7, 7))


def sums_of_rows(a):
    before = (a * a).sum(axis=(0, 1), keepdims=True)
    a -= a.mean(axis=1)[:, None]
    return before, a.sum(axis=0, initial=1.0)


def test_sums_over_leading_axes():
    for shape in ((8, 130, 130), (2, 3, 4)):  # The second runs the code that was made for the first.
        assert_same(sums_of_rows, cells(*shape))


def waves(x, steps):
    old, now, new = x * 0, x.copy(), x + 1
    for step in range(steps):
        new[1:-1] = np.sin(now[2:] + now[:-2] + step) / 200 - old[1:-1]
        old, now, new = now, new, old
    return np.sum(old + 2 * now**2 + 3 * new)


def swaps_with_other_names(a, b, steps):
    first = c = a + 1
    d = b + 1
    for _ in range(steps):
        a[1:] += b[:-1]
        c[1:] -= d[:-1]
        a, b, c, d = b, a, d, c
    return a - 2 * b, c - 2 * d, first


def test_swaps():
    for steps in (-1, 0, 1, 2, 3, 7):
        assert_same(waves, cells(9), steps)
        assert_same(swaps_with_other_names, cells(5), cells(5) ** 2, steps)
        assert_slope(waves, cells(9), steps)


def test_swaps_keep_to_a_tape():
    x = cells(200)
    whole, budgeted = em.grad(waves), em.grad(waves, max_tape=40_000)
    np.testing.assert_allclose(budgeted(x, 301), whole(x, 301), rtol=1e-9)


def sparse_rows(x, columns, starts):
    total = 0.0
    for row in range(len(starts) - 1):
        total += np.sin(x[columns[starts[row] : starts[row + 1]]].sum())
    return total


def rewrites_its_indices(x, at):
    total = 0.0
    for i in range(len(at) - 1):
        total += x[at[i]]
        at[i + 1] -= 3
    return total


def test_arrays_of_indices():
    x, columns, starts = cells(5), np.array([0, 4, 2, 1]), np.array([0, 1, 4])
    assert_slope(sparse_rows, x, columns, starts)
    for arrays in ((columns, starts), (columns - 3, starts), (columns, np.array([-3, 9, 2]))):
        assert_same(sparse_rows, x, *arrays)
    for function in (em.jit(sparse_rows), em.grad(sparse_rows)):
        with pytest.raises(IndexError):
            function(x, columns + 1, starts)
    assert_same(rewrites_its_indices, x, columns)


def distances(x, y):
    total = 0.0
    for i in range(len(x)):
        total += 1 / math.sqrt(x[i] ** 2 + 0.5) + 1 / math.sqrt(x[i] * x[i]) + math.sqrt(x[i] * y[i] + 0.5)
    return total


def test_only_needless_tests_of_signs_go():
    x = cells(4)
    assert_slope(distances, x, x)
    for error, arguments in ((ZeroDivisionError, (x * 0, x)), (ValueError, (x, -1 / x))):
        with pytest.raises(error):
            em.grad(distances)(*arguments)
