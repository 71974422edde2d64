"""Naming a solver's residual, or a fixed-point loop, from Python. Each puts a mark on a copy of the program."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
from mlir import ir

from enzyme_mlir.api.customisation import load_rules
from enzyme_mlir.api.source import Source, compiling
from enzyme_mlir.ir import marks
from enzyme_mlir.ir.loops import between
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import find
from enzyme_mlir.passes.implicit import expand_implicit
from enzyme_mlir.support.errors import ArgumentError, InputError

_LOOPS = ("scf.for", "scf.while")


def with_residual(source: Source, solver: str, residual: str, options: Mapping[str, object]) -> Source:
    """The program with `enzyme.implicit` on the solver, which may be a mere declaration."""
    _refuse_c(source, residual, "__enzyme_implicit")
    with _copy_of(source) as module:
        function = Symbols(module).find(solver) if isinstance(solver, str) else None
        if function is None:
            source.outline(solver)
        marks.IMPLICIT.put(function, _dictionary({"residual": ir.FlatSymbolRefAttr.get(residual), **options}))
    return source.edited(module)


def with_fixed_point(source: Source, name: str, options: Mapping[str, object]) -> Source:
    """The program with `enzyme.fixed_point` on the function's one outermost while loop, or its only outermost loop."""
    _refuse_c(source, name, "__enzyme_fixed_point")
    with _copy_of(source) as module:
        function = Symbols(module)[name]
        loops = [op for op in find(function, *_LOOPS) if all(each.name not in _LOOPS for each in between(op, function))]
        loops = [op for op in loops if op.name == "scf.while"] or loops
        if len(loops) != 1:
            hint = f"put the attribute '{marks.FIXED_POINT}' on the loop"
            raise InputError(function.location, f"cannot tell which loop of '{name}' is the iteration", hint=hint)
        marks.FIXED_POINT.put(loops[0], _dictionary(options))
    return source.edited(module)


def _refuse_c(source: Source, name: str, entry_point: str) -> None:
    """By now the compiler has inlined its calls, and a pointer has no length."""
    if (outline := source.outline(name)).language == "c":
        hint = f"call {entry_point} there, or {entry_point.removeprefix('__')} in Fortran"
        raise InputError(outline.position, f"'{name}' is not MLIR, so its own source must say this", hint=hint)


@contextmanager
def _copy_of(source: Source) -> Iterator[ir.Operation]:
    """A trial expansion at the end reports any mistake at once."""
    load_rules()
    with compiling, source.module.context, source.module.location:
        yield (module := source.module.clone(False).operation)
        expand_implicit(module.clone(False).operation)


def _dictionary(options: Mapping[str, object]) -> ir.Attribute:
    from enzyme_mlir.rules.implicit.settings import dictionary

    plain = {name: value.item() if isinstance(value, np.generic) else value for name, value in options.items()}
    for name, value in plain.items():
        if not isinstance(value, ir.Attribute | str | int | float | None) or (type(value) is int and abs(value) >> 62):
            raise ArgumentError(None, f"{name} cannot be {value!r}")
    return dictionary(plain)
