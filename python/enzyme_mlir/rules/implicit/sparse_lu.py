"""The sparse method. `backend/runtime/sparse/lu.c` recovers the matrix from its products, and factorises it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from mlir import ir

from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.rules.implicit.krylov import Method, Product, Round
from enzyme_mlir.rules.implicit.numbers import Number, repeat, vectors
from enzyme_mlir.sparse.runtime import LU_PREFIX


@contextmanager
def factorised(multiply: Product, size: Number, symbols: Symbols, subject: str) -> Iterator[Method]:
    """Gives the method that solves with the factors."""

    def call(name: str, *operands: ir.Value, answers: bool = False) -> list[ir.Value]:
        results = symbols.call(LU_PREFIX + name, operands, [ir.IndexType.get()] * answers)
        marks.INACTIVE.put(symbols[LU_PREFIX + name])
        return results

    def holds(name: str, *operands: ir.Value) -> Number:
        return Number(*call(name, lu, *operands, answers=True)) > 0

    def probe() -> list[Number]:
        multiply(seed, product)
        call("read", lu, product.value)
        return []

    def solve(run: Round) -> Number:
        call("solve", lu, run.residual.value, run.solution.value)
        return Number(1)

    (lu,) = call("begin", size.value, answers=True)
    with vectors(2, size) as (seed, product):
        repeat([], lambda: holds("seed", seed.value), probe)
    message = f"the Jacobian of {subject}, or its factors, would have over 268 million entries; choose a Krylov method"
    build.require(holds("factorise").value, message)
    yield solve
    call("end", lu)
