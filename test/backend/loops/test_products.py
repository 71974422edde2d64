"""Matrix products leave their loops where that is legal, and only there."""

from __future__ import annotations

import subprocess

import numpy as np
import pytest

from enzyme_mlir.backend.loops import products
from enzyme_mlir.cli.cc import run as enzyme_cc
from harness.loop_language import Matrix, empty, exp
from harness.optimised import Optimised, thread_count


def by_dot_products(a: Matrix, b: Matrix, c: Matrix, rows: int, depth: int, columns: int):
    total = 0.0
    for i in range(1, rows):
        for j in range(2, columns):
            s = c[i - 1, j]
            for k in range(1, depth):
                s += b[k, j] * a[i, depth - k]
            c[i, j] = exp(-s * s)
            total += s
    return total


def by_rows(a: Matrix, b: Matrix, c: Matrix, rows: int, depth: int, columns: int):
    for i in range(rows):
        for k in range(depth):
            for j in range(columns):
                c[i, j] += a[i, k] * b[k, j]


def by_outer_products(a: Matrix, b: Matrix, c: Matrix, rows: int, depth: int, columns: int):
    v = empty(columns)
    for i in range(rows):
        for j in range(columns):
            v[j] = c[i, j] * c[i, j]
        for k in range(1, depth):
            u = exp(a[i, k])
            for j in range(columns):
                b[k, j] += v[j] * u


def matrix_changes(a: Matrix, b: Matrix, c: Matrix, rows: int, depth: int, columns: int):
    for i in range(rows):
        for k in range(depth):
            for j in range(columns):
                c[i, j] += a[i, k] * b[k, j]
        b[0, 0] = a[i, 0]


def sum_is_read(a: Matrix, b: Matrix, c: Matrix, rows: int, depth: int, columns: int):
    for i in range(rows):
        for k in range(depth):
            for j in range(columns):
                b[k, j] += a[i, k] * c[i, j]
        a[i, 0] = b[0, 0]


def factor_changes(a: Matrix, b: Matrix, c: Matrix, rows: int, depth: int, columns: int):
    for i in range(rows):
        for k in range(depth):
            for j in range(columns):
                b[k, j] += a[i, k] * c[i, j]
            c[i, 0] = a[i, k]


def scaled_and_then_cleared(a: Matrix, b: Matrix, c: Matrix, rows: int, depth: int, columns: int):
    for i in range(rows):
        for k in range(depth):
            for j in range(columns):
                c[i, j] += -(1.5 * a[i, k]) * b[k, j] * 0.5
        for k in range(depth):
            a[i, k] = 0.0


def next_row_is_cleared(a: Matrix, b: Matrix, c: Matrix, rows: int, depth: int, columns: int):
    for i in range(rows - 1):
        for k in range(depth):
            for j in range(columns):
                c[i, j] += a[i, k] * b[k, j]
        a[i + 1, 0] = 0.0


def triangular(a: Matrix, b: Matrix, c: Matrix, rows: int, depth: int, columns: int):
    for i in range(rows):
        for k in range(depth):
            for j in range(k, columns):
                c[i, j] += a[i, k] * b[k, j]


PRODUCTS, OTHERS = (
    [by_dot_products, by_rows, by_outer_products, scaled_and_then_cleared],
    [matrix_changes, sum_is_read, factor_changes, next_row_is_cleared, triangular],
)


@pytest.fixture
def tiled(monkeypatch) -> list[str]:
    """The name of the function, for each product that is extracted."""
    names, multiply = [], products.Tiles.multiply

    def note(tiles, *arguments):
        op = tiles.right.owner
        while op.operation.name != "func.func":
            op = op.operation.parent
        names.append(op.attributes["sym_name"].value)
        multiply(tiles, *arguments)

    monkeypatch.setattr(products.Tiles, "multiply", note)
    return names


def test_products_and_near_misses(tiled):
    module, rng = Optimised.of(PRODUCTS + OTHERS), np.random.default_rng(0)
    assert tiled == [function.__name__ for function in PRODUCTS]
    # Ragged tiles; several strips; then too small, and empty.
    for rows, depth, columns in [(25, 33, 37), (140, 11, 111), (3, 4, 5), (30, 0, 40)]:
        for function in PRODUCTS + OTHERS * (depth == 33):
            matrices = (0.2 * rng.normal(size=shape) for shape in [(rows, depth), (depth, columns), (rows, columns)])
            module.check(function, *matrices, rows, depth, columns)


def test_not_when_strict_or_when_the_arrays_may_overlap(tiled):
    Optimised.of([by_rows], strict=True)
    Optimised.of([by_rows], distinct=False)
    assert not tiled


def recurrent(a: Matrix, b: Matrix, c: Matrix, rows: int, depth: int, columns: int):
    for i in range(1, rows):
        for j in range(columns):
            s = c[i - 1, 0]
            for k in range(depth):
                s += a[i, k] * b[k, j]
            c[i, j] = exp(-s * s)


def test_a_serial_loop_has_one_copy_with_tiles_and_one_with_threads(tiled):
    module, rng = Optimised.of([recurrent], threads=True), np.random.default_rng(0)
    assert tiled == ["recurrent"] and "run_shares" in module.text["recurrent"]
    for threads, (rows, depth, columns) in [(1, (30, 33, 37)), (2, (30, 33, 37)), (250, (30, 33, 37)), (2, (3, 4, 5))]:
        matrices = (0.2 * rng.normal(size=shape) for shape in [(rows, depth), (depth, columns), (rows, columns)])
        with thread_count(threads):
            module.check(recurrent, *matrices, rows, depth, columns)


LAYER = """
#include <enzyme.h>
#include <math.h>
enum { N = 150, IN = 35, OUT = 43 };
static float x[N][IN], w[IN][OUT], dw[IN][OUT];

static float loss(const float x[restrict][IN], const float w[restrict][OUT]) {
  float sum = 0;
  for (int n = 0; n < N; n++) {
    float h[OUT] = {0};
    for (int i = 0; i < IN; i++)
      for (int j = 0; j < OUT; j++) h[j] += x[n][i] * w[i][j];
    for (int j = 0; j < OUT; j++) sum += h[j] * h[j];
  }
  return sum;
}

int main(void) {
  static double h[N][OUT];
  for (int i = 0; i < IN; i++) {
    for (int n = 0; n < N; n++) x[n][i] = sin(n * i + 1);
    for (int j = 0; j < OUT; j++) w[i][j] = cos(i + 3 * j * j), dw[i][j] = 1;
    for (int n = 0; n < N; n++)
      for (int j = 0; j < OUT; j++) h[n][j] += x[n][i] * w[i][j];
  }
  __enzyme_autodiff(loss, enzyme_const, x, w, dw);
  for (int i = 0; i < IN; i++)
    for (int j = 0; j < OUT; j++) {
      double expected = 1;
      for (int n = 0; n < N; n++) expected += 2 * h[n][j] * x[n][i];
      if (!(fabs(dw[i][j] - expected) < 2e-3)) return 1;
    }
}
"""


def test_both_sweeps_of_a_layer_in_c(tmp_path, tiled):
    (tmp_path / "layer.c").write_text(LAYER)
    assert enzyme_cc([str(tmp_path / "layer.c"), "-O2", "-o", str(tmp_path / "layer"), "-lm"]) == 0
    assert len(tiled) == 2
    assert subprocess.run([tmp_path / "layer"], timeout=60, check=False).returncode == 0
