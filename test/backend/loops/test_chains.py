"""Chains of nests over the same arrays, whose fills, last writes and rows are optimised. `LOOP_SEEDS` chooses them."""

import os
import random

import numpy as np
import pytest

from harness import loop_language
from harness.optimised import Optimised

BATCH = 12
FIRST, LAST = map(int, os.environ.get("LOOP_SEEDS", "0:24").split(":"))

# Most of these allow a short cut with their neighbours. Each has a twin that, by a shift or a range, does not.
_RANGES = ["n"] * 6 + ["n - 1", "1, n"]
_ROWS = ["i"] * 8 + ["n - 1 - i", "0", "j"]
_STATEMENTS = [
    "{to}[i, j] = 0.5",
    "{to}[i, j] += 1.0",
    "{to}[i, j] += {of}[{row}, j] * v[j]",
    "{to}[{row}, j] = {of}[i, j] + w[i]",
    "{to}[i, j] = 2.0 * {of}[{row}, j];  {of}[i, j] = 0.0",
    "{to}[i, j] += {of}[{row}, j];  {of}[{row}, j] = 0.25",
    "w[i] += {of}[{row}, j]",
    "v[j] += {of}[{row}, j]",
    "total += {of}[{row}, j]",
    "{to}[i, j] -= total",
]


def chain(name: str, seed: int) -> str:
    rng = random.Random(seed)
    lines = ["a = empty(n, n)", "b = empty(n, n)", "total = 0.0"]

    def nest(statement: str, rows: str = "n", columns: str = "n") -> list[str]:
        return [f"for i in range({rows}):", f"    for j in range({columns}):", f"        {statement}"]

    lines += nest(f"a[i, j] = {rng.choice(['0.0', 'x[i, j]'])}") + nest("b[i, j] = 1.5")
    for _ in range(rng.randint(2, 6)):
        to, of = rng.sample("aabbxy", 2)
        statement = rng.choice(_STATEMENTS).format(to=to, of=of, row=rng.choice(_ROWS))
        step = nest(statement, rng.choice(_RANGES), rng.choice(_RANGES))
        lines += step if rng.random() < 0.85 else ["for t in range(2):", *(f"    {line}" for line in step)]
    lines += nest(f"y[i, j] += {rng.choice('ab')}[i, j]")
    header = f"def {name}(x: Matrix, y: Matrix, v: Vector, w: Vector, n: int):"
    return "\n    ".join([header, *lines, "return total"])


@pytest.mark.parametrize("first", range(FIRST, LAST, BATCH))
def test_random_chains(first):
    sources = {f"chain{seed}": chain(f"chain{seed}", seed) for seed in range(first, first + BATCH)}
    optimised = Optimised("\n".join(map(loop_language.translate, sources.values())))
    rng = np.random.default_rng(first)
    for name, source in sources.items():
        print(source)  # Shown on failure.
        scope = dict(vars(loop_language))
        exec(source, scope)
        for n in (1, 6):
            optimised.check(scope[name], *rng.normal(size=(2, n, n)), *rng.normal(size=(2, n)), n)
