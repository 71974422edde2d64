"""Applying the rules that users register: lowerings of their ops, and derivatives of their functions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from mlir import ir

from enzyme_mlir.interfaces.registry import MODELS
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.callgraph import named_by
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.symbols import Symbols, has_body, name_of
from enzyme_mlir.ir.traversal import body_of, find, ops_in, walk
from enzyme_mlir.prepare.lowerings import lower_ops


def lower_custom_ops(module: ir.Operation) -> None:
    """`--lower-custom-ops`: replace each op that has a registered lowering."""
    for inner in ops_in(body_of(module)):
        if inner.name == "builtin.module":
            lower_custom_ops(inner)
    with module.context:
        lower_ops(module, Symbols(module))


def caller_with_rule(symbols: Symbols, name: str) -> ir.Operation | None:
    """A rule applies to calls. If the function has one, returns a new caller of it, to differentiate in its place."""
    model = MODELS.get(f"@{name}")
    if model is None or model.origin is None or model.describe is None:
        return None
    function = symbols[name]
    if function.name != "func.func":
        return None
    type_ = function.attributes["function_type"].value
    with function.location:
        caller = symbols.add_function(f"{name}_by_rule", type_.inputs, type_.results)
        marks.USERS_NAME.put(caller, ir.StringAttr.get(name))
        with ir.InsertionPoint(body_of(caller)):
            build.op("func.return", build.call(function, list(body_of(caller).arguments)))
    return caller


@contextmanager
def routed_through_rules(module: ir.Operation, requests: Iterable[str]) -> Iterator[None]:
    """While these ops are lowered, each that names a function with a rule names its caller instead."""
    symbols = Symbols(module)
    callers: dict[str, str] = {}
    holders = [op for op in ops_in(body_of(module)) if op.name != "builtin.module"] if _has_user_rules() else []
    for op in [op for holder in holders for op in find(holder, *requests)]:
        name = op.attributes["fn"].value
        if name not in callers and (caller := caller_with_rule(symbols, name)) is not None:
            callers[name] = name_of(caller)
        op.attributes["fn"] = ir.FlatSymbolRefAttr.get(callers.get(name, name))
    yield
    for name in callers.values():
        if name not in named_by(module):
            Symbols(module)[name].erase()


def _has_user_rules() -> bool:
    return any(model.origin for model in MODELS.values())


def drop_unused_symbols(module: ir.Operation) -> None:
    """As `symbol-dce`. But a user's rule may yet call any function, so with such rules the plain functions stay."""
    spared = [op for op in ops_in(body_of(module)) if _is_plain_and_private(op)] if _has_user_rules() else []
    names = [name_of(function) for function in spared]
    for function in spared:
        del function.attributes["sym_visibility"]
    run_passes(module, "symbol-dce")
    symbols = Symbols(module)
    for name in names:
        symbols[name].attributes["sym_visibility"] = ir.StringAttr.get("private")


def _is_plain_and_private(op: ir.Operation) -> bool:
    is_private = "sym_visibility" in op.attributes and op.attributes["sym_visibility"].value == "private"
    if op.name != "func.func" or not has_body(op) or not is_private:
        return False
    return not any(inner.name.startswith("enzyme.") and "fn" in inner.attributes for inner in walk(op))
