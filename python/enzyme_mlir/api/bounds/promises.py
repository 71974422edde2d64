"""What a program takes for granted, and its caller's arguments can make untrue."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.backend.failures import require
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.memrefs import VIEW
from enzyme_mlir.ir.sizes import WORD
from enzyme_mlir.ir.symbols import drop_argument_attribute
from enzyme_mlir.ir.traversal import find, users_of
from enzyme_mlir.native.demangling import demangled
from enzyme_mlir.raising.memory import arrays

_MOVES = ("memref.load", "memref.store", "vector.", "enzyme.atomic_rmw", "enzyme.affine_atomic_rmw")
_TRUSTING = (VIEW, "llvm.getelementptr", "llvm.call", "func.call", "llvm.intr.memcpy", "llvm.intr.memset")
_REASONS_TO_STOP = {
    "__assert_fail": "this assertion fails",
    "_FortranAStopStatement": "the program reaches this STOP",
    "_FortranAStopStatementText": "the program reaches this STOP",
    "_FortranAReportFatalUserError": "this statement fails a check of Fortran's run-time library",
}


def forget_alignment(module: ir.Operation) -> None:
    """Drop promises of alignment.

    NumPy aligns an array only to its elements, and vector loads are as fast without them.
    """
    for op in find(module, "memref.assume_alignment"):
        replace(op, list(op.operands))
    for op in find(module, *_MOVES):
        if "alignment" in op.attributes:
            del op.attributes["alignment"]
    for op in find(module, "llvm.load", "llvm.store", "llvm.intr.masked.load", "llvm.intr.masked.store"):
        is_atomic = "ordering" in op.attributes and op.attributes["ordering"].value
        if not is_atomic and "alignment" in op.attributes and (promised := op.attributes["alignment"]).value > WORD:
            op.attributes["alignment"] = ir.IntegerAttr.get(promised.type, WORD)
    for op in find(module, "llvm.intr.assume"):
        op.erase()
    for op in find(module, "func.func", "llvm.intr.memcpy", "llvm.intr.memmove", "llvm.intr.memset"):
        drop_argument_attribute(op, "llvm.align")


def forget_that_buffers_differ(module: ir.Operation) -> None:
    """Drop promises that buffers do not overlap, because the caller has passed arrays that do."""
    for op in find(module, "memref.distinct_objects"):
        replace(op, list(op.operands))
    for op in find(module, "func.func"):
        drop_argument_attribute(op, "llvm.noalias")


def require_allocations(module: ir.Operation) -> None:
    """Assert that each of C's allocations succeeds, unless the program may compare the result with null itself."""
    calls = (op for function in find(module, "func.func") for op in find(function, "llvm.call"))
    for op in filter(libc.allocator_of, calls):
        if op.results and all(user.name in _TRUSTING for user in users_of(op.result)):
            with ir.InsertionPoint.after(op), op.location:
                exists = llvm.compare_pointers("ne", op.result, llvm.zero(op.result.type))
                is_empty = build.compare("eq", arrays.size_of_allocation(op), 0)
                require(build.integer("ori", exists, is_empty), "memory", "cannot allocate this much memory")


def fail_instead_of_stopping(module: ir.Operation) -> None:
    """Make a failed `assert`, `abort` or `exit` end only the call, and not the process that Python runs in."""
    calls = (op for function in find(module, "func.func") for op in find(function, "llvm.call"))
    for op in (call for call in calls if libc.called_by(call).stops_program):
        name = llvm.callee_of(op) or ""
        message = _REASONS_TO_STOP.get(name, f"the program calls {demangled(name) or name}")
        with ir.InsertionPoint(op), op.location:
            require(build.constant(llvm.integer(1), 0), "assertion", message)
