"""Comparing a GPU with the host. As a script, it tries random programs on the mock driver:

python -m harness.on_device loops|indices|programs|kernels FIRST COUNT
"""

from __future__ import annotations

import contextlib
import inspect
import io
import random
import sys
import textwrap

import numpy as np

import enzyme_mlir as em
from enzyme_mlir.api.entries.values import leaves
from harness import generator, loop_language, random_indices, random_kernels, random_loops
from harness.mock_driver import mock_driver


def assert_close(got, wanted, tolerance=1e-10) -> None:
    for one, other in zip(*([a for a in leaves(each) if a is not None] for each in (got, wanted)), strict=True):
        scale = np.max(np.abs(other), initial=1, where=np.isfinite(other))
        np.testing.assert_allclose(np.asarray(one), other, rtol=0, atol=tolerance * scale, strict=True)


def translated(function) -> str:
    """A function of `loop_language`."""
    return loop_language.translate(textwrap.dedent(inspect.getsource(function)), distinct=False)


class Twins:
    """One program, loaded for a GPU and for the host's plain back end."""

    def __init__(self, text: str, **options) -> None:
        self.device, self.host = em.parse(text, device="cuda", **options), em.parse(text, tuned=False)

    def check(self, method: str, name: str, *arguments, tolerance=1e-10, **options) -> None:
        """The results and the arrays must end alike, or the calls must fail alike."""
        outcomes = []
        for program in (self.device, self.host):
            given = [each.copy() if isinstance(each, np.ndarray) else each for each in arguments]
            try:
                outcomes.append((getattr(program, method)(name, **options)(*given), *given))
            except (em.ArgumentError, em.AllocationError) as error:
                outcomes.append(error)
        got, wanted = outcomes
        if isinstance(got, Exception) or isinstance(wanted, Exception):
            assert type(got) is type(wanted), outcomes
        else:
            assert_close(got, wanted, tolerance)


def try_loops(seed: int) -> None:
    print(source := random_loops.nest("f", seed))  # Shown on failure.
    twins = Twins(loop_language.translate(source))
    for n in (0, 3, 37):
        method, options = ("value_and_grad", {"wrt": (0, 1, 3)}) if seed % 2 else ("function", {})
        twins.check(method, "f", *random_loops.arguments(n, seed), tolerance=1e-8, **options)


def try_indices(seed: int) -> None:
    choices = random.Random(seed)
    print(source := random_indices.program(choices))
    twins = Twins(loop_language.translate(source))
    for arguments in (random_indices.arguments(choices) for _ in range(8)):
        try:
            random_indices.run_strictly(source, [np.copy(each)[()] if np.ndim(each) else each for each in arguments])
        except IndexError:
            pass
        except random_indices.TooLong:
            continue
        twins.check("function", "f", *arguments)


def try_programs(seed: int) -> None:
    print(source := generator.program(random.Random(seed)))
    rng, twins = np.random.default_rng(seed), Twins(source)
    try:
        twins.host.value_and_grad("f", wrt=(0, 1, 2))
    except em.EnzymeError:
        return
    arguments = *rng.uniform(-1, 1, (2, generator.SIZE)), 0.3, seed % generator.SIZE
    twins.check("value_and_grad", "f", *arguments, tolerance=1e-8, wrt=(0, 1, 2))


def try_kernels(seed: int) -> None:
    print(source := random_kernels.program(seed))
    twins, arguments = Twins(source), random_kernels.arguments(seed)
    got, wanted = (each.vjp("f", (0, 1, 2, 3), out=(0, 1, 2)).pullback for each in (twins.device, twins.host))
    assert_close(got(*arguments, 1.0, *arguments[:3]), wanted(*arguments, 1.0, *arguments[:3]))


if __name__ == "__main__":
    kind, first, count = sys.argv[1], *map(int, sys.argv[2:])
    mock_driver()
    for seed in range(first, first + count):
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                globals()[f"try_{kind}"](seed)
            print(seed, "ok", flush=True)
        except (AssertionError, em.EnzymeError) as error:
            print(seed, "FAILED", str(error)[:600], flush=True)
