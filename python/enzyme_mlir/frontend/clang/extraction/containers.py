"""Where the objects that a function is given hold maps and hash tables with floats, read from debug information.

    struct Model { int n; std::vector<std::map<int, double>> layers; };          [VECTOR at 8, of [TREE at 8]]

`markers/pairing.py` says what this is for. Pointers are not followed, since they may dangle.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum

from enzyme_mlir.frontend.clang.extraction.declared_types import DeclaredType, pointees_of
from enzyme_mlir.frontend.clang.extraction.signatures import parameters_of
from enzyme_mlir.ir.sizes import round_up
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Reference, llvm

# The bytes before the value in a node.
_TREE_LINKS, _LIST_LINKS, _TABLE_LINKS = 32, 16, 8
_DEEPEST = 4


class Kind(IntEnum):
    """As in `runtime/pairing.c`. The last two are the parts of a key."""

    TREE = 0
    TABLE = 1
    LIST = 2
    VECTOR = 3
    ARRAY = 4
    INTEGER = 5
    TEXT = 6


@dataclass(frozen=True)
class Part:
    """A container in an object. The offsets in `key` and `value` count from the start of a node or an element."""

    kind: Kind
    offset: int
    size: int = 0
    """Of an element, or of an integer."""
    count: int = 0
    key: list[Part] = field(default_factory=list)
    value: list[Part] = field(default_factory=list)


def containers_given_to(function: Reference) -> dict[int, list[Part]]:
    """By the position of each pointer parameter that leads to some."""
    if llvm.IsDeclaration(function):
        return {}
    pointees = pointees_of(function)
    declared = (pointees.get(llvm_ir.name_of(each)) for each in parameters_of(function))
    found = {position: [*_parts(type_, 0, _DEEPEST)] for position, type_ in enumerate(declared) if type_}
    return {position: parts for position, parts in found.items() if parts}


def _parts(type_: DeclaredType, offset: int, depth: int) -> Iterator[Part]:
    """A type may hold containers of itself, so only `depth` levels of them are entered."""

    def inside(value: DeclaredType, links: int) -> list[Part]:
        return [*_parts(value, round_up(links, value.alignment), depth - 1)] if depth else []

    arguments = type_.template_arguments
    name = type_.name.partition("<")[0] if len(arguments) > 1 and any(type_.members()) else ""
    if name == "_Rb_tree" and arguments[1].may_lead_to_floats():
        header = next(start for start, part in type_.all_members() if part.name == "_Rb_tree_header")
        yield Part(Kind.TREE, offset + header, value=inside(arguments[1], _TREE_LINKS))
    elif name == "_Hashtable" and arguments[1].may_lead_to_floats():
        key, value, allocator, *_ = arguments
        buckets = next(start for start, part in type_.members() if part.is_pointer)
        # Relinking needs the key, and may need new buckets.
        can_relink = allocator.name.startswith("allocator<")
        keys = [*_key_parts(key, round_up(_TABLE_LINKS, value.alignment))] if can_relink else []
        yield Part(Kind.TABLE, offset + buckets, key=keys, value=inside(value, _TABLE_LINKS))
    elif name in ("_Vector_base", "_List_base") and arguments[1].name.startswith("allocator<"):
        kind, links = (Kind.VECTOR, 0) if name == "_Vector_base" else (Kind.LIST, _LIST_LINKS)
        if parts := inside(arguments[0], links):
            yield Part(kind, offset, arguments[0].size, value=parts)
    elif element := type_.element:
        if parts := [*_parts(element, 0, depth)]:
            yield Part(Kind.ARRAY, offset, element.size, type_.size // element.size, value=parts)
    else:
        for start, member in type_.members():
            yield from _parts(member, offset + start, depth)


def _key_parts(type_: DeclaredType, offset: int) -> Iterator[Part]:
    """A shadow has the same integers and strings. Its floats and pointers differ."""
    if type_.name.startswith("basic_string<char,") and type_.size > 8:
        yield Part(Kind.TEXT, offset)
    elif type_.is_integer or ((element := type_.element) and element.is_integer):
        yield Part(Kind.INTEGER, offset, type_.size)
    else:
        for start, member in type_.members():
            yield from _key_parts(member, offset + start)
