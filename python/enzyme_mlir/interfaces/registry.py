"""One table from an op's name to its model. The analyses and the sweeps ask it, and name no dialect.

A call can have a model of its own, under the name `@callee`; `math:name` is for calls marked `enzyme_math = "name"`.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from mlir import ir

from enzyme_mlir.interfaces.facts import Facts
from enzyme_mlir.ir import marks
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.support.errors import SourcePosition

Describe = Callable[[ir.Operation, Facts], None]
Handler = Callable[[ir.Operation, Any], None]
"""Takes an op and the sweep that has reached it, and emits that op's part of the derivative."""
Rewrite = Callable[[ir.Operation, Symbols], None]
Lowering = Callable[[ir.Operation, Symbols], ir.Value | Sequence[ir.Value] | None]
ShadowBuilder = Callable[[ir.Operation, Any], ir.Value]


@dataclass
class Model:
    """What we know of an op. An entry left out means "nothing special", except that an active op needs its handler."""

    rewrite: Rewrite | None = None
    """Replaces the op by simpler ones, before anything is analysed."""
    describe: Describe | None = None
    forward: Handler | None = None
    """Emits the op and its tangents."""
    augment: Handler | None = None
    """Emits the op and its shadows, in the first sweep of reverse mode."""
    reverse: Handler | None = None
    shadow: ShadowBuilder | None = None
    """Makes the result's shadow in the reverse sweep, where the first sweep had no use for one."""
    cost: int = 1
    """The price of recomputing the op: an addition costs 1, and taping an f64 in a loop 32."""
    inactive: bool = False
    """No derivative flows through the op."""
    reason: str | None = None
    """Why there is no rule."""
    covered: str | None = None
    """Why it needs no rule, though derivatives pass through it."""
    lower: Lowering | None = None
    """Builds stock ops that do the same, and returns their results. An op with no rule is differentiated that way."""
    origin: SourcePosition | None = None
    """The line of Python with which a user registered the rule. Ours have none."""


MODELS: dict[str, Model] = {}
"""By the name of an op, or by a key for a callee: see `model_of`. It is empty until `rules` is imported."""
_UNKNOWN = Model()


def model_of(op: ir.Operation) -> Model:
    """The model of an op, or of a call's callee if that has one. An unknown op has an empty model."""
    name = op.name
    if name == "func.call":
        attributes = op.attributes
        keys = [f"@{attributes['callee'].value}"]
        if marks.MATH in attributes:
            keys = [f"@{attributes[marks.MATH].value}", f"math:{attributes[marks.MATH].value}", *keys]
        ruling = (marks.SOLVER, marks.ROOT, marks.CUSTOM_RULE, marks.DERIVATIVES)
        keys[:0] = [mark for mark in ruling if mark in attributes]
        name = next((key for key in keys if key in MODELS), name)
    elif name == "llvm.select" and marks.REPLACES.is_on(op):
        name = marks.REPLACES
    return MODELS.get(name, _UNKNOWN)


def register(*names: str, **entries: Any) -> None:
    """Set fields of the `Model` of each named op."""
    for name in names:
        model = MODELS.setdefault(name, Model())
        for field, entry in entries.items():
            if field not in vars(model):
                raise TypeError(f"a model has no entry '{field}'")
            setattr(model, field, entry)
        if model.origin is None or "lower" not in entries:
            model.origin = _user_line()


def _user_line() -> SourcePosition | None:
    """Where our caller's callers leave this package; None if they start in a module of it."""
    frame = inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith("enzyme_mlir."):
        frame = None if frame.f_code.co_name == "<module>" else frame.f_back
    return None if frame is None else SourcePosition(frame.f_code.co_filename, frame.f_lineno, 1)


def _registering(names: tuple[str, ...], *fields: str) -> Callable[[Any], Any]:
    def decorate(function: Any) -> Any:
        register(*names, **dict.fromkeys(fields, function))
        return function

    return decorate


def rewrites(*names: str) -> Callable[[Rewrite], Rewrite]:
    """Register a function as the `rewrite` of these ops."""
    return _registering(names, "rewrite")


def lowers(*names: str) -> Callable[[Lowering], Lowering]:
    """Register a function as the `lower` of these ops."""
    return _registering(names, "lower")


def describes(*names: str) -> Callable[[Describe], Describe]:
    """Register the function that tells the analyses what these ops do."""
    return _registering(names, "describe")


def forward(*names: str, augments: bool = False) -> Callable[[Handler], Handler]:
    """With `augments` the handler serves the first sweep of reverse mode too, where only references are dual."""
    return _registering(names, "forward", "augment") if augments else _registering(names, "forward")


def augment(*names: str) -> Callable[[Handler], Handler]:
    """Register the handler of these ops for the first sweep of reverse mode."""
    return _registering(names, "augment")


def reverse(*names: str) -> Callable[[Handler], Handler]:
    """Register the handler of these ops for the reverse sweep."""
    return _registering(names, "reverse")


def reverse_shadow(*names: str) -> Callable[[ShadowBuilder], ShadowBuilder]:
    """Register a function as the `shadow` of these ops."""
    return _registering(names, "shadow")


def inactive(*names: str) -> None:
    """Ops without effects whose derivative is zero wherever it exists."""
    register(*names, describe=lambda op, facts: None, inactive=True)


def unsupported(reason: str, *names: str) -> None:
    """Ops that have no rule on purpose. One that meets a derivative is an error that gives the reason."""
    register(*names, reason=reason)


def covered(how: str, *names: str) -> None:
    """Ops that the sweeps never visit."""
    register(*names, covered=how)


def terminators(*names: str) -> None:
    """Ops that end a block. The handler of the op around them deals with them."""
    covered("with the op that holds it", *names)


def integer_ops(dialect: str, names: str) -> None:
    """Activity still flows through these, so that floats that are cast to bits and back are noticed, and refused."""
    register(*(f"{dialect}.{name}" for name in names.split()), inactive=True)
