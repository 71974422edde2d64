"""Any control-flow graph becomes `scf`, irreducible ones too, so that every region the sweeps meet is one block."""

from __future__ import annotations

from mlir import ir
from mlir.passmanager import PassManager

from enzyme_mlir.ir import build
from enzyme_mlir.ir.control import CF_BRANCHES
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.traversal import blocks_in, find, terminator_of, walk
from enzyme_mlir.prepare.marked_loops import keeping_marks
from enzyme_mlir.support.errors import DifferentiationError, from_mlir

_DEAD_ENDS = ("ub.unreachable", "llvm.unreachable")


def lift_control_flow(function: ir.Operation) -> None:
    """Turn the branches of a function into `scf`. Handles to ops inside it dangle afterwards."""
    for block in blocks_in(function):
        if (last := terminator_of(block)).name in _DEAD_ENDS:
            # Lifting merges exits of one kind only.
            with ir.InsertionPoint(last), last.location:
                results = function.attributes["function_type"].value.results
                build.op("func.return", [build.value("ub.poison", [], type_) for type_ in results])
            last.erase()
    branches = _branches(function)
    if not branches:
        return
    if all(branch.name in CF_BRANCHES for branch in branches):
        # What was an affine symbol at the top of the function may end up inside a loop.
        run_passes(function, "lower-affine,canonicalize,lift-cf-to-scf,canonicalize", DifferentiationError)
        branches = _branches(function)
    if branches:
        culprit = next((branch for branch in branches if branch.name not in CF_BRANCHES), branches[0])
        raise DifferentiationError(
            culprit.location,
            f"cannot follow the control flow of '{culprit.name}'",
            hint="use the branches of 'cf', and end every path through a region with the same kind of op",
        )


def _branches(function: ir.Operation) -> list[ir.Operation]:
    return [op for op in walk(function) if len(op.successors)]


def legalise_affine(function: ir.Operation) -> None:
    """Affine ops stay affine if their operands still count as dimensions and symbols, and are lowered otherwise."""
    try:
        function.verify()
    except ir.MLIRError as error:
        if not find(function, "affine."):
            raise from_mlir(error, DifferentiationError) from None
        # The lowering reads only maps and operands, so it is safe on what the verifier has just refused.
        try:
            with keeping_marks(function):
                PassManager.parse(f"{function.name}(lower-affine)").run(function)
        except ir.MLIRError as remaining:
            raise from_mlir(remaining, DifferentiationError) from None
