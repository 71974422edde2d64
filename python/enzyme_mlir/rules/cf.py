"""The `cf` dialect. The sweeps never meet a branch, as all are lifted to `scf`; the activity passes do."""

from __future__ import annotations

from enzyme_mlir.interfaces.registry import covered, inactive, register
from enzyme_mlir.ir.control import CF_BRANCHES
from enzyme_mlir.rules.families.branches import describe_control_flow

inactive("cf.assert")  # If it held once, it holds again.
covered("lifted to `scf`", *CF_BRANCHES)
register(*CF_BRANCHES, describe=describe_control_flow)
