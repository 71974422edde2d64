"""Expanding the implicit functions of a module, before anything else looks at it. See `rules/implicit/`."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir import marks
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import ancestors, find
from enzyme_mlir.support.errors import InputError

_MARKS = (marks.IMPLICIT, marks.FIXED_POINT, marks.ROOT, marks.SOLVER)
_PLACES = {marks.IMPLICIT: "put it on a 'func.func'", marks.FIXED_POINT: "put it on an 'scf.for' or an 'scf.while'"}


def marked_ops(module: ir.Operation) -> list[ir.Operation]:
    """Those that belong to an implicit function. Finding them needs no rules, which take time to import."""
    ops = find(module, "func.", "llvm.func", "llvm.call", "scf.", "affine.for", "affine.parallel")
    return [op for op in ops if any(mark.is_on(op) for mark in _MARKS)]


def expand_implicit(module: ir.Operation) -> None:
    """Expand each marked loop, inner ones first, and each marked solver."""
    for op in reversed(marked_ops(module)):
        from enzyme_mlir.rules.implicit.fixed_points import expand_loop
        from enzyme_mlir.rules.implicit.solvers import expand_solver

        _check(op)
        symbols = Symbols(next(each for each in ancestors(op) if each.name in ("builtin.module", "gpu.module")))
        with op.location:
            if marks.IMPLICIT.is_on(op):
                expand_solver(op, symbols)
            elif marks.FIXED_POINT.is_on(op):
                expand_loop(op, symbols)


def _check(op: ir.Operation) -> None:
    """An earlier expansion may come back as input."""
    is_call, types = op.name == "func.call", [each.type for each in op.operands]
    fits = {
        marks.IMPLICIT: op.name == "func.func",
        marks.FIXED_POINT: op.name in ("scf.for", "scf.while"),
        marks.ROOT: is_call and types[:2] == [ir.Type.parse("memref<?xf64>")] * 2 and not len(op.results),
        marks.SOLVER: is_call,
    }
    for mark in (mark for mark in _MARKS if mark.is_on(op) and not fits[mark]):
        hint = _PLACES.get(mark)
        raise InputError(op.location, f"this '{op.name}' cannot have the attribute '{mark}'", hint=hint)
