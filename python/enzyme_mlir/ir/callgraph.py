"""Which functions a function names."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from mlir import ir

from enzyme_mlir.ir import marks
from enzyme_mlir.ir.symbols import has_body, name_of
from enzyme_mlir.ir.traversal import find

_NAMING_ATTRIBUTE = {
    "func.call": "callee",
    "func.constant": "value",
    "llvm.call": "callee",
    "llvm.mlir.addressof": "global_name",
}


def named_by(op: ir.Operation) -> list[str]:
    """The symbols that anything in `op` calls, takes the address of, or asks for a derivative of."""
    names: dict[str, None] = {}
    for inner in find(op, "enzyme.", *_NAMING_ATTRIBUTE):
        name = inner.name
        key = "fn" if name.startswith("enzyme.") else _NAMING_ATTRIBUTE.get(name)
        if key is not None and key in inner.attributes and isinstance(inner.attributes[key], ir.FlatSymbolRefAttr):
            names[inner.attributes[key].value] = None
    return list(names)


def needed_by(op: ir.Operation) -> list[str]:
    """The symbols of `named_by`, and the custom rules of `op` and of its calls."""
    bearers = find(op, "func.func", "func.call")
    named = [marks.CUSTOM_RULE.of(each) for each in bearers if marks.CUSTOM_RULE.is_on(each)]
    given = [marks.DERIVATIVES.of(each) for each in bearers if marks.DERIVATIVES.is_on(each)]
    named += [each[n].attr for each in given for n in range(len(each)) if not isinstance(each[n].attr, ir.StringAttr)]
    rules = [rule.value for mark in named for rule in (mark if isinstance(mark, ir.ArrayAttr) else [mark])]
    return [*named_by(op), *rules]


def callees_first(starts: Iterable[str], callees: Callable[[str], Iterable[str]]) -> list[str]:
    """All that `starts` reach, each after its callees, except within a cycle."""
    order: list[str] = []
    seen: set[str] = set()
    stack: list[tuple[str | None, Iterator[str]]] = [(None, iter(starts))]
    while stack:
        name, remaining = stack[-1]
        callee = next((each for each in remaining if each not in seen), None)
        if callee is not None:
            seen.add(callee)
            stack.append((callee, iter(callees(callee))))
            continue
        stack.pop()
        if name is not None:
            order.append(name)
    return order


def closing_cycles(functions: Iterable[ir.Operation]) -> list[ir.Operation]:
    """At least one function of every cycle of calls among these."""
    defined = {name_of(op): op for op in functions if has_body(op)}
    callees = {name: [each for each in named_by(op) if each in defined] for name, op in defined.items()}
    order = {name: number for number, name in enumerate(callees_first(defined, callees.__getitem__))}
    return [op for name, op in defined.items() if any(order[callee] >= order[name] for callee in callees[name])]
