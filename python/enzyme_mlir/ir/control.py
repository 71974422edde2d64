"""How control and values flow through the regions of `scf` and `affine`, and along branches between blocks.

A *junction* is a place where control flow joins: a loop's head, or the results of a branch. A *channel* is one value
that crosses a junction. Its sources are the operands that set it, and its targets are the values that then hold it.

    %r = scf.for %i = %a to %b step %c iter_args(%x = %first) {     deciders   %a, %b, %c
      scf.yield %next                                               sources    %first, %next
    }                                                               targets    %x, %r

`junctions_of` is the only code that knows the shape of each op, as `RegionBranchOpInterface` does in MLIR's C++.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.ir.traversal import body_of, defining_block, defining_op, terminator_of

CONDITIONALS = ("scf.if", "affine.if", "scf.index_switch")
"""Ops whose operands choose the region that runs."""
CHOICES = (*CONDITIONALS, "scf.execute_region", "memref.alloca_scope")
"""Ops that run at most one of their regions, once, and return what it yields."""
FOR_LOOPS = ("scf.for", "affine.for")
"""The sequential loops that have a counter and bounds."""
SEQUENTIAL_LOOPS = (*FOR_LOOPS, "scf.while")
PARALLEL_LOOPS = ("scf.parallel", "scf.forall", "affine.parallel")
LOOPS = (*SEQUENTIAL_LOOPS, *PARALLEL_LOOPS)
SEQUENTIAL = (*CHOICES, *SEQUENTIAL_LOOPS)
"""The ops whose regions this module can follow."""
CF_BRANCHES = ("cf.br", "cf.cond_br", "cf.switch")
"""The terminators of `cf` that lead to another block."""

Use = tuple[ir.Operation, int]
"""An op, and the position of one of its operands."""


@dataclass(frozen=True)
class Junction:
    """Values come from the op's last operands or from the ends of regions, and go to a region, the results, or both."""

    from_operands: bool
    from_regions: Sequence[int]
    to_region: int | None
    to_results: bool


@dataclass
class Channel:
    """Each target may hold the value of each source. A block argument comes before a result."""

    sources: Sequence[Use]
    targets: Sequence[ir.Value]

    @property
    def values(self) -> list[ir.Value]:
        """What the sources hold."""
        return [user.operands[position] for user, position in self.sources]


@dataclass
class Control:
    """The channels of an op, and the `deciders`: the values that choose which regions run, and how often."""

    deciders: list[ir.Value]
    channels: list[Channel]


def junctions_of(op: ir.Operation) -> list[Junction]:
    """Those of a `SEQUENTIAL` op. Any other op has none."""
    if op.name in CHOICES:
        return [Junction(from_operands=False, from_regions=range(len(op.regions)), to_region=None, to_results=True)]
    if op.name in FOR_LOOPS:
        return [Junction(from_operands=True, from_regions=[0], to_region=0, to_results=True)]
    if op.name == "scf.while":
        return [
            Junction(from_operands=True, from_regions=[1], to_region=0, to_results=False),
            Junction(from_operands=False, from_regions=[0], to_region=1, to_results=True),
        ]
    return []


def channels_of(op: ir.Operation) -> list[Channel]:
    """The values that cross the junctions of `op`."""
    channels = []
    for junction in junctions_of(op):
        ends = [terminator_of(block) for number in junction.from_regions for block in op.regions[number].blocks]
        senders = ([op] if junction.from_operands else []) + [end for end in ends if not len(end.successors)]
        receivers = [] if junction.to_region is None else [list(body_of(op, junction.to_region).arguments)]
        receivers += [list(op.results)] if junction.to_results else []
        # Count from the end, since bounds, conditions and counters come first.
        for back in range(-len(receivers[-1]), 0):
            sources = [(sender, len(sender.operands) + back) for sender in senders]
            channels.append(Channel(sources, [values[back] for values in receivers]))
    return channels


def control_of(op: ir.Operation) -> Control | None:
    """None unless the op is `SEQUENTIAL` and has no branches between blocks, which would decide things too."""
    if op.name not in SEQUENTIAL or any(len(region.blocks) > 1 for region in op.regions):
        return None
    if op.name == "scf.while":
        return Control([terminator_of(body_of(op)).operands[0]], channels_of(op))
    carried = len(op.results) if op.name in FOR_LOOPS else 0
    return Control(list(op.operands)[: len(op.operands) - carried], channels_of(op))


def sources_of(value: ir.Value) -> list[ir.Value]:
    """The values that an op with a `Control` may pass on as this result or block argument."""
    control = control_of(defining_op(value) or defining_block(value).owner.operation)
    channels = control.channels if control else []
    return [source for channel in channels if value in channel.targets for source in channel.values]


def targets_of(user: ir.Operation, position: int) -> list[ir.Value]:
    """The results and block arguments that an operand of a `SEQUENTIAL` op, or of a terminator in one, may become."""
    channels = channels_of(user if len(user.regions) else user.parent)
    return [target for channel in channels if (user, position) in channel.sources for target in channel.targets]


def passed_by(branch: ir.Operation, counts: Sequence[int] | None = None) -> list[list[ir.Value]]:
    """The values that a branch of `cf` or `llvm` passes to each successor. They come after its condition.

    `counts` says how many each gets, if the successors have gained arguments since.
    """
    operands = iter(list(branch.operands)[0 if branch.name.endswith(".br") else 1 :])
    counts = counts or [len(successor.arguments) for successor in branch.successors]
    return [list(itertools.islice(operands, count)) for count in counts]


def flows_of(op: ir.Operation) -> list[tuple[ir.Value, ir.Value]]:
    """Each (source, target) that a `SEQUENTIAL` op or a branch of `cf` passes on unchanged."""
    if op.name in CF_BRANCHES:
        edges = zip(passed_by(op), op.successors, strict=True)
        return [pair for values, block in edges for pair in zip(values, block.arguments, strict=True)]
    return [pair for channel in channels_of(op) for pair in itertools.product(channel.values, channel.targets)]
