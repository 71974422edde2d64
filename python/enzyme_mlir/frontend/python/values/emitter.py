"""The function that is being built.

The op of a branch or loop is made last, when its results are known. Until then its blocks wait in a scratch op. So the
end of an enclosing block is always just before the construct, and what depends on nothing inside can still go there.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from mlir import ir

from enzyme_mlir.backend import failures
from enzyme_mlir.backend.failures import ASSUMPTION
from enzyme_mlir.frontend.python.values.facts import Facts
from enzyme_mlir.frontend.python.values.ledger import Ledger
from enzyme_mlir.frontend.python.values.lessons import Lessons, Site
from enzyme_mlir.frontend.python.values.linear import Linear, Symbol
from enzyme_mlir.ir import build
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of, ops_in
from enzyme_mlir.support.errors import InputError

if TYPE_CHECKING:
    from enzyme_mlir.frontend.python.values.arrays import Storage
    from enzyme_mlir.frontend.python.values.tables import Table

_T = TypeVar("_T")

_OTHER_SIZES = "this function was compiled for other sizes"


def refusal(message: str, hint: str | None = None) -> InputError:
    """The error for a construct that we cannot translate, at the place being translated."""
    return InputError(ir.Location.current, message, hint=hint)


class Unreachable(Exception):
    """The path that is being translated always raises. The assertion for that has been emitted."""


@dataclass(eq=False)
class Scope:
    """One block."""

    block: ir.Block
    parent: Scope | None
    loops: tuple[Scope, ...] = ()
    """The bodies of the loops that it is in, outermost first. It may be the last."""
    depth: int = 0
    start: int = 0
    end: int = 0
    """These two are times in the ledger."""
    facts: list[Linear] = field(default_factory=list)
    made: dict[Hashable, Any] = field(default_factory=dict)
    path: Hashable = ()
    """That of the emitter, where the block was begun."""
    counter: Symbol | None = None
    count: Linear | None = None
    """For the body of a loop that nothing leaves early: how often it runs."""
    unroll: Callable[[], None] | None = None
    """For the body of a user's loop that could be unrolled: learn that it must be, and start over."""

    @property
    def op(self) -> ir.Operation | None:
        """The loop or branch, once that is made. `Block.owner` would still give the scratch op."""
        return next((op.parent for op in ops_in(self.block)[:1] if op.parent.name != "scf.execute_region"), None)

    absorbed: list[Scope] = field(default_factory=list)
    """Those whose ops it has taken over."""


class Emitter:
    """One attempt at a function. Its `prologue` holds what follows from the arguments alone, and the assumptions."""

    def __init__(self, symbols: Symbols, function: ir.Operation, lessons: Lessons, *, may_assume: bool) -> None:
        self.symbols, self.function, self.lessons = symbols, function, lessons
        self.ledger, self.facts = Ledger(), Facts(self._test_on_entry, may_assume=may_assume)
        self.prologue = self.scope = Scope(body_of(function), None)
        self.owned: dict[ir.Value, None] = {}
        """The buffers that the block which defines them must free."""
        self.storages: dict[ir.Value, Storage] = {}
        """By their buffers."""
        self.tables: dict[ir.Value, Table] = {}
        """By their buffers, too."""
        self.last_steps: list[Callable[[], None]] = []
        """What must wait until all the blocks are in their ops, in the attempt that succeeds."""
        self.exceptions: dict[str, type[BaseException]] = {}
        """What to raise for each kind of failure."""
        self.path = 0
        """The calls and unrolled iterations that lead here."""
        self.node: Hashable = None
        self.formulas: tuple[Storage, ...] = ()
        self.passed_over: frozenset[Scope] = frozenset()
        """The loops that the next attempt will not be in, when it computes the same array."""
        self.watcher: Callable[[Storage, Sequence[Any]], None] | None = None
        """It is told of each load."""
        self.computed: dict[ir.Value, ir.Value] = {}
        """For a buffer that a nest has filled, the cell that it stored."""
        self.doubted: dict[tuple[ir.Value, int], bool] = {}
        """What `guarding` has found out."""
        self.permuted: dict[Storage, bool] = {}
        """Those with views whose axes NumPy may hold in another order. True if that goes for the whole as well."""
        self._sites = Counter[Hashable]()
        with ir.InsertionPoint(body_of(symbols.module)):
            self._scratch = build.op("scf.execute_region", [], [], 1)

    def site(self) -> Site:
        place = self.path, self.node
        self._sites[place] += 1
        return place, self._sites[place]

    @contextmanager
    def at(self, node: Hashable) -> Iterator[None]:
        """The sites that are asked for inside belong to this piece of syntax."""
        outer, self.node = self.node, node
        try:
            yield
        finally:
            self.node = outer

    @contextmanager
    def through(self, step: Hashable) -> Iterator[None]:
        """The sites that are asked for inside belong to this call or unrolled iteration."""
        outer, self.path = self.path, self.lessons.number_of((self.path, step))
        try:
            yield
        finally:
            self.path = outer

    def new_scope(
        self, types: Sequence[ir.Type] = (), *, is_loop: bool = False, block: ir.Block | None = None
    ) -> Scope:
        """A block inside the current one. Give a new one to its op with `Block.append_to`."""
        block, outer = build.add_block(self._scratch, types) if block is None else block, self.scope
        scope = Scope(block, outer, outer.loops, outer.depth + 1, self.ledger.tick(), path=self.path)
        scope.loops += (scope,) * is_loop
        return scope

    @contextmanager
    def inside(self, scope: Scope) -> Iterator[Scope]:
        """Emit at the end of a block inside the current one. It may be entered again."""
        outer, self.scope = self.scope, scope
        for fact in scope.facts:
            self.facts.add(fact)
        try:
            with ir.InsertionPoint(scope.block):
                yield scope
        finally:
            for fact in scope.facts:
                self.facts.remove(fact)
            self.scope, scope.end = outer, self.ledger.tick()

    def absorb(self, scope: Scope) -> None:
        """Make a block's ops the next ones of the current block."""
        for op in ops_in(scope.block):
            self.scope.block.append(op)
        for each in (scope, *scope.absorbed):
            each.block, each.depth = self.scope.block, self.scope.depth
            self.scope.absorbed.append(each)
        self.know(*scope.facts)

    def finish(self) -> None:
        self._scratch.erase()

    def know(self, *facts: Linear) -> None:
        """None of these is negative, from here to the end of the block."""
        for fact in map(Linear.resolved, facts):
            if fact not in self.scope.facts:
                self.scope.facts.append(fact)
                self.facts.add(fact)

    def once(self, scope: Scope, key: Hashable, make: Callable[[], _T]) -> _T:
        """Emit something in an open block, unless that has it already."""
        if key not in scope.made:
            with ir.InsertionPoint(scope.block):
                scope.made[key] = make()
        return scope.made[key]

    def home_of(self, *numbers: Linear) -> Scope:
        """The outermost block in which all are known."""
        scopes = (symbol.scope for number in numbers for symbol, _ in number.terms)
        return max(scopes, key=lambda scope: scope.depth, default=self.prologue)

    def symbol(self, value: ir.Value, limit: int) -> Linear:
        """For an `index` of the current block."""
        return Linear.of(Symbol(value, self.scope, limit))

    def index(self, number: Linear) -> ir.Value:
        number = number.resolved()
        return self.once(self.home_of(number), number, lambda: self._sum(number))

    def _sum(self, number: Linear) -> ir.Value:
        if not number.terms:
            return build.index(number.constant)
        (symbol, multiple), rest = number.terms[-1], Linear(number.terms[:-1], number.constant)
        if multiple == -1:
            return build.integer("subi", self.index(rest), symbol.value)
        term = symbol.value if multiple == 1 else build.integer("muli", symbol.value, self.index(Linear((), multiple)))
        return term if rest == Linear() else build.integer("addi", term, self.index(rest))

    def _test_on_entry(self, fact: Linear) -> None:
        def test() -> None:
            holds = build.compare("sge", self.index(fact), self.index(Linear()))
            failures.require(holds, ASSUMPTION, _OTHER_SIZES)

        self.once(self.prologue, (ASSUMPTION, fact), test)

    def assume_within(self, number: ir.Value, limit: int) -> None:
        """Test on entry that an argument has no greater magnitude."""
        with ir.InsertionPoint(self.prologue.block):
            holds = build.compare("ule", build.integer("addi", number, limit), 2 * limit)
            failures.require(holds, ASSUMPTION, _OTHER_SIZES)

    def require(self, condition: ir.Value, error: type[BaseException], message: str) -> None:
        """Raise `error` at run time unless the condition holds."""
        kind = f"{error.__module__}:{error.__qualname__}"
        self.exceptions[kind] = error
        failures.require(condition, kind, message)

    def fail(self, error: type[BaseException], message: str) -> NoReturn:
        """Raise `error` at run time, if the run comes here."""
        self.require(build.constant(ir.IntegerType.get_signless(1), 0), error, message)
        raise Unreachable


_active: list[Emitter] = []


def emitter() -> Emitter:
    """The attempt that is under way. Translations hold the compiler's lock."""
    return _active[-1]


@contextmanager
def emitting(attempt: Emitter) -> Iterator[Emitter]:
    _active.append(attempt)
    try:
        with ir.InsertionPoint(attempt.prologue.block):
            yield attempt
    finally:
        _active.pop()
