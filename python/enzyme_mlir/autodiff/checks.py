"""Refusing what has no derivative, before anything is built."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.autodiff.task import Task
from enzyme_mlir.interfaces.registry import model_of
from enzyme_mlir.support.errors import DifferentiationError


def check_rules(task: Task) -> None:
    for op in task.graph.ops[1:]:
        model = model_of(op)
        handler = (model.reverse or model.augment) if task.request.reverse else model.forward
        if handler is None and task.active.has_op(op):
            raise _missing_rule(op, task)


def check_public_globals(task: Task) -> None:
    """A function without a body can reach a public global by its name, and no operand shows that."""
    graph, active = task.graph, task.active
    for name, memory in graph.globals.items():
        symbol = task.symbols[name]
        is_private = "sym_visibility" in symbol.attributes and symbol.attributes["sym_visibility"].value == "private"
        if symbol.name != "memref.global" or is_private or "constant" in symbol.attributes:
            continue
        may_read = memory in active.varied and graph.world in active.useful
        may_write = graph.world in active.varied and memory in active.useful
        for op in graph.opaque:
            if op.name == "func.call" and (may_read or may_write):
                raise DifferentiationError(
                    op.location,
                    f"this 'func.call' leads to a function that has no body, and may pass a derivative "
                    f"through the public global '{name}'",
                    hint="make the global private, or mark that function with the attribute 'enzyme.inactive' "
                    "if it has no part in the derivative",
                )


def _missing_rule(op: ir.Operation, task: Task) -> DifferentiationError:
    if op.name in ("enzyme.autodiff", "enzyme.fwddiff", "enzyme.jacobian"):
        return DifferentiationError(
            op.location,
            f"'{op.name}' asks for a derivative of a function that leads back to this request",
            hint="move the request out of the recursion",
        )
    model = model_of(op)
    mode = "reverse" if task.request.reverse else "forward"
    missing = f"{mode}-mode" if model.forward or model.reverse else "derivative"
    return DifferentiationError(
        op.location,
        f"no {missing} rule for '{op.name}'",
        notes=[*filter(None, [model.reason]), why_active(op, task)],
        hint="register a rule for this op, stop the derivative with enzyme.ignore_derivatives, "
        "or pass that argument as enzyme_const",
    )


def why_active(op: ir.Operation, task: Task) -> str:
    """Name an argument from which a derivative reaches `op`."""
    graph = task.graph
    arguments = {graph.node(argument): number for number, argument in enumerate(task.body.arguments)}
    found = [graph.node(value) for value in (*op.results, *op.operands) if task.active.has(value)]
    seen = set(found)
    for node in found:
        if node in arguments and not task.request.arguments[arguments[node]].is_constant:
            return f"it depends on active argument #{arguments[node]} of '{task.name}'"
        sources = [source for source in graph.predecessors.get(node, ()) if source in task.active.nodes]
        found += [source for source in dict.fromkeys(sources) if source not in seen]
        seen.update(sources)
    return f"it touches data that is active in '{task.name}'"
