"""C's unsigned integers are unsigned in Python too."""

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir.cli.main import run

SOURCE = """
#include <stddef.h>
#include <stdint.h>
typedef const uint32_t Count;
struct Pair { double a, b; };
Count whole(double x) { return x; }
unsigned char level(double x) { return x; }
signed char offset(double x) { return x; }
uint64_t same(uint64_t n) { return n; }
double scaled(double x, unsigned n, unsigned short m) { return x * n + m; }
double after_a_struct(struct Pair p, unsigned n) { return p.a * n; }
double weighted(const double *x, const uint8_t *pixels, const size_t *order) { return x[*order] * *pixels; }
unsigned count(double *x, unsigned *n) { *x *= *x; return ++*n; }
"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    (path := tmp_path_factory.mktemp("c") / "unsigned.c").write_text(SOURCE)
    return path


@pytest.fixture(scope="module")
def program(path):
    return em.load(path)


def test_results(program):
    assert program.function("whole")(3e9) == 3_000_000_000
    assert (program.function("level")(200.0), program.function("offset")(-100.0)) == (200, -100)
    assert program.batch("level")(np.array([200.0])).tolist() == [200]


def test_arguments(program):
    assert [program.function("same")(n) for n in (1, 2**64 - 1, np.uint64(2**63), np.int64(3))] == [
        1,
        2**64 - 1,
        2**63,
        3,
    ]
    assert program.value_and_grad("scaled")(1.0, 4_000_000_000, 60_000) == (4_000_060_000, 4e9)
    assert program.grad("after_a_struct")(1.0, 0.0, 4_000_000_000) == 4e9


@pytest.mark.parametrize("number", [-1, 2**64, np.int64(-1)])
def test_an_argument_out_of_range(program, number):
    with pytest.raises(em.ArgumentError, match="uint64"):
        program.function("same")(number)


@pytest.mark.parametrize("dtype", [np.uint64, np.int64])
def test_arrays(program, dtype):
    assert program.grad("weighted")(np.ones(2), np.array([200], np.uint8), np.array([1], dtype)).tolist() == [0, 200]


def test_integers_among_the_outputs_of_a_derivative(program):
    x, n = np.array([3.0]), np.array([2**31], np.uint32)
    for result, _, counts in (program.jvp("count", out=(0, 1))(x, n, x)[0], program.vjp("count", out=(0, 1))(x, n)[0]):
        assert (result, counts.tolist()) == (2**31 + 1, [2**31 + 1])


def test_the_command_line_and_the_header(program, path, capsys):
    assert run(["grad", str(path), "scaled", "1", "4000000000", "0"]) == 0
    assert "= 4000000000.0" in capsys.readouterr().out
    program.function("same").export(path.with_name("same.o"))
    assert "uint64_t *out_0" in path.with_name("same.h").read_text()
