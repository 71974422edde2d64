"""The ops of the `omp` dialect as `scf`.

Most regions only share out loops, and no number of threads would change what they compute. Each of their loops becomes
an `scf.parallel` over its iterations, and the rest runs once:

    omp.parallel:                                   %total = scf.parallel i in 0..n:  scf.reduce x[i]
        omp.wsloop reduction(+ s):          ->      s += %total
            omp.loop_nest i in 0..n:  s += x[i]

Any other region becomes a *team*: a loop over the numbers of its threads, which `teams.py` splits at its barriers. A
region inside another, and a directive outside any, has one thread.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from mlir import ir

from enzyme_mlir.analysis.divergence import is_plain_load
from enzyme_mlir.interfaces.registry import MODELS, Model
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.accumulations import ADDF
from enzyme_mlir.ir.callgraph import callees_first, closing_cycles, named_by
from enzyme_mlir.ir.cloning import clone_body, replace
from enzyme_mlir.ir.queries import has_no_effects
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import ancestors, blocks_in, body_of, find, is_defined_in, ops_in, walk
from enzyme_mlir.libc import openmp
from enzyme_mlir.prepare.openmp import teams
from enzyme_mlir.prepare.openmp.clauses import Clauses, load, only_block, operands_for, refuse, store, turn_into_slot
from enzyme_mlir.prepare.openmp.loops import Nest, as_index
from enzyme_mlir.prepare.trip_counts import narrow_losslessly
from enzyme_mlir.support.errors import DifferentiationError
from enzyme_mlir.tape.slots import promote_slots

DECLARATIONS = ("omp.declare_reduction", "omp.private", "omp.critical.declare")
_CALLS = ("func.call", "llvm.call")
_HINTS = (openmp.BARRIER, openmp.CUT, openmp.IN_TURN, openmp.FLUSH, openmp.LOCK, openmp.UNLOCK)
_FOR_ONE = ("omp.single", "omp.master", "omp.sections")
_IN_TURN = ("omp.critical", "omp.ordered.region", "omp.atomic.read", "omp.atomic.write", "omp.atomic.capture")
_LIST = "see the list of directives in the manual's page on OpenMP"


def rewrite_module(module: ir.Operation) -> None:
    """Leave no op of the dialect."""
    symbols = Symbols(module)
    functions = {name_of(op): op for op in ops_in(body_of(module)) if op.name in ("func.func", "llvm.func")}
    callees = {name: [each for each in named_by(op) if each in functions] for name, op in functions.items()}
    for name in reversed(callees_first(functions, callees.__getitem__)):
        rewrite_directives(functions[name], symbols)
    for op in find(module, *DECLARATIONS):
        op.erase()


def rewrite_directives(function: ir.Operation, symbols: Symbols) -> None:
    """For one function. Its callees must still have their own. Handles to anything inside it dangle afterwards."""
    if not find(function, "omp."):
        return
    _inline_into_regions(function, symbols)
    rewriter = _Rewriter(function, symbols)
    rewriter.rewrite_all(function, None)
    for variable in rewriter.variables:
        turn_into_slot(variable)
    promote_slots(function)
    for loop in reversed([op for op in find(function, "scf.parallel") if marks.TEAM.is_on(op)]):
        marks.TEAM.remove(loop)
        with loop.location:
            teams.split_into_phases(loop, symbols)
    for call in find(function, "llvm.call"):
        if llvm.callee_of(call) in _HINTS:
            call.erase()
    for declaration in filter(None, map(symbols.find, _HINTS)):
        symbols.erase(declaration)


def _is_query(op: ir.Operation) -> bool:
    return op.name in _CALLS and llvm.callee_of(op) in (openmp.THREAD, openmp.THREADS)


def _inline_into_regions(function: ir.Operation, symbols: Symbols) -> None:
    """A directive in a callee belongs to the caller's team."""

    def reached(op: ir.Operation) -> list[ir.Operation]:
        return [symbols[name] for name in callees_first(named_by(op), lambda name: named_by(symbols[name]))]

    def leads_to_team(op: ir.Operation) -> bool:
        return any(map(_speaks_of_team, reached(op)))

    def needs_team(call: ir.Operation) -> bool:
        return any(op.name == "omp.parallel" for op in ancestors(call)) and leads_to_team(call)

    while calls := [*filter(needs_team, find(function, *_CALLS))]:
        for call in calls:
            callee = symbols[llvm.callee_of(call) or ""]
            if len(blocks_in(callee)) != 1 or any(map(leads_to_team, closing_cycles(reached(call)))):
                message = "cannot tell which thread runs this call: the callee has several blocks, or is recursive"
                raise DifferentiationError(call.location, message, hint="move its directives into the parallel region")
            with ir.InsertionPoint(call):
                replace(call, clone_body(body_of(callee), list(call.operands)))
    for scope in reversed(find(function, "memref.alloca_scope")):  # MLIR's own conversion from `scf` leaves these.
        if not find(scope, "memref.alloca"):
            with ir.InsertionPoint(scope):
                replace(scope, clone_body(body_of(scope), []))


def _speaks_of_team(symbol: ir.Operation) -> bool:
    return bool(find(symbol, "omp.")) or any(map(_is_query, find(symbol, *_CALLS)))


def _only_shares_loops(block: ir.Block, clauses_of: Callable[[ir.Operation], Clauses]) -> bool:
    """Whether every thread would find the same outside the loops, change nothing, and keep nothing within them."""
    for op in ops_in(block)[:-1]:
        if op.name in ("scf.for", "scf.if", "scf.while"):
            is_alike = all(_only_shares_loops(each, clauses_of) for each in blocks_in(op))
        elif op.name == "omp.wsloop":
            is_alike = not any(clauses_of(each).has_state for each in _wrappers(op))
        else:
            is_alike = op.name in (*_FOR_ONE, "omp.barrier") or has_no_effects(op) or is_plain_load(op)
        if not is_alike:
            return False
    return True


def _wrappers(op: ir.Operation) -> list[ir.Operation]:
    """The op, and the `omp.simd` that may stand between it and its loop."""
    inner = ops_in(body_of(op))[0]
    return [op] if inner.name == "omp.loop_nest" else [op, *_wrappers(inner)]


def _term_added(update: ir.Operation) -> ir.Value | None:
    """The term, if an `omp.atomic.update` only adds a float."""
    (old,), (*steps, end) = body_of(update).arguments, ops_in(body_of(update))
    if len(steps) != 1 or steps[0].name not in ("arith.addf", "llvm.fadd") or end.operands[0] != steps[0].result:
        return None
    terms = [each for each in steps[0].operands if each != old]
    return terms[0] if len(terms) == 1 and not is_defined_in(terms[0], update) else None


def _takes_turns(op: ir.Operation) -> bool:
    return op.name in _IN_TURN or (op.name == "omp.atomic.update" and _term_added(op) is None)


@dataclass(frozen=True)
class _Team:
    """Without `shares_iterations`, the code is that of one thread among `size`."""

    thread: ir.Value
    size: ir.Value
    waits: bool = False
    shares_iterations: bool = False

    @staticmethod
    def of_one(*, shares_iterations: bool = False) -> _Team:
        return _Team(build.index(0), build.index(1), shares_iterations=shares_iterations)


class _Rewriter:
    def __init__(self, function: ir.Operation, symbols: Symbols) -> None:
        self._function, self._symbols = function, symbols
        self.variables: list[ir.Value] = []

    @cached_property
    def _most_threads(self) -> ir.Value:
        """It is asked for once, so that a time loop can be run again."""
        ask, result = self._symbols.find(openmp.MAX_THREADS), [llvm.integer(32)]
        with ir.InsertionPoint.at_block_begin(body_of(self._function)):
            if ask is not None and ask.name == "llvm.func":
                return llvm.call(openmp.MAX_THREADS, [], result).result
            return self._symbols.call(openmp.MAX_THREADS, [], result)[0]

    def rewrite_all(self, holder: ir.Operation, team: _Team | None) -> None:
        """The outermost ops first, since each is replaced by a copy of its body."""
        while found := find(holder, "omp."):
            op = found[0]
            with ir.InsertionPoint(op), op.location:
                if op.name == "omp.parallel":
                    self._region(op, is_nested=team is not None)
                else:
                    self._directive(op, team or _Team.of_one())
            op.erase()
        for call in filter(_is_query, find(holder, *_CALLS)) if team else ():
            assert team is not None
            with ir.InsertionPoint(call), call.location:
                answer = team.thread if llvm.callee_of(call) == openmp.THREAD else team.size
                replace(call, [narrow_losslessly(answer, call.result.type)])

    def _clauses(self, op: ir.Operation) -> Clauses:
        return Clauses(op, self._symbols, self.variables)

    def _hint(self, name: str, team: _Team) -> None:
        if team.waits:
            llvm.call_library(self._symbols, name, [])

    def _region(self, op: ir.Operation, *, is_nested: bool) -> None:
        clauses, body = self._clauses(op), only_block(op)
        is_plain = not clauses.has_privates and not clauses.reductions and not any(map(_is_query, walk(op)))
        with build.when(build.constant(llvm.integer(1), 1)):
            holder = ir.InsertionPoint.current.block.owner.operation
            if is_nested or (is_plain and _only_shares_loops(body, self._clauses)):
                team = _Team.of_one(shares_iterations=not is_nested)
                self._run(op, team)
            else:
                size, running = self._size_of(op), list[_Team]()

                def run(thread: ir.Value) -> None:
                    running.append(_Team(thread, size, waits=True))
                    self._run(op, running[0])

                marks.TEAM.put(teams.team(size, run))
                team = running[0]
        self.rewrite_all(holder, team)

    def _size_of(self, op: ir.Operation) -> ir.Value:
        (size,) = operands_for(op, "num_threads") or [self._most_threads]
        size = build.integer("maxsi", as_index(size), 1)
        for condition in operands_for(op, "if"):
            size = build.select(condition, size, build.index(1))
        return size

    @contextmanager
    def _with_variables(self, op: ir.Operation, team: _Team) -> Iterator[list[ir.Value]]:
        """Build the op's body inside this. Each thread then folds its part of a reduction in."""
        clauses = self._clauses(op)
        variables = clauses.begin()
        yield variables
        parts = clauses.end(variables)
        if parts:
            self._hint(openmp.CUT, team)
            self._hint(openmp.IN_TURN, team)
            for reduction, part in zip(clauses.reductions, parts, strict=True):
                reduction.fold_in(part)
            self._hint(openmp.CUT, team)

    def _run(self, op: ir.Operation, team: _Team) -> None:
        with self._with_variables(op, team) as variables:
            clone_body(only_block(op), variables)

    def _directive(self, op: ir.Operation, team: _Team) -> None:
        match op.name.removeprefix("omp."):
            case "wsloop" if team.shares_iterations and not any(map(_takes_turns, walk(op))):
                self._parallel_loop(_wrappers(op))
            case "wsloop" | "simd":
                self._loop(_wrappers(op), team if op.name == "omp.wsloop" else _Team.of_one())
            case "single" | "master" | "masked":
                chosen = as_index(op.operands[0]) if op.name == "omp.masked" and len(op.operands) else 0
                with build.when(build.compare("eq", team.thread, chosen)):
                    self._run(op, team)
            case "sections":
                with self._with_variables(op, team) as variables:
                    for number, section in enumerate(ops_in(only_block(op))[:-1]):
                        owner = build.integer("remui", build.index(number), team.size)
                        known = dict(zip(body_of(op).arguments, variables, strict=True))
                        with build.when(build.compare("eq", team.thread, owner)):
                            clone_body(only_block(section), variables[: len(body_of(section).arguments)], known)
            case "atomic.update" if (term := _term_added(op)) is not None:
                _add_atomically(term, op.operands[0])
            case "critical" | "atomic.capture" | "atomic.read" | "atomic.write" | "atomic.update":
                self._hint(openmp.LOCK, team)
                _without_atomics(op)
                self._hint(openmp.UNLOCK, team)
            case "ordered.region":
                self._hint(openmp.IN_TURN, team)
                clone_body(only_block(op), [])
            case "barrier" | "flush":
                self._hint(openmp.BARRIER if op.name == "omp.barrier" else openmp.FLUSH, team)
            case _:
                raise refuse(op, f"at all: {MODELS.get(op.name, Model()).reason or 'it is out of place'}", _LIST)
        if op.name in ("omp.wsloop", "omp.single", "omp.sections") and "nowait" not in op.attributes:
            self._hint(openmp.BARRIER, team)

    def _loop(self, wrappers: Sequence[ir.Operation], team: _Team) -> None:
        """An ordered loop is dealt in blocks, so that the threads in their order run its iterations in theirs."""
        outer, *inner = wrappers
        is_static = "static" in str(outer.attributes["schedule_kind"]) if "schedule_kind" in outer.attributes else False
        chunks = operands_for(outer, "chunk") if is_static and "ordered" not in outer.attributes else []
        with self._with_variables(outer, team) as variables, self._inside(outer, variables, inner) as nest:
            nest.run_part(team.thread, team.size, as_index(chunks[0]) if chunks else None)

    @contextmanager
    def _inside(self, outer: ir.Operation, variables: list[ir.Value], inner: Sequence[ir.Operation]) -> Iterator[Nest]:
        """Give the variables to the loop, by way of the `inner` wrapper if there is one."""
        for argument, variable in zip(body_of(outer).arguments, variables, strict=True):
            argument.replace_all_uses_with(variable)
        if not inner:
            yield Nest(ops_in(body_of(outer))[0])
            return
        if inner[0].name != "omp.simd":
            raise refuse(inner[0], "in a loop", _LIST)
        with self._with_variables(inner[0], _Team.of_one()) as own, self._inside(inner[0], own, inner[1:]) as nest:
            yield nest

    def _parallel_loop(self, wrappers: Sequence[ir.Operation]) -> None:
        """Each iteration has variables of its own, and is a part of each reduction."""
        outer, *inner = wrappers
        clauses, extents = self._clauses(outer), Nest(ops_in(body_of(wrappers[-1]))[0]).extents
        initial = [load(each.shared, each.type) for each in clauses.reductions]
        rank, sizes = len(extents), build.segments(*[len(extents)] * 3, len(initial))
        bounds = [*[build.index(0)] * rank, *extents, *[build.index(1)] * rank]
        loop = build.op("scf.parallel", [*bounds, *initial], build.types_of(initial), 1, operandSegmentSizes=sizes)
        with ir.InsertionPoint(body := build.add_block(loop, build.types_of(extents))):
            variables = clauses.begin()
            with self._inside(outer, variables, inner) as nest:
                nest.run(list(body.arguments))
            parts = clauses.end(variables)
            end = build.op("scf.reduce", parts, [], len(parts))
        for region, reduction in enumerate(clauses.reductions):
            with ir.InsertionPoint(combiner := build.add_block(end, [reduction.type] * 2, region)):
                build.op("scf.reduce.return", [reduction.combine(*combiner.arguments)])
        for reduction, total in zip(clauses.reductions, loop.results, strict=True):
            store(total, reduction.shared)


def _add_atomically(term: ir.Value, variable: ir.Value) -> None:
    if llvm.is_pointer(variable.type):
        llvm.add_atomically(term, variable)
    else:
        cell = [build.index(0) for _ in range(variable.type.rank)]
        kind = ir.IntegerAttr.get(llvm.integer(), ADDF)
        build.value("memref.atomic_rmw", [term, variable, *cell], term.type, kind=kind)


def _without_atomics(op: ir.Operation) -> None:
    """Build what the op does when no other thread interferes."""
    operands = list(op.operands)
    match op.name:
        case "omp.atomic.read":
            store(load(operands[0], op.attributes["element_type"].value), operands[1])
        case "omp.atomic.write":
            store(operands[1], operands[0])
        case "omp.atomic.update":
            body = only_block(op)
            store(clone_body(body, [load(operands[0], body.arguments[0].type)])[0], operands[0])
        case "omp.atomic.capture":
            for inner in ops_in(body_of(op))[:-1]:
                _without_atomics(inner)
        case _:
            clone_body(only_block(op), [])
