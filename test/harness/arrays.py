"""Short programs on arrays, as the tests of their rules write them.

    Snippet("name", "%a: T2x3, %m: M?:4, %n: index = 2", "%r = ... -> T2x3", "T2x3")

`T2x3`, `M2x3` and `V2x3` stand for a tensor, a memref and a vector of f64, and `T` alone for a tensor of rank 0. An
argument with a `?` gives its true shape after a colon. Arguments are random unless they have a value. `@f` returns the
square of a weighted sum of the elements of `%r`, so that even a linear op has a second derivative.
"""

import json
import re
from dataclasses import dataclass, field

import numpy as np

from harness.derivatives import check

_KINDS = {"T": "tensor", "M": "memref", "V": "vector"}
_SHORTHAND = re.compile(r"\b([TMV])((?:[\d?]+x)*[\d?]+)?(?::([\dx]+))?(?![\w?])")


def spelled_out(text):
    return _SHORTHAND.sub(lambda match: f"{_KINDS[match[1]]}<{match[2] + 'x' if match[2] else ''}f64>", text)


def _shape(type_):
    match = _SHORTHAND.fullmatch(type_)
    extents = match and (match[3] or match[2])
    return tuple(map(int, extents.split("x"))) if extents else ()


def weights_for(shape):
    return np.round(np.cos(np.arange(1, 1 + np.prod(shape, dtype=int))), 3).reshape(shape)


@dataclass
class Snippet:
    """`expected` gives `%r` with NumPy. It is for ops that MLIR cannot lower, which have no primal to compare."""

    name: str
    parameters: str
    body: str
    result: str = "f64"
    expected: object = None
    options: dict = field(default_factory=dict)

    def __post_init__(self):
        self._declared = [
            re.fullmatch(r"(%\w+): (\S+)(?: = (.*))?", each) for each in re.split(r", (?=%)", self.parameters)
        ]

    @property
    def arguments(self):
        rng = np.random.default_rng(0)
        return [json.loads(each[3]) if each[3] else rng.uniform(0.4, 1.4, _shape(each[2])) for each in self._declared]

    @property
    def source(self):
        signature = ", ".join(f"{each[1]}: {each[2]}" for each in self._declared)
        constants = [f"%c{n} = arith.constant {n} : index" for n in range(10)] + ["%zero = arith.constant 0.0 : f64"]
        lines = [f"func.func @f({signature}) -> f64 {{", *constants, self.body]
        total = "%zero"
        for n, (cell, weight) in enumerate(np.ndenumerate(weights_for(_shape(self.result)))):
            lines += [
                f"%cell{n} = {self._element(cell)}",
                f"%weight{n} = arith.constant {weight:f} : f64",
                f"%total{n} = math.fma %cell{n}, %weight{n}, {total} : f64",
            ]
            total = f"%total{n}"
        return spelled_out(
            "\n".join([*lines, f"%loss = arith.mulf {total}, {total} : f64", "return %loss : f64", "}\n"])
        )

    def _element(self, cell):
        indices = ", ".join(f"%c{index}" for index in cell)
        return {
            "T": f"tensor.extract %r[{indices}] : {self.result}",
            "M": f"memref.load %r[{indices}] : {self.result}",
            "V": f"vector.extract %r{list(cell)} : f64 from {self.result}",
        }.get(self.result[0], "arith.addf %r, %zero : f64")

    def check(self, **options):
        options = {"plans": [True], "second_order": True, "lowerable": self.expected is None} | self.options | options
        f = check(self.source, *self.arguments, **options)
        if self.expected is not None:
            result = self.expected(*self.arguments)
            value = f.run("primal", f.point.copy(), np.zeros_like(f.point))
            np.testing.assert_allclose(value, np.sum(result * weights_for(np.shape(result))) ** 2, rtol=1e-12)
        return f
