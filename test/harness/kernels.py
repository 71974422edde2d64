"""Checks the derivatives of a function `@f` that launches kernels, along one random direction.

`@f` is as in `derivatives.py`. The plain order of the threads runs on the host by default. The other two show a missing
barrier and a missing atomic.
"""

import numpy as np

from harness.derivatives import Derivatives, slope

MODES = ("primal", "forward", "reverse")


def check(source, *values, order="lockstep", **options):
    """Returns the derivatives."""
    f = Derivatives(source, *values, modes=MODES, order=order, **options)
    chance = np.random.default_rng(0)
    weights, direction = (chance.uniform(0.5, 1.5, f.point.size) * mask for mask in (f.stored, f.active))

    def objective(x):
        return f.run("primal", x, np.zeros_like(x)) + weights @ x

    wanted, tangents = slope(objective, f.point, direction), direction.copy()
    tangent = f.run("forward", f.point.copy(), tangents) + weights @ tangents
    np.testing.assert_allclose(tangent, wanted, rtol=1e-7, atol=1e-7, err_msg="forward")
    final, after, gradient = f.point.copy(), f.point.copy(), weights.copy()
    np.testing.assert_allclose(f.run("reverse", after, gradient), f.run("primal", final, 0 * final), rtol=1e-12)
    np.testing.assert_allclose(after, final, rtol=1e-12, err_msg="memory after reverse")
    np.testing.assert_allclose(gradient @ direction, tangent, rtol=1e-11, atol=1e-11, err_msg="reverse")
    return f
