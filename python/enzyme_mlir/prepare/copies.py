"""Simplified private copies of the user's functions, which are what we analyse and differentiate.

Simplifying never lowers: a matmul's adjoint must be a matmul.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.interfaces.registry import MODELS, model_of
from enzyme_mlir.ir import marks
from enzyme_mlir.ir.callgraph import callees_first, named_by
from enzyme_mlir.ir.gpu import LAUNCH, Launch
from enzyme_mlir.ir.nesting import check_depth
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.symbols import Symbols, has_body, name_of
from enzyme_mlir.ir.traversal import find
from enzyme_mlir.prepare.exits import flatten_exits
from enzyme_mlir.prepare.indirect import resolve_indirect_calls
from enzyme_mlir.prepare.inductions import solve_all_inductions
from enzyme_mlir.prepare.inlining import inline_calls
from enzyme_mlir.prepare.invariants import hoist_invariant_work
from enzyme_mlir.prepare.kernels.bodies import simplify_bodies
from enzyme_mlir.prepare.kernels.extremes import let_winners_store
from enzyme_mlir.prepare.kernels.halving import count_halving_loops
from enzyme_mlir.prepare.kernels.launches import inline_kernels
from enzyme_mlir.prepare.kernels.sharing import number_swapped_buffers, store_once
from enzyme_mlir.prepare.kernels.staging import sink_staging_buffers
from enzyme_mlir.prepare.local_arrays.fusing import fuse_chains
from enzyme_mlir.prepare.local_arrays.invariant_loads import hoist_scratch_loads
from enzyme_mlir.prepare.local_arrays.privatising import privatise_scratch
from enzyme_mlir.prepare.local_arrays.scalars import replace_small_arrays
from enzyme_mlir.prepare.local_arrays.uses import erase_unread_arrays
from enzyme_mlir.prepare.lowerings import lower_ops
from enzyme_mlir.prepare.marked_loops import keeping_marks, refuse_stray_marks, shape_for_checkpoints
from enzyme_mlir.prepare.nulls import separate_nulls
from enzyme_mlir.prepare.openmp.directives import rewrite_directives
from enzyme_mlir.prepare.specialising import Specialiser
from enzyme_mlir.prepare.structure import legalise_affine, lift_control_flow
from enzyme_mlir.prepare.ties import keeping_ties
from enzyme_mlir.prepare.trip_counts import pin_trip_counts
from enzyme_mlir.prepare.uplift import uplift_loops
from enzyme_mlir.support.errors import DifferentiationError
from enzyme_mlir.tape.blanks import replace_poison_tensors
from enzyme_mlir.tape.slots import promote_slots


class PreparedCopies:
    """The copies live in the user's module until `discard`. Their calls still name the user's functions."""

    def __init__(self, symbols: Symbols, *, checkpoints_anywhere: bool = False, saves_tape: bool = False) -> None:
        self._symbols = symbols
        self._checkpoints_anywhere = checkpoints_anywhere
        self._saves_tape = saves_tape
        self._copies: dict[str, ir.Operation] = {}
        self._finished: dict[str, ir.Operation] = {}
        self._callees: dict[str, list[str]] = {}
        self._specialiser = Specialiser(symbols, self._finished.get)

    def definition(self, name: str) -> ir.Operation | None:
        """None for a function without a body."""
        if name not in self._finished and self._is_defined(name):
            for each in callees_first([name], self._unprepared_callees):
                self._copies[each] = self._symbols.add_copy(self._symbols.find(each), f"{each}.prepared")
                self._simplify(self._copies[each])
                self._finished[each] = self._copies[each]
        return self._finished.get(name)

    def adopt(self, copy: ir.Operation) -> None:
        """Take over an edited copy of a prepared function, under its own name. Nothing may call it."""
        self._copies[name_of(copy)] = self._finished[name_of(copy)] = copy
        for callee in named_by(copy):
            self.definition(callee)

    def callees_first(self, name: str) -> list[str]:
        """The functions with bodies that the prepared `name` reaches, each after its callees."""
        return callees_first([name], self._prepared_callees)

    def discard(self) -> None:
        """Erase every copy from the module."""
        for copy in self._copies.values():
            self._symbols.erase(copy)

    def _is_defined(self, name: str) -> bool:
        symbol = self._symbols.find(name)
        return symbol is not None and symbol.name == "func.func" and has_body(symbol)

    def _unprepared_callees(self, name: str) -> list[str]:
        return [n for n in named_by(self._symbols.find(name)) if n not in self._finished and self._is_defined(n)]

    def _prepared_callees(self, name: str) -> list[str]:
        if name not in self._callees:
            self._callees[name] = [callee for callee in named_by(self.definition(name)) if self._is_defined(callee)]
        return self._callees[name]

    def _simplify(self, function: ir.Operation) -> None:
        refuse_stray_marks(function)
        rewrite_directives(function, self._symbols)
        inline_kernels(function, self._symbols)
        simplify_bodies(function)
        lower_ops(function, self._symbols, lambda model: model.describe is None)
        pin_trip_counts(function)
        promote_slots(function)
        self._inline(function)
        self._specialiser.bind_known_functions(function)
        if resolve_indirect_calls(function):
            self._inline(function)
        if find(function, "affine.parallel"):
            with keeping_marks(function):
                legalise_affine(function)
                run_passes(function, "lower-affine", DifferentiationError)  # To `scf.parallel`, reductions and all.
        for op in reversed(find(function, "func.call", *(name for name, model in MODELS.items() if model.rewrite))):
            if rewrite := model_of(op).rewrite:
                with ir.InsertionPoint(op), op.location:
                    rewrite(op, self._symbols)
        with keeping_marks(function), keeping_ties(function):
            legalise_affine(function)
            run_passes(function, "mem2reg,canonicalize,cse", DifferentiationError)
            lift_control_flow(function)
            flatten_exits(function)
            check_depth(function)
            uplift_loops(function)
            if find(function, "gpu."):  # The other steps take it that one thread has the memory to itself.
                _shape_kernels(function)
            elif self._saves_tape:
                hoist_invariant_work(function, self._finished.get)
                _save_tape(function)
        has_budget = self._checkpoints_anywhere or marks.MAX_TAPE.is_on(function)
        shape_for_checkpoints(function, self._symbols, unmarked_too=has_budget)
        separate_nulls(function)
        replace_poison_tensors(function)

    def _inline(self, function: ir.Operation) -> None:
        for call in find(function, "func.call"):
            callee = self._symbols[call.attributes["callee"].value]
            for mark in marks.OF_CALLS:
                if mark.is_on(callee) and not mark.is_on(call):
                    mark.put(call, mark.of(callee))
        inline_calls(function, self._finished.get)


def _shape_kernels(function: ir.Operation) -> None:
    count_halving_loops(function)
    run_passes(function, "canonicalize,cse", DifferentiationError)
    for launch in map(Launch, find(function, LAUNCH)):
        number_swapped_buffers(launch)
        store_once(launch)
        let_winners_store(launch)
        for loop in find(launch.op, "scf.for"):
            marks.PARALLEL.remove(loop)  # One thread runs it.
    sink_staging_buffers(function)


def _save_tape(function: ir.Operation) -> None:
    """The steps that no rule depends on. They only make a derivative cheaper."""
    for step in (solve_all_inductions, replace_small_arrays, fuse_chains, privatise_scratch, erase_unread_arrays):
        if step(function):
            run_passes(function, "canonicalize,cse", DifferentiationError)
    hoist_scratch_loads(function)
