"""Integer values as polynomials, and their bounds in a nest of loops."""

import pytest

from enzyme_mlir.analysis.accesses import accesses_in
from enzyme_mlir.analysis.indices import Polynomial
from harness.analysed import analysed, nest


def subscripts(f):
    return [access.subscripts[0] for access in accesses_in(f.function)]


@pytest.mark.parametrize(
    ("one", "other", "difference"),
    [
        ("n + 3", "n", 3),
        ("n * m", "m * n", 0),
        ("(n + 1) * (n - 1)", "n * n", -1),
        ("2 * (k + m) - m", "m + k + k + 5", -5),
        ("n", "m", None),
        ("n // 2 * 2", "n", None),
        ("(n + 1) * 6364136223846793005", "n * 6364136223846793005", None),
    ],
)
def test_difference(one, other, difference):
    with nest(f"x[{one}] = s", f"x[{other}] = s") as f:
        first, second = subscripts(f)
        assert (first - second).constant == difference


@pytest.mark.parametrize(
    ("type_", "flags", "difference"), [("i64", "", 1), ("i32", "overflow<nsw>", 1), ("i32", "", None)]
)
def test_narrow_arithmetic_may_wrap(type_, flags, difference):
    with analysed(f"""func.func @f(%n: {type_}) {{
      %one = arith.constant 1 : {type_}
      %next = arith.addi %n, %one {flags} {{next}} : {type_}
      return
    }}""") as f:
        assert (Polynomial.of(f["next"]) - Polynomial.of(f[0])).constant == difference


@pytest.mark.parametrize(
    ("inner", "index", "least", "greatest"),
    [
        ("m", "i * m + j", "0", "n * m - 1"),
        ("m", "k - i + 2 * j", "k - n + 1", "k + 2 * m - 2"),
        ("i, i + 3", "j - i", "0", "2"),
    ],
)
def test_bounds(inner, index, least, greatest):
    cells = (f"x[{each}] = s" for each in (index, least, greatest))
    with nest("for i in range(n):", f"for j in range({inner}):", *cells) as f:
        subscript, *expected = subscripts(f)
        assert subscript.bounds(f.loops[::-1]) == tuple(expected)


@pytest.mark.parametrize(("bounds", "index"), [("n", "i * k"), ("n", "i * i"), ("0, n, 2", "i")])
def test_no_bounds_without_a_known_direction_and_a_last_iteration(bounds, index):
    with nest(f"for i in range({bounds}):", f"x[{index}] = s") as f:
        assert subscripts(f)[0].bounds(f.loops) is None
