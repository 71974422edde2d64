"""The direct method: assemble the matrix as a band, and factorise it with row pivoting.

Columns that are more than 2w apart share no row of a band of half-width w. So 2w + 1 products give all its entries:

    a b . . . .
    a b c . . .         a, b and c are the three products for w = 1
    . b c a . .
    . . c a b .

We try w = 1, 2, 4... until the band reproduces the product with a random vector. The pattern is thus found anew for
each system. A dense matrix ends as the widest band. Row i is stored from column i - w on, with room for the w more
entries that pivoting may bring.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.rules.implicit.krylov import Product, Round
from enzyme_mlir.rules.implicit.numbers import Array, Number, counting, fold, free, new_array, repeat, vectors


class Band:
    """The LU factors of a matrix. Use it through `factorised`."""

    def __init__(self, multiply: Product, size: Number, width: Number) -> None:
        self._size, self._width = size, width
        self._rows, self._pivots = new_array(size, 3 * width + 1), new_array(size, element=ir.IndexType.get())
        with counting(0, size) as i, counting(0, 3 * width + 1) as place:
            self._rows[i, place] = 0.0
        with _each_entry(multiply, size, width) as (i, j, entry):
            self[i, j] = entry

    def __getitem__(self, cell: tuple[Number, Number]) -> Number:
        return self._rows[cell[0], self._width - cell[0] + cell[1]]

    def __setitem__(self, cell: tuple[Number, Number], entry: Number) -> None:
        self._rows[cell[0], self._width - cell[0] + cell[1]] = entry

    def _end(self, k: Number, widths: int = 1) -> Number:
        return (k + widths * self._width + 1).at_most(self._size)

    def factorise(self) -> None:
        """As LAPACK's `gbtf2`. `reach` is the end of the longest pivot row so far."""

        def eliminate(k: Number, reach: Number) -> list[Number]:
            def larger(i: Number, best: Number) -> list[Number]:
                return [(abs(self[i, k]) > abs(self[best, k])).choose(i, best)]

            self._pivots[k] = pivot = fold(k + 1, self._end(k), [k], larger)[0]
            reach = reach.at_least(self._end(pivot))
            with counting(k, reach) as j:
                self[k, j], self[pivot, j] = self[pivot, j], self[k, j]
            with counting(k + 1, self._end(k)) as i:
                self[i, k] = factor = self[i, k] / self[k, k]
                with counting(k + 1, factor.equals(0).choose(k, reach)) as j:
                    self[i, j] = self[i, j] - factor * self[k, j]
            return [reach]

        fold(0, self._size, [0], eliminate)

    def solve(self, run: Round) -> Number:
        """A method, as in `krylov.py`. A zero pivot leaves a solution that is not finite."""
        r = run.residual
        with counting(0, self._size) as k:
            r[k], r[self._pivots[k]] = r[self._pivots[k]], r[k]
            with counting(k + 1, self._end(k)) as i:
                r[i] = r[i] - self[i, k] * r[k]
        with counting(0, self._size) as done:
            k = self._size - 1 - done
            r[k] = fold(k + 1, self._end(k, 2), [r[k]], lambda j, rest: [rest - self[k, j] * r[j]])[0] / self[k, k]
        run.solution.assign(lambda i: run.solution[i] + r[i])
        return Number(1)

    def free(self) -> None:
        free(self._rows, self._pivots)


@contextmanager
def factorised(multiply: Product, size: Number, probe: Array, image: Array, rounding: float) -> Iterator[Band]:
    """`image` is the matrix times the random `probe`, in arithmetic that has this relative `rounding` error.

    With a `size` of zero, nothing is done.
    """
    band = Band(multiply, size, _half_width(multiply, size, probe, image, rounding))
    band.factorise()
    yield band
    band.free()


@contextmanager
def _each_entry(multiply: Product, size: Number, width: Number) -> Iterator[tuple[Number, Number, Number]]:
    """Build inside loops over the band; gives a row, a column and the entry, which is right if none is outside."""
    colours = 2 * width + 1
    with vectors(2, size) as (seed, sums), counting(0, colours.at_most(size)) as colour:
        columns = (size - colour + colours - 1) // colours
        seed.assign(lambda _: 0.0)
        with counting(0, columns) as number:
            seed[colour + number * colours] = 1.0
        multiply(seed, sums)
        with counting(0, columns) as number:
            j = colour + number * colours
            with counting((j - width).at_least(0), (j + width + 1).at_most(size)) as i:
                yield i, j, sums[i]


def _half_width(multiply: Product, size: Number, probe: Array, image: Array, rounding: float) -> Number:
    widest, reached = (size - 1).at_least(0), new_array(1, element=ir.IndexType.get())
    with vectors(2, size) as (missing, scale):

        def attempt(width: Number, _: Number) -> list[Number]:
            missing.assign(lambda i: image[i])
            scale.assign(lambda _: 0.0)
            reached[0] = 0
            with _each_entry(multiply, size, width) as (i, j, entry), build.when((~entry.equals(0)).value):
                missing[i], scale[i] = missing[i] - entry * probe[j], scale[i] + abs(entry * probe[j])
                reached[0] = reached[0].at_least(i - j).at_least(j - i)
            (misses,) = fold(0, size, [0], lambda i, n: [(abs(missing[i]) > 1000 * rounding * scale[i]).choose(1, n)])
            return [misses.equals(0).choose(reached[0], (2 * width).at_most(widest)), misses]

        width, _ = repeat([widest.at_most(1), 1], lambda width, misses: (misses > 0) & (width < widest), attempt)
    free(reached)
    return width
