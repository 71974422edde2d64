"""The `cf` dialect. The sweeps never meet a branch, as all are lifted to `scf`; the activity passes do."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.interfaces.facts import Facts
from enzyme_mlir.interfaces.registry import covered, describes, inactive

inactive("cf.assert")  # If it held once, it holds again.
covered("lifted to `scf`", "cf.br", "cf.cond_br", "cf.switch")


@describes("cf.br", "cf.cond_br", "cf.switch")
def describe_branch(op: ir.Operation, facts: Facts) -> None:
    """What the edges pass comes after the condition, edge by edge."""
    targets = [argument for successor in op.successors for argument in successor.arguments]
    facts.forwards(list(op.operands)[op.name != "cf.br" :], targets)
