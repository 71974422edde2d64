"""Indirect calls become a switch over direct ones: each function value turns into the number of the function it is.

%f = select %c, @a, @b            %f = select %c, 0, 1
call_indirect %f(%x)        ->    switch %f { 1: call @b(%x);  default: call @a(%x) }
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.traversal import blocks_in, defining_op, find, users_of, walk

_CARRIERS = ("arith.select", "ub.poison", "scf.", "affine.", "cf.")


def resolve_indirect_calls(function: ir.Operation) -> bool:
    """Does nothing, and says so, if a function value comes from or goes to anywhere that we cannot see."""
    calls = find(function, "func.call_indirect")
    if not calls:
        return False
    inner = walk(function)
    defined = [v for op in inner for v in (*op.results, *(a for block in blocks_in(op) for a in block.arguments))]
    values = [value for value in defined if isinstance(value.type, ir.FunctionType)]
    signature = function.attributes["function_type"].value
    if any(isinstance(type_, ir.FunctionType) for type_ in signature.inputs) or not all(map(_is_local, values)):
        return False
    constants = [op for op in inner if op.name == "func.constant"]
    candidates = list({op.attributes["value"].value: op.result.type for op in constants}.items())
    choices = [
        {number: name for number, (name, type_) in enumerate(candidates) if type_ == call.operands[0].type}
        for call in calls
    ]
    if not all(choices):
        return False
    numbers = {name: number for number, (name, _) in enumerate(candidates)}
    for value in values:
        value.set_type(ir.IndexType.get())
    for op in constants:
        with ir.InsertionPoint(op), op.location:
            replace(op, [build.index(numbers[op.attributes["value"].value])])
    for call, callees in zip(calls, choices, strict=True):
        with ir.InsertionPoint(call), call.location:
            replace(call, _switch(call, callees))
    return True


def _is_local(value: ir.Value) -> bool:
    maker = defining_op(value)
    if maker is not None and not maker.name.startswith((*_CARRIERS, "func.constant")):
        return False
    return all(
        user.name.startswith(_CARRIERS) or (user.name == "func.call_indirect" and value not in list(user.operands)[1:])
        for user in users_of(value)
    )


def _switch(call: ir.Operation, callees: dict[int, str]) -> list[ir.Value]:
    number, *arguments = call.operands
    results = build.types_of(call.results)
    cases = ir.DenseI64ArrayAttr.get(list(callees)[1:])  # The first region is the default.
    switch = build.op("scf.index_switch", [number], results, len(callees), cases=cases)
    for region, name in enumerate(callees.values()):
        with ir.InsertionPoint(build.add_block(switch, region=region)):
            build.op(
                "scf.yield", build.op("func.call", arguments, results, callee=ir.FlatSymbolRefAttr.get(name)).results
            )
    return list(switch.results)
