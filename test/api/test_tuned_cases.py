"""The cases of the rules again, as a user runs them: the tuned gradient against differences of the plain function."""

import numpy as np
import pytest

import enzyme_mlir as em
from harness.cases import cases_in
from harness.derivatives import slope

CASES = [case for name in ("core", "memory", "arrays") for case in cases_in(name)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_gradient(case):
    plain = em.parse(case.source, tuned=False).function("f")
    dtypes = [parameter.element.dtype for parameter in plain._interface.signature.parameters]
    arguments = [np.array(value, dtype) for value, dtype in zip(case.arguments, dtypes, strict=True)]
    wrt = [position for position, dtype in enumerate(dtypes) if dtype == "float64" and position not in case.const]
    point = np.concatenate([arguments[position].ravel() for position in wrt])

    def at(flat):
        moved = [argument.copy() for argument in arguments]
        for position in wrt:
            moved[position].flat, flat = np.split(flat, [moved[position].size])
        return plain(*moved)

    expected = case.exact or [slope(at, point, unit) for unit in np.eye(len(point))]
    gradient = em.parse(case.source).grad("f", wrt, strong_zero=case.strong_zero)(*arguments)
    flat = [np.concatenate([np.ravel(part) for part in parts]) for parts in (gradient, expected)]
    np.testing.assert_allclose(*flat, rtol=1e-6, atol=1e-8)
    assert np.array_equal(np.concatenate([arguments[position].ravel() for position in wrt]), point)
