"""`--enzyme-wrap`: a derivative that is asked for on the command line, not by an op.

We write the request in a scratch function, lower it as any other, and give the function that it calls its name.
"""

from __future__ import annotations

from typing import Any

from mlir import ir

from enzyme_mlir.dialect.activity import Activity
from enzyme_mlir.dialect.requests import Request, derivative_type
from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.dialect.verifier import verify_dialect
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import attributes_of
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import body_of, walk
from enzyme_mlir.passes.pipeline import run_enzyme
from enzyme_mlir.support.errors import InputError

_IS_REVERSE = {"ForwardMode": False, "ReverseModeCombined": True}
# Unlike the ops, this pass returns a primal result only for enzyme_dup.
_WITHOUT_PRIMAL = {Activity.ACTIVE: Activity.ACTIVENONEED, Activity.CONST: Activity.CONSTNONEED}


def wrap(
    module: ir.Operation,
    *,
    primal: str,
    name: str,
    mode: str,
    arguments: str,
    results: str,
    strong_zero: bool,
    atomic_add: bool,
    **options: Any,
) -> None:
    symbols = Symbols(module)
    function = symbols.find(primal)
    if function is None or function.name not in ("func.func", "llvm.func"):
        raise InputError(None, f"'infn' must name a function of the module, and '{primal}' does not")
    if (taken := symbols.find(name)) is not None:
        raise InputError(taken.location, f"'outfn' names '{name}', which is already defined here")
    if mode not in _IS_REVERSE:
        hint = "for the two sweeps apart, use enzyme.autodiff_split_mode.primal and .reverse"
        raise InputError(None, f"'mode' must be {' or '.join(_IS_REVERSE)}, not '{mode}'", hint=hint)
    signature = function_type(function)
    returned = _activities("retTys", results, len(signature.results), function)
    request = Request(
        primal,
        _IS_REVERSE[mode],
        _activities("argTys", arguments, len(signature.inputs), function),
        tuple(_WITHOUT_PRIMAL.get(activity, activity) for activity in returned),
        strong_zero=strong_zero,
        atomic_add=atomic_add,
    )
    with function.location:
        caller = _add_caller(symbols, name or f"{primal}_caller", request, derivative_type(request, signature))
    verify_dialect(module)
    run_enzyme(module, **options)
    _publish(module, caller, name or primal, replacing=not name)


def _activities(option: str, text: str, count: int, function: ir.Operation) -> tuple[Activity, ...]:
    known = {activity.value: activity for activity in Activity}
    words = [word.strip() for word in text.split(",")] if text else []
    for word in words:
        if word not in known:
            raise InputError(None, f"unknown activity '{word}' in '{option}'", hint=f"use {', '.join(known)}")
    if len(words) != count:
        raise InputError(function.location, f"'{option}' must have {count} entries for this function, not {len(words)}")
    return tuple(known[word] for word in words)


def _add_caller(symbols: Symbols, name: str, request: Request, signature: ir.FunctionType) -> str:
    caller = symbols.add_function(name, signature.inputs, signature.results)
    with ir.InsertionPoint(body_of(caller)):
        build.op("func.return", request.emit(body_of(caller).arguments, signature.results).results)
    return name_of(caller)


def _publish(module: ir.Operation, caller: str, name: str, *, replacing: bool) -> None:
    table = ir.SymbolTable(module)
    callee = next(op.attributes["callee"] for op in walk(table[caller].operation) if "callee" in op.attributes)
    derivative = table[callee.value].operation
    table.erase(table[caller])
    if replacing:
        _retire(module, table[name].operation)
        del derivative.attributes["sym_visibility"]
    ir.SymbolTable.replace_all_symbol_uses(callee.value, name, module)
    ir.SymbolTable.set_symbol_name(derivative, name)


def _retire(module: ir.Operation, function: ir.Operation) -> None:
    """Free the function's name. Whatever still refers to it gets a private copy."""
    symbols, name = Symbols(module), name_of(function)
    reference = ir.FlatSymbolRefAttr.get(name)
    if any(attribute == reference for op in walk(module) for attribute in attributes_of(op).values()):
        ir.SymbolTable.replace_all_symbol_uses(name, name_of(symbols.add_copy(function, f"{name}_primal")), module)
    symbols.erase(function)
