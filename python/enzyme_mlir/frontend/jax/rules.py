"""Running a jaxpr again, with markers wherever our derivative of its StableHLO would not be JAX's.

Such an equation has a custom rule, or is a primitive whose lowering has other kinks than its rule. We ask JAX for its
tangent. That is usually a few sums, selects and products with coefficients, and then it stays in line, where it fuses
with the code around it. It is applied to the operand itself, so that its derivative is the rule, in either mode:

    y = softplus(x)    ->    y = with_slope(softplus(x), with_slope(x, x, exp(x - y)), 1)

Any other rule makes the equation a call, with JAX's derivatives as its own (`callees`).

A rule may use the function that it belongs to. So the coefficients are marked in turn, for the next order, until
`ORDERS` are served.
"""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from itertools import compress
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.extend import core, source_info_util

from enzyme_mlir.frontend.jax import markers
from enzyme_mlir.frontend.jax.callees import Boundary, Callee, trace
from enzyme_mlir.frontend.jax.primitives import CONTROL, INLINED, LINEAR, is_complex, is_float, is_plain
from enzyme_mlir.support.errors import InputError, SourcePosition

ORDERS = 2
_PLACE = re.compile(r"(.*):(\d+):(\d+) \(")
_CALLBACKS = ("pure_callback", "io_callback", "debug_callback", "buffer_callback")
_Flags = tuple[bool, ...]


class _Role(IntEnum):
    CONSTANT = 0
    VARIED = 1
    """It depends on a float argument."""
    TANGENT = 2
    """In a rule: it is linear in the tangents."""


class _Array(NamedTuple):
    value: Any
    role: _Role


class _NotInLine(Exception):
    """A rule does more to a tangent than `_linear` can keep."""


def _bind(equation: Any, operands: Sequence[Any], **changes: Any) -> list[Any]:
    primitive = equation.primitive
    results = primitive.bind(*operands, **primitive.get_bind_params(equation.params | changes))
    return list(results) if primitive.multiple_results else [results]


@contextmanager
def _in_place_of(equation: Any, caller: Any) -> Iterator[None]:
    """What is bound meanwhile has the equation's line of source. One of JAX's own library has its caller's."""
    source = equation.source_info if source_info_util.summarize(equation.source_info) else caller
    with source_info_util.user_context(source.traceback), equation.ctx.manager:
        yield


def _position() -> SourcePosition | None:
    match = _PLACE.match(source_info_util.summarize(source_info_util.current()))
    return SourcePosition(match[1], int(match[2]), int(match[3])) if match else None


def _warn(message: str) -> None:
    position = _position() or SourcePosition("<unknown>", 1, 1)
    warnings.warn_explicit(message, UserWarning, position.file, position.line)


def _label_of(equation: Any) -> str:
    name = equation.primitive.name
    if "call_jaxpr" not in equation.params or not name.startswith("custom_"):
        return f"'{name}'"
    return f"the {name.removesuffix('_call')} '{equation.params['call_jaxpr'].jaxpr.debug_info.func_name}'"


def _results(values: Sequence[Any], role: _Role) -> list[_Array]:
    return [_Array(value, role if is_float(jax.typeof(value)) else _Role.CONSTANT) for value in values]


def _useful(jaxpr: Any, wanted: Sequence[bool]) -> set[Any]:
    """The variables whose derivatives may reach the `wanted` results.

    JAX leaves out the part of a rule that is for any other. We would give that part zeros, and get NaNs where it is
    infinite, as it is for the unused eigenvectors of equal eigenvalues.
    """

    def floats(atoms: Iterable[Any]) -> list[Any]:
        return [atom for atom in atoms if isinstance(atom, core.Var) and is_float(atom.aval)]

    useful = {*floats(compress(jaxpr.outvars, wanted))}
    for equation in reversed(jaxpr.eqns):
        name, results = equation.primitive.name, [each in useful for each in equation.outvars]
        if name in INLINED:
            inner, _ = _opened(equation.params[INLINED[name]])
            reaches = _useful(inner, results).__contains__
            useful.update(floats(compress(equation.invars, map(reaches, inner.invars))))
        elif any(results) and name != "stop_gradient":
            useful.update(floats(equation.invars))
    return useful


def _opened(jaxpr: Any) -> tuple[Any, Sequence[Any]]:
    """A jaxpr that may be closed, and its constants."""
    return (jaxpr.jaxpr, jaxpr.consts) if isinstance(jaxpr, core.ClosedJaxpr) else (jaxpr, [])


class Marker:
    """Marks jaxprs. `callees` has those that they call, by name, each with the order that its own rules serve."""

    def __init__(self) -> None:
        self.callees: dict[str, tuple[Callee, int]] = {}
        self._known: dict[tuple[int, _Flags, _Flags], Callee] = {}
        self._names: dict[tuple[Callee, int], str] = {}

    def marked(self, jaxpr: Any, order: int, wanted: _Flags | None = None) -> Callable[..., list[Any]]:
        """A closed jaxpr as a function, in which `order` derivatives have been taken already."""
        return lambda *given: [each.value for each in self._run(jaxpr, _results(given, _Role.VARIED), order, wanted)]

    @property
    def has_rule_of_several_results(self) -> bool:
        return any(sum(wanted) > 1 for _, _, wanted in self._known)

    def across_boundary(self, arrays: Sequence[Any]) -> list[Any]:
        """The arguments or the results of the whole program."""
        avals = map(jax.typeof, arrays)
        return [
            self._call(Boundary(aval), [x], 0)[0] if is_complex(aval) else x
            for x, aval in zip(arrays, avals, strict=True)
        ]

    def _run(self, given: Any, arguments: Sequence[_Array], order: int, wanted: _Flags | None = None) -> list[_Array]:
        """`wanted` says which results need their derivatives, if not all do."""
        jaxpr, constants = _opened(given)
        useful = _useful(jaxpr, wanted or [True] * len(jaxpr.outvars))
        arrays = dict(
            zip([*jaxpr.constvars, *jaxpr.invars], [*_results(constants, _Role.CONSTANT), *arguments], strict=True)
        )

        def read(atom: Any) -> _Array:
            return _Array(atom.val, _Role.CONSTANT) if isinstance(atom, core.Literal) else arrays[atom]

        caller = source_info_util.current()
        for equation in jaxpr.eqns:
            with _in_place_of(equation, caller):
                wanted = tuple(each in useful for each in equation.outvars)
                results = self._apply(equation, [*map(read, equation.invars)], order, wanted)
            arrays.update(zip(equation.outvars, results, strict=True))
        return [*map(read, jaxpr.outvars)]

    def _apply(self, equation: Any, operands: list[_Array], order: int, wanted: _Flags) -> list[_Array]:
        name, values = equation.primitive.name, [each.value for each in operands]
        role = max((each.role for each in operands), default=_Role.CONSTANT)
        if name in INLINED:
            return self._run(equation.params[INLINED[name]], operands, order, wanted)
        if name == "debug_print":
            _warn("jax.debug.print is left out of the compiled code")
            return []
        if role is _Role.TANGENT:
            return _results(_linear(equation, operands), role)
        if name in CONTROL:
            changes = {key: self._marked_jaxprs(equation.params[key], order) for key in CONTROL[name]}
            return _results(_bind(equation, values, **changes), role)
        if name in _CALLBACKS or equation.effects:
            message = f"{_label_of(equation)} calls Python or has an effect, which compiled code cannot keep"
            raise InputError(_position(), message, hint="take it out of the function")
        if role is _Role.CONSTANT or not any(is_float(each.aval) for each in equation.outvars):
            return _results(_bind(equation, values), _Role.CONSTANT)
        if name == "stop_gradient":
            return _results([markers.held(*values)], _Role.CONSTANT)
        if name == "gather":
            return _results([_gather(equation, *values)], role)
        if is_plain(equation):
            return _results(_bind(equation, values), role)
        return _results(self._by_rule(equation, operands, order, wanted), role)

    def _marked_jaxprs(self, jaxprs: Any, order: int) -> Any:
        if isinstance(jaxprs, tuple):
            return tuple(self._marked_jaxprs(each, order) for each in jaxprs)
        return trace(self.marked(jaxprs, order), jaxprs.in_avals)

    def _by_rule(self, equation: Any, operands: list[_Array], order: int, wanted: _Flags) -> list[Any]:
        values = [each.value for each in operands]
        if order == ORDERS:
            reason = f"only {ORDERS} orders of JAX's derivative of {_label_of(equation)} are kept"
            results = _bind(equation, values)
            return [markers.refusing(each, reason) if is_float(jax.typeof(each)) else each for each in results]
        callee = self._callee(equation, tuple(each.role is _Role.VARIED for each in operands), wanted)
        try:
            surrogates = iter(self._surrogates(callee, operands, order))
        except _NotInLine:
            return self._call(callee, values, order)
        results = _bind(equation, values)
        return [_deriving_from(each, next(surrogates)) if is_float(jax.typeof(each)) else each for each in results]

    def _callee(self, equation: Any, varied: _Flags, wanted: _Flags) -> Callee:
        """A function under `jit` brings the very same equations to each of its calls."""
        if (key := (id(equation), varied, wanted)) not in self._known:
            caller = source_info_util.current()

            def function(*operands: Any) -> list[Any]:
                with _in_place_of(equation, caller):
                    pairs = zip(_bind(equation, operands), wanted, strict=True)
                    return [each if is_wanted else lax.stop_gradient(each) for each, is_wanted in pairs]

            operands, results = ([each.aval for each in atoms] for atoms in (equation.invars, equation.outvars))
            is_vjp = equation.primitive.name == "custom_vjp_call"
            self._known[key] = Callee(_label_of(equation), function, operands, results, varied, is_vjp)
        return self._known[key]

    def _surrogates(self, callee: Callee, operands: list[_Array], order: int) -> list[_Array]:
        """For each result that is a float, an array whose derivative is the one that the rule gives it."""
        if callee.has_only_reverse:
            raise _NotInLine
        try:
            rule = callee.forward
        except Exception:  # It is reported if a derivative needs the rule.
            raise _NotInLine from None
        tangents = [_Array(each.value, _Role.TANGENT) for each in operands if is_float(jax.typeof(each.value))]
        return self._run(rule, [*operands, *tangents], order + 1)[len(callee.results) :]

    def _call(self, callee: Callee, operands: Sequence[Any], order: int) -> list[Any]:
        name = self._names.setdefault((callee, order), f"jax_rule_{len(self._names)}")
        self.callees[name] = callee, order + 1
        return markers.call(name, operands, callee.results)


def _deriving_from(value: Any, surrogate: _Array) -> Any:
    return markers.with_slope(value, surrogate.value, 1) if surrogate.role is _Role.TANGENT else markers.held(value)


def _linear(equation: Any, operands: list[_Array]) -> list[Any]:
    """An equation of a rule that takes a tangent. Only at the next order may its coefficients be differentiated."""
    name, (aval, *_) = equation.primitive.name, (each.aval for each in equation.outvars)
    roles = [each.role is _Role.TANGENT for each in operands]
    if not is_float(aval):
        raise _NotInLine
    if name in LINEAR:
        values = [markers.held(value) if role is _Role.VARIED else value for value, role in operands]
        return [_gather(equation, *values)] if name == "gather" else _bind(equation, values)
    if (name, roles) not in (("mul", [True, False]), ("mul", [False, True]), ("div", [True, False])):
        raise _NotInLine
    tangent, factor = (each.value for each in (operands if roles[0] else operands[::-1]))
    tangent = jnp.broadcast_to(lax.convert_element_type(tangent, aval.dtype), aval.shape)
    return [markers.with_slope(tangent, tangent, factor if name == "mul" else jnp.reciprocal(factor))]


def _gather(equation: Any, array: Any, indices: Any) -> Any:
    """`x[i]` reads the nearest cell if `i` is out of bounds, but JAX's gradient leaves that cell out."""
    (gathered,) = _bind(equation, [array, indices])
    if equation.params["mode"] is not lax.GatherScatterMode.PROMISE_IN_BOUNDS:
        return gathered
    everywhere = jnp.ones(jnp.shape(array), bool)
    (is_inside,) = _bind(equation, [everywhere, indices], mode=lax.GatherScatterMode.FILL_OR_DROP, fill_value=False)
    return lax.select(is_inside, gathered, markers.held(gathered))
