"""Calls of MPI. Each becomes a call of its twin in `frontend/clang/runtime/mpi/exchanges.h`.

A twin takes the shadows too. In reverse mode it returns a record of the exchange, for the reverse sweep to undo:

    MPI_Send(x, n, ...)            r = enzyme_MPI_Send(where, is_reverse, x, dx, n, ...)
                                   ...
                                   enzyme_MPI_reverse(r)            receives adjoints, and adds them to dx

One rank cannot know what is active on another. So floats that arrive are always varied, and floats that leave are
always useful. Every call has a derivative, even where this rank has only zeros to give and no use for what it gets.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum, auto

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.autodiff.augment import FirstSweep
from enzyme_mlir.autodiff.checks import why_active
from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.interfaces.facts import Facts
from enzyme_mlir.interfaces.registry import register
from enzyme_mlir.interfaces.values import is_reference
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.traversal import constant_of, defining_op
from enzyme_mlir.rules.llvm.mpi_abi import MPICH, OPEN_MPI, abi_of, is_datatype, predefined
from enzyme_mlir.support.errors import DifferentiationError, position_of

TWIN = "enzyme_"
"""Starts the name of each twin."""

# `libc/table.py` gives each parameter a role. These roles are buffers, and the next `count` and `type` describe each.
# If `sent?` is MPI_IN_PLACE, what is received is sent as well. A `handle` is any other pointer.
_BUFFERS = ("sent", "sent?", "received", "both")
_OBJECTS = ("type", "op", "comm")

# Whatever their own data, these may pair up with a call that carries a derivative, or reach another rank's memory.
_ENTANGLED = re.compile(
    r"""P?MPI_(\w*([sS]end|[rR]ecv|[pP]robe)\w* | Test(any|all|some)? | Wait\w* | Start(all)? | Cancel | Request_\w+
    | (Put|Get|Rput|Rget|\w*[aA]ccumulate)(_c)? | Fetch_and_op | Compare_and_swap)""",
    re.VERBOSE,
)


class _Cargo(Enum):
    """What a buffer holds."""

    FLOATS = auto()
    """Floats, or a datatype that is known only at run time, as a derived one is."""
    INTEGERS = auto()
    UNTRACEABLE = auto()
    """No derivative can follow it."""


def _roles(op: ir.Operation) -> list[str]:
    name = llvm.callee_of(op) or ""
    roles = libc.MPI_PARAMETERS[name]
    types = dict.fromkeys((*_BUFFERS, "handle"), llvm.pointer())
    if "comm" in roles and len(op.operands) == len(roles) and llvm.is_pointer(op.operands[roles.index("comm")].type):
        types |= dict.fromkeys(_OBJECTS, llvm.pointer())
    expected = [types.get(role, llvm.integer(32)) for role in roles]
    if build.types_of(op.operands) != expected or build.types_of(op.results) != [llvm.integer(32)]:
        raise unknown_abi(name, op.location)
    return roles


def unknown_abi(name: str, location: ir.Location) -> DifferentiationError:
    """The error for a call of another MPI than those that we know."""
    message = f"cannot differentiate '{name}', as it is declared neither as in MPICH nor as in Open MPI"
    return DifferentiationError(location, message, hint="use one of these, or an MPI that is derived from one")


def _is_sentinel(pointer: ir.Value) -> bool:
    """Null, MPI_IN_PLACE or MPI_STATUS_IGNORE."""
    op = defining_op(pointer)
    if op is not None and op.name == "llvm.getelementptr":
        return _is_sentinel(op.operands[0])
    return op is not None and op.name == "llvm.mlir.zero"


def _may_be_in_place(pointer: ir.Value) -> bool:
    op = defining_op(pointer)
    has_storage = op is not None and op.name in ("llvm.alloca", "llvm.getelementptr", "llvm.mlir.addressof")
    return _is_sentinel(pointer) or not has_storage


def _buffers(op: ir.Operation) -> Iterator[tuple[int, str, _Cargo]]:
    roles = _roles(op)
    for position, role in enumerate(roles):
        is_buffer = role in _BUFFERS and not _is_sentinel(op.operands[position])
        if is_buffer and constant_of(op.operands[roles.index("count", position)]) != 0:
            handle = op.operands[roles.index("type", position)]
            abi, datatype = abi_of(handle), predefined(handle)
            is_linear = "op" not in roles or predefined(op.operands[roles.index("op")]) in (None, abi.sum)
            if datatype in abi.integers:
                yield position, role, _Cargo.INTEGERS
            else:
                is_traceable = is_linear and datatype in (None, abi.no_datatype, *abi.floats)
                yield position, role, _Cargo.FLOATS if is_traceable else _Cargo.UNTRACEABLE


def _describe(op: ir.Operation, facts: Facts) -> None:
    roles, sent, received = _roles(op), [], []
    is_in_place = roles[0] == "sent?" and _may_be_in_place(op.operands[0])
    for position, role, cargo in _buffers(op):
        buffer = op.operands[position]
        if role != "received" or is_in_place:
            facts.reads(buffer)
            sent += [buffer] if cargo is not _Cargo.INTEGERS else []
        if role in ("received", "both"):
            facts.writes(buffer)
            received += [buffer] if cargo is _Cargo.FLOATS else []
    for operand, role in zip(op.operands, roles, strict=True):
        if role == "handle" and not _is_sentinel(operand):
            facts.clobbers(operand)
    facts.exchanges(sent, received)


def _shadows(op: ir.Operation, sweep: ForwardSweep) -> dict[int, ir.Value]:
    shadows = {}
    for position, _, cargo in _buffers(op):
        if cargo is _Cargo.FLOATS and sweep.is_dual(op.operands[position]):
            shadows[position] = sweep.tangent(op.operands[position])
        elif cargo is _Cargo.UNTRACEABLE and sweep.is_dual(op.operands[position]):
            raise DifferentiationError(
                op.location,
                f"'{llvm.callee_of(op)}' has a derivative only for MPI_DOUBLE and MPI_FLOAT, and only with MPI_SUM",
                notes=[why_active(op, sweep.task)],
                hint=_WAY_OUT,
            )
    return shadows


def _call_twin(op: ir.Operation, sweep: ForwardSweep) -> ir.Value:
    """Gives what the reverse sweep needs. The twin ends the program if MPI fails, so the call's result is success."""
    symbols, shadows, is_reverse = sweep.task.symbols, _shadows(op, sweep), sweep.task.request.reverse
    where = llvm.string(symbols, str(position_of(op.location) or sweep.task.name))
    operands = [where, build.constant(llvm.integer(32), is_reverse)]
    for position, role in enumerate(_roles(op)):
        operands.append(sweep.primal(op.operands[position]))
        if role in _BUFFERS:
            operands.append(shadows[position] if position in shadows else llvm.zero(llvm.pointer()))
    sweep.primals[op.result] = llvm.zero(op.result.type)
    return llvm.call_library(symbols, f"{TWIN}{llvm.callee_of(op)}", operands, [llvm.integer()]).result


def _forward(op: ir.Operation, sweep: ForwardSweep) -> None:
    _call_twin(op, sweep)


def _augment(op: ir.Operation, sweep: FirstSweep) -> None:
    roles, constants = _roles(op), [*map(constant_of, op.operands)]
    if "source" in roles:
        abi = abi_of(op.operands[roles.index("comm")])
        if constants[roles.index("source") :][:2] == [abi.any_source, abi.any_tag]:
            message = "MPI_ANY_SOURCE with MPI_ANY_TAG could match an adjoint, from a rank that is already reversing"
            raise DifferentiationError(op.location, message, hint="name the source or the tag")
    sweep.notes[op] = _call_twin(op, sweep)


def _reverse(op: ir.Operation, sweep: ReverseSweep) -> None:
    llvm.call_library(sweep.task.symbols, f"{TWIN}MPI_reverse", [sweep.recall(sweep.first.notes[op])])


register("libc:mpi_exchange", describe=_describe, forward=_forward, augment=_augment, reverse=_reverse)

# The rest of MPI. Its queries are inactive, in `libc/table.py`.

_END_COMMUNICATORS = ("MPI_Comm_free", "MPI_Comm_disconnect", "MPI_Finalize")
_WAY_OUT = "if it has no part in the derivative on any rank, make the call in an inactive function"


def _references(op: ir.Operation) -> list[ir.Value]:
    pointers = (operand for operand in op.operands if is_reference(operand.type))
    return [pointer for pointer in pointers if not _is_sentinel(pointer) and predefined(pointer) is None]


def _moves_integers(op: ir.Operation) -> bool:
    """Whether every datatype of the call is a constant that names an integer. `Sendrecv` has two."""
    datatypes = [*filter(is_datatype, map(predefined, op.operands))]
    expected = 2 if (llvm.callee_of(op) or "").endswith(("endrecv", "endrecv_c")) else 1
    return len(datatypes) >= expected and set(datatypes) <= MPICH.integers | OPEN_MPI.integers


def _describe_other(op: ir.Operation, facts: Facts) -> None:
    for reference in _references(op):
        facts.clobbers(reference)
    facts.clobbers_shared_memory()
    facts.exchanges([] if _moves_integers(op) else _references(op), [])


def _copy_if_passive(op: ir.Operation, sweep: ForwardSweep) -> None:
    name = llvm.callee_of(op) or op.name
    if name.startswith(TWIN):
        raise DifferentiationError(op.location, "cannot differentiate the derivative of an MPI call")
    if sweep.task.request.reverse and name.removeprefix("P") in _END_COMMUNICATORS:
        message = f"'{name}' ends a communicator that the reverse sweep may need"
        raise DifferentiationError(op.location, message, hint="make the call once the derivative has returned")
    is_active = any(map(sweep.is_dual, _references(op)))
    if not _moves_integers(op) and (is_active or _ENTANGLED.fullmatch(name)):
        why = why_active(op, sweep.task) if is_active else "it may meet a message or a request that has a derivative"
        known = f"there are rules for the C calls {', '.join(libc.MPI_PARAMETERS)}"
        raise DifferentiationError(op.location, f"no derivative rule for '{name}'", notes=[why, known], hint=_WAY_OUT)
    sweep.copy(op)


register("libc:mpi_other", describe=_describe_other, forward=_copy_if_passive, augment=_copy_if_passive)

register(
    *("mpi.send", "mpi.isend", "mpi.recv", "mpi.irecv", "mpi.allreduce"),
    describe=_describe_other,
    reason="MPI is differentiated in C, by enzyme-cc",
)
