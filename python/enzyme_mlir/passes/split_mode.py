"""The two sweeps of reverse mode as separate calls. The first makes a tape, and the second uses it up."""

from __future__ import annotations

import zlib

from mlir import ir

from enzyme_mlir.autodiff.derivatives import Derivatives
from enzyme_mlir.autodiff.task import Signature
from enzyme_mlir.dialect import ops, types
from enzyme_mlir.dialect.requests import Request
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.memrefs import VIEW
from enzyme_mlir.ir.symbols import users_name_of
from enzyme_mlir.passes.binding import refuse_overlap
from enzyme_mlir.passes.fallback import needed_substitute


def _halves(op: ir.Operation, derivatives: Derivatives) -> tuple[ir.Operation, ...]:
    halves = derivatives.declare(Signature(Request.of(op), split=True), op.location)
    derivatives.build()
    return halves


def _ticket(op: ir.Operation, derivatives: Derivatives) -> ir.Value:
    """A number that is pushed last, and says which function and activities the tape is for. An empty tape gives 0."""
    request = Request.of(op)
    followed = [each.is_active or each.is_duplicated for each in (*request.arguments, *request.results)]
    purpose = f"{users_name_of(derivatives.symbols[request.function])} {followed}"
    return build.constant(ir.IntegerType.get_signless(32), zlib.crc32(purpose.encode()) >> 1 | 1)


def call_first_sweep(op: ir.Operation, derivatives: Derivatives) -> list[ir.Value]:
    """Returns the primal results, then a new tape."""
    if substitute := needed_substitute(Signature(Request.of(op), split=True), derivatives):
        *results, handle = substitute.first_half(list(op.operands), _ticket(op, derivatives))
        return [*results, build.value(VIEW, [handle], types.tape())]
    augmented, _ = _halves(op, derivatives)
    refuse_overlap(Request.of(op), list(op.operands), derivatives.program)
    tape = ops.init(types.tape())
    results = build.call(augmented, [*op.operands, tape])
    ops.push(tape, _ticket(op, derivatives))
    return [*results, tape]


def call_reverse_sweep(op: ir.Operation, derivatives: Derivatives) -> list[ir.Value]:
    """Returns the gradients, and frees the tape."""
    *adjoints, tape = op.operands
    ticket = _ticket(op, derivatives)
    message = "this tape is used up, or was made for another function or other activities"
    if substitute := needed_substitute(Signature(Request.of(op), split=True), derivatives):
        handle = build.value(VIEW, [tape], llvm.pointer())
        build.require(build.compare("eq", llvm.load(handle, ticket.type), ticket), message)
        return substitute.second_half([*adjoints, handle])
    build.require(build.compare("eq", ops.pop(tape, ticket.type), ticket), message)
    gradients = build.call(_halves(op, derivatives)[1], list(op.operands))
    ops.release(tape)
    return gradients
