"""Refusing what has no derivative, before anything is built."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.analysis.nodes import with_pointees
from enzyme_mlir.autodiff.task import Task
from enzyme_mlir.interfaces.registry import model_of
from enzyme_mlir.interfaces.values import is_continuous
from enzyme_mlir.ir import marks
from enzyme_mlir.ir.symbols import argument_label
from enzyme_mlir.ir.traversal import find
from enzyme_mlir.prepare.visibility import visible_among
from enzyme_mlir.support.errors import DifferentiationError


def check_rules(task: Task) -> None:
    """Refuse the first active op that has no handler for the task's mode, or whose rounding error is beyond us."""
    for op in task.graph.ops[1:]:
        model = model_of(op)
        handler = (model.reverse or model.augment) if task.request.reverse else model.forward
        if handler is None and task.active.has_op(op):
            raise _missing_rule(op, task)
        if task.request.estimates_error and task.active.has_op(op) and (what := _beyond_estimates(op)):
            raise DifferentiationError(op.location, f"cannot estimate the rounding error of {what}")


def _beyond_estimates(op: ir.Operation) -> str | None:
    """What the op is, if its rule adds terms with their signs. Errors would cancel there."""
    if any(mark.is_on(op) for mark in (marks.FORWARD_RULE, marks.CUSTOM_RULE, marks.DERIVATIVES)):
        return "a function that has a registered rule"
    is_composite = any(is_continuous(each.type) and not isinstance(each.type, ir.FloatType) for each in op.results)
    is_whole = is_composite or op.name.startswith(("complex.", "linalg.", "vector."))
    return "an operation on whole matrices, vectors or complex numbers" if is_whole else None


def check_addresses(task: Task) -> None:
    """A pointer from nowhere may lead to active data, even in a callee that seems to have no part in the derivative."""
    prepared = task.derivatives.prepared
    for name in prepared.callees_first(task.request.function):
        for cast in filter(marks.UNTRACED.is_on, find(prepared.definition(name), "llvm.inttoptr")):
            message = "cannot tell whether this pointer, which is made from an integer, leads to active data"
            raise DifferentiationError(cast.location, message, hint="keep addresses in pointers")


def check_visible_globals(task: Task) -> None:
    """Foreign code can reach a global by its name or through a callback, and no operand shows that."""
    graph, active = task.graph, task.active
    if not graph.foreign:
        return
    held = [inner for each in task.body.arguments for inner in graph.node(each).pointees.values()]
    given_away = set(with_pointees([*held, *graph.results]))  # To the caller, who may have passed it on.
    names = visible_among(graph.globals, task.symbols)
    names += [name for name, memory in graph.globals.items() if memory in given_away and name not in names]
    visible = {name: with_pointees([graph.globals[name]]) for name in names}
    sources = [name for name, memory in visible.items() if not active.varied.isdisjoint(memory)]
    sinks = [name for name, memory in visible.items() if not active.useful.isdisjoint(memory)]
    if sources and (sinks or graph.world in active.useful):
        raise _through_global(next((name for name in sources if name in sinks), sources[0]), task)
    if sinks and graph.world in active.varied:
        raise _through_global(sinks[0], task)


def _through_global(name: str, task: Task) -> DifferentiationError:
    graphs = [task.graph]
    for graph in graphs:  # Down to a call that has no body behind it.
        if op := next((op for op in graph.foreign if op not in graph.bindings), None):
            break
        callees = (task.derivatives.program.graph(call.attributes["callee"].value) for call in graph.foreign)
        graphs += [callee for callee in callees if callee not in graphs]
    assert op is not None
    callee = op.attributes["callee"].value if "callee" in op.attributes else op.name
    return DifferentiationError(
        op.location,
        f"cannot differentiate this call: '{callee}' has no body, and may touch active data in the global '{name}'",
        notes=[f"other code can reach '{name}' by its name, by its address, or by calling a function that uses it"],
        hint=f"give '{callee}' a body or a custom rule, or mark it inactive if it has no part in the derivative",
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
            return f"it depends on active argument {argument_label(graph.function, arguments[node])} of '{task.name}'"
        sources = [source for source in graph.predecessors.get(node, ()) if source in task.active.nodes]
        found += [source for source in dict.fromkeys(sources) if source not in seen]
        seen.update(sources)
    return f"it touches data that is active in '{task.name}'"
