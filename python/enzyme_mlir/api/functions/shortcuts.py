"""Serving a call that is like an earlier one, by code that is generated for it.

    def shortcut(root, arguments, keywords):            for `f(params, 2000)`, where `params` is a dict of one array
        if not (len(arguments) == 2 and not keywords): return MISS
        v0, v1, = arguments
        if not (type(v0) is k0 and tuple(v0) == k1): return MISS
        v2, = v0.values()
        if not (type(v1) is k2): return MISS
        if (captured := guard(root, ())) is None: return MISS
        if type(results := builtin(v2, v1, *captured)) is not tuple: return missed(results)
        return {k3: results[0]}

The builtin looks at the arrays itself, and declines any that is not just as it wants.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from enzyme_mlir.api.compiled import Compiled
from enzyme_mlir.api.failures import Declined
from enzyme_mlir.api.functions.calls import Leaves
from enzyme_mlir.api.functions.variants import Variant
from enzyme_mlir.api.structures.calls import Structured
from enzyme_mlir.frontend.python.translation import is_passed
from enzyme_mlir.frontend.python.wording import errors_in_python_words
from enzyme_mlir.support.trees import NONE, Fields, Items, Keys, Structure, flatten

MISS = object()
Shortcut = Callable[[Any, tuple[Any, ...], dict[str, Any]], Any]
"""It takes the function and the arguments of a call. It gives the result, or `MISS` if it has done nothing."""


class _Writer:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.names: dict[str, Any] = {"MISS": MISS}
        self._variables = (f"v{number}" for number in itertools.count())

    def constant(self, value: Any) -> str:
        self.names[name := f"k{len(self.names)}"] = value
        return name

    def require(self, condition: str, *constants: Any) -> None:
        self.lines.append(f"if not ({condition.format(*map(self.constant, constants))}): return MISS")

    def unpack(self, expression: str, count: int) -> list[str]:
        variables = [*itertools.islice(self._variables, count)]
        self.lines += [f"{_listed(variables)} = {expression}"] if count else []
        return variables

    def leaves_of(self, variable: str, structure: Structure, example: Any) -> Iterator[str]:
        """Require a tree to have the very containers of the example."""
        node = structure.node
        if node is None:
            yield variable
            return
        if isinstance(node, Keys):
            self.require(f"type({variable}) is {{}} and tuple({variable}) == {{}}", type(example), node.keys)
            children = f"{variable}.values()"
        elif isinstance(node, Items):
            self.require(f"type({variable}) is {{}} and len({variable}) == {node.length}", type(example))
            children = variable
        else:
            assert isinstance(node, Fields)
            self.require(f"({variable} := {{}}({variable})) is not None", node.children_of)
            children = variable
        variables = self.unpack(children, len(structure.children))
        for child in zip(variables, structure.children, node.children_of(example) or (), strict=True):
            yield from self.leaves_of(*child)

    def tree(self, structure: Structure, leaves: Iterator[str]) -> str:
        """An expression that builds one."""
        if (node := structure.node) is None:
            return next(leaves)
        children = [self.tree(child, leaves) for child in structure.children]
        if isinstance(node, Items) and node.kind is tuple:
            return f"({_listed(children)})"
        if isinstance(node, Keys) and node.kind is dict:
            pairs = zip(map(self.constant, node.keys), children, strict=True)
            return "{" + _listed([f"{key}: {child}" for key, child in pairs]) + "}"
        return f"{self.constant(node.build)}([{_listed(children)}])"


def _listed(names: Sequence[str]) -> str:
    return "".join(f"{name}, " for name in names)


def shortcut_for(
    leaves: Leaves, tangents: int, variant: Variant, compiled: Any, classes: Sequence[type | None]
) -> Shortcut | None:
    """None if such calls need more than the builtin. Each flat result is converted to its class, if it has one."""
    if not isinstance(compiled, Compiled) or compiled._source.choices.settings.on_gpu:
        return None
    call, code = leaves.call, _Writer()
    count = len(call.arguments) - len(call.keywords)
    code.require(f"len(arguments) == {count + tangents} and tuple(keywords) == {{}}", call.keywords)
    by_position = code.unpack("arguments", count + tangents)
    trees = [*by_position[:count], *code.unpack("keywords.values()", len(call.keywords))]
    variables = [
        it for tree in zip(trees, leaves.structures, call.arguments, strict=True) for it in code.leaves_of(*tree)
    ]
    passed, others = list[str](), list[str]()
    for variable, given, example in zip(variables, leaves.given, leaves.examples, strict=True):
        (passed if is_passed(example) else others).append(variable)
        if is_passed(given) and not isinstance(given, np.ndarray):
            code.require(f"type({variable}) is {{}}", type(given))
    extras = compiled._parameters.trees[-tangents:] if tangents and isinstance(compiled, Structured) else []
    if not all(structure.is_leaf for _, structure in extras):
        return None

    def missed(outcome: bytes | None) -> Any:
        try:
            with errors_in_python_words(compiled._interface.parameter_names):
                return MISS if outcome is None else compiled._results(outcome)
        except Declined:
            return MISS

    code.names |= {"guard": variant.translation.guard, "builtin": compiled._builtin, "missed": missed}
    code.require(f"(captured := guard(root, ({_listed(others)}))) is not None")
    run = f"builtin({_listed(passed)}*captured, {_listed(by_position[count:])})"
    code.lines.append(f"if type(results := {run}) is not tuple: return missed(results)")
    results = [f"results[{number}]" for number in range(len(compiled._interface.signature.results))]
    for number, class_ in enumerate(classes):
        results[number] = f"{code.constant(class_)}({results[number]})" if class_ else results[number]
    if isinstance(compiled, Structured):
        structure, results = compiled._result.structure, [results[number] for number in compiled._result.numbers]
    else:
        structure = NONE if compiled._interface.tree == () else flatten(compiled._interface.tree)[1]
    code.lines.append(f"return {code.tree(structure, iter(results))}")
    exec("def shortcut(root, arguments, keywords):\n " + "\n ".join(code.lines), code.names)
    return code.names["shortcut"]
