"""The passes that follow differentiation. They remove what they can of the dialect, and lower the rest."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from mlir import ir

from enzyme_mlir.batching.lane_ops import LANE_OPS
from enzyme_mlir.dialect import plain
from enzyme_mlir.dialect.requests import requests_remain
from enzyme_mlir.interfaces.values import is_zero
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import attributes_of, replace
from enzyme_mlir.ir.queries import MARKERS
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import find, has_uses, walk
from enzyme_mlir.passes.custom_rules import drop_rules
from enzyme_mlir.passes.lowering import expansions
from enzyme_mlir.passes.lowering.atomics import Atomics
from enzyme_mlir.passes.lowering.dump import Printer
from enzyme_mlir.passes.lowering.shared_stacks import run_sharers_in_order
from enzyme_mlir.passes.lowering.tensor_copies import insert_tensor_copies
from enzyme_mlir.support.errors import CompilationError
from enzyme_mlir.tape.forwarding import forward_pushes
from enzyme_mlir.tape.lowering import lower_stacks_and_slots
from enzyme_mlir.tape.slots import promote_slots

# Builds what stands for an op; None leaves the op as it is.
_Rewrite = Callable[[ir.Operation], Sequence[ir.Value] | None]

_NEGATIONS = {"arith.subf": "arith.negf", "complex.sub": "complex.neg"}


def remove_unnecessary_ops(module: ir.Operation) -> None:
    """Promote slots, forward pushes to their pops, and drop markers that nothing needs any more."""
    promote_slots(module)  # First too, because a stack that sits in a slot is not private.
    if forward_pushes(module):
        promote_slots(module)
    _drop_markers(module)
    insert_tensor_copies(module)


def simplify_math(module: ir.Operation, *, signed_zeros: bool = False) -> None:
    """Drop additions of zero. `0 * x` stays: it is NaN for an infinite x."""

    def simplify(op: ir.Operation) -> list[ir.Value] | None:
        left, right = op.operands
        if not (is_zero(left) or is_zero(right)) or (signed_zeros and not _may_ignore_sign_of_zero(op)):
            return None
        if is_zero(right):
            return [left]
        if op.name in _NEGATIONS:
            return [build.value(_NEGATIONS[op.name], [right], right.type, **attributes_of(op))]
        return [right]

    _rewrite(module, dict.fromkeys(("arith.addf", "complex.add", *_NEGATIONS), simplify))


def lower_binomial_progress(module: ir.Operation) -> None:
    _rewrite(module, {"enzyme.binomial_progress": expansions.lower_binomial_progress})


def lower_affine_atomics(module: ir.Operation) -> None:
    _rewrite(module, {"enzyme.affine_atomic_rmw": plain.without_map})


def lower_lane_ops(module: ir.Operation) -> None:
    _rewrite(module, LANE_OPS)


def convert_to_memref(module: ir.Operation) -> None:
    """Lower every op of the dialect but the requests, and the types of slots and stacks."""
    lower_lane_ops(module)
    drop_rules(module)
    _drop_markers(module)
    lower_affine_atomics(module)
    run_sharers_in_order(module)
    for table in reversed(find(module, "builtin.module", "gpu.module")):
        symbols = Symbols(table)
        rewrites = {
            "enzyme.load": plain.without_extents,
            "enzyme.store": plain.without_extents,
            "enzyme.fill_zero": expansions.lower_fill_zero,
            "enzyme.atomic_rmw": Atomics(symbols).lower,
            "enzyme.binomial_progress": expansions.lower_binomial_progress,
            "enzyme.dump": Printer(symbols).lower_dump,
            "enzyme.placeholder": _refuse_placeholder,
        }
        _rewrite(table, rewrites)
        signatures = (str(function.attributes["function_type"]) for function in find(table, "func.func"))
        if find(table, "enzyme.") or any("!enzyme." in signature for signature in signatures):
            lower_stacks_and_slots(walk(table), symbols)
    insert_tensor_copies(module)


def _rewrite(root: ir.Operation, rewrites: Mapping[str, _Rewrite]) -> None:
    for op in find(root, *rewrites):
        with ir.InsertionPoint(op), op.location:
            values = rewrites[op.name](op)
        if values is not None:
            replace(op, values)


def _drop_markers(module: ir.Operation) -> None:
    """A marker holds at every order, so it stays for as long as another derivative may be taken."""
    markers = find(module, *MARKERS)
    for op in markers if markers and not requests_remain(module) else ():
        replace(op, [op.operands[0]])
    for op in find(module, "enzyme.placeholder"):
        if not has_uses(op.result):
            op.erase()


def _refuse_placeholder(op: ir.Operation) -> None:
    raise CompilationError(op.location, "'enzyme.placeholder' has no value to lower", hint="replace its uses first")


def _may_ignore_sign_of_zero(op: ir.Operation) -> bool:
    flags = str(op.attributes["fastmath"]).partition("<")[2]
    return "nsz" in flags or "fast" in flags
