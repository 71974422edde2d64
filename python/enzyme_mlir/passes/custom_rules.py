"""`--lower-enzyme-custom-rules-to-func`, and the removal of rules once no derivative can need them."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.dialect.signatures import RULE
from enzyme_mlir.dialect.table import OPS
from enzyme_mlir.interfaces.registry import CUSTOM_RULE
from enzyme_mlir.support.symbols import Symbols
from enzyme_mlir.support.traversal import walk


def lower_rules(module: ir.Operation) -> None:
    """Take the derivatives first: without their rules they would silently follow the callees' bodies."""
    from enzyme_mlir.passes.pipeline import run_enzyme
    from enzyme_mlir.rules.custom import outline_rule

    run_enzyme(module)
    for rule in [op for op in walk(module) if op.name == RULE]:
        symbols = Symbols(rule.parent)
        if symbols.find(f"{rule.attributes['sym_name'].value}_primal") is None:
            outline_rule(rule, symbols)
    drop_rules(module)


def drop_rules(module: ir.Operation) -> None:
    """Unless a request remains."""
    inner = walk(module)
    names = {op.name for op in inner}
    if RULE not in names or any("fn" in OPS[name].required for name in names if name in OPS):
        return
    for op in inner:
        if CUSTOM_RULE in op.attributes:
            del op.attributes[CUSTOM_RULE]
    for rule in [op for op in inner if op.name == RULE]:
        rule.erase()
