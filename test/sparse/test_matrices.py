"""Sparse matrices of C and Fortran functions, against formulas. One compiled function serves many patterns."""

import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import enzyme_mlir as em
from harness.fortran import needs_flang

INPUTS = Path(__file__).parent / "Inputs"


@pytest.fixture(scope="module")
def program():
    return em.load(INPUTS / "models.c")


def assert_is(matrix, rows, columns, entries):
    """It has just these entries, which may repeat or be zero."""
    wanted = sparse.coo_array((entries, (rows, columns)), shape=matrix.shape).tocsr()
    assert isinstance(matrix, sparse.csr_array)
    assert np.array_equal(matrix.indptr, wanted.indptr)
    assert np.array_equal(matrix.indices, wanted.indices)
    np.testing.assert_allclose(matrix.data, wanted.data, rtol=1e-9, atol=1e-12)


def check_terms(jacobian, x, outputs, rows, a, b):
    table = np.stack([rows, a, b], 1).astype(np.int32).ravel()
    matrix = jacobian(x, np.zeros(outputs), table, len(rows))
    assert matrix.shape == (outputs, len(x))
    assert_is(matrix, [*rows, *rows], [*a, *b], [*np.sin(x[b]), *x[a] * np.cos(x[b])])


def test_other_indices_give_the_other_matrix(program):
    jacobian, rng = program.jacobian("terms", sparse=True, mode="forward"), np.random.default_rng(0)
    for size, count in [(40, 2000), *[(90, 600)] * 10, *[(300, 2000)] * 3]:
        outputs = rng.integers(2, 50)
        check_terms(jacobian, rng.normal(size=size), outputs, *rng.integers(0, [[outputs], [size], [size]], (3, count)))
        assert not jacobian.traces_every_call
    assert jacobian.colours > 64


def test_an_entry_that_is_zero_is_kept(program):
    jacobian, cells = program.jacobian("terms", sparse=True, mode="forward"), np.arange(40)
    for x in (np.zeros(40), np.linspace(1, 2, 40)):
        check_terms(jacobian, x, 1, 0 * cells, cells, cells[::-1])


def test_a_full_row_is_left_to_reverse_mode(program):
    jacobian, cells = program.jacobian("terms", sparse=True), np.arange(500)
    rows, a = np.concatenate([cells, 0 * cells]), np.concatenate([cells, cells])
    check_terms(jacobian, np.linspace(1, 2, 500), 500, rows, a, 0 * a)
    assert jacobian.colours == 3


def test_star_colouring(program):
    hessian, rng = program.hessian("products", sparse=True), np.random.default_rng(1)
    for size, count, hubs in [(30, 2000, 0), *[(60, 150, 0), (200, 300, 2), (40, 20, 0)] * 10]:
        a, b = rng.integers(0, size, (2, count))
        a, b = np.concatenate([a, np.repeat(a[:hubs], size)]), np.concatenate([b, np.tile(np.arange(size), hubs)])
        matrix = hessian(rng.normal(size=size), np.stack([a, b], 1).astype(np.int32).ravel(), len(a))
        assert_is(matrix, [*a, *b], [*b, *a], np.tile(np.arange(1.0, len(a) + 1), 2))
    a = np.arange(100, dtype=np.int32)
    hessian(np.ones(100), np.stack([a, a // 10 * 10], 1).ravel(), 100)
    assert hessian.colours == 2  # Ten stars, whose columns would need ten.


def test_another_branch_gives_the_other_matrix(program):
    jacobian, rng = program.jacobian("upwind", sparse=True), np.random.default_rng(2)
    for u in (np.linspace(1, 2, 30), -np.linspace(1, 2, 30), *rng.normal(size=(3, 30))):
        wanted = np.zeros((30, 30))
        for i in range(1, 29):
            wanted[i, i - 1 : i + 2] = [u[i], u[i - 1] - 2 * u[i], 0] if u[i] > 0 else [0, 2 * u[i] - u[i + 1], -u[i]]
        np.testing.assert_allclose(jacobian(u, np.zeros(30), 30).toarray(), wanted, atol=1e-14)
    assert jacobian.traces_every_call


def test_a_choice_between_floats_keeps_both_sides(program):
    jacobian = program.jacobian("limited", sparse=True)
    for u, entries in [([3, 2, 0], [np.cos(3), 0, np.cos(2), 0]), ([0, 0.5, 2], [0, 0, 0, 4])]:
        matrix = jacobian(np.float32(u), np.zeros(2, np.float32), 3)
        assert (matrix.dtype, list(matrix.indices)) == (np.float32, [0, 1, 1, 2])
        assert matrix.data == pytest.approx(entries, rel=1e-6)
    assert not jacobian.traces_every_call


def test_more_sets_than_a_float_can_name(program):
    size, jacobian = 1_200_000, program.jacobian("running_sums", sparse=True, mode="reverse")
    matrix = jacobian(np.ones(size, np.float32), np.zeros(12, np.float32), size, size // 12)
    assert_is(matrix, np.arange(size) // (size // 12), np.arange(size), np.ones(size))


def test_indices_from_a_global_or_from_the_bits_of_a_float(program):
    for shift in (0, 2):
        program.function("set_shift")(shift)
        matrix = program.jacobian("shifted", sparse=True)(np.ones(5), np.zeros(5), 5)
        assert np.array_equal(matrix.toarray(), 2 * np.roll(np.eye(5), shift, 1))
    assert not program.jacobian("shifted", sparse=True).traces_every_call
    for sign, row in [(1.0, [3, 0]), (-1.0, [0, 3])]:
        matrix = program.jacobian("by_sign_bit", sparse=True)(np.ones(2), np.zeros(1), np.array([sign]))
        assert matrix.toarray().tolist() == [row]


def test_tags_go_through_allocations_and_copies(program):
    matrix = program.jacobian("through_scratch", sparse=True)(np.arange(4.0), np.zeros(3), 4)
    assert_is(matrix, [0, 1, 2], [1, 2, 3], [2, 4, 6])


def test_a_solve_in_lapack_makes_a_block():
    program = em.parse("""
    func.func @f(%a: tensor<2x2xf64>, %x: tensor<4xf64>) -> tensor<4xf64> {
      %half = tensor.extract_slice %x[0] [2] [1] : tensor<4xf64> to tensor<2xf64>
      %solved = enzyme.solve(%a, %half) : (tensor<2x2xf64>, tensor<2xf64>) -> tensor<2xf64>
      %y = tensor.insert_slice %solved into %x[0] [2] [1] : tensor<2xf64> into tensor<4xf64>
      return %y : tensor<4xf64>
    }""")
    for a in (np.diag([2.0, 4.0]), np.array([[2.0, 1.0], [3.0, 4.0]])):
        matrix = program.jacobian("f", 1, sparse=True)(a, np.ones(4))
        assert_is(matrix, [0, 0, 1, 1, 2, 3], [0, 1, 0, 1, 2, 3], [*np.linalg.inv(a).ravel(), 1, 1])


def test_an_implicit_function_makes_a_block(program):
    matrix = program.hessian("roots", sparse=True)(np.array([3.0, 5, 0, 1]), 4)
    assert_is(matrix, [0, 0, 1, 1, 2, 2, 3, 3], [0, 1, 0, 1, 2, 3, 2, 3], np.repeat([-1 / 144, -2 / 9], 4))


def test_sorting(program):
    for x in np.random.default_rng(4).random((2, 9)):
        assert np.array_equal(program.jacobian("sorted", sparse=True)(x, np.zeros(9), 9) @ x, np.sort(x))


def test_errors(program):
    with pytest.raises(em.InputError, match=r"models\.c:\d+.*several runs of 'counted'"):
        program.jacobian("counted", sparse=True)
    jacobian = program.jacobian("terms", sparse=True, mode="forward")
    with pytest.raises(em.ArgumentError, match="4 arguments"):
        jacobian(np.ones(3))
    with pytest.raises(em.ArgumentError, match="out of bounds"):
        jacobian(np.ones(3), np.zeros(1), np.int32([0, 1, 3]), 1)
    assert jacobian(np.ones(0), np.zeros(0), np.int32([]), 0).shape == (0, 0)
    assert pickle.loads(pickle.dumps(jacobian))(np.ones(3), np.zeros(2), np.int32([]), 0).shape == (2, 3)


def test_scipys_solvers(program):
    start, ramp = np.zeros(12), np.linspace(1, 2, 12)
    assert em.minimize(program, "chain", start, 12, method="trust-constr", sparse=True).x == pytest.approx(1, abs=1e-4)
    steady = em.least_squares(program, "diffusion", 1.0, ramp, start, 12, wrt=1, tr_options={"regularize": False})
    assert sparse.issparse(steady.jac)
    assert abs(steady.fun).max() < 1e-6
    stiff, explicit = (
        em.solve_ivp(program, "diffusion", (0, 1), ramp, start, 12, method=method, rtol=1e-6)
        for method in ("BDF", "RK45")
    )
    assert stiff.njev > 0
    assert stiff.y[:, -1] == pytest.approx(explicit.y[:, -1], abs=1e-4)


def test_export(program, tmp_path):
    program.jacobian("terms", sparse=True, mode="forward").export(tmp_path / "f.so", name="f")
    (tmp_path / "main.c").write_text(r"""
        #include <stdio.h>
        #include "f.h"
        int main(void) {
          double x[3] = {5, 7, 0}, y[2] = {0}, *data;
          int32_t *indices, *starts;
          int64_t entries, rows;
          for (int call = 0; call < 3; call++) {
            int32_t table[3] = {call / 2, call / 2, 2};
            f(x, 3, y, 2, table, 3, 1, &data, &entries, &indices, &entries, &starts, &rows);
            printf("%d %d %d %d %g;", (int)entries, starts[1], indices[0], indices[1], data[1]);
          }
        }""")
    subprocess.run(["cc", "-Wall", "-Werror", "main.c", "./f.so", "-o", "main"], cwd=tmp_path, check=True)
    assert subprocess.check_output(["./main"], cwd=tmp_path, text=True) == "2 2 0 2 5;2 2 0 2 5;2 0 1 2 7;"


@needs_flang
def test_fortran():
    program, u = em.load(INPUTS / "residual.f90"), np.random.default_rng(3).random(42)
    jacobian, arguments = (
        program.jacobian("residual", (0, 2), sparse=True),
        (u.reshape(7, 6), np.zeros((7, 6)), 0.5, 7, 6),
    )
    by_u, by_k = jacobian(*arguments)
    assert (by_u.nnz, by_k.shape, by_k.nnz) == (42 + 4 * 20, (42, 1), 20)
    assert by_u[[7]].data == pytest.approx([0.5, 0.5, -3 * u[7] ** 2, 0.5, 0.5])
    assert by_k[7, 0] == pytest.approx(u[[1, 6, 8, 13]].sum())
    assert not jacobian.traces_every_call
