"""The passes that follow differentiation. They remove what they can of the dialect, and lower the rest."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from mlir import ir

from enzyme_mlir.batch.lane_ops import LANE_OPS
from enzyme_mlir.interfaces.values import is_zero
from enzyme_mlir.passes import expansions
from enzyme_mlir.passes.carried_tensors import separate_carried_tensors
from enzyme_mlir.passes.custom_rules import drop_rules
from enzyme_mlir.passes.dump import Printer
from enzyme_mlir.passes.shared_tensors import protect_shared_tensors
from enzyme_mlir.support import build
from enzyme_mlir.support.cloning import attributes_of, replace
from enzyme_mlir.support.errors import CompilationError
from enzyme_mlir.support.symbols import Symbols
from enzyme_mlir.support.traversal import find, has_uses, walk
from enzyme_mlir.tape.forwarding import forward_pushes
from enzyme_mlir.tape.lowering import lower_stacks_and_slots
from enzyme_mlir.tape.slots import promote_slots

# Builds what stands for an op; None leaves the op as it is.
_Rewrite = Callable[[ir.Operation], Sequence[ir.Value] | None]

_REQUESTS = ("enzyme.fwddiff", "enzyme.autodiff", "enzyme.jacobian")  # With their region and split forms.


def remove_unnecessary_ops(module: ir.Operation) -> None:
    promote_slots(module)  # First too, because a stack that sits in a slot is not private.
    if forward_pushes(module):
        promote_slots(module)
    _drop_markers(module)
    separate_carried_tensors(module)
    protect_shared_tensors(module)


def simplify_math(module: ir.Operation) -> None:
    """Drop additions of zero, whatever its sign. `0 * x` stays: it is NaN for an infinite x."""
    sums = dict.fromkeys(("arith.addf", "complex.add"), _simplify_sum)
    _rewrite(module, sums | dict.fromkeys(("arith.subf", "complex.sub"), _simplify_difference))


def lower_binomial_progress(module: ir.Operation) -> None:
    _rewrite(module, {"enzyme.binomial_progress": expansions.lower_binomial_progress})


def lower_affine_atomics(module: ir.Operation) -> None:
    _rewrite(module, {"enzyme.affine_atomic_rmw": expansions.lower_affine_atomic})


def lower_lane_ops(module: ir.Operation) -> None:
    _rewrite(module, LANE_OPS)


def convert_to_memref(module: ir.Operation) -> None:
    lower_lane_ops(module)
    drop_rules(module)
    _drop_markers(module)
    lower_affine_atomics(module)
    for table in reversed(find(module, "builtin.module", "gpu.module")):
        symbols = Symbols(table)
        rewrites = {
            "enzyme.load": expansions.lower_load,
            "enzyme.store": expansions.lower_store,
            "enzyme.fill_zero": expansions.lower_fill_zero,
            "enzyme.atomic_rmw": expansions.lower_atomic,
            "enzyme.binomial_progress": expansions.lower_binomial_progress,
            "enzyme.dump": Printer(symbols).lower_dump,
            "enzyme.placeholder": _refuse_placeholder,
        }
        _rewrite(table, rewrites)
        signatures = (str(function.attributes["function_type"]) for function in find(table, "func.func"))
        if find(table, "enzyme.") or any("!enzyme." in signature for signature in signatures):
            lower_stacks_and_slots(walk(table), symbols)
    separate_carried_tensors(module)
    protect_shared_tensors(module)


def _rewrite(root: ir.Operation, rewrites: Mapping[str, _Rewrite]) -> None:
    for op in find(root, *rewrites):
        with ir.InsertionPoint(op), op.location:
            values = rewrites[op.name](op)
        if values is not None:
            replace(op, values)


def _drop_markers(module: ir.Operation) -> None:
    """`ignore_derivatives` holds at every order, so it stays for as long as another derivative may be taken."""
    ours = find(module, "enzyme.")
    may_differentiate = any(op.name.startswith(_REQUESTS) for op in ours)
    for op in ours:
        if op.name == "enzyme.ignore_derivatives" and not may_differentiate:
            replace(op, list(op.operands))
        elif op.name == "enzyme.placeholder" and not has_uses(op.result):
            op.erase()


def _refuse_placeholder(op: ir.Operation) -> None:
    raise CompilationError(op.location, "'enzyme.placeholder' has no value to lower", hint="replace its uses first")


def _simplify_sum(op: ir.Operation) -> list[ir.Value] | None:
    left, right = op.operands
    return [right] if is_zero(left) else [left] if is_zero(right) else None


def _simplify_difference(op: ir.Operation) -> list[ir.Value] | None:
    left, right = op.operands
    if is_zero(right):
        return [left]
    if is_zero(left):
        negation = "arith.negf" if op.name == "arith.subf" else "complex.neg"
        return [build.value(negation, [right], right.type, **attributes_of(op))]
    return None
