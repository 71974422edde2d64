"""Inlining of small callees, so that their loops and their caller's are planned together.

MLIR's inliner works on whole modules, and passes over any callee that holds an `enzyme` op.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

from mlir import ir

from enzyme_mlir.interfaces.registry import MODELS, model_of
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.callgraph import named_by
from enzyme_mlir.ir.cloning import ValueMap, attributes_of, clone, replace
from enzyme_mlir.ir.control import SEQUENTIAL
from enzyme_mlir.ir.loops import between
from enzyme_mlir.ir.symbols import name_of, users_name_of
from enzyme_mlir.ir.traversal import body_of, constant_of, find, ops_in, walk

_SMALL = 400
"""The most ops that an inlined callee may have."""
_WRAPPER = 100
"""A function with no more ops than this, and only one call, takes in a callee of any size."""
_MOST_COPIES, _LARGEST_WHOLE = 4, 30000


def inline_calls(function: ir.Operation, prepared: Callable[[str], ir.Operation | None]) -> None:
    """Inline one level of calls to functions that are `prepared` already."""
    calls = find(function, "func.call")
    is_wrapper = len(calls) == 1 and calls[0].parent == function and len(walk(function)) <= _WRAPPER
    for call in calls:
        callee = prepared(call.attributes["callee"].value)
        if callee is not None and should_inline(call, callee, into_wrapper=is_wrapper):
            _inline(call, callee)


def inline_everything(function: ir.Operation, prepared: Callable[[str], ir.Operation | None]) -> None:
    """Inline callees of any size at every level, until that has added a few times what they have in all.

    The variables of a C function move to the start of `function`, as they do when LLVM inlines it. In a parallel loop
    each thread needs its own, so there such a function is still called.
    """
    sizes: dict[str, int] = {}
    added, calls = 0, deque(find(function, "func.call"))
    while calls:
        call = calls.popleft()
        callee = prepared(name := call.attributes["callee"].value)
        in_turn = all(op.name in SEQUENTIAL and not marks.PARALLEL.is_on(op) for op in between(call, function))
        if callee is None or not _can_inline(call, callee, with_variables=in_turn) or name in named_by(callee):
            continue
        if any(constant_of(op.operands[0]) is None for op in find(callee, "llvm.alloca")):
            continue
        added += sizes.setdefault(name, len(walk(callee)))
        if added > min(_MOST_COPIES * sum(sizes.values()) + _SMALL, _LARGEST_WHOLE):
            return
        copies = _inline(call, callee)
        calls += [inner for op in copies for inner in find(op, "func.call")]
        for variable in (op for op in copies if op.name == "llvm.alloca"):
            variable.move_before(ops_in(body_of(function))[0])
            variable.operands[0] = variable.operands[0].owner.clone(ir.InsertionPoint(variable)).result


def has_own_rule(function: ir.Operation) -> bool:
    """Whether its derivative is not that of its body, so that a copy of the body cannot stand in for it."""
    return f"@{name_of(function)}" in MODELS or any(mark in function.attributes for mark in marks.OF_CALLS)


def should_inline(call: ir.Operation, callee: ir.Operation, *, into_wrapper: bool = False) -> bool:
    # A wrapper is about to return too, so it may keep the variables of C.
    if not _can_inline(call, callee, with_variables=into_wrapper):
        return False
    if any(isinstance(value.type, ir.FunctionType) for value in (*call.operands, *call.results)):
        return True  # Only the caller knows which functions these are.
    is_adapter = into_wrapper and users_name_of(call.parent) == users_name_of(
        callee
    )  # Ours, and no caller of the user's.
    is_forbidden = any("no_inline" in op.attributes for op in (call, callee)) and not is_adapter
    return (into_wrapper or len(walk(callee)) <= _SMALL) and not is_forbidden


def _can_inline(call: ir.Operation, callee: ir.Operation, *, with_variables: bool) -> bool:
    if model_of(call) is not MODELS["func.call"] or any(m.is_on(op) for m in marks.OF_CALLS for op in (call, callee)):
        return False
    # A call gives its stack back. We can do that only for what the callee's own block allocates.
    allocas = find(callee, "memref.alloca", "llvm.alloca")
    return all(op.parent == callee and (with_variables or op.name == "memref.alloca") for op in allocas)


def _inline(call: ir.Operation, callee: ir.Operation) -> list[ir.Operation]:
    """Returns the copies of the ops of the callee's block."""
    *body, returning = ops_in(body_of(callee))
    copies = []
    mapping: ValueMap = dict(zip(body_of(callee).arguments, call.operands, strict=True))
    with ir.InsertionPoint(call), call.location:
        for op in body:
            if op.name == "memref.alloca":
                sizes = [mapping[size] for size in op.operands]
                copy = build.op("memref.alloc", sizes, [op.result.type], **attributes_of(op))
                mapping[op.result] = copy.result
            else:
                copy = clone(op, mapping)
            copies.append(copy)
            for inner in walk(copy):
                inner.location = ir.Location.callsite(inner.location, [call.location])
        for op in body:
            if op.name == "memref.alloca":
                build.dealloc(mapping[op.result])
    replace(call, [mapping[value] for value in returning.operands])
    return copies
