"""One call of a Python function: which parameter each argument is, and what the front end is shown of it."""

from __future__ import annotations

import functools
import inspect
import numbers
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any

import numpy as np

from enzyme_mlir.api.entries.transformations import Positions, as_tuple
from enzyme_mlir.frontend.python.language.state import open_container
from enzyme_mlir.frontend.python.transformed import Transformed
from enzyme_mlir.frontend.python.translation import is_passed
from enzyme_mlir.support.errors import ArgumentError, SourcePosition
from enzyme_mlir.support.trees import Structure, flatten

Selection = int | str | tuple[int | str, ...]

_Parameter = inspect.Parameter
_MOST_NUMBERS = 1000
_ON_GPU = 2
"""DLPack's number for CUDA."""


def innermost(function: Any) -> Any:
    """The user's own function, without transformations and `functools.partial`."""
    if isinstance(function, Transformed | functools.partial):
        return innermost(function.function if isinstance(function, Transformed) else function.func)
    return innermost(function.__func__) if isinstance(function, MethodType) else getattr(function, "py_func", function)


def name_of(function: Any) -> str:
    inner = innermost(function)
    return str(getattr(inner, "__name__", type(inner).__name__)).strip("<>")


def position_of(function: Any) -> SourcePosition | None:
    inner = innermost(function)
    code = getattr(inner, "__code__", None) or getattr(type(inner).__call__, "__code__", None)
    return SourcePosition(code.co_filename, code.co_firstlineno, 1) if code else None


class _Same:
    """A key that is equal only for the very same object, and keeps it alive."""

    def __init__(self, held: object) -> None:
        self._held = held

    def __hash__(self) -> int:
        return id(self._held)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other._held is self._held


def identity_of(function: Any) -> Hashable:
    """It is the same for the closures of one `def`, and for one method of many objects. Guards tell those apart."""
    if isinstance(function, Transformed):
        options = [(name, identity_of(it) if callable(it) else it) for name, it in function.options.items()]
        return identity_of(function.function), function.transformation, *options
    if isinstance(function, functools.partial):
        return identity_of(function.func), len(function.args), *function.keywords
    if isinstance(function, MethodType):
        return (identity_of(function.__func__),)
    own = _Same(getattr(function, "__code__", None) or (function if _has_no_state(function) else type(function)))
    return (own, identity_of(function.__wrapped__)) if hasattr(function, "__wrapped__") else own


def _has_no_state(function: Any) -> bool:
    return isinstance(function, type | BuiltinFunctionType | np.ufunc)


def parameters_of(function: Any) -> Mapping[str, _Parameter]:
    try:
        return inspect.signature(function).parameters
    except (TypeError, ValueError):
        return {}


@dataclass(frozen=True)
class Call:
    """The *arguments* are those by position, and then those by keyword. Defaults in `parameters` may be stale."""

    function: Any
    parameters: Mapping[str, _Parameter]
    arguments: tuple[Any, ...]
    keywords: tuple[str, ...]
    """The names of the last arguments."""
    mapped: tuple[int, ...] = ()
    """The arguments that have a leading axis which the function does not see."""

    def error(self, message: str, hint: str | None = None) -> ArgumentError:
        return ArgumentError(position_of(self.function), message, hint=hint)

    @property
    def _by_position(self) -> list[str]:
        return [name for name, each in self.parameters.items() if each.kind <= _Parameter.POSITIONAL_OR_KEYWORD]

    @property
    def names(self) -> list[str]:
        count, known = len(self.arguments) - len(self.keywords), self._by_position
        rest = next((name for name, each in self.parameters.items() if each.kind is each.VAR_POSITIONAL), "args")
        return [*known[:count], *(f"{rest}[{number}]" for number in range(count - len(known))), *self.keywords]

    def require_fit(self) -> None:
        """Refuse too many arguments, too few, or a wrong keyword. A wrapper may take others than it shows."""
        if isinstance(self.function, FunctionType | MethodType) and not hasattr(self.function, "__wrapped__"):
            count = len(self.arguments) - len(self.keywords)
            try:
                inspect.signature(self.function).bind(*range(count), **dict.fromkeys(self.keywords))
            except TypeError as error:
                raise self.error(f"wrong call of '{name_of(self.function)}': {error}") from None

    def selecting(self, option: str, selection: Selection) -> tuple[Call, Positions]:
        """Where some parameters are among the arguments. One that has been left to its default is added to them."""
        call, positions = self, []
        for each in selection if isinstance(selection, tuple) else (selection,):
            known = call._by_position
            name = known[each] if isinstance(each, int) and each < len(known) else each
            if isinstance(each, int) and each < len(call.arguments) - len(call.keywords):
                positions.append(each)
                continue
            if name not in call.names:
                call = call._with_default(name, f"{option}={each!r}")
            positions.append(call.names.index(str(name)))
        if len({*positions}) < len(positions):
            raise self.error(f"{option}={selection!r} must name each argument once")
        return call, tuple(positions) if isinstance(selection, tuple) else positions[0]

    def _with_default(self, name: int | str, option: str) -> Call:
        parameter = parameters_of(self.function).get(str(name))
        if parameter is None:
            listed = ", ".join(self.parameters or self.names)
            raise self.error(f"{option} must name a parameter of '{name_of(self.function)}' ({listed})")
        if parameter.default is _Parameter.empty or parameter.kind is _Parameter.POSITIONAL_ONLY:
            raise self.error(f"{option} names the parameter '{name}', which this call does not give")
        return replace(self, arguments=(*self.arguments, parameter.default), keywords=(*self.keywords, str(name)))

    def with_floats(self, positions: Positions) -> Call:
        """A Python integer that is to have a derivative, alone or in a list of numbers, is taken as a float."""

        def as_float(value: Any) -> Any:
            if type(value) is list and all(isinstance(item, numbers.Number) for item in value):
                return [*map(as_float, value)]
            return float(value) if type(value) is int and abs(value) <= 2**53 else value

        chosen = as_tuple(positions)
        return replace(
            self, arguments=tuple(as_float(it) if i in chosen else it for i, it in enumerate(self.arguments))
        )


class Leaves:
    """The arguments of a call, taken apart. Two calls with the same `kinds` can be served by one translation.

    `examples` stand for the leaves: NumPy's arrays, without the mapped axis, and perhaps without their contents.
    """

    def __init__(self, call: Call, stand_in: Callable[[Any], Any] | None = None) -> None:
        """`stand_in` gives an example for an array of another library, and None for anything else."""
        self.call, self._stand_in = call, stand_in
        self.given: list[Any] = []
        self.examples: list[Any] = []
        self.structures: list[Structure] = []
        for number, argument in enumerate(call.arguments):
            leaves, structure = flatten(argument, open_node=open_container)
            self.structures.append(structure)
            for leaf in leaves:
                self.given.append(leaf)
                example = self._example(leaf)
                self.examples.append(self._row(example) if number in call.mapped and is_passed(example) else example)
        self.passed = [leaf for leaf, example in zip(self.given, self.examples, strict=True) if is_passed(example)]
        self.others = [leaf for leaf in self.examples if not is_passed(leaf)]
        self.kinds: Hashable = (call.keywords, *self.structures, *map(_kind, self.examples))
        if len(self.examples) > _MOST_NUMBERS and sum(np.isscalar(each) for each in self.examples) > _MOST_NUMBERS:
            message = f"the arguments hold more than {_MOST_NUMBERS} single numbers, and each would be a variable"
            raise call.error(message, "pass np.array(...) in place of a long list")

    def _error(self, complaint: str, hint: str) -> ArgumentError:
        """About the latest leaf."""
        pairs = zip(self.call.names, self.structures, strict=False)
        path = [path for name, each in pairs for path in each.paths(name)][len(self.given) - 1]
        return self.call.error(f"argument '{path}' of '{name_of(self.call.function)}' {complaint}", hint)

    def _example(self, leaf: Any) -> Any:
        if self._stand_in and (blank := self._stand_in(leaf)) is not None:
            return blank
        if type(leaf) is not np.ndarray and not isinstance(leaf, np.generic | type):
            if isinstance(leaf, np.ndarray):
                leaf = self._plain(leaf)
            elif hasattr(leaf, "__dlpack__") or hasattr(leaf, "aval"):
                leaf = self._foreign(leaf)
        if isinstance(leaf, np.ndarray) and (leaf.dtype.kind not in "biufc" or not leaf.dtype.isnative):
            raise self._error(f"has the dtype {leaf.dtype}", "pass an array of numbers, in this machine's byte order")
        return leaf

    def _plain(self, array: np.ndarray) -> np.ndarray:
        if not isinstance(array, np.memmap):
            message = f"is a {type(array).__name__}, whose operations may not be those of a plain array"
            raise self._error(message, "pass np.asarray(...) of it, or .filled(...) of a masked array")
        return np.asarray(array)

    def _foreign(self, array: Any) -> np.ndarray:
        try:
            if array.__dlpack_device__()[0] == _ON_GPU:
                return np.broadcast_to(np.zeros((), str(array.dtype).removeprefix("torch.")), tuple(array.shape))
            return np.from_dlpack(array)
        except (AttributeError, BufferError, RuntimeError, TypeError, ValueError):
            hint = "under the transformations of JAX or PyTorch, call em.to_jax(f) or em.to_torch(f)"
            raise self._error(f"is a {type(array).__name__} whose contents cannot be read", hint) from None

    def _row(self, stack: Any) -> Any:
        if not np.ndim(stack):
            raise self._error("has no axis to batch over", "name the arguments that have one: batch(f, wrt=...)")
        return stack[0] if len(stack) else np.zeros(stack.shape[1:], stack.dtype)[()]

    def example_arguments(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """By position, and by keyword."""
        remaining, keywords = iter(self.examples), self.call.keywords
        trees: Sequence[Any] = [structure.rebuild(remaining) for structure in self.structures]
        count = len(trees) - len(keywords)
        return tuple(trees[:count]), dict(zip(keywords, trees[count:], strict=True))


def _kind(example: Any) -> object:
    if isinstance(example, np.ndarray):
        return example.dtype, example.ndim
    return type(example) if is_passed(example) else None
