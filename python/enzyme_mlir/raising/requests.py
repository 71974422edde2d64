"""Redirecting the requests for derivatives of `llvm` functions to raised copies of them.

If the primal is an `llvm.func`, the derivative is one too. It is a wrapper that takes structs apart, makes the request
on their scalars, and puts the results together again:

    enzyme.autodiff @f(%pair)         llvm.call @diffef(%pair)

                                      llvm.func @diffef(%pair)
                                        %dx, %dy = enzyme.autodiff @f.raised(%pair.x, %pair.y)
                                        llvm.return {%dx, %dy}
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace as changed
from itertools import chain

from mlir import ir

from enzyme_mlir.dialect.activity import Activity
from enzyme_mlir.dialect.requests import Request, derivative_type
from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.dialect.table import OPS
from enzyme_mlir.interfaces.values import is_continuous, is_reference
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.callgraph import callees_first, named_by
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.symbols import Symbols, has_body, name_of
from enzyme_mlir.ir.traversal import body_of, find, ops_in, walk
from enzyme_mlir.raising import aggregates
from enzyme_mlir.raising.functions import Raiser, reaches_llvm
from enzyme_mlir.support.errors import DifferentiationError

_WHOLE_DERIVATIVES = ("enzyme.autodiff", "enzyme.fwddiff")


@contextmanager
def raised_requests(module: ir.Operation) -> Iterator[None]:
    """Redirect the requests on entry. On exit, erase the raised copies that no derivative calls."""
    holders = [op for op in ops_in(body_of(module)) if op.name != "builtin.module"]
    if not any(find(holder, "llvm.") for holder in holders):
        yield
        return
    everything = [op for holder in holders for op in walk(holder)]
    raiser = _RequestRaiser(Symbols(module))
    # Copy every function before any request in it changes.
    redirected = [(op, raiser.raised(primal)) for op in everything if (primal := raiser.primal_of(op))]
    copies = {name_of(copy) for copy in raiser.finish()}
    for op, raised in redirected:
        with ir.InsertionPoint(op), op.location:
            results = raiser.redirect(op, raised, wraps=True)
        if results is not None:
            replace(op, results)
    yield
    symbols = {name_of(op): op for op in ops_in(body_of(module)) if "sym_name" in op.attributes}
    roots = [name for name in symbols if name not in copies]
    for name in copies - set(callees_first(roots, lambda name: named_by(symbols[name]) if name in symbols else ())):
        symbols[name].erase()


class _RequestRaiser(Raiser):
    def __init__(self, symbols: Symbols) -> None:
        super().__init__(symbols)
        self._wrappers: dict[Request, ir.Operation] = {}

    def primal_of(self, op: ir.Operation) -> ir.Operation | None:
        """The function that a request names, if it needs raising."""
        if op.name not in OPS or not {"fn", "activity"} <= OPS[op.name].required.keys():
            return None
        primal = self.symbols.find(op.attributes["fn"].value)
        return primal if primal is not None and has_body(primal) and reaches_llvm(primal, self.symbols) else None

    def raise_op(self, op: ir.Operation, variant: Hashable) -> list[ir.Value] | None:
        if primal := self.primal_of(op):
            return self.redirect(op, self.raised(primal), wraps=False)
        if op.name == "enzyme.batch":  # Its calls are about to be differentiated.
            batched = self.symbols[op.attributes["fn"].value]
            if has_body(batched) and function_type(raised := self.raised(batched)) == function_type(batched):
                op.attributes["fn"] = llvm.symbol_reference(raised)
        return super().raise_op(op, variant)

    def redirect(self, op: ir.Operation, raised: ir.Operation, *, wraps: bool) -> list[ir.Value] | None:
        """Build what replaces a request, or change it in place and return None."""
        request = Request.of(op)
        primal = self.symbols[request.function]
        signature = function_type(primal)
        if op.name not in _WHOLE_DERIVATIVES or request.width > 1:
            if signature != function_type(raised) or any(map(llvm.is_struct, build.types_of(op.results))):
                message = f"'{op.name}' cannot take or return an LLVM struct here"
                raise DifferentiationError(op.location, message, hint="pass the members one by one")
            op.attributes["fn"] = llvm.symbol_reference(raised)
            return None
        results = build.types_of(op.results)
        if not wraps or primal.name != "llvm.func" or len(results) > 1:
            return aggregates.pack_all(results, _on_scalars(request, signature, raised, list(op.operands)))
        if request not in self._wrappers:
            name = f"{'diffe' if request.reverse else 'fwddiffe'}{request.function}"
            with ir.InsertionPoint(body_of(self.symbols.module)):
                type_ = llvm.function_type(build.types_of(op.operands), results)
                wrapper = self._wrappers[request] = self.symbols.add(
                    build.op("llvm.func", [], [], 1, function_type=type_), name
                )
            wrapper.attributes["linkage"] = ir.Attribute.parse("#llvm.linkage<internal>")
            body = build.add_block(wrapper, build.types_of(op.operands))
            with ir.InsertionPoint(body):
                build.op(
                    "llvm.return",
                    aggregates.pack_all(results, _on_scalars(request, signature, raised, list(body.arguments))),
                )
        return list(llvm.call(name_of(self._wrappers[request]), list(op.operands), results).results)


def _of_scalar(activity: Activity, scalar: ir.Type, whole: ir.Type) -> Activity:
    """A member of a struct has the activity of the struct, unless its type cannot have that activity."""
    if scalar == whole or is_continuous(scalar) or (is_reference(scalar) and activity.is_duplicated):
        return activity
    return Activity.CONST if activity.needs_primal else Activity.CONSTNONEED


def _on_scalars(
    request: Request, signature: ir.FunctionType, raised: ir.Operation, operands: Sequence[ir.Value]
) -> list[ir.Value]:
    """Make the request of the raised function. Return the scalars that make up the results of the original request."""

    def members(types: Sequence[ir.Type], activities: Sequence[Activity]) -> list[list[Activity]]:
        pairs = zip(types, activities, strict=True)
        return [[_of_scalar(activity, s, type_) for s in aggregates.flattened([type_])] for type_, activity in pairs]

    arguments, results = members(signature.inputs, request.arguments), members(signature.results, request.results)
    given, passed = iter(operands), []
    for activity, inner in zip(request.arguments, arguments, strict=True):
        primals = aggregates.unpack(next(given))
        shadows = aggregates.unpack(next(given)) if activity.is_duplicated else primals
        for each, primal, shadow in zip(inner, primals, shadows, strict=True):
            passed += [primal, shadow] if each.is_duplicated else [primal]
    for activity, inner in zip(request.results, results, strict=True):
        if activity.is_active:
            passed += [
                adjoint for each, adjoint in zip(inner, aggregates.unpack(next(given)), strict=True) if each.is_active
            ]

    flat = changed(request, function=name_of(raised), arguments=(*chain(*arguments),), results=(*chain(*results),))
    returned = iter(flat.emit(passed, derivative_type(flat, function_type(raised)).results).results)
    scalars = []
    for type_, activity, inner in zip(signature.results, request.results, results, strict=True):
        tangents = []
        for scalar, each in zip(aggregates.flattened([type_]), inner, strict=True):
            scalars += [next(returned)] if each.needs_primal else []
            if activity.is_duplicated and not request.reverse:
                tangents.append(next(returned) if each.is_duplicated else llvm.zero(scalar))
        scalars += tangents
    for type_, activity, inner in zip(signature.inputs, request.arguments, arguments, strict=True):
        if activity.is_active:
            pairs = zip(aggregates.flattened([type_]), inner, strict=True)
            scalars += [next(returned) if each.is_active else llvm.zero(scalar) for scalar, each in pairs]
    return scalars
