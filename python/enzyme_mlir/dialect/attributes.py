"""Checking the marks (`ir/marks.py`) in a program that we read.

What we print is valid input, so most of our own marks may come back. We believe those that have the right form.
"""

from __future__ import annotations

from collections.abc import Callable

from mlir import ir

from enzyme_mlir.dialect.signatures import Lookup, is_symbol, is_text, refuse
from enzyme_mlir.ir.cloning import attributes_of
from enzyme_mlir.ir.marks import FORMS, Form
from enzyme_mlir.ir.traversal import walk

Test = Callable[[ir.Attribute, ir.Operation], bool]


def _is_a(*classes: type) -> Test:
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


_TESTS: dict[Form, Test] = {
    Form.FLAG: _is_a(ir.UnitAttr, ir.BoolAttr),
    Form.BOOLEAN: _is_a(ir.BoolAttr),
    Form.TYPE: _is_a(ir.TypeAttr),
    Form.TEXT: lambda held, op: isinstance(held, ir.StringAttr) and is_text(held),
    Form.FUNCTION: _names_symbol,
    Form.SYMBOLS: lambda held, op: isinstance(held, ir.ArrayAttr) and all(map(is_symbol, held)),
    Form.NUMBERS: _is_a(ir.DenseI64ArrayAttr),
    Form.OPERAND: lambda held, op: isinstance(held, ir.IntegerAttr) and 0 <= held.value < len(op.operands),
    Form.OPERANDS: _are_positions,
    Form.ALLOCATOR: _is_allocator,
    Form.ANY: _is_a(ir.Attribute),
    Form.INTERNAL: _is_a(ir.Attribute),
}


def admit_attributes(module: ir.Operation) -> None:
    """Check each mark, and drop the internal ones. A flag counts by being there, so a false one is dropped too."""
    for op in walk(module):
        for name, attribute in attributes_of(op).items():
            if (form := FORMS.get(name)) is None:
                continue
            if not _TESTS[form](attribute, op):
                raise refuse(op, f"needs '{name}' to be {form.value}")
            is_false_flag = form is Form.FLAG and isinstance(attribute, ir.BoolAttr) and not attribute.value
            if form is Form.INTERNAL or is_false_flag:
                del op.attributes[name]
