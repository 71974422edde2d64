"""A stack in stock MLIR: a fixed header that holds a growing byte buffer and how much of it is used.

    header: memref<64xi8>   [ data: memref<?xi8> | top: index | meter: index | peak: index ]

A push is a comparison, a store and an addition. Growing is out of line and never sees the header, so that LLVM can
keep the header in registers once the typed routines are inlined.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.sizes import WORD
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of
from enzyme_mlir.tape import encoding
from enzyme_mlir.tape.blanks import blank

# Offsets in the header.
_TOP = 5 * WORD
_METER = _TOP + WORD
_PEAK = _METER + WORD
_HEADER_SIZE = _PEAK + WORD
_FIRST_CAPACITY = 256
_LONGEST_NAME = 48
GROW = "__enzyme_grow"
"""The routine that moves a stack's data to a larger buffer. It takes the data, and the bytes used and needed."""


def header_type() -> ir.Type:
    return ir.MemRefType.get([_HEADER_SIZE], ir.IntegerType.get_signless(8))


def _data_type() -> ir.Type:
    return ir.MemRefType.get([build.DYNAMIC], ir.IntegerType.get_signless(8))


def _data_cell(stack: ir.Value) -> ir.Value:
    return encoding.view(stack, build.index(0), _data_type())


def _count_cell(stack: ir.Value, offset: int) -> ir.Value:
    return encoding.view(stack, build.index(offset), ir.IndexType.get())


def create() -> ir.Value:
    stack = build.alloc(header_type())
    build.store(build.alloc(_data_type(), [build.index(_FIRST_CAPACITY)]), _data_cell(stack))
    build.store(build.index(0), _count_cell(stack, _METER))
    build.store(build.index(0), _count_cell(stack, _PEAK))
    clear(stack)
    return stack


def clear(stack: ir.Value) -> None:
    build.store(build.index(0), _count_cell(stack, _TOP))


def empty(stack: ir.Value) -> None:
    """Give back what it has grown to."""
    build.dealloc(build.load(_data_cell(stack)))
    build.store(build.alloc(_data_type(), [build.index(_FIRST_CAPACITY)]), _data_cell(stack))
    clear(stack)


def free(stack: ir.Value) -> None:
    build.dealloc(build.load(_data_cell(stack)))
    build.dealloc(stack)


def meter(stack: ir.Value, change: ir.Value, reading: str | None) -> ir.Value:
    """Add to the meter, and read it with the stack's own bytes: see `budget.Reading`."""
    counted = build.integer("addi", build.load(_count_cell(stack, _METER)), change)
    build.store(counted, _count_cell(stack, _METER))
    # While the data moved to its present buffer, the one before was held too, which is at most half as large.
    capacity = build.size(build.load(_data_cell(stack)), 0)
    own = build.integer("addi", build.integer("addi", capacity, build.integer("divui", capacity, 2)), _HEADER_SIZE)
    held = build.integer("addi", counted, own)
    peak = build.integer("maxsi", build.load(_count_cell(stack, _PEAK)), held)
    build.store(held if reading == "peak" else peak, _count_cell(stack, _PEAK))
    planned = build.integer("addi", counted, build.integer("muli", build.load(_count_cell(stack, _TOP)), 3))
    return {"peak": peak, "held": held}.get(reading or "", planned)


def read_top(stack: ir.Value, type_: ir.Type) -> list[ir.Value]:
    """The last value pushed, and where the top would be without it."""
    return encoding.read_back(type_, build.load(_data_cell(stack)), build.load(_count_cell(stack, _TOP)))


def is_routine(name: str) -> bool:
    """Whether a function of this name pushes or pops."""
    return name.startswith(("__enzyme_push_", "__enzyme_pop_"))


class Routines:
    """The push and pop routines of one module, each added when first called."""

    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._functions: dict[tuple[str, ir.Type], ir.Operation] = {}

    def push(self, stack: ir.Value, *values: ir.Value) -> None:
        """Several values, which must be of fixed sizes, share one test for room."""
        type_ = values[0].type if len(values) == 1 else ir.TupleType.get_tuple(build.types_of(values))
        self._run("push", type_, [stack, *values], [], self._push)

    def pop(self, stack: ir.Value, type_: ir.Type) -> ir.Value:
        return self._run("pop", type_, [stack], [type_], lambda stack: _pop(stack, type_))[0]

    def _push(self, stack: ir.Value, *values: ir.Value) -> list[ir.Value]:
        top, data = build.load(_count_cell(stack, _TOP)), build.load(_data_cell(stack))
        end = functools.reduce(functools.partial(build.integer, "addi"), map(encoding.record_size, values), top)
        with build.when(build.compare("ugt", end, build.size(data, 0))):
            [larger] = self._run("grow", data.type, [data, top, end], [data.type], _grow)
            build.store(larger, _data_cell(stack))
        data = build.load(_data_cell(stack))
        for value in values:
            top = encoding.write(value, data, top)
        build.store(end, _count_cell(stack, _TOP))
        return []

    def _run(
        self,
        verb: str,
        type_: ir.Type,
        operands: Sequence[ir.Value],
        results: Sequence[ir.Type],
        body: Callable[..., list[ir.Value]],
    ) -> list[ir.Value]:
        # A push of an unranked value casts it to every rank. Where MLIR can see its true one, it folds to invalid IR.
        is_unranked = isinstance(type_, encoding.UNRANKED)
        if isinstance(type_, ir.RankedTensorType) or (is_unranked and verb == "pop"):
            return body(*operands)  # Crossing a call would cost these a copy.
        if (verb, type_) not in self._functions:
            spelling = re.sub(r"\W+", "_", str(type_).replace("?", "D").replace("*", "U")).strip("_")[:_LONGEST_NAME]
            name = GROW if verb == "grow" else f"__enzyme_{verb}_{spelling}"
            function = self._functions[verb, type_] = self._symbols.add_function(
                name, build.types_of(operands), results
            )
            if verb == "grow" or is_unranked:
                function.attributes["no_inline"] = ir.UnitAttr.get()
            with ir.InsertionPoint(body_of(function)):
                build.op("func.return", body(*body_of(function).arguments))
        return build.call(self._functions[verb, type_], operands)


def _pop(stack: ir.Value, type_: ir.Type) -> list[ir.Value]:
    """An empty stack gives zero: that is the adjoint of a value that was pushed and never popped."""

    def take() -> list[ir.Value]:
        value, top = read_top(stack, type_)
        build.store(top, _count_cell(stack, _TOP))
        return [value]

    return build.branch(
        build.compare("ne", build.load(_count_cell(stack, _TOP)), 0), [type_], take, lambda: [blank(type_)]
    )


def next_capacity(data: ir.Value, needed: ir.Value) -> ir.Value:
    """Build the size that a stack's data grows to."""
    return build.integer("maxui", build.integer("muli", build.size(data, 0), 2), needed)


def _grow(data: ir.Value, used: ir.Value, needed: ir.Value) -> list[ir.Value]:
    larger = build.alloc(data.type, [next_capacity(data, needed)])
    build.op("memref.copy", [build.value("memref.view", [b, build.index(0), used], data.type) for b in (data, larger)])
    build.dealloc(data)
    return [larger]
