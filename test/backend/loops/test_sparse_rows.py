"""Rows whose length is read from memory are short, and gathering them costs more than it saves."""

from __future__ import annotations

import pytest

from enzyme_mlir.native import codegen
from harness.loop_language import Integers, Vector, exp
from harness.optimised import Optimised

CAN_GATHER = codegen.Machine("x86_64-unknown-linux-gnu", "skylake-avx512", "")


def sparse_product(x: Vector, k: Integers, y: Vector):
    for i in range(len(k)):
        z = 0.0
        for j in range(k[i]):
            z += x[j] * x[k[j]]
        y[i] = z


def sparse_loss(x: Vector, k: Integers):
    s = 0.0
    for i in range(len(k)):
        z = 0.0
        for j in range(k[i]):
            z += x[j] * x[k[j]]
        s += exp(exp(-z * z) - exp(-abs(z)))
    return s


def neighbour_list(x: Vector, k: Integers, y: Vector):
    for i in range(len(k)):
        z = 0.0
        for j in range(k[i]):
            z += exp(exp(-abs(x[k[j]])) - exp(-abs(x[j])))
        y[i] = z


@pytest.mark.parametrize(
    ("function", "gathers"), [(sparse_product, False), (sparse_loss, False), (neighbour_list, True)]
)
def test_only_a_heavy_row_is_gathered(function, gathers):
    optimised = Optimised.of([function], register_bytes=64)
    assert ("vgather" in optimised.assembly(CAN_GATHER)) == gathers
    optimised.check_lengths(function)
