"""The containers with floats that a derivative meets, read from debug information. `markers/pairing.py` says why.

    struct Model { int n; std::vector<std::map<int, double>> layers; };          [VECTOR at 8, of [TREE at 8]]

A request can only look at what its arguments hold in place, since their pointers may dangle. So the members of each
container with nodes also report what they are about to use. Those of a vector do not, which would slow its loops.

    map::at(key) { ... }          map::at(key) { container_pair(this, this, [TREE at 8]); ... }

An iterator may lead into a container that the function never names. Its steps report their nodes, but since that is
slow, only if the type of some parameter mentions an iterator.
"""

from __future__ import annotations

import functools
import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum

from enzyme_mlir.frontend.clang.extraction.types.declared_types import DeclaredType, mentions, pointees_of, referents_of
from enzyme_mlir.frontend.clang.extraction.types.signatures import parameters_of
from enzyme_mlir.ir.sizes import round_up
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Linkage, Module, Reference, llvm

PAIR, MADE = "enzyme.container_pair", "enzyme.container_made"
"""Both take a primal, its shadow and its parts. A derivative repeats the call with the real shadow."""

_DESCRIPTION = "enzyme.parts"
_WITH_NODES = "(unordered_)?(multi)?(map|set)|(forward_)?list|deque"
_MEMBER = re.compile(rf"_ZNK?St(7__cxx11)?\d+({_WITH_NODES})I")
_NEEDS_NO_SHADOW = re.compile(r"E(4size|5empty)Ev$")
_STEP = re.compile(
    r"_ZNSt\d+_Rb_tree_(const_)?iteratorI.*E(pp|mm)E[vi]$|_ZNSt8__detail19_Node_iterator_baseI.*7_M_incrEv$"
)
_ITERATORS = ("_Rb_tree_iterator<", "_Rb_tree_const_iterator<", "_Node_iterator_base<")
_CONSTRUCTOR = re.compile(r"EC[12][EI]")
# The bytes before the value in a node.
_TREE_LINKS, _LIST_LINKS, _TABLE_LINKS = 32, 16, 8
_DEEPEST = 4


class Kind(IntEnum):
    """As in `runtime/guards/pairing.c`. The last two are the parts of a key."""

    TREE = 0
    TABLE = 1
    LIST = 2
    VECTOR = 3
    ARRAY = 4
    CHAIN = 5
    """A `std::forward_list`."""
    DEQUE = 6
    TREE_NODE = 7
    TABLE_NODE = 8
    INTEGER = 9
    TEXT = 10


# By the name of a base class: the class of its pointers, and the bytes before each value if we look at the values.
_SEQUENCES = {
    "_Vector_base": (Kind.VECTOR, "_Vector_impl_data", 0),
    "_List_base": (Kind.LIST, "_List_node_header", _LIST_LINKS),
    "_Fwd_list_base": (Kind.CHAIN, "_Fwd_list_node_base", _TABLE_LINKS),
    "_Deque_base": (Kind.DEQUE, "_Deque_impl_data", None),
}


@dataclass(frozen=True)
class Part:
    """A container in an object. The offsets in `key` and `value` count from the start of a node or an element."""

    kind: Kind
    offset: int
    size: int = 0
    """Of an element, or of an integer."""
    count: int = 0
    """Of an array. For a vector, 1 if it is a member, which an empty shadow makes constant."""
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


def describe(parts: Sequence[Part]) -> bytes:
    """As `runtime/guards/pairing.c` reads them: they are the value of one more part, which comes first."""

    def records(part: Part) -> list[bytes]:
        key, value = ([record for each in inner for record in records(each)] for inner in (part.key, part.value))
        return [struct.pack("6q", part.kind, part.offset, part.size, part.count, len(key), len(value)), *key, *value]

    return b"".join(records(Part(Kind.ARRAY, 0, value=[*parts])))


def report_uses(module: Module, functions: Sequence[Reference], requested: Iterable[Reference]) -> None:
    """Make those functions that are members of containers report `this`, and any other container that they get."""
    names = {function: llvm_ir.name_of(function) for function in functions}
    members = [each for each, name in names.items() if _MEMBER.match(name) and not _NEEDS_NO_SHADOW.search(name)]
    steps = [each for each, name in names.items() if _STEP.match(name)]
    if steps and not any(mentions(each, _ITERATORS) for each in requested):
        steps = []
    description_of = functools.cache(lambda type_: _description(module, type_))
    for function in (*members, *steps):
        for parameter, type_ in referents_of(function):
            if type_.name.startswith(_ITERATORS) != (function in steps) or not (parts := description_of(type_)):
                continue
            is_made = llvm_ir.name_of(parameter) == "this" and _CONSTRUCTOR.search(names[function])
            pointer = llvm.TypeOf(parameter)
            report = module.declare(MADE if is_made else PAIR, pointer, [pointer] * 3)
            llvm_ir.set_attribute(report, "nounwind")
            with llvm_ir.builder_before(llvm.GetFirstInstruction(llvm.GetEntryBasicBlock(function))) as builder:
                subject = llvm.BuildLoad2(builder, pointer, parameter, b"") if function in steps else parameter
                llvm_ir.build_call(builder, report, [subject, subject, parts])


def descriptions_in(module: Module) -> list[Reference]:
    """The constants that `report_uses` has added. The program does not have them."""
    return [each for each in module.variables() if llvm_ir.name_of(each).startswith(_DESCRIPTION)]


def _description(module: Module, type_: DeclaredType) -> Reference | None:
    """A new constant that describes the container, without those in its values. They report themselves."""
    is_container = re.match(f"({_WITH_NODES})<", type_.name)
    if not (parts := [*_parts(type_, 0, depth=0)] if is_container else [*_node_of(type_)]):
        return None
    contents = describe(parts)
    text = llvm.ConstStringInContext2(module.context.reference, contents, len(contents), 1)
    constant = llvm.AddGlobal(module.reference, llvm.TypeOf(text), llvm_ir.encode(_DESCRIPTION))
    llvm.SetInitializer(constant, text)
    llvm.SetGlobalConstant(constant, 1)
    llvm.SetLinkage(constant, Linkage.PRIVATE)
    return constant


def _parts(type_: DeclaredType, offset: int, depth: int) -> Iterator[Part]:
    """A type may hold containers of itself, so only `depth` levels of them are entered."""

    def inside(value: DeclaredType, links: int) -> list[Part]:
        return [*_parts(value, round_up(links, value.alignment), depth - 1)] if depth else []

    arguments = type_.template_arguments
    name = type_.name.partition("<")[0] if len(arguments) > 1 and any(type_.members()) else ""
    if name == "_Rb_tree" and arguments[1].may_lead_to_floats():
        key, value, _, order, *_ = arguments
        header = next(start for start, part in type_.all_members() if part.name == "_Rb_tree_header")
        # Under another order, keys that differ may be the same key. The other parts of a set's element may be anything.
        is_exact = order.name.startswith(("less<", "greater<")) and not key.may_lead_to_floats()
        keys = [*_key_parts(key, round_up(_TREE_LINKS, value.alignment))] if is_exact else []
        yield Part(Kind.TREE, offset + header, key=keys, value=inside(value, _TREE_LINKS))
    elif name == "_Hashtable" and arguments[1].may_lead_to_floats():
        buckets = next(start for start, part in type_.members() if part.is_pointer)
        yield Part(Kind.TABLE, offset + buckets, key=_table_key(arguments), value=inside(arguments[1], _TABLE_LINKS))
    elif name in _SEQUENCES and arguments[0].size and arguments[0].may_lead_to_floats():
        kind, head, links = _SEQUENCES[name]
        held = [] if links is None else inside(arguments[0], links)
        if (start := next((start for start, part in type_.all_members() if part.name == head), None)) is not None:
            yield Part(kind, offset + start, arguments[0].size, value=held)
    elif element := type_.element:
        if parts := [*_parts(element, 0, depth)]:
            yield Part(Kind.ARRAY, offset, element.size, type_.size // element.size, value=parts)
    else:
        for start, member in type_.members():
            for part in _parts(member, offset + start, depth):
                is_member = part.kind is Kind.VECTOR and not type_.name.startswith(("vector<", "pair<const "))
                yield replace(part, count=1) if is_member else part


def _node_of(iterator: DeclaredType) -> Iterator[Part]:
    value = next(iter(iterator.template_arguments), None) if iterator.name.startswith(_ITERATORS) else None
    if value and value.may_lead_to_floats() and iterator.name.startswith("_Rb_tree"):
        yield Part(Kind.TREE_NODE, 0)
    elif value and value.may_lead_to_floats():
        key = next(iter(value.template_arguments), value) if value.name.startswith("pair<const ") else value
        yield Part(Kind.TABLE_NODE, 0, key=[*_key_parts(key, round_up(_TABLE_LINKS, value.alignment))])


def _table_key(arguments: Sequence[DeclaredType]) -> list[Part]:
    """What tells the nodes of a hash table apart. With nothing, its shadow cannot be relinked."""
    key, value, allocator, *_, traits = arguments
    start = round_up(_TABLE_LINKS, value.alignment)
    if not allocator.name.startswith("allocator<"):  # Relinking may need new buckets.
        return []
    if key.is_pointer:
        return [Part(Kind.INTEGER, start, key.size)]
    keeps_hash = traits.name.startswith("_Hashtable_traits<true")
    return [*_key_parts(key, start), *[Part(Kind.INTEGER, round_up(start + value.size, 8), 8)] * keeps_hash]


def _key_parts(type_: DeclaredType, offset: int) -> Iterator[Part]:
    """A shadow has the same numbers and strings in a key. Its pointers may differ."""
    if type_.name.startswith("basic_string<char,") and type_.size > 8:
        yield Part(Kind.TEXT, offset)
    elif type_.is_integer or ((element := type_.element) and element.is_integer):
        yield Part(Kind.INTEGER, offset, type_.size)
    elif type_.is_float:
        yield Part(Kind.INTEGER, offset, min(type_.size, 8))  # A `long double` ends in padding.
    else:
        for start, member in type_.members():
            yield from _key_parts(member, offset + start)
