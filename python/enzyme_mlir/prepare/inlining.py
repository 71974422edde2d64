"""Inlining of small callees, so that their loops and their caller's are planned together.

MLIR's inliner works on whole modules, and passes over any callee that holds an `enzyme` op.
"""

from __future__ import annotations

from collections.abc import Callable

from mlir import ir

from enzyme_mlir.interfaces.registry import MODELS, model_of
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.cloning import ValueMap, attributes_of, clone, replace
from enzyme_mlir.ir.symbols import name_of
from enzyme_mlir.ir.traversal import body_of, find, ops_in, walk

_SMALL = 400
"""The most ops that an inlined callee may have."""
_WRAPPER = 100
"""A function with no more ops than this, and only one call, takes in a callee of any size."""


def inline_calls(function: ir.Operation, prepared: Callable[[str], ir.Operation | None]) -> None:
    """Inline one level of calls to functions that are `prepared` already."""
    calls = find(function, "func.call")
    is_wrapper = len(calls) == 1 and calls[0].parent == function and len(walk(function)) <= _WRAPPER
    for call in calls:
        callee = prepared(call.attributes["callee"].value)
        if callee is not None and should_inline(call, callee, into_wrapper=is_wrapper):
            _inline(call, callee)


def has_own_rule(function: ir.Operation) -> bool:
    """Whether its derivative is not that of its body, so that a copy of the body cannot stand in for it."""
    return f"@{name_of(function)}" in MODELS or any(mark in function.attributes for mark in marks.OF_CALLS)


def should_inline(call: ir.Operation, callee: ir.Operation, *, into_wrapper: bool = False) -> bool:
    names = {*call.attributes.keys(), *callee.attributes.keys()}
    if model_of(call) is not MODELS["func.call"] or names.intersection(marks.OF_CALLS):
        return False
    inner = walk(callee)
    # A call gives its stack back. We can do that only for what the callee's own block allocates.
    # A wrapper is about to return too, so it may keep that of C.
    freed = ("memref.alloca", "llvm.alloca") if into_wrapper else ("memref.alloca",)
    if any(op.name.endswith(".alloca") and (op.name not in freed or op.parent != callee) for op in inner):
        return False
    if any(isinstance(value.type, ir.FunctionType) for value in (*call.operands, *call.results)):
        return True  # Only the caller knows which functions these are.
    return (into_wrapper or len(inner) <= _SMALL) and "no_inline" not in names


def _inline(call: ir.Operation, callee: ir.Operation) -> None:
    *body, returning = ops_in(body_of(callee))
    mapping: ValueMap = dict(zip(body_of(callee).arguments, call.operands, strict=True))
    with ir.InsertionPoint(call), call.location:
        for op in body:
            if op.name == "memref.alloca":
                sizes = [mapping[size] for size in op.operands]
                copy = build.op("memref.alloc", sizes, [op.result.type], **attributes_of(op))
                mapping[op.result] = copy.result
            else:
                copy = clone(op, mapping)
            for inner in walk(copy):
                inner.location = ir.Location.callsite(inner.location, [call.location])
        for op in body:
            if op.name == "memref.alloca":
                build.dealloc(mapping[op.result])
    replace(call, [mapping[value] for value in returning.operands])
