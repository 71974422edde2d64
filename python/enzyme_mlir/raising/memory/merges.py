"""Where control flow joins pointers into one array, it joins their offsets instead, and the array stays in sight.

The end of a new `std::vector` is a choice that makes no difference, which `fold_ends` sees:

    end = n == 0 ? p : p + n                        end = p + n

An iterator that is chosen as the program runs, as by `std::max_element`, becomes an index in `index_iterators`:

    best = *best < p[i] ? p + i : best              best = p[best] < p[i] ? i : best

Both work on a function that is still a control-flow graph.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from mlir import ir
from mlir.dialects.arith import CmpIPredicate

from enzyme_mlir.analysis.indices import Polynomial
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.control import passed_by
from enzyme_mlir.ir.edges import pass_along
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.traversal import blocks_in, constant_of, defining_op, has_uses, terminator_of, users_of
from enzyme_mlir.raising.memory.distances import base_and_offset

_LARGEST_WEB = 16
_ARM_OF_ZERO = {CmpIPredicate.eq: 0, CmpIPredicate.ule: 0, CmpIPredicate.ne: 1, CmpIPredicate.ugt: 1}
"""The successor of a branch that a comparison with zero takes only if its operand is zero."""


class _Edge(NamedTuple):
    branch: ir.Operation
    successor: int

    def value_for(self, argument: ir.Value) -> ir.Value:
        return passed_by(self.branch)[self.successor][ir.BlockArgument(argument).arg_number]


def _edges_into(block: ir.Block) -> list[_Edge]:
    """Empty unless each is a plain branch's only edge into the block."""
    sources = list(block.predecessors)
    branches = [*map(terminator_of, sources)]
    if len({*sources}) != len(sources) or any(branch.name not in ("cf.br", "cf.cond_br") for branch in branches):
        return []
    return [_Edge(branch, list(branch.successors).index(block)) for branch in branches]


def _merged_pointers(function: ir.Operation) -> list[ir.Value]:
    return [each for block in blocks_in(function)[1:] for each in block.arguments if each.type == llvm.pointer()]


def fold_ends(function: ir.Operation) -> None:
    """Replace each merged pointer for which one of its offsets is right on all the edges."""
    for merge in _merged_pointers(function):
        places = [(edge, *base_and_offset(edge.value_for(merge))) for edge in _edges_into(merge.owner)]
        if len({base for _, base, _ in places}) != 1:
            continue
        for edge, base, general in places:
            if all(_is_zero_on(other, general - offset) for other, _, offset in places):
                _replace_by_offset(merge, base, general, _element_of(edge.value_for(merge)))
                break


def _is_zero_on(edge: _Edge, number: Polynomial) -> bool:
    """Whether it is zero anyway, or a multiple of what has just been found to be zero."""
    if not number.terms:
        return True
    if edge.branch.name == "cf.br" and len(earlier := _edges_into(edge.branch.block)) == 1:
        (edge,) = earlier
    test = defining_op(edge.branch.operands[0]) if edge.branch.name == "cf.cond_br" else None
    if test is None or test.name != "arith.cmpi" or constant_of(test.operands[1]) != 0:
        return False
    zero = Polynomial.of(test.operands[0])
    is_taken_for_zero = _ARM_OF_ZERO.get(CmpIPredicate(test.attributes["predicate"].value)) == edge.successor
    return is_taken_for_zero and any(number == zero * unit for unit in number.terms.values())


def _element_of(pointer: ir.Value) -> ir.Type:
    """The type in whose units the pointer was last moved."""
    op = defining_op(pointer)
    return op.attributes["elem_type"].value if op is not None and op.name == "llvm.getelementptr" else llvm.integer(8)


def _replace_by_offset(merge: ir.Value, base: ir.Value, offset: Polynomial, element: ir.Type) -> None:
    if size_of(element) and base != merge and (index := offset.divided_by(size_of(element))) is not None:
        with ir.InsertionPoint.at_block_begin(merge.owner), merge.location:
            merge.replace_all_uses_with(llvm.address(base, element, index.build()))


def index_iterators(function: ir.Operation) -> None:
    """Only for pointers to single floats. Rows that are swapped stay pointers, which a test can tell apart."""
    for merge in _merged_pointers(function):
        for base in _possible_bases(merge) if has_uses(merge) else ():
            if (web := _web_of(merge, base)) is not None:
                if (element := _element_walked_by(web)) is not None:
                    _index(web, base, element)
                break


def _incoming(pointer: ir.Value) -> list[ir.Value]:
    """What the pointer is a choice of, if it is one."""
    if (op := defining_op(pointer)) is None:
        return [edge.value_for(pointer) for edge in _edges_into(pointer.owner)]
    return list(op.operands)[1:] if op.name == "arith.select" and op.result.type == llvm.pointer() else []


def _possible_bases(merge: ir.Value) -> Iterator[ir.Value]:
    """The nearest come first, since the array itself may be a choice."""
    found = [merge]
    for pointer in found:
        for base, _ in map(base_and_offset, _incoming(pointer)):
            if base not in found and len(found) <= _LARGEST_WEB:
                found.append(base)
                yield base


def _web_of(merge: ir.Value, base: ir.Value) -> dict[ir.Value, list[ir.Value]] | None:
    """The choices that lead from `base` to `merge`, each with its operands. None if any other pointer comes in."""
    web, pending = {}, [merge]
    for pointer in pending:
        web[pointer] = _incoming(pointer)
        if not web[pointer] or len(web) > _LARGEST_WEB:
            return None
        pending += dict.fromkeys(each for each, _ in map(base_and_offset, web[pointer]) if each not in (base, *pending))
    return web


def _element_walked_by(web: dict[ir.Value, list[ir.Value]]) -> ir.Type | None:
    """The type of float that the pointers move by, if none of them is indexed."""
    users = [user for pointer in web for user in users_of(pointer)]
    if any(user.name == "llvm.getelementptr" and len(user.operands) > 1 for user in users):
        return None
    operands = [each for incoming in web.values() for each in incoming]
    element = next((type_ for type_ in map(_element_of, operands) if isinstance(type_, ir.FloatType)), None)
    if element is None or any(base_and_offset(each)[1].divided_by(size_of(element)) is None for each in operands):
        return None
    return element


def _index(web: dict[ir.Value, list[ir.Value]], base: ir.Value, element: ir.Type) -> None:
    """The choices lead to each other, so each is first built on zeros, and then given its operands."""
    indices, zeros = dict[ir.Value, ir.Value](), list[tuple[ir.Value, ir.Value]]()

    def zero_for(pointer: ir.Value, user: ir.Operation) -> ir.Value:
        with ir.InsertionPoint(user):
            zeros.append((build.constant(llvm.integer(), 0), pointer))
        return zeros[-1][0]

    for choice, incoming in web.items():
        with choice.location:
            if (op := defining_op(choice)) is None:
                indices[choice] = choice.owner.add_argument(llvm.integer(), choice.location)
                for edge, pointer in zip(_edges_into(choice.owner), incoming, strict=True):
                    pass_along(*edge, [zero_for(pointer, edge.branch)])
            else:
                arms = [zero_for(pointer, op) for pointer in incoming]
                with ir.InsertionPoint(op):
                    indices[choice] = build.select(op.operands[0], *arms)
    for zero, pointer in zeros:
        start, offset = base_and_offset(pointer)
        if start == base and not offset.terms:
            continue
        with ir.InsertionPoint(zero.owner), zero.location:
            steps = offset.divided_by(size_of(element)) or Polynomial()
            index = build.cast_index(steps.build(), llvm.integer())
            zero.replace_all_uses_with(index if start == base else build.integer("addi", indices[start], index))
    for choice, index in indices.items():
        op = defining_op(choice)
        with ir.InsertionPoint.at_block_begin(choice.owner) if op is None else ir.InsertionPoint(op), choice.location:
            choice.replace_all_uses_with(llvm.address(base, element, index))
