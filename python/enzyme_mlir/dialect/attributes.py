"""Every attribute that we put or look for on ops of other dialects, and what becomes of it in a program that we read.

What we print is valid input, so most of our own marks may come back, and are taken at their word if they have the
right form. One that only licenses an optimisation is dropped: we work it out again, and a false one changes results.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.dialect.signatures import Lookup, is_symbol, is_text, refuse
from enzyme_mlir.ir.cloning import attributes_of
from enzyme_mlir.ir.traversal import walk


@dataclass(frozen=True)
class Form:
    description: str
    fits: Callable[[ir.Attribute, ir.Operation], bool]


def _is_a(*classes: type) -> Callable[[ir.Attribute, ir.Operation], bool]:
    return lambda attribute, op: isinstance(attribute, classes)


def _names_symbol(attribute: ir.Attribute, op: ir.Operation) -> bool:
    return is_symbol(attribute) and Lookup().find(op, attribute) is not None


def _are_positions(attribute: ir.Attribute, op: ir.Operation, least: int = 0) -> bool:
    is_dense = isinstance(attribute, ir.DenseI32ArrayAttr | ir.DenseI64ArrayAttr)
    return is_dense and all(least <= position < len(op.operands) for position in attribute)


def _is_allocator(attribute: ir.Attribute, op: ir.Operation) -> bool:
    if not isinstance(attribute, ir.ArrayAttr) or len(attribute) != 3:
        return False
    return _are_positions(attribute[0], op) and is_symbol(attribute[1]) and _are_positions(attribute[2], op, least=-1)


_FLAG = Form("a unit attribute, true or false", _is_a(ir.UnitAttr, ir.BoolAttr))
_BOOLEAN = Form("true or false", _is_a(ir.BoolAttr))
_TYPE = Form("a type", _is_a(ir.TypeAttr))
_TEXT = Form("a string in UTF-8", lambda held, op: isinstance(held, ir.StringAttr) and is_text(held))
_FUNCTION = Form("the symbol of a function of this module", _names_symbol)
_SYMBOLS = Form("an array of symbols", lambda held, op: isinstance(held, ir.ArrayAttr) and all(map(is_symbol, held)))
_NUMBERS = Form("an array<i64: ...>", _is_a(ir.DenseI64ArrayAttr))
_OPERAND = Form(
    "the position of an operand",
    lambda held, op: isinstance(held, ir.IntegerAttr) and 0 <= held.value < len(op.operands),
)
_OPERANDS = Form("an array<i64: ...> of positions of operands", _are_positions)
_ALLOCATOR = Form("[positions of sizes, @deallocator, positions of its arguments]", _is_allocator)
_ANY = Form("anything", lambda held, op: True)
_LICENCE = Form("absent", lambda held, op: True)

ATTRIBUTES: dict[str, Form] = {
    # Users write these. The verifier checks rules, and `tape.marks` checks that a loop's attributes agree.
    "enzyme.inactive": _FLAG,
    "enzyme_math": _TEXT,
    "enzyme.custom_rule": _ANY,
    "enzyme.enable_checkpointing": _ANY,
    "enzyme.checkpoint_period": _ANY,
    "enzyme.binomial_checkpointing": _ANY,
    "enzyme.online_checkpointing": _ANY,
    "enzyme.disable_mincut": _ANY,
    # `--print-activity-analysis` reads the first and writes the others.
    "enzyme.tag": _ANY,
    "enzyme.ici": _ANY,
    "enzyme.icv": _ANY,
    # Derivatives bear these.
    "enzyme.entry": _ANY,
    "enzyme.name": _TEXT,
    "enzyme.only_declared": _BOOLEAN,
    "enzyme.scratch": _FLAG,
    "enzyme.shadowed_arguments": _OPERANDS,
    # What is known of C.
    "enzyme.allocates": _ALLOCATOR,
    "enzyme.frees": _OPERAND,
    "enzyme.augment_rule": _FUNCTION,
    "enzyme.forward_rule": _FUNCTION,
    "enzyme.reverse_rule": _FUNCTION,
    "enzyme.exempt": _FLAG,
    "enzyme.ghost": _FLAG,
    "enzyme.hidden": _FLAG,
    "enzyme.hides_address": _FLAG,
    "enzyme.hides_floats": _FLAG,
    "enzyme.holds": _TYPE,
    "enzyme.is_shadow": _BOOLEAN,
    "enzyme.never_pointed_to": _FLAG,
    "enzyme.of_layout": _FLAG,
    "enzyme.on_text_path": _FLAG,
    "enzyme.only_integers": _FLAG,
    "enzyme.overwrites_floats": _FLAG,
    "enzyme.points_to": _SYMBOLS,
    "enzyme.read_back": _FLAG,
    "enzyme.runtime_activity": _FLAG,
    "enzyme.self_contained": _FLAG,
    "enzyme.shadow_memory": _FLAG,
    "enzyme.unsigned": _NUMBERS,
    "enzyme.watches_file": _FLAG,
    "enzyme.whole_elements": _FLAG,
    # These last for one pass, or only in the back end.
    "enzyme.accumulation": _LICENCE,
    "enzyme.always_valid": _LICENCE,
    "enzyme.apart": _LICENCE,
    "enzyme.lane_by_lane": _LICENCE,
    "enzyme.parallel": _LICENCE,
    "enzyme.serial": _LICENCE,
    "enzyme.tail": _LICENCE,
    "enzyme.transient": _LICENCE,
    "enzyme.veil": _LICENCE,
}


def admit_attributes(module: ir.Operation) -> None:
    """Check each, and drop those that must not count. A flag counts by being there, so a false one goes too."""
    for op in walk(module):
        for name, attribute in attributes_of(op).items():
            if (form := ATTRIBUTES.get(name)) is None:
                continue
            if not form.fits(attribute, op):
                raise refuse(op, f"needs '{name}' to be {form.description}")
            if form is _LICENCE or (form is _FLAG and isinstance(attribute, ir.BoolAttr) and not attribute.value):
                del op.attributes[name]
