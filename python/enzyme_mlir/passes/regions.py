"""The region forms of the requests, which hold the function's body in place of its name."""

from __future__ import annotations

from dataclasses import replace as changed

from mlir import ir

from enzyme_mlir.dialect import ops, types
from enzyme_mlir.dialect.activity import Activity
from enzyme_mlir.dialect.requests import Request
from enzyme_mlir.ir import build, queries
from enzyme_mlir.ir.cloning import attributes_of, move_regions, replace
from enzyme_mlir.ir.symbols import Symbols, has_body, name_of
from enzyme_mlir.ir.traversal import (
    blocks_in,
    body_of,
    captured_by,
    defining_op,
    find,
    is_defined_in,
    ops_in,
    terminator_of,
    walk,
)
from enzyme_mlir.prepare.inlining import has_own_rule
from enzyme_mlir.prepare.structure import legalise_affine

_NAMED_FORMS = {"enzyme.autodiff": "enzyme.autodiff_region", "enzyme.fwddiff": "enzyme.fwddiff_region"}
_REGION_FORMS = tuple(_NAMED_FORMS.values())
_ATTRIBUTES = "fn_attrs"
_OF_THE_SYMBOL = ("sym_name", "sym_visibility", "function_type")
_LOADS = ("memref.load", "affine.load")


def _holders(module: ir.Operation) -> list[tuple[Symbols, ir.Operation]]:
    """Each op at the top of this module and of those in it."""
    symbols, found = Symbols(module), []
    for op in ops_in(body_of(module)):
        found += _holders(op) if op.name == "builtin.module" else [(symbols, op)]
    return found


def outline_regions(module: ir.Operation) -> None:
    """Make a function of the body of each request in region form."""
    for symbols, holder in _holders(module):
        regions = find(holder, *_REGION_FORMS)
        stem = name_of(holder) if regions and "sym_name" in holder.attributes else "region"
        # Inner ones first, so that what they capture is captured in turn.
        for number, op in reversed(list(enumerate(regions))):
            with ir.InsertionPoint(op), op.location:
                results = _outline(op, f"{stem}_to_{'diff' if Request.of(op).reverse else 'fwddiff'}{number}", symbols)
            replace(op, results)


def _outline(op: ir.Operation, name: str, symbols: Symbols) -> list[ir.Value]:
    """What the body captures becomes constant arguments, after its own."""
    entry, request, inner = body_of(op), Request.of(op), walk(op)[1:]
    captured, replacements = [], {}
    for value in captured_by(op):
        source = defining_op(value)
        if source is not None and not source.operands and not len(source.regions) and queries.is_pure(source):
            replacements[value] = source.clone(ir.InsertionPoint.at_block_begin(entry)).result
        else:
            captured.append(value)
            replacements[value] = entry.add_argument(value.type, value.location)
    for user in inner:
        for position, operand in enumerate(user.operands):
            user.operands[position] = replacements.get(operand, operand)
    results = []
    for block in blocks_in(op):
        if (yield_ := ops.yield_of(block)) is not None:
            results = build.types_of(yield_.operands)
            terminator_of(block).erase()
            with ir.InsertionPoint(block), yield_.location:
                build.op("func.return", list(yield_.operands))
            yield_.erase()
    with ir.InsertionPoint(body_of(symbols.module)):
        function = symbols.add(build.declare(name, build.types_of(entry.arguments), results), name)
    move_regions(op, function)
    _restore_attributes(op, function, len(captured))
    operands, own = list(op.operands), sum(1 + activity.is_duplicated for activity in request.arguments)
    arguments = (*request.arguments, *[Activity.CONST] * len(captured))
    named = changed(request, function=name_of(function), arguments=arguments)
    return list(named.emit([*operands[:own], *captured, *operands[own:]], build.types_of(op.results)).results)


def _restore_attributes(op: ir.Operation, function: ir.Operation, added: int) -> None:
    recorded = attributes_of(op).get(_ATTRIBUTES)
    for named in recorded if isinstance(recorded, ir.DictAttr) else ():
        if named.name == "arg_attrs" and added:
            continue  # What the body captures may alias an argument that was promised not to.
        if named.name not in _OF_THE_SYMBOL:
            function.attributes[named.name] = named.attr


def inline_regions(module: ir.Operation) -> None:
    """A request stays as it is if it names an `llvm.func`, a declaration, or a function with a rule of its own."""
    for symbols, holder in _holders(module):
        requests = find(holder, *_NAMED_FORMS)
        for op in requests:
            function = symbols[op.attributes["fn"].value]
            is_plain = function.name == "func.func" and has_body(function) and not has_own_rule(function)
            if is_plain and _returns(function):
                with ir.InsertionPoint(op), op.location:
                    results = _inline(op, function)
                replace(op, results)
        if requests and holder.name == "func.func":
            legalise_affine(holder)  # What was at the top of a function no longer counts as a symbol.


def _returns(function: ir.Operation) -> list[ir.Operation]:
    exits = [last for last in map(terminator_of, blocks_in(function)) if not last.successors]
    return exits if all(last.name == "func.return" for last in exits) else []


def _inline(op: ir.Operation, function: ir.Operation) -> list[ir.Value]:
    kept = {name: value for name, value in attributes_of(function).items() if name not in _OF_THE_SYMBOL}
    attributes = Request.of(op).attributes() | {"fn": function.attributes["sym_name"]}
    if kept:
        attributes[_ATTRIBUTES] = ir.DictAttr.get(kept)
    copy = function.clone(ip=False).operation
    for last in _returns(copy):
        with ir.InsertionPoint(last), last.location:
            ops.yield_(list(last.operands))
        last.erase()
    region = ops.create(_NAMED_FORMS[op.name], list(op.operands), build.types_of(op.results), attributes, regions=1)
    move_regions(copy, region)
    return list(region.results)


def hoist_regions(root: ir.Operation) -> None:
    """Move ahead of each request the ops of its entry block that do not depend on its active arguments."""
    for op in reversed(find(root, *_REGION_FORMS)):
        entry, operands, outside = body_of(op), iter(op.operands), {}
        for argument, activity in zip(entry.arguments, Request.of(op).arguments, strict=True):
            primal, *_ = [next(operands) for _ in range(1 + activity.is_duplicated)]
            if activity.is_constant:
                outside[argument] = primal
        leaves = [inner for inner in walk(op)[1:] if not len(inner.regions)]
        only_reads = all(each.name in (*_LOADS, "enzyme.yield") or _is_inert(each) for each in leaves)
        for inner in ops_in(entry)[:-1]:
            # A view would come back as an argument apart from its source, with a private shadow of its own.
            is_movable = queries.has_no_effects(inner) or (only_reads and inner.name in _LOADS)
            if not is_movable or any(types.is_memory(result.type) for result in inner.results):
                continue
            inputs = *inner.operands, *captured_by(inner)
            if all(value in outside or not is_defined_in(value, op) for value in inputs):
                inner.move_before(op)
                for user in walk(inner):
                    for position, operand in enumerate(user.operands):
                        user.operands[position] = outside.get(operand, operand)


def _is_inert(op: ir.Operation) -> bool:
    return op.name == "ub.unreachable" or queries.has_no_effects(op)
