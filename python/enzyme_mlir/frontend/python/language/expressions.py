"""Expressions. Most are Python's own operators, applied to constants and `Value`s alike."""

from __future__ import annotations

import ast
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from enzyme_mlir.frontend.python.language import objects
from enzyme_mlir.frontend.python.language.control import branch, by_cases
from enzyme_mlir.frontend.python.language.foreign import Foreign, Text, as_key, outline_of, spelt
from enzyme_mlir.frontend.python.language.frames import Frame
from enzyme_mlir.frontend.python.language.instances import Super, special
from enzyme_mlir.frontend.python.language.iteration import Counted, Stream, listed
from enzyme_mlir.frontend.python.language.lists import DynamicList
from enzyme_mlir.frontend.python.language.objects import operate, perform, truth
from enzyme_mlir.frontend.python.language.state import OneOf, narrowed, state
from enzyme_mlir.frontend.python.values.dispatch import DEFINITIONS, Value
from enzyme_mlir.frontend.python.values.emitter import emitter, refusal
from enzyme_mlir.frontend.python.values.integers import Comparison, decided
from enzyme_mlir.frontend.python.values.lessons import Topic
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
    return objects.get_attribute(evaluate(node.value, frame), node.attr)


@value_of.register
def _(node: ast.Subscript, frame: Frame) -> Any:
    return objects.get_item(evaluate(node.value, frame), evaluate(node.slice, frame))


@value_of.register
def _(node: ast.Slice, frame: Frame) -> Any:
    return slice(*(part and narrowed(evaluate(part, frame)) for part in (node.lower, node.upper, node.step)))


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
    method = node.func if isinstance(node.func, ast.Attribute) else None
    callee = evaluate(method.value if method else node.func, frame)
    if callee is super and not method and not node.args:
        first = (*frame.syntax.node.args.posonlyargs, *frame.syntax.node.args.args)[0]
        return Super(frame["__class__"], frame[first.arg], functools.partial(perform, objects.call))
    if method and not isinstance(callee, OneOf):
        callee, method = objects.get_attribute(callee, method.attr), None
    arguments = _spread(node.args, frame)
    keys = [each.arg and functools.partial(str, each.arg) for each in node.keywords]
    keywords = dict(_entries(keys, [each.value for each in node.keywords], frame))

    def call(case: Any) -> Any:
        return perform(objects.call, objects.get_attribute(case, method.attr) if method else case, arguments, keywords)

    return by_cases(call, callee)


def _spread(nodes: Sequence[ast.expr], frame: Frame) -> list[Any]:
    items = []
    for node in nodes:
        items += listed(evaluate(node.value, frame)) if isinstance(node, ast.Starred) else [evaluate(node, frame)]
    return items


def _entries(keys: Sequence[Any], values: Sequence[ast.expr], frame: Frame) -> list[tuple[Any, Any]]:
    """Each key is a function that gives it, or None after `**`."""
    entries: list[tuple[Any, Any]] = []
    for key, value in zip(keys, values, strict=True):
        entries += [(as_key(key()), evaluate(value, frame))] if key else perform(dict, evaluate(value, frame)).items()
    return entries


@value_of.register
def _(node: ast.BinOp, frame: Frame) -> Any:
    return operate(OPERATORS[type(node.op)], evaluate(node.left, frame), evaluate(node.right, frame))


@value_of.register
def _(node: ast.UnaryOp, frame: Frame) -> Any:
    if isinstance(node.op, ast.Not):
        return negation(test(node.operand, frame))
    return operate(OPERATORS[type(node.op)], evaluate(node.operand, frame))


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
        op, other = node.ops[number], node.comparators[number]
        is_set = isinstance(op, ast.In | ast.NotIn) and isinstance(other, ast.Set)
        right = tuple(_spread(other.elts, frame)) if is_set else evaluate(other, frame)  # type: ignore[attr-defined]
        outcome = by_cases(functools.partial(_compare, op), left, right)
        if number + 1 == len(node.ops):
            return outcome
        return both(truth(outcome), lambda: truth(chain(right, number + 1)))

    return chain(evaluate(node.left, frame), 0)


def _compare(op: ast.cmpop, left: Any, right: Any) -> Any:
    if isinstance(op, ast.Is | ast.IsNot):
        return _is(left, right) == isinstance(op, ast.Is)
    if isinstance(op, ast.In | ast.NotIn):
        found = _contains(right, left)
        return found if isinstance(op, ast.In) else negation(found)
    return compare(OPERATORS[type(op)], left, right)


def compare(name: str, left: Any, right: Any) -> Any:
    """Tuples and lists are compared at the first items that differ."""
    if type(left) is not type(right) or type(left) not in (tuple, list):
        return operate(name, left, right)
    if not left or not right or (len(left) != len(right) and name in ("eq", "ne")):
        return operate(name, len(left), len(right))

    def at_first() -> Any:
        return name == "ne" if name in ("eq", "ne") else truth(compare(name, left[0], right[0]))

    return branch(truth(compare("eq", left[0], right[0])), lambda: compare(name, left[1:], right[1:]), at_first)


def _is(left: Any, right: Any) -> bool:
    if isinstance(left, Value) != isinstance(right, Value) and all(map(is_number, (left, right))):
        raise refusal("cannot compile `is` on numbers", "use ==")
    if left is right:
        return True
    if isinstance(left, Value) and isinstance(right, Value):
        raise refusal("cannot compile `is` on arrays or numbers", "use a flag")
    if all((container := state().known(each)) and container.frozen for each in (left, right)):
        raise refusal("cannot compile `is` on these lists, dicts or objects", "use a flag")
    return isinstance(left, Foreign) and isinstance(right, Foreign) and state().are_same(left, right)


def _contains(container: Any, item: Any) -> Any:
    if method := special(container, "__contains__"):
        return truth(method(item))
    if isinstance(container, Value):
        return truth((container == item).any())
    if isinstance(container, dict | str | Text):
        return perform(operator.contains, as_key(container), as_key(item))
    if isinstance(container, Counted | Stream | DynamicList):
        return DEFINITIONS[operator.contains](container, item)
    return functools.reduce(operator.or_, (truth(compare("eq", item, each)) for each in listed(container)), False)


def test(node: ast.expr, frame: Frame) -> Any:
    """The truth of an expression, with the facts that follow from it."""
    if not isinstance(node, ast.BoolOp):
        with frame.at(node):
            outcome = truth(evaluate(node, frame))
            return decided(outcome) if emitter().lessons.get(Topic.DECIDED, frame.syntax.node) else outcome
    flip = negation if isinstance(node.op, ast.Or) else lambda outcome: outcome

    def chain(nodes: Sequence[ast.expr]) -> Any:
        first = flip(test(nodes[0], frame))
        return both(first, lambda: chain(nodes[1:])) if nodes[1:] else first

    with frame.at(node):
        return flip(chain(node.values))


def negation(condition: Any) -> Any:
    if not isinstance(condition, Scalar):
        return not condition
    if isinstance(condition, Comparison):
        return condition.opposite()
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
    return functools.reduce(operator.add, (evaluate(part, frame) for part in node.values), "")


@value_of.register
def _(node: ast.FormattedValue, frame: Frame) -> Any:
    value, form = evaluate(node.value, frame), evaluate(node.format_spec, frame) if node.format_spec else ""
    convert = {"r": repr, "s": str, "a": ascii}.get(chr(max(node.conversion, 0)), lambda same: same)
    outline = outline_of(value) if isinstance(value, Text) else f"{{{ast.unparse(node.value)}}}"
    return perform(spelt, outline, lambda known, spec: format(convert(known), spec), value, form)


def bind(target: ast.expr, value: Any, frame: Frame) -> None:
    """Assign to a target."""
    with frame.at(target):
        match target:
            case ast.Name(name):
                frame[name] = value
            case ast.Attribute(owner, name):
                objects.set_attribute(evaluate(owner, frame), name, value)
            case ast.Subscript(owner, key):
                objects.set_item(evaluate(owner, frame), evaluate(key, frame), value)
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
