"""What must hold of one random program. As a script, it tries a range of seeds: `python -m harness.trial FIRST COUNT`.

Differences vouch for forward mode, and forward mode for all else: a gradient whose product with a random direction is
the tangent is right in every entry. Compiling is what costs, so each program draws which further checks it gets.
"""

import functools
import random

import numpy as np

import enzyme_mlir as em
from enzyme_mlir import dialect
from harness import campaign
from harness.cases import Case
from harness.derivatives import Derivatives, slope
from harness.generator import MAY_REFUSE, SIZE, program
from harness.lanes import check_width

_context = functools.cache(dialect.new_context)
_STEPS = (1e-4, 1e-6, 1e-8, 1e-10)  # A branch, a kink or a sharp bend may lie within a step, but hardly within all.
_CHAOTIC = 1e5  # No step is small enough for a program that the finest finds this steep.
_NUDGE = 1e-14


def _close(got, wanted, what, tolerance=1e-10):
    np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance, equal_nan=False, err_msg=what)


def _close_to_slope(got, function, point, direction, what):
    slopes = [slope(function, point, direction, step) for step in _STEPS]
    if np.max(abs(slopes[-1])) < _CHAOTIC:
        _close(got, min(slopes, key=lambda each: np.max(abs(each - got))), f"{what} against differences", 1e-5)


class _Trial:
    """Each run also fails on a leak or a double free."""

    def __init__(self, choices):
        self.choices, self.source = choices, program(choices)
        self.rng = np.random.default_rng(choices.randrange(1000))
        self.values = [*self.rng.uniform(-1, 1, (2, SIZE)), self.rng.uniform(-1, 1), choices.randrange(SIZE)]
        self.const = choices.choice([(), (), (1,), (2,), (0, 1), (0, 2)])
        self.mode = choices.choice(["reverse", "gradient"] * 2 + ["reverse_of_buffers", "gradient_of_buffers"])
        # Stock bufferization alone is the stricter reader of our output, but it frees nothing, and so hides leaks.
        self.settings = {"context": _context(), "frees_tensors": "tensor<" in self.source and choices.randrange(2) > 0}

    def compiled(self, *modes, **options):
        return Derivatives(self.source, *self.values, const=self.const, modes=modes, **self.settings, **options)

    def both_modes(self):
        of_buffers = self.mode.endswith("_of_buffers")
        f = self.plain = self.compiled("primal", "forward", self.mode, *["forward_of_buffers"] * of_buffers)
        self.weights, self.direction = (self.rng.uniform(0.5, 1.5, mask.size) * mask for mask in (f.stored, f.active))
        self.point, self.active, self.final = f.point, f.active, f.point.copy()
        self.value = f.run("primal", self.final, np.zeros_like(f.point))

        x, tangents = f.point.copy(), self.direction.copy()
        self.of_result, self.of_buffers = f.run("forward", x, tangents), self.weights @ tangents
        _close(x, self.final, "memory after forward mode")
        _close_to_slope(
            self.of_result + self.of_buffers,
            lambda x: f.run("primal", x, np.zeros_like(x)) + self.weights @ x,
            f.point,
            self.direction,
            "forward mode",
        )
        if of_buffers:
            again = self.direction.copy()
            _close(f.run("forward_of_buffers", f.point.copy(), again), self.value, "the result of forward mode")
            _close(again, tangents, "tangents with a constant result")
        self._check_reverse(f, self.mode, "reverse mode")

    def _check_reverse(self, f, mode, what):
        x, gradient = self.point.copy(), self.weights.copy()
        _close(f.run(mode, x, gradient), self.value * mode.startswith("reverse"), f"the result of {what}")
        _close(x, self.final, f"memory after {what}")
        tangent = self.of_buffers + self.of_result * (not mode.endswith("_of_buffers"))
        _close(gradient @ self.direction, tangent, f"{what} against forward mode")

    def unplanned(self):
        self._check_reverse(self.compiled(self.mode, plan=False), self.mode, "plan=false")

    def tuned(self):
        wrt = tuple(n for n in range(3) if n not in self.const)
        value, gradient = em.parse(self.source).value_and_grad("f", wrt=wrt)(*self.values)
        # Its sines and sums round differently, which a chaotic program magnifies as it does a nudge to its input.
        nudged = self.plain.run("forward", self.point * (1 + _NUDGE), self.direction.copy())
        tolerance = min(1e-10 + abs(nudged - self.of_result) / (1 + abs(self.of_result)), 1e-5)
        _close(value, self.value, "the result of the tuned back end", tolerance)
        _close(np.hstack(gradient) @ self.direction[self.active], self.of_result, "the tuned back end", tolerance)

    def width(self):
        case = Case("random", self.source, self.values, self.const, None, False)
        check_width(case, self.choices.randint(2, 4), **self.settings)

    def second_order(self):
        f = self.compiled("reverse", second_order=True)
        products = np.zeros((2, f.point.size))
        f.run("forward_over_reverse", f.point.copy(), self.direction.copy(), self.weights.copy(), products[0])
        f.run("reverse_over_reverse", f.point.copy(), products[1], self.weights.copy(), self.direction.copy())
        forward, reverse = products * f.active
        _close(reverse, forward, "reverse over reverse against forward over reverse", 1e-9)
        _close_to_slope(
            forward, lambda x: f.gradient(x, self.weights) * f.active, f.point, self.direction, "second order"
        )


FURTHER = {"tuned": 4, "unplanned": 4, "width": 12, "second_order": 16}
"""One program in so many gets each."""


def trial(choices, further=None):
    """Returns the further checks that were made."""
    subject = _Trial(choices)
    if further is None:
        further = [name for name, one_in in FURTHER.items() if choices.randrange(one_in) == one_in - 1]
    try:
        for name in ("both_modes", *further):
            getattr(subject, name)()
    except Exception as error:
        if isinstance(error, em.DifferentiationError) and MAY_REFUSE in subject.source and error.position:
            return ["refused"]
        error.add_note(f"{subject.mode}, const = {subject.const}, at {subject.values}, in\n{subject.source}")
        raise
    return further


if __name__ == "__main__":
    campaign.main(lambda seed: trial(random.Random(seed)))
