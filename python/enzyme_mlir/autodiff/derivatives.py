"""The cache of derivative functions.

Asking for one declares it at once and builds it later. So a recursive function can call its own derivative, and a long
chain of calls costs no depth of Python's stack.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

from mlir import ir

from enzyme_mlir.analysis.program import Program
from enzyme_mlir.autodiff.bodies import build_combined, build_forward, build_split
from enzyme_mlir.autodiff.checks import check_addresses, check_rules, check_visible_globals
from enzyme_mlir.autodiff.options import Options
from enzyme_mlir.autodiff.task import Signature, Task
from enzyme_mlir.dialect import types
from enzyme_mlir.dialect.requests import derivative_type, split_types
from enzyme_mlir.guards.watching import watched
from enzyme_mlir.interfaces.values import is_reference
from enzyme_mlir.ir.symbols import Symbols, name_of, users_name_of
from enzyme_mlir.prepare.copies import PreparedCopies
from enzyme_mlir.prepare.structure import legalise_affine
from enzyme_mlir.support.errors import DifferentiationError, Note, position_of
from enzyme_mlir.tape import budget
from enzyme_mlir.tape.journal import calls as journal
from enzyme_mlir.tape.journal.planning import Obstacle, Plan
from enzyme_mlir.tape.journal.rewriting import keeping_journal
from enzyme_mlir.tape.planner import Decision


@dataclass
class _Demand:
    """A derivative that is declared, and the op that first asked for it."""

    signature: Signature
    name: str
    location: ir.Location
    parent: _Demand | None

    def chain(self) -> list[Note]:
        notes = []
        demand: _Demand | None = self
        while demand is not None:
            how = "differentiated" if demand.parent is None else "called"
            notes.append(Note(f"'{demand.name}' is {how} here", position_of(demand.location)))
            demand = demand.parent
        return notes


class Derivatives:
    """The derivative functions of one module. `declare` asks for one, and `build` gives all of them bodies."""

    def __init__(self, symbols: Symbols, options: Options) -> None:
        self.symbols = symbols
        self.options = options
        self.prepared = PreparedCopies(
            symbols, checkpoints_anywhere=options.max_tape is not None, saves_tape=options.plan
        )
        self.program = Program(self.prepared.definition, self.prepared.callees_first)
        self.functions: dict[Signature, tuple[ir.Operation, ...]] = {}
        self.rule_halves: dict[str, tuple[ir.Operation, ir.Operation]] = {}
        """The two functions of each custom rule that has been used."""
        self.helpers: dict[Hashable, Any] = {}
        """Other functions that rules have made, under keys of their own."""
        self.decisions: list[Decision] = []
        self.obstacle: Obstacle | None = None
        """What keeps a journal from some loop of the derivative that is being built."""
        self.taped_whole: list[tuple[int, DifferentiationError]] = []
        """Its loops that have no checkpoints in spite of a budget: how many ops a step has, and why."""
        self._unbuilt: deque[_Demand] = deque()
        self._building: _Demand | None = None

    def declare(self, signature: Signature, location: ir.Location) -> tuple[ir.Operation, ...]:
        """The derivative, or in split mode its two halves. They have bodies after `build`."""
        if signature.request.width > 1:
            hint = "make one request for each lane"
            raise DifferentiationError(location, "split mode cannot have a 'width' above 1", hint=hint)
        if signature not in self.functions:
            name = signature.request.function
            primal = self.prepared.definition(name)
            if primal is None:
                raise DifferentiationError(
                    location, f"cannot differentiate '{name}', which has no body", hint="define it in this module"
                )
            name = users_name_of(self.symbols.find(name))
            with primal.location:
                self.functions[signature] = tuple(
                    self.symbols.add_function(f"{prefix}{name}", inputs, results)
                    for prefix, inputs, results in _halves(signature, primal.attributes["function_type"].value)
                )
            if signature.context is not None and "no_inline" in primal.attributes:
                for function in self.functions[signature]:
                    function.attributes["no_inline"] = ir.UnitAttr.get()
            self._unbuilt.append(_Demand(signature, name, location, self._building))
        return self.functions[signature]

    def build(self) -> None:
        """Build every declared derivative, and those that they declare in turn."""
        built: list[ir.Operation] = []
        while self._unbuilt:
            self._building = demand = self._unbuilt.popleft()
            try:
                self._build(demand.signature)
            except DifferentiationError as error:
                error.notes += demand.chain()
                raise
            built += self.functions[demand.signature]
        self._building = None
        for function in built:
            legalise_affine(function)
            if self.taped_whole:
                budget.blame(max(self.taped_whole, key=lambda loop: loop[0])[1], function, self.symbols)
        self.obstacle, self.taped_whole = None, []

    def try_building(self, signature: Signature, location: ir.Location) -> None:
        """Declare and build one derivative. After a refusal the module is still valid, and we can go on."""
        known, decided = set(self.functions), len(self.decisions)
        try:
            self.declare(signature, location)
            self.build()
        except DifferentiationError:
            self._unbuilt.clear()
            self._building, self.obstacle, self.taped_whole = None, None, []
            del self.decisions[decided:]
            abandoned = [self.functions.pop(each) for each in list(self.functions) if each not in known]
            self.symbols.erase_all([function for functions in abandoned for function in functions])
            raise

    def _build(self, signature: Signature) -> None:
        task, functions = Task(self, signature), self.functions[signature]
        check_rules(task)
        if signature.context is None:
            check_addresses(task)
            check_visible_globals(task)
            task = self._watched(self._journaled(task))
        with functions[0].location:
            if not signature.request.reverse:
                build_forward(task, *functions)
            else:
                self.decisions += (build_split if signature.split else build_combined)(task, *functions)

    def _journaled(self, task: Task) -> Task:
        """The task of a copy that keeps a journal, if its checkpoints need one and can have it."""
        if not task.request.reverse or not journal.is_offered(self.symbols):
            return task
        has_budget = task.options.max_tape is not None
        plan = Plan(task.graph, task.memory, self.program, self.symbols, has_budget=has_budget)
        self.obstacle = plan.obstacle
        if plan.start is None:
            return task
        name = keeping_journal(plan, task.request.function, self.symbols)
        return Task(self, replace(task.signature, request=replace(task.request, function=name)))

    def _watched(self, task: Task) -> Task:
        """The task of a copy that stops where a name without a shadow meets active memory, if one can."""
        request = task.request
        copy = watched(request, self.program, self.symbols, self.prepared.callees_first(request.function))
        if copy is None:
            return task
        self.prepared.adopt(copy)
        return Task(self, replace(task.signature, request=replace(request, function=name_of(copy))))


def _halves(signature: Signature, primal: ir.FunctionType) -> list[tuple[str, list[ir.Type], list[ir.Type]]]:
    request = signature.request
    if not signature.split:
        whole = derivative_type(request, primal)
        return [("diffe" if request.reverse else "fwddiffe", whole.inputs, whole.results)]
    going, returning = split_types(request, primal, types.tape())
    results = [
        type_
        for type_, activity in zip(primal.results, request.results, strict=True)
        for is_returned in (activity.needs_primal, activity.is_duplicated and is_reference(type_))
        if is_returned
    ]
    return [("augmented_", [*going.inputs, types.tape()], results), ("diffe", returning.inputs, returning.results)]
