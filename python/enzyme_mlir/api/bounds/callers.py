"""The ops that run a function, or may lead to its being run."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace as changed

from mlir import ir

from enzyme_mlir.dialect import segments
from enzyme_mlir.dialect.activity import Activity
from enzyme_mlir.dialect.requests import Request
from enzyme_mlir.ir import build
from enzyme_mlir.ir.callgraph import callees_first
from enzyme_mlir.ir.cloning import attributes_of
from enzyme_mlir.ir.queries import set_operands
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import find
from enzyme_mlir.support.errors import InputError

NAMING = ("func.", "llvm.call", "llvm.invoke", "llvm.mlir.addressof", "enzyme.", "impulse.")
"""The ops that may name a function."""


def names_in(op: ir.Operation) -> list[str]:
    """The symbols in the attributes of one op: a callee, a rule, a density."""
    lists = (each if isinstance(each, ir.ArrayAttr) else [each] for each in attributes_of(op).values())
    return [each.value for attributes in lists for each in attributes if isinstance(each, ir.FlatSymbolRefAttr)]


def reached_from(names: Iterable[str], symbols: Symbols) -> list[str]:
    """These symbols and all that they name, directly or not, callees first."""

    def named_by(name: str) -> list[str]:
        symbol = symbols.find(name)
        return [] if symbol is None else [each for op in find(symbol, *NAMING) for each in names_in(op)]

    return [name for name in callees_first(names, named_by) if symbols.find(name) is not None]


def primals_and_shadows(request: ir.Operation) -> list[tuple[ir.Value, ir.Value | None]]:
    """For each argument of the function that a request names: the operand, and its shadow if it has one."""
    operands = iter(request.operands)
    return [(next(operands), next(operands) if each.is_duplicated else None) for each in Request.of(request).arguments]


def add_constant_operands(caller: ir.Operation, operands: list[ir.Value]) -> int:
    """Have a call or a request pass these to the last parameters of its function. Returns where they are."""
    present = list(caller.operands)
    if caller.name == "func.call":
        set_operands(caller, [*present, *operands])
        return len(present)
    request = Request.of(caller)
    place = sum(1 + activity.is_duplicated for activity in request.arguments)
    set_operands(caller, [*present[:place], *operands, *present[place:]])
    wider = changed(request, arguments=(*request.arguments, *[Activity.CONST] * len(operands)))
    caller.attributes["activity"] = wider.attributes()["activity"]
    if (sizes := segments.sizes_for(build.types_of(caller.operands))) is None:
        raise InputError(caller.location, segments.TOO_MANY)
    caller.attributes[segments.OPERAND_SIZES] = build.segments(*sizes)
    return place
