"""`--lower-enzyme-custom-rules-to-func`, and the removal of rules once no derivative can need them."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.dialect.requests import requests_remain
from enzyme_mlir.dialect.signatures import RULE
from enzyme_mlir.ir import marks
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import find


def lower_rules(module: ir.Operation) -> None:
    """Take the derivatives first: without their rules they would silently follow the callees' bodies."""
    from enzyme_mlir.passes.pipeline import run_enzyme
    from enzyme_mlir.rules.custom import outline_rule

    run_enzyme(module)
    for rule in find(module, RULE):
        symbols = Symbols(rule.parent)
        if symbols.find(f"{rule.attributes['sym_name'].value}_primal") is None:
            outline_rule(rule, symbols)
    drop_rules(module)


def drop_rules(module: ir.Operation) -> None:
    """Erase the custom rules, unless a request remains that may need them."""
    rules = find(module, RULE)
    bearers = find(module, "func.func", "func.call")
    if not (rules or any(map(marks.DERIVATIVES.is_on, bearers))) or requests_remain(module):
        return
    for op in bearers:
        marks.CUSTOM_RULE.remove(op)
        marks.DERIVATIVES.remove(op)
    for rule in rules:
        rule.erase()
