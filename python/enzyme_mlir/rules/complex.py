"""The `complex` dialect.

A complex number is a pair of reals, and its adjoint is the pair of their adjoints: dL/dRe + i dL/dIm. So forward mode
multiplies by f'(z), and reverse mode by its conjugate. A holomorphic rule is written as for reals.
"""

from __future__ import annotations

from collections.abc import Callable

from mlir import ir

from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.interfaces.registry import inactive, register, unsupported
from enzyme_mlir.interfaces.terms import (
    Evaluator,
    Term,
    cos,
    equal,
    exp,
    function,
    log,
    maximum,
    real,
    sin,
    where,
    zero_wins,
)
from enzyme_mlir.interfaces.values import zero
from enzyme_mlir.ir import build
from enzyme_mlir.rules.families import Rule, elementwise, linear
from enzyme_mlir.rules.math import by_base, lower_integer_power

integer_power = function("complex.powi")
re, im, modulus, pair = (function(f"complex.{name}") for name in ("re", "im", "abs", "create"))


def _sech_squared(z: Term) -> Term:
    decay = exp(-2 * where(re(z) < 0, -z, z))  # 1 - tanh(z)^2 cancels, and cosh(z) overflows.
    return 4 * decay / ((total := 1 + decay) * total)


def _pow(d: Term, z: Term, w: Term, out: Term) -> tuple[Term, Term]:
    """As for reals."""
    at_zero = equal(z, 0)
    by_w = d * where(at_zero, 0, out) * log(where(at_zero, 1, z))
    return by_base(d, z, w), by_w


def _powi(d: Term, z: Term, n: Term, out: Term) -> tuple[Term, None]:
    count = real(n, like=re(z))
    return d * pair(count, 0) * lower_integer_power(integer_power, z, n, count), None


def _atan2(d: Term, y: Term, x: Term, out: Term) -> tuple[Term, Term]:
    size = pair(maximum(modulus(x), modulus(y)), 0)  # The squares themselves may overflow or vanish.
    across, up = x / size, y / size
    scaled = d / (across * across + up * up)
    return scaled * across / size, -scaled * up / size


HOLOMORPHIC: dict[str, Rule] = {
    "add": lambda d, z, w, out: (d, d),
    "sub": lambda d, z, w, out: (d, -d),
    "neg": lambda d, z, out: -d,
    "mul": lambda d, z, w, out: (d * w, d * z),
    "div": lambda d, z, w, out: (scaled := d / w, -scaled * out),
    "sqrt": lambda d, z, out: where(equal(out, 0), 0, (d * 0.5) / out),
    "rsqrt": lambda d, z, out: (d * -0.5) * out / z,
    "pow": _pow,
    "powi": _powi,
    "exp": lambda d, z, out: d * out,
    "expm1": lambda d, z, out: d * exp(z),
    "log": lambda d, z, out: d / z,
    "log1p": lambda d, z, out: d / (1 + z),
    "sin": lambda d, z, out: d * cos(z),
    "cos": lambda d, z, out: -d * sin(z),
    "tan": lambda d, z, out: d * _sech_squared(pair(-im(z), re(z))),
    "tanh": lambda d, z, out: d * _sech_squared(z),
    "atan2": _atan2,
}
_COSTS = {"add": 2, "sub": 2, "neg": 2, "mul": 6, "div": 24}
_LIBRARY_CALLS = 120

for _name, _rule in HOLOMORPHIC.items():
    elementwise(f"complex.{_name}", _rule, strong_tangents=_name == "pow")
    register(f"complex.{_name}", cost=_COSTS.get(_name, _LIBRARY_CALLS))


def _parts(z: ir.Value) -> list[ir.Value]:
    return [build.value(name, [z], z.type.element_type) for name in ("complex.re", "complex.im")]


linear("complex.create", lambda op, d, sweep: _parts(d))
linear("complex.re", lambda op, d, sweep: [build.value("complex.create", [d, zero(d.type)], op.operands[0].type)])
linear("complex.im", lambda op, d, sweep: [build.value("complex.create", [zero(d.type), d], op.operands[0].type)])
linear("complex.conj", lambda op, d, sweep: [build.value("complex.conj", [d], d.type)])
inactive("complex.constant", "complex.eq", "complex.neq")
register("complex.constant", cost=0)
unsupported("a derivative cannot follow the bits of a float through an integer", "complex.bitcast")

# The functions of a number's polar form are not holomorphic. Each has a rule per mode, from `d` and z.

Polar = Callable[[Term, Term], Term]


def _outwards(z: Term) -> tuple[Term, Term]:
    """The unit vector along z; at 0, where there is none, the real axis, as for `math.absf`."""
    radius = modulus(z)
    is_origin = equal(radius, 0)
    return where(is_origin, 1, re(z) / radius), where(is_origin, 0, im(z) / radius)


def _around(z: Term) -> tuple[Term, Term]:
    x, y = _outwards(z)
    return -y, x


def _component(d: Term, direction: tuple[Term, Term]) -> Term:
    return re(d) * direction[0] + im(d) * direction[1]


def _times(length: Term, direction: tuple[Term, Term]) -> Term:
    return pair(length * direction[0], length * direction[1])


def _turn(d: Term, z: Term) -> Term:
    """How z / |z| moves with z. It is a projection, and so its own transpose."""
    return _times(_component(d, tangent := _around(z)) / modulus(z), tangent)


def _polar(name: str, push: Polar, pull: Polar) -> None:
    def evaluate(rule: Polar, derivative: ir.Value, op: ir.Operation, sweep: ForwardSweep | ReverseSweep) -> ir.Value:
        d, z = Term("d"), Term("z")
        term = zero_wins(d, rule(d, z)) if sweep.task.request.strong_zero else rule(d, z)
        values = {d: derivative, z: sweep.primal(op.operands[0])}
        return Evaluator(sweep.arithmetic, values.__getitem__, sweep.task.symbols)[term]

    def forward(op: ir.Operation, sweep: ForwardSweep) -> None:
        sweep.copy(op)
        if (tangent := sweep.tangent(op.operands[0])) is not None:
            sweep.set_tangent(op.result, evaluate(push, tangent, op, sweep))

    def reverse(op: ir.Operation, sweep: ReverseSweep) -> None:
        if (adjoint := sweep.take_adjoint(op.result)) is not None:
            sweep.accumulate(op.operands[0], evaluate(pull, adjoint, op, sweep))

    register(
        name, describe=lambda op, facts: facts.flows(op.operands, op.results), forward=forward, reverse=reverse, cost=24
    )


_polar("complex.abs", lambda d, z: _component(d, _outwards(z)), lambda d, z: _times(d, _outwards(z)))
_polar(
    "complex.angle",
    lambda d, z: _component(d, _around(z)) / modulus(z),
    lambda d, z: _times(d / modulus(z), _around(z)),
)
_polar("complex.sign", _turn, _turn)
