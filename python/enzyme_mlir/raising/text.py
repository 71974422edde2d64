"""Numbers that leave as text, or as bytes in a file, and may come back.

No derivative follows a number through text. That does no harm to a function that prints a result or reads its input,
unless what it prints can reach what it reads. To find out, we add the library's calls to the graph of `byte_flow.py`,
with one more node for all files, and look for paths from a call that prints to a call that reads:

    snprintf(line, x) -> line -> strtod(line)                 a certain path, so active data on it is refused
    fprintf(log, x) -> FILES -> fscanf(input)                 a run-time test tells whether these are one file
    snprintf(line, x) -> line -> a function without a body    it may parse the line

The calls on such a path get marks, which `rules/llvm/printing.py` reads. All other such calls are inactive.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import constant_of, defining_op
from enzyme_mlir.libc import Direction, Text, text_of
from enzyme_mlir.raising.memory.byte_flow import ByteFlow, Edge, Read, Written, is_bits, leading_to, reached
from enzyme_mlir.raising.memory.byte_types import scalars_between
from enzyme_mlir.raising.memory.spans import Span, is_float

_FILES = "files"


def mark_text_paths(flow: ByteFlow, bits: Collection[Hashable], symbols: Symbols, *, watches_files: bool) -> None:
    """Mark the calls through which a number may leave and come back.

    `bits` are the nodes that the bits of floats reach. With `watches_files`, the derivative can test files as it runs.
    """
    calls = {op: call for op in flow.ops if (call := text_of(op))}
    unknown = {op for op in flow.ops if libc.is_unknown_call(op)}
    readers = {op for op, call in calls.items() if call.direction is Direction.IN}
    media = _Media(flow, symbols)
    is_on_bits = flow.overlapping(node.span for node in bits if isinstance(node, Written))

    def takes_bytes_of_floats(op: ir.Operation, call: Text) -> bool:
        pointers = [each for each in payload(op, call) if llvm.is_pointer(each.type)]
        if call.direction is Direction.ANY:  # A string may share its place with a float, as in a variant.
            return not libc.takes_only_strings(op) and any(_float_at(each, flow) is not None for each in pointers)
        if libc.called_by(op).takes_descriptors:
            spans = [span for each in pointers for span in flow.spans.everything_behind(each)]
        else:
            spans = [flow.spans.of_bytes(each, None) for each in pointers]
        return any(
            flow.spans.may_hold(span, is_float) or flow.spans.is_unknown(span) or is_on_bits(span) for span in spans
        )

    def prints_numbers(op: ir.Operation) -> bool:
        values = [each for each in op.operands if constant_of(each) is None and not llvm.is_pointer(each.type)]
        return any(not is_bits(value) or value in bits for value in values)

    raw = [op for op, call in calls.items() if call.direction is not Direction.IN and takes_bytes_of_floats(op, call)]
    printers = {*raw, *(op for op, call in calls.items() if call.direction is Direction.OUT and prints_numbers(op))}
    if not raw and not readers and not unknown:
        return
    edges = flow.edges(
        [edge for op, call in calls.items() for edge in media.edges(op, call)]
        + [edge for op in unknown for edge in media.edges_of_unknown(op)]
    )
    unwatched = [edge for edge in edges if edge[0] is not _FILES or edge[1] in unknown or not watches_files]
    # An object that holds the bytes of floats, as a `std::string` may, can hand them back unparsed.
    holders = {op for op in reached(raw, unwatched) if op in calls and calls[op].direction is Direction.ANY}
    printed, arriving = reached(printers, edges), reached([*printers, *unknown], edges)
    read, surely_read = (leading_to([*readers, *unknown, *holders], each) for each in (edges, unwatched))

    found = []  # A mark changes the hash of its op, so none is put on while we still look ops up.
    passes_through_files = watches_files and _FILES in printed and _FILES in read
    for op, call in calls.items():
        is_source = op in holders or (op in printers and op in read)
        if is_source or (op in readers and op in arriving):
            found.append((op, marks.ON_TEXT_PATH))
        if is_source and op in surely_read:
            found.append((op, marks.READ_BACK))
        if passes_through_files and op in printed and media.may_be_file(op, call):
            found.append((op, marks.WATCHES_FILE))
    for op, mark in found:
        mark.put(op)


def payload(op: ir.Operation, call: Text) -> list[ir.Value]:
    """The operands of a printing call that may be floats, or may point to floats. Its other pointers point to text."""
    if call.direction is Direction.ANY:
        return list(op.operands)
    raw = 1 if libc.called_by(op).moves_complex else call.raw
    return [each for position, each in enumerate(op.operands) if position == raw or not llvm.is_pointer(each.type)]


class _Media:
    """The edges that calls add to the flow of bytes. Each call is a node itself."""

    def __init__(self, flow: ByteFlow, symbols: Symbols) -> None:
        self._spans, self._symbols = flow.spans, symbols
        opening = [op for op in flow.ops if op.name == "llvm.call" and libc.called_by(op).opens_memory]
        self._in_memory = {self._object((*op.results, *op.operands)[0]) for op in opening}

    def _object(self, pointer: ir.Value) -> Hashable:
        return self._spans.of_bytes(pointer, None).object

    def may_be_file(self, op: ir.Operation, call: Text) -> bool:
        if call.medium is None or call.handle is None:
            return False
        medium = op.operands[call.medium]
        if not llvm.is_pointer(medium.type):
            return constant_of(medium) not in (0, 1, 2)
        return not _is_standard(medium) and self._object(medium) not in self._in_memory

    def _text_at(self, op: ir.Operation, pointer: ir.Value) -> list[Span]:
        """A `char *` points to its text. An object of C++ may keep it anywhere, and so may a descriptor."""
        takes_objects = (llvm.callee_of(op) or "").startswith("_Z") or libc.called_by(op).takes_descriptors
        is_object = takes_objects and not _is_string_literal(pointer, self._symbols)
        return (
            self._spans.everything_behind(pointer)
            if is_object
            else [self._spans.of_bytes(pointer, None, in_member=True)]
        )

    def _inputs(self, op: ir.Operation, values: Collection[ir.Value]) -> Iterator[Edge]:
        for value in values:
            sources = map(Read, self._text_at(op, value)) if llvm.is_pointer(value.type) else [value]
            yield from ((source, op) for source in sources)

    def _outputs(self, op: ir.Operation, values: Collection[ir.Value]) -> Iterator[Edge]:
        for value in values:
            if not llvm.is_pointer(value.type):
                if value in list(op.results):
                    yield op, value
            elif not _is_string_literal(value, self._symbols) and not _is_standard(value):
                yield from ((op, Written(span)) for span in self._text_at(op, value))

    def edges(self, op: ir.Operation, call: Text) -> list[Edge]:
        everything = [*op.operands, *op.results]
        if call.direction is Direction.ANY:
            return [*self._inputs(op, list(op.operands)), *self._outputs(op, everything)]
        if call.medium is None:
            return []
        medium, is_file = op.operands[call.medium], self.may_be_file(op, call)
        others = [each for each in op.operands if each != medium]
        if call.direction is Direction.OUT:
            written = list(self._outputs(op, [medium]))
            if libc.called_by(op).allocates_text:
                written += [(op, Written(span)) for span in self._spans.everything_behind(medium)]
            if is_file:
                written.append((op, _FILES))
            return [*self._inputs(op, others), *written]
        results = [each for each in op.results if not llvm.is_pointer(each.type)]
        sources = [(_FILES, op)] if is_file else list(self._inputs(op, [medium]))
        return [*sources, *self._outputs(op, [*others, *results])]

    def edges_of_unknown(self, op: ir.Operation) -> list[Edge]:
        pointers = [each for each in (*op.operands, *op.results) if llvm.is_pointer(each.type)]
        variable = [each for each in pointers if not _is_string_literal(each, self._symbols)]
        spans = [span for pointer in variable for span in self._spans.everything_behind(pointer)]
        edges: list[Edge] = [edge for span in spans for edge in ((Read(span), op), (op, Written(span)))]
        if libc.called_by(op).reads_files or libc.is_foreign(llvm.callee_of(op) or ""):
            edges += [(_FILES, op), (op, _FILES)]
        return edges


def _global_at(pointer: ir.Value) -> str | None:
    op = defining_op(pointer)
    return op.attributes["global_name"].value if op is not None and op.name == "llvm.mlir.addressof" else None


def _is_string_literal(pointer: ir.Value, symbols: Symbols) -> bool:
    """Whether it points to a string literal, to another constant, or to a function."""
    name = _global_at(pointer)
    return name is not None and ("constant" in symbols[name].attributes or symbols[name].name == "llvm.func")


def _is_standard(stream: ir.Value) -> bool:
    """Whether it is a standard stream, such as `stdout`, `std::cout` or the result of `std::cout << x`."""
    while (op := defining_op(stream)) is not None and (op.name == "llvm.load" or text_of(op)) and len(op.operands):
        stream = op.operands[0]
    return _global_at(stream) in libc.STANDARD_STREAMS


def guard_parsed_floats(flow: ByteFlow) -> None:
    """Make it visible whether `scanf` or `>>` has written a float. One that it leaves alone must keep its derivative.

    scanf("%lf", p)            old = *p;  *p = SENTINEL;  scanf("%lf", p);  *p = *p is SENTINEL ? old : *p
    """
    for op in flow.ops:
        call = text_of(op)
        if call is None or call.direction is not Direction.IN or call.raw is not None:
            continue
        for position, pointer in enumerate(op.operands):
            if position != call.medium and llvm.is_pointer(pointer.type) and (type_ := _float_at(pointer, flow)):
                for part in range(2 if libc.called_by(op).moves_complex else 1):
                    with op.location:
                        _guard(op, pointer, part, type_)


def _float_at(pointer: ir.Value, flow: ByteFlow) -> ir.Type | None:
    place = flow.contents.place(pointer).resolved()
    for fact in sorted(place.object.facts, key=lambda fact: fact.rank):
        for offset, scalar in scalars_between(fact.type, fact.offset - place.offset, 1, repeats=fact.repeats):
            return scalar if offset == 0 and is_float(scalar) else None
    return None


def _guard(call: ir.Operation, pointer: ir.Value, part: int, type_: ir.Type) -> None:
    """The sentinel is a NaN with every bit set, which no text stands for."""
    bits = llvm.integer(type_.width)
    with ir.InsertionPoint(call):
        cell = llvm.address(pointer, type_, part)
        old = llvm.load(cell, type_)
        ones = build.value("arith.constant", [], bits, value=ir.Attribute.parse(f"-1 : {bits}"))
        llvm.store(build.value("arith.bitcast", [ones], type_), cell)
    with ir.InsertionPoint.after(call):
        new = llvm.load(cell, type_)
        is_untouched = build.compare("eq", build.value("arith.bitcast", [new], bits), ones)
        llvm.store(build.select(is_untouched, old, new), cell)
