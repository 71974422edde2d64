"""A pointer that walks through an array, as C++'s iterators do, becomes an index into it. Its loop is then counted.

A *cursor* is a pointer argument of a loop's header that the back edge advances by a constant. The header gets a counter
as well, and the cursor and the comparisons with it are rewritten in terms of the counter:

    for (p = begin; p != end; p++) use(p)        for (i = 0; i != end - begin; i++) use(begin + i)
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.control import passed_by
from enzyme_mlir.ir.edges import pass_along
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.traversal import blocks_in, defining_op, terminator_of, users_of
from enzyme_mlir.raising.memory.distances import distance
from enzyme_mlir.raising.memory.merges import fold_ends, index_iterators

_EQUAL, _UNEQUAL, _BELOW = 0, 1, 6
_OF_COUNTERS = {_EQUAL: "eq", _UNEQUAL: "ne", _BELOW: "slt"}


def index_cursors(function: ir.Operation) -> None:
    """Replace the cursors of a function that is still a control-flow graph, and then its other iterators."""
    fold_ends(function)
    for block in blocks_in(function):
        if len(block.predecessors) == 2 and block.predecessors[0] != block.predecessors[1]:
            for argument in list(block.arguments):
                if llvm.is_pointer(argument.type):
                    _index(block, argument)
    index_iterators(function)


def _edge(source: ir.Block, target: ir.Block) -> tuple[ir.Operation, int]:
    branch = terminator_of(source)
    return branch, list(branch.successors).index(target)


def _index(header: ir.Block, cursor: ir.BlockArgument) -> None:
    edges = [_edge(source, header) for source in header.predecessors]
    incoming = [passed_by(branch)[successor][cursor.arg_number] for branch, successor in edges]
    steps = [_step(value, cursor) for value in incoming]
    if steps.count(None) != 1:
        return
    entry = steps.index(None)
    start, stepped, step = incoming[entry], incoming[1 - entry], steps[1 - entry]
    advance = stepped.owner.operation
    element = advance.attributes["elem_type"].value
    assert step is not None
    with advance.location:
        counter = header.add_argument(llvm.integer(), advance.location)
        with ir.InsertionPoint(advance):
            following = build.integer("addi", counter, 1)
        with ir.InsertionPoint(edges[entry][0]):
            zero = build.constant(counter.type, 0)
        pass_along(*edges[entry], [zero])
        pass_along(*edges[1 - entry], [following])
        for pointer, position in ((cursor, counter), (stepped, following)):
            for comparison in [user for user in dict.fromkeys(users_of(pointer)) if user.name == "llvm.icmp"]:
                _compare_counters(comparison, pointer, position, start, step * size_of(element))
        with ir.InsertionPoint.at_block_begin(header):
            cursor.replace_all_uses_with(llvm.address(start, element, build.integer("muli", counter, step)))


def _step(value: ir.Value, cursor: ir.Value) -> int | None:
    """By how many elements `value` is ahead of the cursor."""
    op = defining_op(value)
    if op is None or op.name != "llvm.getelementptr" or op.operands[0] != cursor:
        return None
    match llvm.indices_of(op):
        case [int(step)] if step > 0 and size_of(op.attributes["elem_type"].value):
            return step
    return None


def _compare_counters(
    comparison: ir.Operation, pointer: ir.Value, position: ir.Value, start: ir.Value, stride: int
) -> None:
    predicate, (left, right) = comparison.attributes["predicate"].value, comparison.operands
    if predicate not in _OF_COUNTERS or (predicate == _BELOW and left != pointer):
        return
    with ir.InsertionPoint(comparison):
        end = right if left == pointer else left
        if (count := distance(end, start, stride)) is None:
            bytes_ = build.integer("subi", *(build.value("llvm.ptrtoint", [at], position.type) for at in (end, start)))
            count = build.integer("divsi", build.integer("addi", bytes_, stride - 1), stride)
            if predicate != _BELOW:  # The cursor never meets an address between two elements.
                is_met = build.compare("eq", build.integer("muli", count, stride), bytes_)
                count = build.select(is_met, count, build.constant(position.type, 2**62))
        replace(comparison, [build.compare(_OF_COUNTERS[predicate], position, count)])
