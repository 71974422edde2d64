"""Loops that MLIR might miscount, rewritten to run over an `index` that goes up by one.

An `scf.for` runs once for each of lower, lower + step, ... that is below its upper bound. MLIR lowers it by adding and
then comparing, so if the sum after the last iteration wraps, the loop goes on; a reverse sweep would not. And once the
bounds are constants, `canonicalize` takes a range that is wider than the largest signed number to be empty.

    for unsigned i = 0 to 250 step 100 : i8 { f(i) }    ->    for k = 0 to 3 : index { f(0 + k * 100) }
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.sizes import bits_of
from enzyme_mlir.ir.traversal import body_of, constant_of, find

_UNSIGNED = "unsignedCmp"
_LONGEST_STEP, _MOST_CELLS = 2**20, 2**56


def pin_trip_counts(root: ir.Operation, *, of_indices_too: bool = False) -> None:
    """A loop over a signed `index` tells the analyses which cells it reaches, so it can wait for the back end."""
    for loop in find(root, "scf.for"):
        if _may_be_miscounted(loop) and (of_indices_too or not _is_over_cells(loop)):
            _count_by_one(loop)


def _is_over_cells(loop: ir.Operation) -> bool:
    """With a short step, no run lasts long enough to cross a range that `canonicalize` would miscount."""
    if not isinstance(loop.operands[0].type, ir.IndexType) or _UNSIGNED in loop.attributes:
        return False
    lower, upper, step = map(constant_of, list(loop.operands)[:3])
    return step is not None and step <= _LONGEST_STEP and max(abs(lower or 0), abs(upper or 0)) < _MOST_CELLS


def _may_be_miscounted(loop: ir.Operation) -> bool:
    width = bits_of(loop.operands[0].type)
    if width > 64:  # The sweeps count in an `index`.
        return True
    lower, upper, step = map(constant_of, list(loop.operands)[:3])
    if _UNSIGNED in loop.attributes:
        return step != 1 and (upper is None or step is None or upper % 2**width + step % 2**width > 2**width)
    if width == 64 and step == 1:  # No such loop lives to wrap.
        return False
    largest = 2 ** (width - 1) - 1
    end = largest if upper is None else upper
    return step is None or lower is None or end - 1 + step > largest or end - lower > largest


def _count_by_one(loop: ir.Operation) -> None:
    """In place. The body starts by working out the old counter."""
    counter, is_unsigned = body_of(loop).arguments[0], _UNSIGNED in loop.attributes
    type_, index = counter.type, ir.IndexType.get()
    wide, maximum = type_ if bits_of(type_) > 64 else index, "maxui" if is_unsigned else "maxsi"
    keeps_range = bits_of(type_) < 64 and constant_of(loop.operands[2]) == 1
    with ir.InsertionPoint(loop), loop.location:
        lower, upper, step = (build.cast_index(bound, wide, unsigned=is_unsigned) for bound in list(loop.operands)[:3])
        bounds = [lower, upper]
        if not keeps_range:
            span = build.integer("subi", build.integer(maximum, upper, lower), lower)
            trips = build.integer("ceildivui", span, build.integer(maximum, step, 1))
            bounds = [build.index(0), build.cast_index(trips, index)]
        for position, bound in enumerate([*bounds, build.index(1)]):
            loop.operands[position] = bound
    if is_unsigned:
        del loop.attributes[_UNSIGNED]
    uses = [(use.owner, use.operand_number) for use in counter.uses]
    counter.set_type(index)
    with ir.InsertionPoint.at_block_begin(body_of(loop)), loop.location:
        if not keeps_range:
            counter = build.integer("addi", lower, build.integer("muli", build.cast_index(counter, wide), step))
        counter = build.cast_index(counter, type_) if is_unsigned else narrow_losslessly(counter, type_)
    for user, position in uses:
        user.operands[position] = counter


def narrow_losslessly(number: ir.Value, type_: ir.Type) -> ir.Value:
    """From an `index` to a type that holds its signed value, with a promise that lets analyses see through it."""
    if bits_of(type_) >= 64:
        return build.cast_index(number, type_)
    wide = build.cast_index(number, ir.IntegerType.get_signless(64))
    return build.value("arith.trunci", [wide], type_, overflowFlags=ir.Attribute.parse("#arith.overflow<nsw>"))
