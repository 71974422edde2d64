"""Lowering the stacks and slots that clean-up could not remove.

Every `Cache` and `Tape` becomes the byte stack of `stacks.py`. A `Gradient<T>` becomes a `memref<T>` or, if no memref
can hold a T, a stack of one record. Types change in place, so regions, calls and branches need no patterns.

    %g = enzyme.init : Gradient<f64>        %g = memref.alloca() : memref<f64>
    enzyme.set %g, %x                       memref.store %x, %g[]
    enzyme.push %cache, %x                  make room in the stack's bytes, and write %x at their end

A pop of the wrong type from a Tape would read a descriptor or an extent from nowhere. So a tag of its type follows
each record, unless that is the planner's.
"""

from __future__ import annotations

import zlib
from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.dialect import ops, types
from enzyme_mlir.ir import build
from enzyme_mlir.ir.sizes import cell_size_of
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import blocks_in, body_of, ops_in
from enzyme_mlir.native.mlir_library import pointer_of
from enzyme_mlir.support.errors import CompilationError
from enzyme_mlir.tape import encoding, stacks
from enzyme_mlir.tape.blanks import blank
from enzyme_mlir.tape.lifetimes import ends_with_its_scope, refuse_use_after, releases_of, scope_ends
from enzyme_mlir.tape.storage import PAIRED

_HANDLE_OPS = tuple(f"enzyme.{name}" for name in ("init", "get", "set", "push", "pop", "meter", "release"))
_OF_ANY_SIZE = ir.RankedTensorType | encoding.UNRANKED


def lower_stacks_and_slots(members: Sequence[ir.Operation], symbols: Symbols) -> None:
    """`members` are all the ops that belong to the module of `symbols`. Those on stacks and slots are erased."""
    converter = _TypeConverter()
    handle_ops = [op for op in members if op.name in _HANDLE_OPS]
    inits = [op for op in handle_ops if op.name == "enzyme.init"]
    held = {
        init.result: converter.convert(types.element_type(init.result.type), init)
        for init in inits
        if types.is_gradient(init.result.type)
    }
    # An op's hash changes with its types and operands, so these go by its address.
    tags = {pointer_of(op): _tag_of(op) for op in handle_ops if _needs_tag(op)}
    scoped = [init for init in inits if ends_with_its_scope(init, symbols)]
    early = {pointer_of(release): init.result for init in scoped for release in releases_of(init.result)}
    for op in handle_ops:
        if op.name == "enzyme.release" and pointer_of(op) not in early:
            refuse_use_after(op)
    runs = _runs_of_pushes(handle_ops)
    automatic = set()
    for init in scoped:
        if init.result in held and cell_size_of(held[init.result]) and _runs_once_per_call(init):
            automatic.add(init.result)
            continue
        for terminator in scope_ends(init):
            with ir.InsertionPoint(terminator), init.location:
                handle_ops.append(ops.create("enzyme.release", [init.result], [], {}))

    for op in members:
        converter.retype(op)
    routines = stacks.Routines(symbols)
    for op in handle_ops:
        with ir.InsertionPoint(op), op.location:
            if op.name == "enzyme.init":
                results = [_create(op, held.get(op.result), routines, on_stack=op.result in automatic)]
            elif pointer_of(op) in early:
                results = []
                if early[pointer_of(op)] not in held:
                    stacks.empty(op.operands[0])
            elif pointer_of(op) in runs:
                results = []
                if run := runs[pointer_of(op)]:
                    for push in run:
                        _encodable(push.operands[1].type, push)
                    routines.push(op.operands[0], *(push.operands[1] for push in run))
            elif pointer_of(op) in tags:
                results = _access_with_tag(op, tags[pointer_of(op)], routines)
            else:
                results = _access(op, routines)
        for result, value in zip(op.results, results, strict=True):
            result.replace_all_uses_with(value)
    for op in handle_ops:
        op.erase()


def _runs_of_pushes(handle_ops: Sequence[ir.Operation]) -> dict[int, list[ir.Operation]]:
    """Group the planner's pushes that follow one another. The last of a group gets all of them, and the others none."""
    pushes = {pointer_of(op): op for op in handle_ops if op.name == "enzyme.push" and PAIRED in op.attributes}
    fixed = {key for key, op in pushes.items() if not isinstance(op.operands[1].type, _OF_ANY_SIZE)}
    runs: dict[int, list[ir.Operation]] = {}
    for block in dict.fromkeys(op.block for op in pushes.values()):
        run: list[ir.Operation] = []
        for op in ops_in(block):
            if pointer_of(op) not in fixed:
                run = []
                continue
            is_next = run and run[-1].operands[0] == op.operands[0]
            if is_next:
                runs[pointer_of(run[-1])] = []
            run = runs[pointer_of(op)] = run if is_next else []
            run.append(op)
    return runs


def _runs_once_per_call(init: ir.Operation) -> bool:
    return init.parent.name in ("func.func", "llvm.func") and init.block == body_of(init.parent)


def _create(init: ir.Operation, held: ir.Type | None, routines: stacks.Routines, *, on_stack: bool) -> ir.Value:
    if init.result.type != stacks.header_type():
        cell = build.alloc(init.result.type, on_stack=on_stack)
        build.store(blank(encoding.cell_type(held)), cell)
        return cell
    stack = stacks.create()
    if held is not None:
        routines.push(stack, blank(_encodable(held, init)))
    return stack


def _access(op: ir.Operation, routines: stacks.Routines) -> list[ir.Value]:
    handle, *values = op.operands
    is_cell = handle.type != stacks.header_type()
    for value in (*values, *op.results):
        _encodable(value.type, op)
    match op.name:
        case "enzyme.get" if is_cell:
            return [encoding.narrowed(build.load(handle), op.result.type)]
        case "enzyme.get":
            return stacks.read_top(handle, op.result.type)[:1]
        case "enzyme.pop":
            return [routines.pop(handle, op.result.type)]
        case "enzyme.meter":
            reading = op.attributes["reading"].value if "reading" in op.attributes else None
            return [stacks.meter(handle, values[0], reading)]
        case "enzyme.set" if is_cell:
            build.store(encoding.widened(values[0]), handle)
        case "enzyme.set":
            stacks.clear(handle)
            routines.push(handle, values[0])
        case "enzyme.push":
            routines.push(handle, values[0])
        case "enzyme.release":
            (build.dealloc if is_cell else stacks.free)(handle)
    return []


def _needs_tag(op: ir.Operation) -> bool:
    is_move = op.name in ("enzyme.push", "enzyme.pop")
    return is_move and types.is_tape(op.operands[0].type) and PAIRED not in op.attributes


def _tag_of(op: ir.Operation) -> int:
    """It is never 0, which is what an empty Tape gives."""
    spelling = str((op.operands[1] if op.name == "enzyme.push" else op.result).type)
    return zlib.crc32(spelling.encode()) >> 1 | 1


def _access_with_tag(op: ir.Operation, tag: int, routines: stacks.Routines) -> list[ir.Value]:
    tape, word = op.operands[0], ir.IntegerType.get_signless(32)
    if op.name == "enzyme.push":
        _access(op, routines)
        routines.push(tape, build.constant(word, tag))
        return []
    found = routines.pop(tape, word)
    fits = build.integer("ori", build.compare("eq", found, tag), build.compare("eq", found, 0))
    build.require(fits, "the top of this tape has another type than this pop")
    return _access(op, routines)


def _encodable(type_: ir.Type, op: ir.Operation) -> ir.Type:
    if not encoding.is_encodable(type_):
        raise CompilationError(
            op.location,
            f"'{op.name}' needs to keep a value of type {type_} in memory, and its layout is unknown",
            hint="lower that type to builtin or LLVM types first",
        )
    return type_


class _TypeConverter:
    def __init__(self) -> None:
        self._converted: dict[ir.Type, ir.Type | None] = {}

    def retype(self, op: ir.Operation) -> None:
        for value in (*op.results, *(argument for block in blocks_in(op) for argument in block.arguments)):
            if (converted := self._changed(value.type, op)) is not None:
                value.set_type(converted)
        if op.name == "func.func":
            op.attributes["function_type"] = ir.TypeAttr.get(self.convert(op.attributes["function_type"].value, op))

    def convert(self, type_: ir.Type, op: ir.Operation) -> ir.Type:
        converted = self._changed(type_, op)
        return type_ if converted is None else converted

    def _changed(self, type_: ir.Type, op: ir.Operation) -> ir.Type | None:
        if type_ not in self._converted:
            self._converted[type_] = self._lower(type_, op) if "!enzyme." in str(type_) else None
        return self._converted[type_]

    def _lower(self, type_: ir.Type, op: ir.Operation) -> ir.Type:
        if isinstance(type_, ir.FunctionType):
            inputs, results = ([self.convert(each, op) for each in side] for side in (type_.inputs, type_.results))
            return ir.FunctionType.get(inputs, results)
        if types.is_gradient(type_):
            held = self.convert(types.element_type(type_), op)
            return ir.MemRefType.get([], encoding.cell_type(held)) if cell_size_of(held) else stacks.header_type()
        if types.is_cache(type_) or types.is_tape(type_):
            return stacks.header_type()
        raise CompilationError(
            op.location,
            f"cannot lower {type_}: it holds a stack or a slot",
            hint="keep stacks and slots in SSA values, in slots or on other stacks",
        )
