"""Everything that must hold of one random program. As a script, it tries a range of seeds: `trial.py FIRST COUNT`."""

import random
import sys
import traceback

import numpy as np

import enzyme_mlir as em
from harness.derivatives import Derivatives, slope
from harness.generator import SIZE, program


def _close(got, wanted, what, tolerance=1e-10):
    np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance, err_msg=what)


def trial(choices, *, tuned=True):
    source = program(choices)
    rng = np.random.default_rng(choices.randrange(1000))
    values = [rng.uniform(-1, 1, SIZE), rng.uniform(-1, 1, SIZE), rng.uniform(-1, 1), choices.randrange(SIZE)]
    const = choices.choice([(), (), (1,), (2,), (0, 1), (0, 2)])
    try:
        gradient = _check_lowered_plainly(source, values, const, rng)
        if tuned:
            wrt = tuple(n for n in range(3) if n not in const)
            _close(np.hstack(em.parse(source).grad("f", wrt=wrt)(*values)), gradient, "the tuned back end")
    except Exception as error:
        error.add_note(f"const = {const}, at {values}, in\n{source}")
        raise


def _check_lowered_plainly(source, values, const, rng):
    """Returns the gradient of the result. Each run also fails on a leak or a double free."""
    f = Derivatives(source, *values, const=const)
    point, active = f.point, f.active
    weights, direction = rng.uniform(0.5, 1.5, point.size) * f.stored, rng.uniform(0.5, 1.5, point.size) * active
    final = point.copy()
    value = f.run("primal", final, np.zeros_like(point))

    def objective(x):
        return f.run("primal", x, np.zeros_like(x)) + weights @ x

    x, tangents = point.copy(), direction.copy()
    tangent = f.run("forward", x, tangents) + weights @ tangents
    _close(x, final, "memory after forward mode")
    # A branch or a kink may lie within a step, but hardly within all three.
    slopes = [slope(objective, point, direction, step) for step in (1e-4, 1e-6, 1e-8)]
    _close(min(slopes, key=lambda each: abs(each - tangent)), tangent, "forward mode against differences", 1e-5)

    x, gradient = point.copy(), weights.copy()
    _close(f.run("reverse", x, gradient), value, "the result of reverse mode")
    _close(x, final, "memory after reverse mode")
    _close(gradient @ direction, tangent, "reverse mode against forward mode")
    _close(f.gradient(weights=weights, mode="gradient"), gradient, "the gradient without the result")
    unplanned = Derivatives(source, *values, const=const, plan=False, modes=["reverse"])
    _close(unplanned.gradient(weights=weights), gradient, "the planner against plan=false")
    return f.gradient()[active]


def main(first, count):
    failures = 0
    for seed in range(first, first + count):
        print("seed", seed, flush=True)
        try:
            trial(random.Random(seed))
        except Exception:
            failures += 1
            print(f"FAILED {seed}\n{traceback.format_exc(limit=-3)}", flush=True)
    print(f"{count - failures} of {count} programs passed")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
