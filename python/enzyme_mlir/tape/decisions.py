"""How values reach the reverse sweep, as plain data for reports."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from mlir import ir

from enzyme_mlir.ir.traversal import defining_block, defining_op
from enzyme_mlir.support.errors import SourcePosition, position_of


class Route(Enum):
    """The ways in which a primal value can reach the reverse sweep."""

    STORED = "stored"
    RELOADED = "reloaded"
    RECOMPUTED = "recomputed"
    KEPT = "kept"
    """A tensor outside every loop: nothing copies it, but its memory is held until the reverse sweep."""
    REPLAYED = "replayed"
    """A whole loop, each of whose iterations is run again just before its reverse."""
    CHECKPOINTED = "checkpointed"
    """A whole loop, of which only a segment is on the tape at a time."""


@dataclass(frozen=True)
class Decision:
    """How one value reaches the reverse sweep, for reports. `bytes` counts one run of its block."""

    position: SourcePosition | None
    op: str
    route: Route
    bytes: int = 0
    type: str = ""
    depth: int = 0
    """How many loops of its function are around it, back to one that is replayed."""
    is_carried: bool = False
    """It is an argument of the op's body, and not a result."""
    is_per_cell: bool = False
    """It is a tensor of unknown size, and `bytes` counts one cell."""

    @staticmethod
    def on(value: ir.Value, route: Route, size: int = 0, depth: int = 0) -> Decision:
        op, type_ = defining_op(value), value.type
        return Decision(
            position_of(value.location) or position_of(defining_block(value).owner.location),
            (op or value.owner.owner.operation).name,
            route,
            size,
            str(type_),
            depth,
            is_carried=op is None,
            is_per_cell=isinstance(type_, ir.RankedTensorType) and not type_.has_static_shape,
        )

    @staticmethod
    def on_loop(loop: ir.Operation, route: Route) -> Decision:
        """The decision to replay or checkpoint a whole loop."""
        return Decision(position_of(loop.location), loop.name, route)
