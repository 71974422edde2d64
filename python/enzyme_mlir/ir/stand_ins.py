"""The two *stand-ins* for the shadow of constant memory. `autodiff/constant_members.py` says when they are used.

Each is the middle of a vast range of addresses that `backend/runtime/stand_ins.c` reserves, so it fits an array of any
size. The `ZEROS` are read and stay zero. The `SINK` is added to and never read. Until the back end lowers them, they
are the addresses of globals: constants, which need no tape and keep nothing in a loop.

    START ........ ZEROS ................ SINK ........ END
"""

from __future__ import annotations

from enum import IntEnum

from mlir import ir

from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of


class Place(IntEnum):
    """An address in that range. `stand_ins.c` knows these numbers."""

    START = 0
    ZEROS = 1
    SINK = 2
    END = 3

    @property
    def symbol(self) -> str:
        return f"enzyme.stand_in_{self.name.lower()}"


PLACES = {place.symbol: place for place in Place}
"""By the name of the global."""


def address(place: Place, symbols: Symbols) -> ir.Value:
    """Build the address, and declare its global if that is not yet done."""
    if symbols.find(place.symbol) is None:
        with ir.InsertionPoint(body_of(symbols.module)):
            type_, linkage = ir.TypeAttr.get(llvm.integer(8)), ir.Attribute.parse("#llvm.linkage<external>")
            variable = build.op(
                "llvm.mlir.global", [], [], 1, global_type=type_, linkage=linkage, constant=ir.UnitAttr.get()
            )
        symbols.add(variable, place.symbol)
    return llvm.address_of(place.symbol)


def is_stand_in(pointer: ir.Value, symbols: Symbols) -> ir.Value:
    """Build the test of whether a pointer leads into either of them."""
    start, end = (address(place, symbols) for place in (Place.START, Place.END))
    return build.integer(
        "andi", llvm.compare_pointers("uge", pointer, start), llvm.compare_pointers("ult", pointer, end)
    )


def replace_if(condition: ir.Value, replacement: ir.Value, pointer: ir.Value, place: Place | None = None) -> ir.Value:
    """Build a select that the analyses take for `pointer` alone. If the replacement is a stand-in, `place` says which.

    Otherwise all the arrays that one stand-in may serve would seem to be the same memory.
    """
    choice = build.op("llvm.select", [condition, replacement, pointer], [pointer.type])
    marks.REPLACES.put(choice, ir.StringAttr.get("" if place is None else place.symbol))
    return choice.result


def stand_in_if(condition: ir.Value, place: Place, pointer: ir.Value, symbols: Symbols) -> ir.Value:
    """Build the choice between a stand-in and `pointer`."""
    return replace_if(condition, address(place, symbols), pointer, place)


def place_chosen_by(choice: ir.Operation) -> Place | None:
    """What `replace_if` was told."""
    return PLACES.get(marks.REPLACES.of(choice).value) if marks.REPLACES.is_on(choice) else None
