"""The form of the items of a list that is kept in arrays, and the columns that it takes.

(t, u)          Tree(Number, Cells)         a column of rank 1, and one of rank 2
[0.0] * m       Nested(Number)              a column of rank 2
"""

from __future__ import annotations

import functools
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from enzyme_mlir.frontend.python.language.forms import Cells, Literal, Mismatch, Number, Tree, common_number
from enzyme_mlir.frontend.python.language.state import OneOf, open_value
from enzyme_mlir.frontend.python.values.arrays import Array
from enzyme_mlir.frontend.python.values.scalars import dtype_of, is_number, is_weak
from enzyme_mlir.support.trees import Static


@dataclass(frozen=True)
class Nested:
    """The item is a list too."""

    item_form: Any


def form_of(item: Any) -> Any:
    """Raises `Mismatch` if no column could hold it."""
    if isinstance(item, OneOf):
        return form_of(item.fullest[1])
    if is_number(item):
        return Number(dtype_of(item), is_weak(item), False, False)
    if isinstance(item, Array):
        return Cells(item.dtype, (False,) * item.ndim)
    if item is None or isinstance(item, str):
        return Literal(Static(item))
    if hasattr(type(item), "item_form"):
        return Nested(item.item_form)
    if (opened := open_value(item)) is None:
        raise Mismatch(item)
    children = tuple(map(form_of, opened[1]))
    is_uniform = type(item) is list and len({*children}) == 1 and columns_of(children[0])
    return Nested(children[0]) if is_uniform else Tree(opened[0], children)


def widest(forms: Iterable[Any]) -> Any:
    """The form that covers them all. Raises `Mismatch` if there is none."""
    return functools.reduce(_wider, forms)


def _wider(one: Any, other: Any) -> Any:
    match one, other:
        case _ if one == other:
            return one
        case Number(), Number():
            return replace(common_number([one, other]), is_sum=False)
        case Cells(), Cells() if one.varies == other.varies:
            return replace(one, dtype=np.result_type(one.dtype, other.dtype))
        case Nested(), Nested():
            return Nested(_wider(one.item_form, other.item_form))
        case Tree(), Tree() if one.node == other.node:
            return replace(one, children=tuple(map(_wider, one.children, other.children)))
    raise Mismatch(one, other)


def columns_of(form: Any) -> list[tuple[np.dtype, int]]:
    """The dtype and rank of each number and array in an item."""
    match form:
        case Number(dtype):
            return [(dtype, 0)]
        case Cells(dtype, varies):
            return [(dtype, len(varies))]
        case Nested(inner):
            return [(dtype, rank + 1) for dtype, rank in columns_of(inner)]
        case Tree(_, children):
            return [column for child in children for column in columns_of(child)]
    return []
