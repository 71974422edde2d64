"""A request for a derivative, as plain data, and the calling convention that it implies."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from mlir import ir

from enzyme_mlir.dialect import ops
from enzyme_mlir.dialect.activity import Activity, activities_in, activity_array
from enzyme_mlir.dialect.table import OPS
from enzyme_mlir.dialect.types import is_memory, shadow_type
from enzyme_mlir.ir import marks
from enzyme_mlir.ir.traversal import ancestors, find

REQUESTS = ("enzyme.fwddiff", "enzyme.autodiff")
"""The ops that `Request.emit` builds."""


@dataclass(frozen=True)
class Request:
    """Which derivative of which function is wanted. Equal requests can share a derivative."""

    function: str
    reverse: bool
    arguments: tuple[Activity, ...]
    results: tuple[Activity, ...]
    width: int = 1
    strong_zero: bool = False
    atomic_add: bool = False
    estimates_error: bool = False
    """In forward mode: carry bounds on rounding error in place of tangents."""

    @staticmethod
    def of(op: ir.Operation) -> Request:
        """Read any verified op that has activities. One with a body may name no function: that reads as ""."""
        attributes = {key: op.attributes[key] for key in OPS[op.operation.name].attributes if key in op.attributes}
        options = {key: attributes[key].value for key in ("width", "strong_zero", "atomic_add") if key in attributes}
        return Request(
            function=attributes["fn"].value if "fn" in attributes else "",
            reverse=not op.operation.name.startswith("enzyme.fwddiff"),
            arguments=activities_in(attributes["activity"]),
            results=activities_in(attributes["ret_activity"]),
            estimates_error=marks.ESTIMATES_ERROR.is_on(op.operation),
            **options,
        )

    def attributes(self) -> dict[str, ir.Attribute]:
        """All but `fn`, leaving out those that have their default value."""
        attributes = {"activity": activity_array(self.arguments), "ret_activity": activity_array(self.results)}
        if self.width != 1:
            attributes["width"] = ir.IntegerAttr.get(ir.IntegerType.get_signless(64), self.width)
        if self.strong_zero:
            attributes["strong_zero"] = ir.BoolAttr.get(True)
        if self.atomic_add and self.reverse:
            attributes["atomic_add"] = ir.BoolAttr.get(True)
        if self.estimates_error:
            attributes[marks.ESTIMATES_ERROR] = ir.UnitAttr.get()
        return attributes

    def emit(self, operands: Sequence[ir.Value], result_types: Sequence[ir.Type]) -> ir.Operation:
        """Build the `enzyme.autodiff` or `enzyme.fwddiff` that makes this request."""
        attributes = self.attributes() | {"fn": ir.FlatSymbolRefAttr.get(self.function)}
        return ops.create("enzyme.autodiff" if self.reverse else "enzyme.fwddiff", operands, result_types, attributes)


def requests_remain(op: ir.Operation) -> bool:
    """Whether a function is yet to be transformed, in the module that is or holds `op`."""
    root = next((each for each in chain([op], ancestors(op)) if each.name == "builtin.module"), op)
    return bool(find(root, *(name for name, definition in OPS.items() if "fn" in definition.attributes)))


def derivative_type(request: Request, primal: ir.FunctionType) -> ir.FunctionType:
    """The calling convention.

    forward: (each argument, then its tangent) -> (each result, then its tangent)
    reverse: (each argument, then its shadow; the results' adjoints) -> (the results; the arguments' adjoints)
    """
    arguments = list(zip(primal.inputs, request.arguments, strict=True))
    results = list(zip(primal.results, request.results, strict=True))
    inputs, outputs = [], []
    for type_, activity in arguments:
        inputs += [type_, shadow_type(type_, request.width)] if activity.is_duplicated else [type_]
    for type_, activity in results:
        if activity.needs_primal:
            outputs.append(type_)
        if activity.is_duplicated and not request.reverse:
            outputs.append(shadow_type(type_, request.width))
    if request.reverse:
        inputs += [shadow_type(type_, request.width) for type_, activity in results if activity.is_active]
        outputs += [shadow_type(type_, request.width) for type_, activity in arguments if activity.is_active]
    return ir.FunctionType.get(inputs, outputs, primal.context)


def split_types(request: Request, primal: ir.FunctionType, tape: ir.Type) -> tuple[ir.FunctionType, ir.FunctionType]:
    """The reverse convention cut in two.

    primal:  (each argument, then its shadow) -> (each result, then its shadow if it is memory; the tape)
    reverse: (the results' adjoints; the tape) -> (the arguments' adjoints)
    """
    whole = derivative_type(request, primal)
    passed = sum(1 + activity.is_duplicated for activity in request.arguments)
    returned = []
    for type_, activity in zip(primal.results, request.results, strict=True):
        returned += [type_] if activity.needs_primal else []
        returned += [shadow_type(type_, request.width)] if activity.is_duplicated and is_memory(type_) else []
    kept = sum(activity.needs_primal for activity in request.results)
    return (
        ir.FunctionType.get(whole.inputs[:passed], [*returned, tape], primal.context),
        ir.FunctionType.get([*whole.inputs[passed:], tape], whole.results[kept:], primal.context),
    )
