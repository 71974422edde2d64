"""Random programs on random bad arguments. `BOUNDS_SEEDS=0:1000` tries more."""

import os
from random import Random

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir.api import bounds
from harness import generator, random_indices
from harness.loop_language import translate
from harness.optimised import fenced

SEEDS = range(*map(int, os.environ.get("BOUNDS_SEEDS", "0:6").split(":")))


@pytest.fixture
def unchecked(monkeypatch):
    """Compiles a gradient with no checks."""
    monkeypatch.setenv("ENZYME_MLIR_CACHE", "")

    def compile_(text, wrt):
        with monkeypatch.context() as patch:
            patch.setattr(bounds, "check_accesses", lambda *_: None)
            return em.parse(text, tuned=False).value_and_grad("f", wrt=wrt)

    return compile_


def guarded(arguments):
    return [fenced(each) if isinstance(each, np.ndarray) else each for each in arguments]


def assert_agree(got, wanted):
    for one, other in zip([got[0], *got[1]], [wanted[0], *wanted[1]], strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_call_raises_exactly_if_an_index_is_out_of_bounds(seed, unchecked):
    random = Random(seed)
    source = random_indices.program(random)
    text = translate(source, distinct=False)
    checked, plain = em.parse(text).value_and_grad("f", wrt=(0, 2)), unchecked(text, (0, 2))
    for _ in range(150):
        arguments = random_indices.arguments(random)
        try:
            value = random_indices.run_strictly(source, arguments)
        except random_indices.TooLong:
            continue
        except IndexError:
            with pytest.raises((em.ArgumentError, em.AllocationError)):  # A tape may be too large before that shows.
                checked(*guarded(arguments))
            continue
        got = checked(*guarded(arguments))
        assert got[0] == pytest.approx(value, abs=1e-9), source
        assert_agree(got, plain(*guarded(arguments)))


@pytest.mark.parametrize("seed", SEEDS)
def test_short_arrays_and_bad_indices_raise_or_do_not_matter(seed, unchecked):
    """If they do not, the cells that are missing can hold anything."""
    random, rng = Random(seed), np.random.default_rng(seed)
    text = generator.program(random)
    checked, plain = em.parse(text).value_and_grad("f", wrt=(0, 1)), unchecked(text, (0, 1))
    a, b = rng.normal(size=(2, generator.SIZE))
    assert_agree(checked(*guarded([a, b, 0.4, 2])), plain(a, b, 0.4, 2))
    for _ in range(30):
        sizes = [random.choice([generator.SIZE, random.randrange(generator.SIZE)]) for _ in range(2)]
        n = random.choice([0, 1, 2, 3, 4, 4, generator.SIZE, generator.SIZE + 1])
        try:
            got = checked(*guarded([a[: sizes[0]], b[: sizes[1]], 0.4, n]))
        except em.ArgumentError:
            continue
        padded = [np.concatenate([each[:size], np.full(40, np.nan)]) for each, size in zip((a, b), sizes, strict=True)]
        assert_agree(got, plain(*(each[:size] for each, size in zip(padded, sizes, strict=True)), 0.4, n))
