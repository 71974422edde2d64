"""The pairs of forward and reverse blocks, and the primal values that the reverse blocks need.

Each run of a forward block is matched by exactly one run of its reverse block, and the last run is reversed first. So
a value only has to get from the end of the block that defines it to the start of that block's reverse. A handler calls
`recall` for the value and gets a placeholder. The planner replaces all the placeholders when the sweeps are done.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from mlir import ir

from enzyme_mlir.analysis.overwrites import Overwrites
from enzyme_mlir.dialect import ops
from enzyme_mlir.ir.traversal import defining_block
from enzyme_mlir.tape.decisions import Decision, Route


@dataclass
class Progression:
    """A forward loop's induction variable is `lower + iteration * step`, cast to its own type."""

    induction: ir.Value
    lower: ir.Value
    step: ir.Value


@dataclass
class Counter:
    """How the runs of a counted loop's body are numbered, from 0. All are of type `index`."""

    trips: ir.Value
    """How many there are; defined before the forward loop."""
    forward: ir.Value
    reverse: ir.Value
    """The run that the reverse body undoes. It counts down."""
    ascending: ir.Value | None = None
    """A count upwards that could take the place of `reverse`, if the runs may be undone in any order."""
    progression: Progression | None = None


@dataclass(eq=False)
class Scope:
    """A forward block and its reverse."""

    forward: ir.Block
    parent: Scope | None
    stack: tuple[ir.Value, ir.Value]
    """The Tape, as the forward and as the reverse block know it."""
    is_shared: bool = False
    """The reverse follows in the same block, and sees every value."""
    is_branch: bool = False
    """It runs at most once for each run of its parent."""
    branches: int = 0
    """How many branches have it as their `home`."""
    counter: Counter | None = None
    may_recompute: bool = True
    uses_stack: bool = False
    has_own_stack: bool = False
    """Its runs are the iterations of a parallel loop, which cannot share the Tape."""
    entry: ir.Operation | None = None
    """Marks the start of the reverse block."""
    known: dict[ir.Value, ir.Value] = field(default_factory=dict)
    """Forward values that the reverse block has anyway, such as a loop's induction variable."""
    placeholders: dict[ir.Value, ir.Value] = field(default_factory=dict)
    """For each forward value that the reverse block needs, what stands in for it until the planner runs."""

    def home(self) -> tuple[int, Scope]:
        """How many branches lie between this and the nearest scope that is none, and that scope."""
        depth, scope = 0, self
        while scope.is_branch and scope.parent is not None:
            depth, scope = depth + 1, scope.parent
        return depth, scope

    def loops_around(self) -> tuple[int, Scope]:
        """How many loops lie between this and the function or a replayed iteration, and the scope of that."""
        depth, scope = 0, self
        while not scope.is_shared and scope.parent is not None:
            depth, scope = depth + (not scope.is_branch), scope.parent
        return depth, scope


class Scopes:
    """All the scopes of one derivative."""

    def __init__(self) -> None:
        self.by_block: dict[ir.Block, Scope] = {}
        """Parents come before their children."""
        self.rereadable: set[ir.Value] = set()
        """Results of reads from memory that is still the same when their reverse block runs."""
        self.doubtful: dict[ir.Value, Overwrites] = {}
        """Results of loads from arrays that do change. Their own cells may not."""
        self.lasting: set[ir.Value] = set()
        """Arrays that the first sweep has taken to last until the reverse sweep. See `keeping.py`."""
        self.markers: list[ir.Operation] = []
        self._recalled: dict[ir.Value, ir.Value] = {}
        # For reports: tensors that the reverse sweep uses as they are, and the loops that it runs again.
        self.kept: dict[ir.Value, tuple[Decision, ir.Type]] = {}
        self.repeated: list[Decision] = []

    def add(self, scope: Scope) -> Scope:
        """Record a new scope, and return it."""
        self.by_block[scope.forward] = scope
        scope.home()[1].branches += scope.is_branch
        return scope

    def marker(self) -> ir.Operation:
        """Holds a place at the insertion point, until the planner is done."""
        self.markers.append(ops.placeholder(ir.IndexType.get()).owner.operation)
        return self.markers[-1]

    def holder_of(self, value: ir.Value) -> Scope | None:
        """The scope that must hand `value` over, or None if the reverse sweep sees it as it is."""
        scope = self.by_block.get(defining_block(value))
        return None if scope is None or scope.is_shared else scope

    def recall(self, value: ir.Value) -> ir.Value:
        """What a value of the forward sweep was, for use anywhere in the reverse of the block that defines it."""
        if (placeholder := self._recalled.get(value)) is not None:
            return placeholder
        scope = self.holder_of(value)
        if scope is None:
            if isinstance(value.type, ir.RankedTensorType) and isinstance(value, ir.OpResult):
                home = self.by_block.get(defining_block(value))
                if home is not None and home.parent is None:
                    self.kept[value] = (Decision.on(value, Route.KEPT), value.type)
            return value
        if value in scope.known:
            return scope.known[value]
        with ir.InsertionPoint(scope.entry):
            placeholder = scope.placeholders[value] = self._recalled[value] = ops.placeholder(value.type)
        return placeholder
