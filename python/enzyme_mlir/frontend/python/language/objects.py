"""Attributes, items, operators and calls of whatever the interpreter holds."""

from __future__ import annotations

import enum
import functools
import inspect
import operator
import re
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.language import instances, lists
from enzyme_mlir.frontend.python.language.control import by_cases
from enzyme_mlir.frontend.python.language.foreign import Bound, Foreign, Raised, as_key, spelt
from enzyme_mlir.frontend.python.language.instances import is_instance, special
from enzyme_mlir.frontend.python.language.iteration import Counted, Stream, listed
from enzyme_mlir.frontend.python.language.lists import DynamicList
from enzyme_mlir.frontend.python.language.state import Cell, narrowed, state
from enzyme_mlir.frontend.python.values.arrays import Array, as_array, describe
from enzyme_mlir.frontend.python.values.dispatch import (
    ATTRIBUTES,
    DEFINITIONS,
    METHODS,
    SUBSCRIPTS,
    Value,
    apply,
    name_of,
    way_out,
)
from enzyme_mlir.frontend.python.values.emitter import emitter, refusal
from enzyme_mlir.frontend.python.values.indexing import position, span
from enzyme_mlir.frontend.python.values.integers import Integer, as_index, linear, maximum
from enzyme_mlir.frontend.python.values.lessons import StartOver
from enzyme_mlir.frontend.python.values.linear import Symbol
from enzyme_mlir.frontend.python.values.scalars import BOOL, cast, dtype_of, is_constant, is_number, is_weak
from enzyme_mlir.ir.traversal import defining_op
from enzyme_mlir.support.errors import EnzymeError

_CHANGERS = ("append", "insert", "pop", "remove", "reverse", "clear", "update", "setdefault", "popitem")
_INERT = (str, tuple, list, dict, slice, range, np.dtype, np.finfo, np.iinfo)
"""Their attributes and methods work as they are."""
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}
_NOT_IN_PLACE = ("invert",)


def perform(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """Run Python's own code, or the library's. What that raises, the compiled function must raise in this place."""
    try:
        return state().new(lists.as_learned(function(*arguments, **keywords)))
    except EnzymeError:
        raise
    except (ArithmeticError, LookupError, ValueError) as error:
        emitter().fail(type(error), str(error))
    except (TypeError, AttributeError) as error:
        if "NoneType" in str(error):  # A later attempt may find that it is None only on paths that do not come here.
            emitter().fail(type(error), str(error))
        raise refusal(_in_users_words(str(error), arguments)) from error


def _in_users_words(message: str, held: Sequence[Any]) -> str:
    """Python's message names the classes in which we hold these values, and not theirs."""
    for each in held:
        if type(each) in (tuple, list):
            message = _in_users_words(message, each)
        elif isinstance(each, Value | Foreign | Counted | Stream):
            message = re.sub(rf"\b{type(each).__name__}\b", _class_name(each), message)
    return message


def _class_name(value: Value | Foreign | Counted | Stream) -> str:
    if isinstance(value, Value):
        number = value.dtype.type()
        return "ndarray" if isinstance(value, Array) else type(number.item() if value.is_weak else number).__name__
    return value.python_type.__name__ if isinstance(value, Foreign) and value.python_type is not object else value.kind


def _for_each_case(function: Callable[..., Any]) -> Callable[..., Any]:
    return functools.wraps(function)(lambda *arguments: by_cases(functools.partial(perform, function), *arguments))


@_for_each_case
def get_attribute(owner: Any, name: str) -> Any:
    if isinstance(owner, Foreign):
        return owner.attribute(name)
    if isinstance(owner, enum.Enum) and name in ("name", "value"):
        return state().adopt_part(owner, name)
    if isinstance(owner, Value) or (is_constant(owner) and (name in ATTRIBUTES or name in METHODS)):
        owner = owner if isinstance(owner, Value) else cast(owner, dtype_of(owner)).with_weakness(is_weak(owner))
        if name in ATTRIBUTES:
            return ATTRIBUTES[name](owner)
        if name in METHODS:
            return Bound(Value.__getattr__(owner, name))
    elif owner is None or type(owner) in _INERT or isinstance(owner, dict | np.dtype | np.ufunc):
        found = getattr(owner, name)
        return _method(owner, found) if inspect.isbuiltin(found) and not isinstance(owner, np.ufunc) else found
    elif isinstance(owner, type):
        return state().adopt_part(owner, name)
    elif is_instance(owner):
        return instances.get_attribute(owner, name)
    elif inspect.ismethod(found := getattr(owner, name, None)) and found in DEFINITIONS:
        return found
    raise refusal(f"cannot compile the attribute '{name}' of {describe(owner)}")


def _method(owner: Any, method: Any) -> Bound:
    """Of one of Python's own objects."""
    name = method.__name__
    if isinstance(owner, list) and name in lists.METHODS:
        return Bound(lists.METHODS[name], owner)
    if isinstance(owner, str) and name == "format":
        return Bound(lambda *given, **named: spelt(owner, lambda a, k: owner.format(*a, **k), given, named))

    def run(_: Any, *arguments: Any, **keywords: Any) -> Any:
        is_shift = isinstance(owner, list) and name in lists.SHIFTS and arguments and _varies(arguments[0])
        if is_shift and lists.learn_to_keep([(owner, state().container(owner))], *arguments[1:]):
            raise StartOver
        if isinstance(owner, list | dict) and name in _CHANGERS:
            state().will_change(Cell(state().container(owner)))
        if name in ("update", "join"):
            arguments = tuple(each if isinstance(each, dict) else [*map(as_key, listed(each))] for each in arguments)
        elif arguments and not isinstance(owner, list | tuple):
            arguments = (as_key(arguments[0]), *arguments[1:])
        return method(*arguments, **keywords)

    return Bound(run, owner)


def _varies(index: Any) -> bool:
    """Whether it depends on more than the arguments' sizes and integers."""
    return isinstance(index, Value) and linear(as_index(index)).example is None


def set_attribute(owner: Any, name: str, value: Any) -> None:
    if is_instance(owner := narrowed(owner)):
        perform(instances.set_attribute, owner, name, value)
    elif isinstance(owner, Array) and name == "shape":
        perform(_reshape_in_place, owner, value)
    elif isinstance(owner, Array) and name in ("real", "imag"):
        set_item(get_attribute(owner, name), ..., value)
    elif get_attribute(owner, name) is not value:  # After `+=` on an array, it is.
        hint = "write into an array, or make the object inside the compiled function"
        raise refusal(f"cannot compile an assignment to the attribute '{name}' of {describe(owner)}", hint)


def _reshape_in_place(array: Array, shape: Any) -> None:
    """All the variables that hold the array get the new one."""
    is_ours = array.storage.born and not array.storage.merge
    state().replace(array, DEFINITIONS[np.reshape](array, shape))
    if not is_ours or state().count_names()[id(array)]:
        message = "cannot compile an assignment to the shape of an array that may have a name elsewhere"
        raise refusal(message, "use x = x.reshape(...)")


@_for_each_case
def get_item(owner: Any, key: Any) -> Any:
    if method := special(owner, "__getitem__"):
        return method(key)
    if isinstance(owner, Counted) and owner.is_spent is None:
        if not isinstance(key, slice):
            return owner.item(position(key, maximum(owner.count, 0)))
        start, count, step = span(key, maximum(owner.count, 0))
        return Counted(owner.kind, count, lambda number: owner.item(start + step * number))
    if type(owner) in SUBSCRIPTS:
        return SUBSCRIPTS[type(owner)](key)
    if isinstance(owner, tuple | list) and isinstance(key, Value) and owner:
        return _item_at(owner, as_index(key))
    return owner[as_key(key) if isinstance(owner, dict) else _narrowed_key(key)]


def _narrowed_key(key: Any) -> Any:
    return tuple(map(narrowed, key)) if type(key) is tuple else key


def _item_at(items: Sequence[Any], index: Any) -> Any:
    """Numbers are looked up in an array. Other items are copied to one only if no unrolling would fix the index."""
    symbols = [symbol for symbol, _ in linear(index).terms]
    if all(symbol.example is not None for symbol in symbols):
        return items[index]
    if all(map(is_number, items)) and len({(dtype_of(each), is_weak(each)) for each in items}) == 1:
        is_fixed, make = all(map(is_constant, items)), functools.partial(as_array, items)
        table = emitter().once(emitter().prologue, (*map(repr, items),), make) if is_fixed else make()
        item = table.at(position(index, len(items), "index out of range"))
        return item.item() if is_weak(items[0]) else item
    if all(symbol.example is not None or _counts_iterations(symbol) for symbol in symbols):
        return items[index]
    return (lists.as_dynamic(items) or items)[index]


def _counts_iterations(symbol: Symbol) -> bool:
    """Whether it may follow from the counter of a loop that can be unrolled, since nothing that is loaded goes in."""
    pending = [symbol.value]
    for value in pending:
        if (op := defining_op(value)) is not None:
            if not op.name.startswith("arith.") and op.name != "memref.dim":
                return False
            pending += op.operands if op.name != "memref.dim" else ()
    return any(loop.unroll for loop in emitter().scope.loops)


def set_item(owner: Any, key: Any, value: Any) -> None:
    if isinstance(owner, list | dict | DynamicList):
        perform(_set_item, owner, narrowed(key), value)
    else:
        by_cases(functools.partial(perform, _set_item), owner, key, value)


def _set_item(owner: Any, key: Any, value: Any) -> None:
    if method := special(owner, "__setitem__"):
        method(key, value)
        return
    key = as_key(key) if isinstance(owner, dict) else _narrowed_key(key)
    is_of_numbers = isinstance(owner, list) and _varies(key) and all(map(is_number, (value, *owner)))
    if is_of_numbers and lists.learn_to_keep([(owner, state().container(owner))], value):
        raise StartOver
    if isinstance(owner, list | dict):
        if not isinstance(key, slice) and (isinstance(owner, list) or key in owner) and owner[key] is value:
            return
        state().will_change(Cell(state().container(owner)))
    owner[key] = listed(value) if isinstance(owner, list) and isinstance(key, slice) else value


@_for_each_case
def delete_item(owner: Any, key: Any) -> None:
    if not isinstance(owner, list | dict):
        raise refusal(f"cannot compile `del` of an item of {describe(owner)}", "make a new one without it")
    state().will_change(Cell(state().container(owner)))
    del owner[as_key(key)]


@_for_each_case
def truth(value: Any) -> Any:
    """A `bool`, or a `Scalar` that stands for one."""
    if isinstance(value, Value):
        return DEFINITIONS[bool](value) if value.dtype != BOOL or value.ndim else value[()].with_weakness(True)
    if isinstance(value, DynamicList):
        return value.length > 0
    if isinstance(value, Counted):
        return value.count > 0 if value.is_spent is None else True
    method = special(value, "__bool__") or special(value, "__len__")
    return truth(method()) if method else bool(value)


@_for_each_case
def operate(name: str, *operands: Any) -> Any:
    """`name` is that of a function in the module `operator`."""
    left, right = operands[0], operands[-1]
    if not all(isinstance(each, Value) or is_constant(each) for each in operands):
        if (result := _by_methods(name, operands)) is not NotImplemented:
            return result
        if isinstance(left, str) and name in ("mod", "imod"):
            return spelt(left, operator.mod, left, right)
        if isinstance(left, list | DynamicList) and name == "iadd":
            lists.METHODS["extend"](left, right)
            return left
        if isinstance(left, list | dict | DynamicList) and name in ("imul", "ior"):
            return _in_place(name, left, right)
        for items, times in ((left, right), (right, left)) if name == "mul" else ():
            if isinstance(items, list | DynamicList) and isinstance(times, int | Integer) and is_weak(times):
                return lists.repeated(items, times)
        if isinstance(left, DynamicList) != isinstance(right, DynamicList) and _has_numpy_operand(operands):
            operands = tuple(as_array(each) if isinstance(each, DynamicList) else each for each in operands)
        if name in ("eq", "ne") and all(isinstance(each, Foreign) and each.origin for each in operands):
            return state().are_same(left, right) == (name == "eq")
    return getattr(operator, f"__{name}__")(*operands)


def _has_numpy_operand(operands: Sequence[Any]) -> bool:
    return any(isinstance(each, Value | np.generic) and not is_weak(each) for each in operands)


def _in_place(name: str, container: Any, operand: Any) -> Any:
    if isinstance(container, DynamicList):
        raise refusal("cannot compile this operator on a list whose length varies", "write xs = xs * n")
    state().will_change(Cell(state().container(container)))
    return getattr(operator, name)(container, operand)


def _by_methods(name: str, operands: Sequence[Any]) -> Any:
    """An operator of the user's classes. NotImplemented if they have none."""
    plain = name[1:] if name[0] == "i" and name not in _NOT_IN_PLACE else name
    tries = [(each, operands) for each in dict.fromkeys((name, plain))]
    if len(operands) == 2 and not isinstance(operands[0], Array):
        tries.append((_MIRRORED.get(plain, f"r{plain}"), operands[::-1]))
    for spelling, (owner, *others) in tries:
        if (method := special(owner, f"__{spelling}__")) and (result := method(*others)) is not NotImplemented:
            return result
    if name == "ne" and (equal := _by_methods("eq", operands)) is not NotImplemented:
        return truth(equal) ^ True
    return NotImplemented


def call(function: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
    if isinstance(function, Foreign):
        return function(*arguments, **keywords)
    if method := special(function, "__call__"):
        return method(*arguments, **keywords)
    if isinstance(function, type) and issubclass(function, BaseException):
        return Raised(function, *arguments)
    if isinstance(function, Hashable) and callable(function) and function in DEFINITIONS:
        return _call_library(function, arguments, keywords)
    if isinstance(function, type):
        return instances.construct(function, arguments, keywords, functools.partial(perform, call))
    if not callable(function):
        raise TypeError(f"cannot call {describe(function)}, which is a '{type(function).__name__}'")
    raise refusal(f"cannot compile a call of {name_of(function)}", way_out(function))


def _call_library(function: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
    def run(*values: Any) -> Any:
        named = dict(zip(keywords, values[len(arguments) :], strict=True))
        return apply(DEFINITIONS[function], name_of(function), values[: len(arguments)], named)

    given = (*arguments, *keywords.values())
    return run(*given) if function in (dict, print) else by_cases(functools.partial(perform, run), *given)
