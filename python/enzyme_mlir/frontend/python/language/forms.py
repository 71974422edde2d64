"""What the values that meet in one variable have in common, and so what must be passed at run time.

one path            another             their form
(0, "a", x)         (2.5, "a", x)       Tree(Number(float), Same, Same)
x                   x[1:]               Cells(float64, varies=(True,))
1                   unbound             Optional(Literal(1))
None                x                   Choice(Literal(None), Cells(float64))
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.language.foreign import Foreign
from enzyme_mlir.frontend.python.language.state import Absent, Maybe, OneOf, open_value, state
from enzyme_mlir.frontend.python.values.arrays import Array, describe
from enzyme_mlir.frontend.python.values.columns import Room
from enzyme_mlir.frontend.python.values.emitter import Scope, emitter
from enzyme_mlir.frontend.python.values.integers import Integer, holds, is_known_in, proves
from enzyme_mlir.frontend.python.values.scalars import INT, Scalar, dtype_of, is_constant, is_number, is_weak
from enzyme_mlir.support.trees import Items, Node, Static

_MOST_CASES = 4


class Arrival:
    """A value as it is at the end of one path, before the changes of that path are undone.

    `names` tells how many variables and items hold a container there.
    """

    def __init__(self, value: Any, place: Hashable = None, names: Callable[[Any], int] = lambda value: 1) -> None:
        self.is_bound = value.is_bound if isinstance(value, Maybe) else value is not Absent.UNBOUND
        self.value = value = value.value if isinstance(value, Maybe) else value
        self.is_natural = isinstance(value, Integer | int) and proves(value >= 0)
        self.container = state().known(value)
        self.has_other_names = self.container is not None and bool(self.container.frozen or names(value) > 1)
        with emitter().at(place):
            opened = open_value(value)
            if isinstance(value, Array):
                self.values = value.snapshot()
        self.node: Node | None = opened[0] if opened else None
        parts = opened[1] if opened else ()
        self.children = [Arrival(part, (place, number), names) for number, part in enumerate(parts)]
        self.cases: dict[Hashable, tuple[Any, Arrival]] = {}
        """For each kind of thing that it may be: whether it is, and that thing."""
        if isinstance(value, OneOf):
            for number, (flag, case) in enumerate(value.cases):
                self.cases |= dict.fromkeys((inner := Arrival(case, (place, number), names)).cases, (flag, inner))
        elif self.is_present:
            self.cases[self.node or _kind_of(value)] = True, self

    @property
    def is_present(self) -> bool:
        return not isinstance(self.value, Absent)

    def case(self, kind: Hashable) -> tuple[Any, Arrival]:
        return self.cases.get(kind) or (False, Arrival(Absent.IRRELEVANT))


def _kind_of(value: Any) -> Hashable:
    """Values of one kind have one form."""
    if isinstance(value, Array):
        return value.ndim, value.dtype.kind
    if is_number(value) or isinstance(value, Room):
        return (Number if is_number(value) else Moved).__name__
    return Static(value if _is_literal(value) else id(value))


class Mismatch(Exception):
    """The values cannot share a variable. If they are `lists` that differ, they could if those were kept in arrays."""

    def __init__(self, *values: Any, lists: Sequence[Arrival] = ()) -> None:
        self.lists = lists
        kinds = [*dict.fromkeys(map(_describe, values))]
        self.description = " or ".join(kinds) if len(kinds) > 1 else f"one of several values, each {kinds[0]}"


def _describe(value: Any) -> str:
    if isinstance(value, Array):
        return f"{describe(value)} and dtype {value.dtype}"
    return str(opened[0]) if (opened := open_value(value)) else describe(value)


@dataclass(frozen=True)
class Same:
    """Every path has the very same object."""


@dataclass(frozen=True)
class Literal:
    constant: Static


@dataclass(frozen=True)
class Number:
    dtype: np.dtype
    is_weak: bool
    is_sum: bool
    """It is an `Integer`."""
    is_natural: bool


@dataclass(frozen=True)
class Cells:
    dtype: np.dtype
    varies: tuple[bool, ...]
    """For each axis, whether its extent depends on the path."""


@dataclass(frozen=True)
class Moved:
    """The `Room` of a list."""

    dtype: np.dtype
    rank: int


@dataclass(frozen=True)
class Tree:
    node: Node
    children: tuple[Form, ...]
    has_twin: bool = False
    """For Python, it may be the same object as another that we hold."""


@dataclass(frozen=True)
class Choice:
    cases: tuple[tuple[Hashable, Form], ...]
    """Each kind, with its form."""


@dataclass(frozen=True)
class Optional:
    form: Form


Form = Same | Literal | Number | Cells | Moved | Tree | Choice | Optional


def common_form(arrivals: Sequence[Arrival], outer: Scope, known: Form | None = None, *, is_loop: bool = False) -> Form:
    """The least form that covers these and `known`. In a loop, the first is the value on entry."""
    is_optional = isinstance(known, Optional) or any(each.is_bound is not True for each in arrivals)
    form = _form(arrivals, outer, known.form if isinstance(known, Optional) else known, is_loop)
    return Optional(form) if is_optional else form


def _form(arrivals: Sequence[Arrival], outer: Scope, known: Form | None, is_loop: bool) -> Form:
    present = [each for each in arrivals if each.is_present]
    values = [each.value for each in present]
    if not present:
        return known or Same()
    is_outside = len(present) == len(arrivals) or (not is_loop and _is_older_function(values[0], outer))
    if known in (None, Same()) and is_outside and all(value is values[0] for value in values):
        return Same()
    cases = _cases_of(known)
    kinds = [*dict.fromkeys([*cases, *(kind for each in present for kind in each.cases)])]
    if sum(map(_is_list, kinds)) > 1:
        lists = [case for each in present for kind, (_, case) in each.cases.items() if _is_list(kind)]
        raise Mismatch(*values, lists=lists)
    if len(kinds) > _MOST_CASES:
        raise Mismatch(*values)
    if len(kinds) > 1:
        forms = (_form([each.case(kind)[1] for each in arrivals], outer, cases.get(kind), is_loop) for kind in kinds)
        return Choice(tuple(zip(kinds, forms, strict=True)))
    return _of_one_kind(arrivals, outer, cases.get(kinds[0]), is_loop)


def _of_one_kind(arrivals: Sequence[Arrival], outer: Scope, known: Any, is_loop: bool) -> Form:
    present = [each for each in arrivals if each.is_present]
    values = [each.value for each in present]
    if all(map(_is_literal, values)) and isinstance(known, Literal | None):
        constants = {*map(Static, values), *([known.constant] if known else [])}
        if len(constants) == 1:
            return Literal(*constants)
    if is_number(values[0]):
        return _number(present, known)
    if isinstance(values[0], Array):
        return _cells(values, outer, known, is_first=is_loop and not arrivals[0].is_present)
    if isinstance(values[0], Room):
        return Moved(values[0].dtype, values[0].buffer.type.rank)
    if present[0].node is None:
        raise Mismatch(*values)
    forms = []
    for number in range(len(present[0].children)):
        children = [each.children[number] if each.is_present else each for each in arrivals]
        forms.append(_form(children, outer, known and known.children[number], is_loop))
    has_twin = any(each.has_other_names for each in present) or bool(known and known.has_twin)
    return Tree(present[0].node, tuple(forms), has_twin)


def _cases_of(form: Form | None) -> dict[Hashable, Form]:
    match form:
        case Choice(cases):
            return dict(cases)
        case Literal(constant):
            return {_kind_of(constant.value): form}
        case Number() | Moved():
            return {type(form).__name__: form}
        case Cells(dtype, varies):
            return {(len(varies), dtype.kind): form}
        case Tree(node):
            return {node: form}
    return {}


def _is_list(kind: Hashable) -> bool:
    return (isinstance(kind, Items) and kind.kind is list) or hasattr(kind, "item_form")


def _is_older_function(value: Any, outer: Scope) -> bool:
    return isinstance(value, Foreign) and value.is_known_in(outer)


def _is_literal(value: Any) -> bool:
    """Whether it is the same object in every attempt. A callable that is not of ours comes from a library."""
    if callable(value):
        return not isinstance(value, Foreign) and not state().known(value)
    return value is None or is_constant(value) or isinstance(value, str | np.dtype | Enum)


def number_form(value: Any, *, is_natural: bool) -> Number:
    is_sum = isinstance(value, Integer) or (not isinstance(value, Scalar) and dtype_of(value) == INT)
    return Number(dtype_of(value), is_weak(value), is_sum, is_natural)


def _number(arrivals: Sequence[Arrival], known: Literal | Number | None) -> Number:
    forms = [number_form(each.value, is_natural=each.is_natural) for each in arrivals]
    if isinstance(known, Literal):
        known = number_form(number := known.constant.value, is_natural=dtype_of(number) == INT and number >= 0)
    return common_number([*forms, known] if known else forms)


def common_number(forms: Sequence[Number]) -> Number:
    dtype = np.result_type(*(form.dtype.type(0).item() if form.is_weak else form.dtype for form in forms))
    is_weak_ = all(form.is_weak for form in forms)
    is_sum = dtype == INT and (is_weak_ or all(form.is_sum for form in forms))
    return Number(dtype, is_weak_, is_sum, is_sum and all(form.is_natural for form in forms))


def _cells(arrays: Sequence[Array], outer: Scope, known: Cells | None, *, is_first: bool) -> Cells:
    """`is_first` says that a loop has no array on entry, and so no extents to keep."""
    forms = [Cells(each.dtype, (is_first,) * each.ndim) for each in arrays] + ([known] if known else [])

    def varies(axis: int) -> bool:
        sizes = [each.shape[axis] for each in arrays]
        if any(form.varies[axis] for form in forms) or not all(is_known_in(outer, size) for size in sizes):
            return True
        return not all(holds(size == sizes[0]) for size in sizes[1:])

    return Cells(np.result_type(*(form.dtype for form in forms)), tuple(map(varies, range(arrays[0].ndim))))


def parts_of(form: Form) -> Iterator[Form]:
    """The form, and all that are inside it."""
    yield form
    match form:
        case Tree(_, children):
            inside = children
        case Choice(cases):
            inside = tuple(case for _, case in cases)
        case Optional(inner):
            inside = (inner,)
        case _:
            inside = ()
    for each in inside:
        yield from parts_of(each)


def count_cases(form: Form) -> int:
    return sum(len(part.cases) for part in parts_of(form) if isinstance(part, Choice))
