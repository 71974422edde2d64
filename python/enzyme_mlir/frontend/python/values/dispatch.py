"""The tables that the library fills, and the operators through which a `Value` reaches them.

So the library itself can be written in NumPy: `np.sum(x * x)` on our arrays emits a loop.
"""

from __future__ import annotations

import functools
import inspect
import operator
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeVar

import numpy as np

from enzyme_mlir.frontend.python.values.emitter import emitter, refusal
from enzyme_mlir.frontend.python.values.orders import in_order_of

_F = TypeVar("_F", bound=Callable[..., Any])


class _Definitions(dict[Any, Callable[..., Any]]):
    """A key may be a dotted name. Its function is looked up only if the user has imported that module."""

    def __contains__(self, function: object) -> bool:
        return super().__contains__(function) or _dotted_name(function) is not None

    def __missing__(self, function: object) -> Callable[..., Any]:
        if (name := _dotted_name(function)) is None:
            raise refusal(f"cannot compile a call of {name_of(function)}", way_out(function))
        return self[name]


def _dotted_name(function: object) -> str | None:
    name = getattr(function, "__name__", "") if callable(function) else ""
    owners = (each for each in _OWNERS.get(name, ()) if getattr(_imported(each), name, None) == function)
    return next((f"{owner}.{name}" for owner in owners), None)


def _imported(dotted: str) -> Any:
    """A module, or an object in one, such as `scipy.stats.norm`. None if the user has not imported it."""
    module, _, name = dotted.rpartition(".")
    return sys.modules.get(dotted) or getattr(sys.modules.get(module), "__dict__", {}).get(name)


_OWNERS: defaultdict[str, list[str]] = defaultdict(list)

DEFINITIONS = _Definitions()
"""What stands for each function of Python's and NumPy's."""
SUBSCRIPTS: dict[type, Callable[[Any], Any]] = {}
"""What a subscript gives, for objects such as `np.mgrid`."""
WAYS_OUT: dict[str, str] = {}
"""What to write instead of the functions whose names start so."""
METHODS: dict[str, Callable[..., Any]] = {}
ATTRIBUTES: dict[str, Callable[[Any], Any]] = {}
"""These two are for arrays and numbers alike."""


def defines(*functions: Any, method: str = "", attribute: str = "") -> Callable[[_F], _F]:
    """Register the definition of these functions, which may also be methods or attributes, by names between spaces."""

    def register(definition: _F) -> _F:
        DEFINITIONS.update(dict.fromkeys(functions, definition))
        for module, _, name in (each.rpartition(".") for each in functions if isinstance(each, str)):
            _OWNERS[name].append(module)
        METHODS.update(dict.fromkeys(method.split(), definition))
        ATTRIBUTES.update(dict.fromkeys(attribute.split(), definition))
        return definition

    return register


def name_of(function: Any) -> str:
    """As a user would write it."""
    name = getattr(function, "__name__", type(function).__name__)
    if isinstance(owner := getattr(function, "__self__", None), np.ufunc):
        return f"{name_of(owner)}.{name}"
    module = getattr(function, "__module__", None) or (
        "scipy.special" if isinstance(function, np.ufunc) else "builtins"
    )
    if module.startswith(("numpy", "scipy")):
        module = module.partition("._")[0].removesuffix(".mtrand").replace("numpy", "np")
    return name if module == "builtins" else f"{module.lstrip('_')}.{name}"


def way_out(function: Any) -> str:
    """The hint for a function that has no definition."""
    name = name_of(function)
    known = (hint for start, hint in WAYS_OUT.items() if name.startswith(start))
    return next(known, "write it in plain Python and NumPy, or call it outside and pass in its result")


def apply(definition: Callable[..., Any], name: str, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
    """Call a definition for the user. It may take fewer arguments than the real function does."""
    if "out" in keywords and "out" not in _signature(definition).parameters:
        result = apply(definition, name, arguments, {key: each for key, each in keywords.items() if key != "out"})
        if (out := keywords["out"]) is None:
            return result
        out[...] = result
        return out
    try:
        _signature(definition).bind(*arguments, **keywords)
    except TypeError as error:
        takes = ", ".join(
            str(each.replace(annotation=each.empty)) for each in _signature(definition).parameters.values()
        )
        raise refusal(f"cannot compile this call of {name}: {error}", f"here it takes ({takes})") from None
    start = emitter().ledger.tick()
    result = definition(*arguments, **keywords)
    return result if name.rpartition(".")[2] in _SETS_ORDER else in_order_of(result, *arguments, since=start)


_SETS_ORDER = ("array", "ascontiguousarray", "copy", "dot", "reshape")
"""Their results are in rows, or their definitions say otherwise."""
_signature = functools.cache(inspect.signature)


def forward(function: Any) -> Callable[..., Any]:
    """A method that calls the definition of this function."""
    return lambda *operands: DEFINITIONS[function](*operands)


def _both_ways(function: Any) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return forward(function), lambda right, left: DEFINITIONS[function](left, right)


class Value:
    """A number or an array that only the run can know."""

    dtype: np.dtype
    shape: tuple[Any, ...] = ()
    is_weak = False
    """It is one of Python's own numbers, which take the precision of the NumPy value that they meet."""

    __add__, __radd__ = _both_ways(operator.add)
    __sub__, __rsub__ = _both_ways(operator.sub)
    __mul__, __rmul__ = _both_ways(operator.mul)
    __truediv__, __rtruediv__ = _both_ways(operator.truediv)
    __floordiv__, __rfloordiv__ = _both_ways(operator.floordiv)
    __mod__, __rmod__ = _both_ways(operator.mod)
    __pow__, __rpow__ = _both_ways(operator.pow)
    __matmul__, __rmatmul__ = _both_ways(operator.matmul)
    __and__, __rand__ = _both_ways(operator.and_)
    __or__, __ror__ = _both_ways(operator.or_)
    __xor__, __rxor__ = _both_ways(operator.xor)
    __lshift__, __rlshift__ = _both_ways(operator.lshift)
    __rshift__, __rrshift__ = _both_ways(operator.rshift)
    __lt__, __le__, __gt__, __ge__ = map(forward, (operator.lt, operator.le, operator.gt, operator.ge))
    __eq__, __ne__ = map(forward, (operator.eq, operator.ne))
    __neg__, __pos__, __invert__, __abs__ = map(forward, (operator.neg, operator.pos, operator.invert, abs))
    __getitem__, __setitem__ = map(forward, (operator.getitem, operator.setitem))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getattr__(self, name: str) -> Any:
        if name in ATTRIBUTES:
            return ATTRIBUTES[name](self)
        if name in METHODS:
            return lambda *arguments, **keywords: apply(METHODS[name], f".{name}", (self, *arguments), keywords)
        raise AttributeError(name)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **keywords: Any) -> Any:
        return DEFINITIONS[ufunc if method == "__call__" else getattr(ufunc, method)](*operands, **keywords)

    def __array_function__(self, function: Any, _: Any, arguments: Any, keywords: Any) -> Any:
        return DEFINITIONS[function](*arguments, **keywords)

    def _unknown(self, *_: Any, **__: Any) -> NoReturn:
        message = "this needs a value that is known when the function is compiled, and only the run can know this one"
        raise refusal(message, "use a constant here, or an integer argument")

    __bool__ = __float__ = __hash__ = __iter__ = __array__ = __format__ = _unknown

    def __index__(self) -> int:
        self._unknown()
