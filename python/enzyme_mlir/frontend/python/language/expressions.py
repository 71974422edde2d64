"""Expressions. Most are Python's own operators, applied to constants and `Value`s alike."""

from __future__ import annotations

import ast
import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from enzyme_mlir.frontend.python.language import objects
from enzyme_mlir.frontend.python.language.control import branch
from enzyme_mlir.frontend.python.language.frames import Frame
from enzyme_mlir.frontend.python.language.iteration import listed
from enzyme_mlir.frontend.python.language.objects import perform, truth
from enzyme_mlir.frontend.python.language.syntax import assigned_in
from enzyme_mlir.frontend.python.values.dispatch import Value
from enzyme_mlir.frontend.python.values.emitter import emitter, refusal
from enzyme_mlir.frontend.python.values.linear import Linear
from enzyme_mlir.frontend.python.values.scalars import Scalar, is_number, require

OPERATORS = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.MatMult: "matmul",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.USub: "neg",
    ast.UAdd: "pos",
    ast.Invert: "invert",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
    ast.Eq: "eq",
    ast.NotEq: "ne",
}
"""Their names in the module `operator`."""

_NOT_COMPILED = {
    ast.Set: ("a set", "use a tuple"),
    ast.SetComp: ("a set", "use a list"),
    ast.Yield: ("a generator", "build a list, or fill an array"),
    ast.YieldFrom: ("a generator", "build a list, or fill an array"),
    ast.Await: ("`await`", None),
}


def evaluate(node: ast.expr, frame: Frame) -> Any:
    with frame.at(node):
        return value_of(node, frame)


@functools.singledispatch
def value_of(node: ast.expr, frame: Frame) -> Any:
    construct, hint = _NOT_COMPILED.get(type(node), (f"`{ast.unparse(node)}`", None))
    raise refusal(f"cannot compile {construct}", hint)


@value_of.register
def _(node: ast.Constant, frame: Frame) -> Any:
    return node.value


@value_of.register
def _(node: ast.Name, frame: Frame) -> Any:
    return frame[node.id]


@value_of.register
def _(node: ast.NamedExpr, frame: Frame) -> Any:
    frame[node.target.id] = value = evaluate(node.value, frame)
    return value


@value_of.register
def _(node: ast.Attribute, frame: Frame) -> Any:
    return perform(objects.get_attribute, evaluate(node.value, frame), node.attr)


@value_of.register
def _(node: ast.Subscript, frame: Frame) -> Any:
    return perform(objects.get_item, evaluate(node.value, frame), evaluate(node.slice, frame))


@value_of.register
def _(node: ast.Slice, frame: Frame) -> Any:
    return slice(*(part and evaluate(part, frame) for part in (node.lower, node.upper, node.step)))


@value_of.register
def _(node: ast.Tuple | ast.List, frame: Frame) -> Any:
    return perform(tuple if isinstance(node, ast.Tuple) else list, _spread(node.elts, frame))


@value_of.register
def _(node: ast.Dict, frame: Frame) -> Any:
    return perform(
        dict, _entries([key and functools.partial(evaluate, key, frame) for key in node.keys], node.values, frame)
    )


@value_of.register
def _(node: ast.Call, frame: Frame) -> Any:
    function, arguments = evaluate(node.func, frame), _spread(node.args, frame)
    keys = [each.arg and functools.partial(str, each.arg) for each in node.keywords]
    return perform(
        objects.call, function, arguments, dict(_entries(keys, [each.value for each in node.keywords], frame))
    )


def _spread(nodes: Sequence[ast.expr], frame: Frame) -> list[Any]:
    items = []
    for node in nodes:
        items += listed(evaluate(node.value, frame)) if isinstance(node, ast.Starred) else [evaluate(node, frame)]
    return items


def _entries(keys: Sequence[Any], values: Sequence[ast.expr], frame: Frame) -> list[tuple[Any, Any]]:
    """Each key is a function that gives it, or None after `**`."""
    entries: list[tuple[Any, Any]] = []
    for key, value in zip(keys, values, strict=True):
        entries += [(key(), evaluate(value, frame))] if key else perform(dict, evaluate(value, frame)).items()
    return entries


@value_of.register
def _(node: ast.BinOp, frame: Frame) -> Any:
    return operate(OPERATORS[type(node.op)], evaluate(node.left, frame), evaluate(node.right, frame))


@value_of.register
def _(node: ast.UnaryOp, frame: Frame) -> Any:
    if isinstance(node.op, ast.Not):
        return negation(test(node.operand, frame))
    return operate(OPERATORS[type(node.op)], evaluate(node.operand, frame))


def operate(name: str, *operands: Any) -> Any:
    return perform(getattr(operator, f"__{name}__"), *operands)


@value_of.register
def _(node: ast.IfExp, frame: Frame) -> Any:
    return branch(test(node.test, frame), lambda: evaluate(node.body, frame), lambda: evaluate(node.orelse, frame))


@value_of.register
def _(node: ast.BoolOp, frame: Frame) -> Any:
    def chain(nodes: Sequence[ast.expr]) -> Any:
        first = evaluate(nodes[0], frame)
        if len(nodes) == 1:
            return first
        arms = (lambda: chain(nodes[1:]), lambda: first)
        return branch(truth(first), *(arms if isinstance(node.op, ast.And) else arms[::-1]))

    return chain(node.values)


@value_of.register
def _(node: ast.Compare, frame: Frame) -> Any:
    def chain(left: Any, number: int) -> Any:
        right = evaluate(node.comparators[number], frame)
        outcome = _compare(node.ops[number], left, right)
        if number + 1 == len(node.ops):
            return outcome
        return both(truth(outcome), lambda: truth(chain(right, number + 1)))

    return chain(evaluate(node.left, frame), 0)


def _compare(op: ast.cmpop, left: Any, right: Any) -> Any:
    if isinstance(op, ast.Is | ast.IsNot):
        if isinstance(left, Value) != isinstance(right, Value) and all(map(is_number, (left, right))):
            raise refusal("cannot compile `is` on numbers", "use ==")
        if isinstance(left, Value) and isinstance(right, Value) and left is not right:
            raise refusal("cannot compile `is` on arrays or numbers", "use a flag")
        return (left is right) == isinstance(op, ast.Is)
    if isinstance(op, ast.In | ast.NotIn):
        found = _contains(right, left)
        return found if isinstance(op, ast.In) else negation(found)
    return operate(OPERATORS[type(op)], left, right)


def _contains(container: Any, item: Any) -> Any:
    if isinstance(container, Value):
        return truth((container == item).any())
    if isinstance(container, dict | str):
        return perform(operator.contains, container, item)
    return functools.reduce(operator.or_, (truth(operate("eq", item, each)) for each in listed(container)), False)


def test(node: ast.expr, frame: Frame) -> Any:
    """The truth of an expression, with the facts that follow from it."""
    if not isinstance(node, ast.BoolOp):
        with frame.at(node):
            return perform(truth, evaluate(node, frame))
    flip = negation if isinstance(node.op, ast.Or) else lambda outcome: outcome

    def chain(nodes: Sequence[ast.expr]) -> Any:
        first = flip(test(nodes[0], frame))
        return both(first, lambda: chain(nodes[1:])) if nodes[1:] else first

    with frame.at(node):
        return flip(chain(node.values))


def negation(condition: Any) -> Any:
    if not isinstance(condition, Scalar):
        return not condition
    opposite = (condition ^ True).with_weakness(True)
    opposite.implies = condition.implies[True], condition.implies[False]
    return opposite


def both(first: Any, second: Callable[[], Any]) -> Any:
    """`first and second()`, for truth values."""
    facts: list[Linear] = []

    def go_on() -> Any:
        outcome = second()
        facts.extend(fact for each in (first, outcome) if isinstance(each, Scalar) for fact in each.implies[True])
        return outcome

    result = branch(first, go_on, lambda: False)
    if isinstance(first, Scalar) and isinstance(result, Scalar):
        result.implies = (), [fact for fact in facts if emitter().home_of(fact).depth <= emitter().scope.depth]
    return result


@value_of.register
def _(node: ast.JoinedStr, frame: Frame) -> Any:
    """A number that only the run knows is spelt as its expression. That will do for a message."""
    pieces = []
    for part in node.values:
        if not isinstance(part, ast.FormattedValue):
            pieces.append(evaluate(part, frame))
        elif isinstance(value := evaluate(part.value, frame), str | int | float) and part.conversion < 0:
            pieces.append(perform(format, value, evaluate(part.format_spec, frame) if part.format_spec else ""))
        else:
            pieces.append(f"{{{ast.unparse(part.value)}}}")
    return "".join(pieces)


@value_of.register
def _(node: ast.ListComp | ast.GeneratorExp | ast.DictComp, frame: Frame) -> Any:
    inner = frame.inner(assigned_in([each.target for each in node.generators]))

    def turns(generators: Sequence[ast.comprehension], scope: Frame) -> Iterator[None]:
        if not generators:
            yield
            return
        for number, item in enumerate(listed(evaluate(generators[0].iter, scope))):
            with emitter().through((generators[0], number)):
                bind(generators[0].target, item, inner)
                if all(test(each, inner) for each in generators[0].ifs):
                    yield from turns(generators[1:], inner)

    if isinstance(node, ast.DictComp):
        entries = [(evaluate(node.key, inner), evaluate(node.value, inner)) for _ in turns(node.generators, frame)]
        return perform(dict, entries)
    return perform(list, [evaluate(node.elt, inner) for _ in turns(node.generators, frame)])


def bind(target: ast.expr, value: Any, frame: Frame) -> None:
    """Assign to a target."""
    with frame.at(target):
        match target:
            case ast.Name(name):
                frame[name] = value
            case ast.Attribute(owner, name):
                perform(objects.set_attribute, evaluate(owner, frame), name, value)
            case ast.Subscript(owner, key):
                perform(objects.set_item, evaluate(owner, frame), evaluate(key, frame), value)
            case ast.Tuple(targets) | ast.List(targets):
                for part, item in zip(targets, _unpacked(value, targets), strict=True):
                    bind(part.value if isinstance(part, ast.Starred) else part, item, frame)


def _unpacked(value: Any, targets: Sequence[ast.expr]) -> list[Any]:
    star = next((number for number, each in enumerate(targets) if isinstance(each, ast.Starred)), None)
    if star is None:
        return listed(value, len(targets))
    items = listed(value)
    end = len(items) - (len(targets) - star - 1)
    require(end >= star, ValueError, "not enough values to unpack")
    return [*items[:star], perform(list, items[star:end]), *items[end:]]
