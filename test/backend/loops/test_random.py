"""Random nests, optimised every way, against Python. `LOOP_SEEDS=1000:2000` tries others."""

import os

import pytest

from enzyme_mlir.backend.threads import division
from harness import loop_language, random_loops
from harness.optimised import Optimised, thread_count

BATCH = 10
FIRST, LAST = map(int, os.environ.get("LOOP_SEEDS", "0:20").split(":"))


@pytest.mark.parametrize("first", range(FIRST, LAST, BATCH))
def test_random_nests(first, monkeypatch):
    monkeypatch.setattr(division, "SHARE_WORK", 1)
    monkeypatch.setattr(division, "COPY_WORK", 0)
    batch = first // BATCH
    sources = {f"nest{seed}": random_loops.nest(f"nest{seed}", seed) for seed in range(first, first + BATCH)}
    text = "\n".join(map(loop_language.translate, sources.values()))
    optimised = Optimised(text, register_bytes=(32, 64, 16)[batch % 3], threads=bool(batch % 2))
    for name, source in sources.items():
        print(source)  # Shown on failure.
        scope = dict(vars(loop_language))
        exec(source, scope)
        with thread_count(3):
            for n in (0, 3, 21, 37):
                optimised.check(scope[name], *random_loops.arguments(n, first + n))
