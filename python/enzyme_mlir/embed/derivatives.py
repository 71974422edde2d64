"""Adding derivatives to a module that others hold handles into.

A handle to an op that has been erased is a dangling pointer, and MLIR's passes erase freely. So no pass of MLIR's ever
runs on the user's own functions, and whatever can fail is first done to a copy.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, TypeAlias, TypedDict, Unpack

from mlir import ir

from enzyme_mlir.api.keywords import as_bytes, refuse_unknown
from enzyme_mlir.dialect import types
from enzyme_mlir.dialect.activity import Activity
from enzyme_mlir.dialect.requests import Request
from enzyme_mlir.dialect.verifier import verify
from enzyme_mlir.embed import builders
from enzyme_mlir.embed.builders import Function
from enzyme_mlir.interfaces.values import is_continuous, scalar_of
from enzyme_mlir.ir import build
from enzyme_mlir.ir.symbols import Symbols, has_body, name_of
from enzyme_mlir.ir.traversal import body_of, ops_in, walk
from enzyme_mlir.passes.custom_ops import drop_unused_symbols
from enzyme_mlir.passes.differentiate import Options
from enzyme_mlir.passes.pipeline import CLEAN_UP, lower_requests, refuse_leftovers, run_pipeline
from enzyme_mlir.support.errors import ArgumentError, InputError

Module: TypeAlias = ir.Module | ir.OpView | ir.Operation


class Keywords(TypedDict, total=False):
    fast_math: bool
    """Let derivative arithmetic be reassociated and contracted. On by default."""
    max_tape: int | str
    """Bytes that a tape may take, such as `"200MB"`. Loops are checkpointed to fit."""


def options_of(keywords: Keywords) -> Options:
    refuse_unknown(keywords, Keywords)
    return Options(fast_math=keywords.get("fast_math", True), max_tape=as_bytes(keywords.get("max_tape")))


def as_module(module: Module) -> ir.Operation:
    op = getattr(module, "operation", None)
    if not isinstance(op, ir.Operation) or op.name != "builtin.module":
        raise ArgumentError(None, f"expected an ir.Module, not a {type(module).__name__}")
    return op


@contextmanager
def copy_of(module: ir.Operation) -> Iterator[ir.Operation]:
    """Verify a module, and give a copy of it, with its Context entered."""
    with module.context, module.location:
        verify(module)
        yield module.clone(False).operation


def lower(module: Module, **keywords: Unpack[Keywords]) -> None:
    """Replace every `enzyme` op in the module, and add the derivatives that they ask for as private functions."""
    op = as_module(module)
    builders.register(op.context)
    lower_with(op, options_of(keywords))


def lower_with(module: ir.Operation, options: Options) -> None:
    """Lower a copy first, so that a failure leaves the module as it was."""
    with copy_of(module) as rehearsal:
        _lower(rehearsal, options)
        _lower(module, options)


def _lower(module: ir.Operation, options: Options) -> None:
    """Lower the requests, and clean up only the new functions.

    Those are told by name, as no handle outlives the passes.
    """
    before = {key for key, _ in _functions(module)}
    lower_requests(module, options)
    for key, function in _functions(module):
        if key not in before:
            run_pipeline(function, CLEAN_UP)
    run_pipeline(module, "convert-enzyme-to-memref")
    for key, function in _functions(module):
        if key not in before:
            run_pipeline(function, "canonicalize")
    refuse_leftovers(module)


def _functions(module: ir.Operation) -> list[tuple[tuple[int, str], ir.Operation]]:
    tables = [op for op in walk(module) if op.name == "builtin.module"]
    return [
        ((number, name_of(op)), op)
        for number, table in enumerate(tables)
        for op in ops_in(body_of(table))
        if op.name == "func.func" and has_body(op)
    ]


def differentiate(
    function: Function,
    activity: Sequence[Activity] | None = None,
    ret_activity: Sequence[Activity] | None = None,
    *,
    mode: Literal["reverse", "forward"] = "reverse",
    name: str | None = None,
    width: int = 1,
    strong_zero: bool = False,
    **keywords: Unpack[Keywords],
) -> ir.OpView:
    """Add the function's derivative to its module, and return that `func.FuncOp`. Nothing that was there changes.

    It is called as `autodiff` or `fwddiff` would be. By default everything that holds floats is active, and reverse
    mode returns only the gradients.
    """
    primal, options = builders.as_function(function), options_of(keywords)
    module = primal.parent
    if module is None or module.name != "builtin.module":
        raise InputError(primal.location, f"'{name_of(primal)}' must be directly inside a module")
    if mode not in ("reverse", "forward"):
        raise ArgumentError(None, f"mode must be 'reverse' or 'forward', not {mode!r}")
    builders.register(module.context)
    with copy_of(module) as copy, primal.location:
        if name is not None and (not isinstance(name, str) or not name or Symbols(module).find(name) is not None):
            raise ArgumentError(primal.location, f"the derivative cannot be called {name!r}", hint="choose a new name")
        type_, reverse = primal.attributes["function_type"].value, mode == "reverse"
        arguments = _defaults(type_.inputs, reverse) if activity is None else builders.activities(activity)
        results = _defaults(type_.results, reverse, True) if ret_activity is None else builders.activities(ret_activity)
        request = Request(name_of(primal), reverse, arguments, results, width, strong_zero)
        entry = _add_request(copy, request, name or f"{name_of(primal)}_{'vjp' if reverse else 'jvp'}")
        shared = _keep_only(copy, entry)
        lower_requests(copy, options)
        run_pipeline(copy, f"{CLEAN_UP},convert-enzyme-to-memref,canonicalize,symbol-dce")
        refuse_leftovers(copy)
        _graft(copy, module, shared)
        return Symbols(module)[entry].opview


def _defaults(value_types: Sequence[ir.Type], reverse: bool, are_results: bool = False) -> tuple[Activity, ...]:
    def default(type_: ir.Type) -> Activity:
        if not is_continuous(scalar_of(type_)):
            return Activity.CONSTNONEED if reverse and are_results else Activity.CONST
        if not reverse or (types.is_memory(type_) and not are_results):
            return Activity.DUP
        return Activity.ACTIVENONEED if are_results else Activity.ACTIVE

    return tuple(map(default, value_types))


def _add_request(module: ir.Operation, request: Request, name: str) -> str:
    symbols = Symbols(module)
    primal = symbols[request.function]
    type_ = builders.type_for(request, primal)
    entry = symbols.add_function(name, type_.inputs, type_.results)
    with ir.InsertionPoint(body_of(entry)):
        build.op("func.return", builders.emit(request, primal, list(body_of(entry).arguments)))
    return name_of(entry)


def _symbols_in(module: ir.Operation) -> list[ir.Operation]:
    return [op for op in ops_in(body_of(module)) if "sym_name" in op.attributes]


def _keep_only(module: ir.Operation, entry: str) -> set[str]:
    """Drop what `entry` does not reach. Returns the names of the user's symbols that are left."""
    for op in ops_in(body_of(module)):
        if "sym_name" not in op.attributes:
            if op.name == "builtin.module":
                op.erase()
        elif name_of(op) == entry:
            del op.attributes["sym_visibility"]
        else:
            op.attributes["sym_visibility"] = ir.StringAttr.get("private")
    drop_unused_symbols(module)
    return set(map(name_of, _symbols_in(module))) - {entry}


def _graft(copy: ir.Operation, module: ir.Operation, shared: set[str]) -> None:
    """Move what is new from `copy` to `module`. The new functions go on using the user's own functions and globals."""
    theirs = {name_of(op): op for op in _symbols_in(module)}
    taken, new = {*theirs, *map(name_of, _symbols_in(copy))}, []
    for op in _symbols_in(copy):
        name = name_of(op)
        if name in theirs and (name in shared or _is_declaration(op)) and _type_of(op) == _type_of(theirs[name]):
            continue
        if name in theirs:
            if _is_declaration(op):
                message = f"the derivative calls the library's '{name}', and this module has another of that name"
                raise InputError(theirs[name].location, message, hint="rename it")
            fresh = next(each for number in range(len(taken) + 1) if (each := f"{name}_{number}") not in taken)
            taken.add(fresh)
            ir.SymbolTable.replace_all_symbol_uses(name, fresh, copy)
            op.attributes["sym_name"] = ir.StringAttr.get(fresh)
        new.append(op)
    for op in new:
        op.clone(ir.InsertionPoint(body_of(module)))


def _is_declaration(symbol: ir.Operation) -> bool:
    return "function_type" in symbol.attributes and not has_body(symbol)


def _type_of(symbol: ir.Operation) -> str:
    return str(symbol.attributes["function_type"]) if "function_type" in symbol.attributes else symbol.name
