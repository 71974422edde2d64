"""Random Python programs, compiled and compared with CPython and with finite differences.

Each seed's gradient is compiled with the default settings, and run on several shapes. The function returns a weighted
sum of what it holds at its end, so the value alone shows a wrong cell.
"""

import copy
import linecache
import math
import os
import random
import warnings

import numpy as np

import enzyme_mlir as em
from harness import campaign, python_programs

_EXPECTED = (IndexError, ValueError, ZeroDivisionError, AssertionError, UnboundLocalError)
_STEPS = (1e-6, 1e-8, 1e-4)


def define(text, name):
    """The function `f` of a program."""
    linecache.cache[name] = len(text), None, text.splitlines(True), name
    exec(compile(text, name, "exec"), namespace := {"__name__": "random_program"})
    return namespace["f"]


def draw_arguments(rng, n, m):
    numbers = np.random.default_rng(rng.getrandbits(32))
    a, b, c = (numbers.uniform(-1, 1, shape) for shape in (n, n, (m, n)))
    indices = numbers.integers(-max(n, 1), max(n, 1), n)
    return [a, b, c, rng.uniform(-1, 1), numbers.uniform(-1, 1, n).astype(np.float32), indices, rng.randint(0, 4)]


def outcome_of(function, arguments):
    try:
        return function(*arguments)
    except _EXPECTED as error:
        return error


def require_same_outcome(found, wanted, tolerance):
    """Whether there are results to compare."""
    if isinstance(wanted, Exception) or isinstance(found, Exception):
        assert isinstance(wanted, Exception), f"Python gives {wanted!r}, and we raise {found!r}"
        assert isinstance(found, type(wanted)), f"Python raises {wanted!r}, and we give {found!r}"
        return False
    value = found[0] if isinstance(found, tuple) else found
    assert math.isclose(value, wanted, rel_tol=tolerance, abs_tol=tolerance), f"{value} and not {wanted}"
    return True


def require_slope(function, arguments, gradient, rng, tolerance):
    """Along a random direction. At a kink, the slope on either side will do."""
    numbers = np.random.default_rng(rng.getrandbits(32))
    direction = [numbers.uniform(-1, 1, np.shape(each)) for each in arguments[:4]]
    slope, differences = sum(map(np.vdot, gradient, direction)), []

    def at(step):
        moved = [each + step * way for each, way in zip(arguments, direction, strict=False)]
        return function(*moved[:3], float(moved[3]), *copy.deepcopy(arguments[4:]))

    for step in _STEPS:
        below, here, above = at(-step), at(0), at(step)
        differences += [(above - below) / (2 * step), (above - here) / step, (here - below) / step]
        if any(math.isclose(slope, each, rel_tol=tolerance, abs_tol=tolerance) for each in differences):
            return
    raise AssertionError(f"the slope is {slope}, and differences give {differences}")


def attempt(seed, *, longest=4, differentiates=True, **options):
    rng = random.Random(seed)
    text = python_programs.write(rng, longest)
    function = define(text, f"<seed {seed}>")
    sizes = [(rng.randint(4, 7), rng.randint(2, 3)), (rng.randint(8, 19), rng.randint(2, 5))]
    sizes += [(rng.choice([0, 1, 1, 2]), rng.choice([1, 2]))] * (seed % 16 == 0)
    tolerance = 1e-5 if text.count("single") > 1 else 1e-9
    is_primal = not differentiates or seed % 16 == 8
    compiled = em.jit(function, **options) if is_primal else None
    derivative = em.value_and_grad(function, wrt=(0, 1, 2, 3), **options) if differentiates else None
    steps, raised, arguments = rng.randint(2, 4), 0, None
    try:
        with warnings.catch_warnings(action="ignore"):
            for number, (n, m) in enumerate(sizes):
                arguments = draw_arguments(rng, n, m)
                arguments[-1] = steps if number < 2 else rng.randint(0, 1)
                wanted = outcome_of(function, after := copy.deepcopy(arguments))
                raised += isinstance(wanted, Exception)
                if compiled:
                    found = outcome_of(compiled, ours := copy.deepcopy(arguments))
                    if require_same_outcome(found, wanted, tolerance):
                        for one, other in zip(ours, after, strict=True):
                            np.testing.assert_allclose(one, other, rtol=tolerance, atol=tolerance)
                if derivative and require_same_outcome(found := outcome_of(derivative, arguments), wanted, tolerance):
                    require_slope(function, arguments, found[1], rng, 1e-5)
    except BaseException:
        print(text, f"# with the arguments {arguments!r}", sep="\n", flush=True)
        raise
    return ["(raises)"] * bool(raised)


if __name__ == "__main__":
    if os.environ.get("PYTHON_PROGRAMS") == "long":  # Longer programs, to try only the front end.
        campaign.main(lambda seed: attempt(seed, longest=12, differentiates=False, tuned=False))
    campaign.main(attempt)
