"""Choosing the C behind the derivatives of MPI's calls, by the MPI that the program was compiled for."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.ir import llvm
from enzyme_mlir.ir.traversal import find
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.rules.llvm import mpi
from enzyme_mlir.rules.llvm.mpi_abi import OPEN_MPI_PREFIX


def mpi_sources(derivatives: ir.Operation, program: llvm_ir.Module) -> list[str]:
    """The files to link, which are none if no derivative communicates."""
    calls = [
        call for call in find(derivatives, "llvm.call") if (llvm.callee_of(call) or "").startswith(f"{mpi.TWIN}MPI_")
    ]
    if not calls:
        return []
    if any(llvm_ir.name_of(each).startswith(OPEN_MPI_PREFIX) for each in program.variables()):
        return ["mpi/open_mpi.c"]
    for call in calls:
        name = (llvm.callee_of(call) or "").removeprefix(mpi.TWIN)
        roles = libc.MPI_PARAMETERS.get(name, [])
        if "comm" in roles and llvm.is_pointer(call.operands[roles.index("comm") - len(roles)].type):
            raise mpi.unknown_abi(name, call.location)
    return ["mpi/mpich.c"]
