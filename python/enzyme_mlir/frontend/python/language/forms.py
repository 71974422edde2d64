"""What the values that meet in one variable have in common, and so what must be passed at run time.

one path            another             their form
(0, "a", x)         (2.5, "a", x)       Tree(Number(float), Same, Same)
x                   x[1:]               Cells(float64, varies=(True,))
1                   unbound             Optional(Literal(1))
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.language.state import Absent, Maybe, open_container
from enzyme_mlir.frontend.python.values.arrays import Array, describe
from enzyme_mlir.frontend.python.values.emitter import Scope, emitter
from enzyme_mlir.frontend.python.values.integers import Integer, holds, is_known_in, proves
from enzyme_mlir.frontend.python.values.scalars import INT, Scalar, dtype_of, is_constant, is_number, is_weak
from enzyme_mlir.support.trees import Node, Static


class Arrival:
    """A value as it is at the end of one path, before the changes of that path are undone."""

    def __init__(self, value: Any, place: Hashable) -> None:
        self.is_bound = value.is_bound if isinstance(value, Maybe) else value is not Absent.UNBOUND
        self.value = value = value.value if isinstance(value, Maybe) else value
        self.is_natural = isinstance(value, Integer | int) and proves(value >= 0)
        opened = open_container(value)
        self.node = opened[0] if opened else None
        self.children = [Arrival(child, (place, number)) for number, child in enumerate(opened[1] if opened else ())]
        if isinstance(value, Array):
            with emitter().at(place):
                self.values = value.snapshot()

    @property
    def is_present(self) -> bool:
        return not isinstance(self.value, Absent)


class Mismatch(Exception):
    """The values cannot share a variable."""

    def __init__(self, *values: Any) -> None:
        kinds = [*dict.fromkeys(map(_describe, values))]
        self.description = " or ".join(kinds) if len(kinds) > 1 else f"one of several values, each {kinds[0]}"


def _describe(value: Any) -> str:
    if isinstance(value, Array):
        return f"{describe(value)} and dtype {value.dtype}"
    return str(opened[0]) if (opened := open_container(value)) else describe(value)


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
class Tree:
    node: Node
    children: tuple[Form, ...]


@dataclass(frozen=True)
class Optional:
    form: Form


Form = Same | Literal | Number | Cells | Tree | Optional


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
    is_outside = len(present) == len(arrivals)
    if known in (None, Same()) and is_outside and all(value is values[0] for value in values):
        return Same()
    known = None if known == Same() else known
    if all(map(_is_literal, values)) and isinstance(known, Literal | None):
        constants = {*map(Static, values), *([known.constant] if known else [])}
        if len(constants) == 1:
            return Literal(*constants)
    if all(map(is_number, values)) and isinstance(known, Literal | Number | None):
        return _number(present, known)
    if all(isinstance(value, Array) for value in values) and isinstance(known, Cells | None):
        return _cells(values, outer, known, is_loop, is_first=is_loop and not is_outside)
    nodes = {*(each.node for each in present), *([known.node] if isinstance(known, Tree) else [])}
    if len(nodes) > 1 or present[0].node is None or not isinstance(known, Tree | None):
        raise Mismatch(*values)
    forms = []
    for number in range(len(present[0].children)):
        children = [each.children[number] if each.is_present else each for each in arrivals]
        forms.append(_form(children, outer, known and known.children[number], is_loop))
    return Tree(present[0].node, tuple(forms))


def _is_literal(value: Any) -> bool:
    return value is None or is_constant(value) or isinstance(value, str | type | np.dtype)


def number_form(value: Any, *, is_natural: bool) -> Number:
    is_sum = isinstance(value, Integer) or (not isinstance(value, Scalar) and dtype_of(value) == INT)
    return Number(dtype_of(value), is_weak(value), is_sum, is_natural)


def _number(arrivals: Sequence[Arrival], known: Literal | Number | None) -> Number:
    forms = [number_form(each.value, is_natural=each.is_natural) for each in arrivals]
    if isinstance(known, Literal):
        if not is_constant(known.constant.value):
            raise Mismatch(known.constant.value, arrivals[0].value)
        known = number_form(known.constant.value, is_natural=False)
    forms += [known] if known else []
    dtype = np.result_type(*(form.dtype.type(0).item() if form.is_weak else form.dtype for form in forms))
    is_weak_ = all(form.is_weak for form in forms)
    is_sum = dtype == INT and (is_weak_ or all(form.is_sum for form in forms))
    return Number(dtype, is_weak_, is_sum, is_sum and all(form.is_natural for form in forms))


def _cells(arrays: Sequence[Array], outer: Scope, known: Cells | None, is_loop: bool, *, is_first: bool) -> Cells:
    """`is_first` says that a loop has no array on entry, and so no extents to keep."""
    forms = [Cells(each.dtype, (is_first,) * each.ndim) for each in arrays] + ([known] if known else [])
    if len({(len(form.varies), form.dtype if is_loop else form.dtype.kind) for form in forms}) > 1:
        raise Mismatch(*arrays)

    def varies(axis: int) -> bool:
        sizes = [each.shape[axis] for each in arrays]
        if any(form.varies[axis] for form in forms) or not all(is_known_in(outer, size) for size in sizes):
            return True
        return not all(holds(size == sizes[0]) for size in sizes[1:])

    return Cells(np.result_type(*(form.dtype for form in forms)), tuple(map(varies, range(arrays[0].ndim))))


def has_cells(form: Form) -> bool:
    if isinstance(form, Tree):
        return any(map(has_cells, form.children))
    return has_cells(form.form) if isinstance(form, Optional) else isinstance(form, Cells)
