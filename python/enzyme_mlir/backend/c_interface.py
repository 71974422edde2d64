"""An entry function as C sees it: a prototype, and the LLVM IR behind it.

An array is a pointer to contiguous cells, followed by its dynamic sizes. Results go through pointers. The caller
provides the room for a result whose shape the arguments decide; any other is allocated, and its sizes are stored.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.backend.abi import Signature, Value, call_entry, declare_entry, entry_arguments
from enzyme_mlir.backend.writer import Writer
from enzyme_mlir.support.traversal import blocks_in, body_of, constant_of, defining_op, terminator_of

Extent = int | tuple[int, int] | None
"""A constant, the (parameter, axis) of equal size, or unknown."""

_PRELUDE = """
@enzyme.out_of_memory = external constant i8
declare ptr @enzyme.new_heap()
declare void @enzyme.delete_heap(ptr)
declare ptr @enzyme.guarded_on(ptr, ptr, ptr)
declare void @enzyme.free(ptr)
declare void @enzyme.fail(ptr) noreturn
declare ptr @malloc(i64)
"""


def result_shapes(entry: ir.Operation) -> list[list[Extent]]:
    """For an entry on buffers, which returns its own allocations."""
    arguments = list(body_of(entry).arguments)

    def extent(size: ir.Value) -> Extent:
        source = defining_op(size)
        if source is None or source.name != "memref.dim" or source.operands[0] not in arguments:
            return None
        axis = constant_of(source.operands[1])
        return None if axis is None else (arguments.index(source.operands[0]), int(axis))

    def shape(result: ir.Value) -> list[Extent]:
        if not isinstance(result.type, ir.MemRefType):
            return []
        source = defining_op(result)
        sizes = map(extent, source.operands if source is not None and source.name == "memref.alloc" else ())
        return [next(sizes, None) if result.type.is_dynamic_size(size) else size for size in result.type.shape]

    (end,) = (end for end in map(terminator_of, blocks_in(entry)) if end.name == "func.return")
    return [shape(result) for result in end.operands]


@dataclass(frozen=True)
class _Parameter:
    c: str
    llvm: str
    name: str
    remark: str = ""


def _by_pointer(value: Value) -> bool:
    """C's ways of passing a complex number differ between processors, so we do not depend on them."""
    return value.shape is not None or value.element.dtype.startswith("complex")


class CFunction:
    def __init__(self, name: str, signature: Signature, names: Sequence[str], shapes: list[list[Extent]]) -> None:
        self._name, self._signature, self._shapes = name, signature, shapes
        # The prefixes keep the user's names apart from C's keywords and macros.
        words = [re.sub(r"[^A-Za-z0-9]+", "_", each) for each in names]
        is_clear = len({*words}) == len(words) and not any(re.search(r"_size\d+$", word) for word in words)
        self._inputs = [f"in_{word if is_clear else number}" for number, word in enumerate(words)]
        self._parameters = [*self._input_parameters(), *self._output_parameters()]

    def _size(self, extent: Extent) -> str:
        return f"{self._inputs[extent[0]]}_size{extent[1]}" if isinstance(extent, tuple) else str(extent)

    def _sizes(self, position: int) -> list[str]:
        shape = self._signature.parameters[position].shape or ()
        return [self._size((position, axis) if size is None else size) for axis, size in enumerate(shape)]

    def _input_parameters(self) -> list[_Parameter]:
        parameters = []
        for position, (value, name) in enumerate(zip(self._signature.parameters, self._inputs, strict=True)):
            if not _by_pointer(value):
                parameters.append(_Parameter(f"{value.element.c} ", value.element.llvm, name))
                continue
            qualifier, sizes = "" if position in self._signature.in_place else "const ", self._sizes(position)
            parameters.append(_Parameter(f"{qualifier}{value.element.c} *", "ptr", name, _brackets(sizes)))
            parameters += [_Parameter("int64_t ", "i64", size) for size in sizes if not size.isdigit()]
        return parameters

    def _output_parameters(self) -> list[_Parameter]:
        parameters = []
        for number, (value, shape) in enumerate(zip(self._signature.results, self._shapes, strict=True)):
            name = f"out_{number}"
            if None in shape:
                parameters.append(_Parameter(f"{value.element.c} **", "ptr", name, "receives an array to free()"))
                parameters.append(_Parameter("int64_t *", "ptr", f"{name}_shape", _brackets([str(len(shape))])))
            else:
                parameters.append(_Parameter(f"{value.element.c} *", "ptr", name, _brackets([*map(self._size, shape)])))
        return parameters

    def header(self) -> str:
        lines = [f"    {each.c}{each.name}{f' /* {each.remark} */' * bool(each.remark)}" for each in self._parameters]
        parameters = "\n" + ",\n".join(lines) if lines else "void"
        pairs = "".join(f"\n *     {self._inputs[i]} and {self._inputs[j]}" for i, j in self._signature.apart)
        apart = f"\n * These must not overlap:{pairs}" if pairs else ""
        return f"""/* Generated by enzyme_mlir. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

/* Arrays are contiguous and row-major. Any number of threads may call at once.
 * A failed assertion or allocation prints a message and aborts.{apart}
 */
void {self._name}({parameters});

#ifdef __cplusplus
}}
#endif
"""

    def source(self) -> str:
        """The function puts its parameters in a frame, and runs a task on them with a heap that it then deletes."""
        code = Writer()
        code.do("%frame = alloca %Frame")
        for number, each in enumerate(self._parameters):
            field = code.let(f"getelementptr %Frame, ptr %frame, i32 0, i32 {number}")
            code.do(f"store {each.llvm} %{each.name}, ptr {field}")
        code.do("%heap = call ptr @enzyme.new_heap()")
        _require_memory(code, "%heap")
        code.do("%failure = call ptr @enzyme.guarded_on(ptr %heap, ptr @enzyme.task, ptr %frame)")
        code.do("call void @enzyme.delete_heap(ptr %heap)")
        code.require(code.let("icmp eq ptr %failure, null"), "failed")
        code.do("ret void")
        code.begin("failed")
        code.do("call void @enzyme.fail(ptr %failure)")
        code.do("unreachable")
        head = f"void @{self._name}({', '.join(f'{each.llvm} %{each.name}' for each in self._parameters)})"
        frame = f"%Frame = type {{{', '.join(each.llvm for each in self._parameters)}}}"
        return "\n".join([frame, _PRELUDE, self._task(), code.define(head)])

    def _task(self) -> str:
        code, signature = Writer(), self._signature
        for number, each in enumerate(self._parameters):
            field = code.let(f"getelementptr %Frame, ptr %frame, i32 0, i32 {number}")
            code.do(f"%{each.name} = load {each.llvm}, ptr {field}")
        arguments = []
        for position, (value, name) in enumerate(zip(signature.parameters, self._inputs, strict=True)):
            if value.shape is not None:
                sizes = [size if size.isdigit() else f"%{size}" for size in self._sizes(position)]
                arguments += entry_arguments(code, f"%{name}", sizes)
            else:
                scalar = code.let(f"load {value.llvm}, ptr %{name}") if _by_pointer(value) else f"%{name}"
                arguments.append((value.llvm, scalar))
        for number, result in enumerate(call_entry(code, signature, arguments)):
            self._deliver(code, number, result)
        code.do("ret void")
        return declare_entry(signature, arguments) + code.define("internal void @enzyme.task(ptr %frame)")

    def _deliver(self, code: Writer, number: int, result: str) -> None:
        value, target = self._signature.results[number], f"%out_{number}"
        if value.shape is None:
            stored = f"i8 {code.let(f'zext i1 {result} to i8')}" if value.llvm == "i1" else f"{value.llvm} {result}"
            code.do(f"store {stored}, ptr {target}")
            return
        length, is_allocated = str(value.element.size), None in self._shapes[number]
        for axis in range(len(value.shape)):
            size = code.let(f"extractvalue {value.llvm} {result}, 3, {axis}")
            length = code.let(f"mul i64 {length}, {size}")
            if is_allocated:
                code.do(f"store i64 {size}, ptr {code.let(f'getelementptr i64, ptr {target}_shape, i64 {axis}')}")
        if is_allocated:
            room = code.let(f"call ptr @malloc(i64 {code.let(f'or i64 {length}, 1')})")
            _require_memory(code, room)
            code.do(f"store ptr {room}, ptr {target}")
            target = room
        base, data = (code.let(f"extractvalue {value.llvm} {result}, {field}") for field in (0, 1))
        code.do(f"call void @llvm.memcpy(ptr {target}, ptr {data}, i64 {length}, i1 false)")
        code.do(f"call void @enzyme.free(ptr {base})")


def _brackets(sizes: list[str]) -> str:
    return "".join(f"[{size}]" for size in sizes)


def _require_memory(code: Writer, pointer: str) -> None:
    refused, granted = code.label(), code.label()
    code.do(f"br i1 {code.let(f'icmp eq ptr {pointer}, null')}, label %{refused}, label %{granted}")
    code.begin(refused)
    code.do("call void @enzyme.fail(ptr @enzyme.out_of_memory)")
    code.do("unreachable")
    code.begin(granted)
