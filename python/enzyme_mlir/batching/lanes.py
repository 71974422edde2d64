"""Where the lanes of a value that varies are kept, and how one lane is read.

Stacked    a tensor or a buffer with a leading dimension
Spaced     objects behind a pointer, one after another
Table      a cell for each lane, which holds a number, a descriptor or a pointer
Recipe     nowhere: it is a view, which is made again from the lanes of its source
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from mlir import ir

from enzyme_mlir.batching import slices
from enzyme_mlir.batching.variation import Entangled
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.cloning import ValueMap, attributes_of, clone_with
from enzyme_mlir.ir.llvm import is_llvm
from enzyme_mlir.ir.sizes import alignment_of, cell_size_of, size_of
from enzyme_mlir.ir.traversal import captured_by, walk
from enzyme_mlir.tape import encoding

_TAKE_ANY_LAYOUT = (
    *("memref.load", "memref.store", "memref.dim", "memref.atomic_rmw", "enzyme.fill_zero"),
    *("affine.load", "affine.store", "linalg.", "vector.transfer_read", "vector.transfer_write"),
)


class Lanes(Protocol):
    def read(self, lane: Lane, type_: ir.Type) -> ir.Value: ...


class Lane:
    """One pass of a loop over the lanes. Values of the original function are read here as that lane sees them."""

    def __init__(self, index: ir.Value, shared: ValueMap, varying: Mapping[ir.Value, Lanes]) -> None:
        self.index = index
        self.known: ValueMap = {}
        self.windows: ValueMap = {}
        """For a lane of a buffer, a plain subview of the same cells, which optimisers see through."""
        self._shared, self._varying = shared, varying

    def read(self, value: ir.Value) -> ir.Value:
        if value not in self.known and value in self._varying:
            self.known[value] = self._varying[value].read(self, value.type)
        return self.known[value] if value in self.known else self._shared[value]

    def run(self, op: ir.Operation) -> ir.Operation:
        inputs = {value: self.read(value) for value in (*op.operands, *(captured_by(op) if len(op.regions) else ()))}
        copy = clone_with(op, inputs.get)
        self.known.update(pair for pair in zip(op.results, copy.results, strict=True) if pair[0] not in self._shared)
        for inner in walk(copy) if self.windows else ():
            self._use_windows(inner)
        return copy

    def _use_windows(self, op: ir.Operation) -> None:
        if op.name.startswith(_TAKE_ANY_LAYOUT):
            first = op.name.endswith(".store")  # What is stored keeps its type.
            for position, operand in list(enumerate(op.operands))[first:]:
                op.operands[position] = self.windows.get(operand, operand)
        elif op.name == "memref.subview" and op.operands[0] in self.windows:
            source, *bounds = op.operands
            with ir.InsertionPoint(op):
                type_ = slices.with_any_offset(op.result.type)
                self.windows[op.result] = build.value(
                    op.name, [self.windows[source], *bounds], type_, **attributes_of(op)
                )


@dataclass
class Stacked:
    whole: ir.Value

    def read(self, lane: Lane, type_: ir.Type) -> ir.Value:
        if not isinstance(self.whole.type, ir.MemRefType):
            return slices.take(self.whole, lane.index, type_)
        window = slices.window(self.whole, lane.index)
        exact = slices.rebase(self.whole, lane.index, type_)
        lane.windows[exact] = window
        return exact


@dataclass
class Spaced:
    first: ir.Value
    stride: ir.Value

    def read(self, lane: Lane, type_: ir.Type) -> ir.Value:
        return llvm.offset(self.first, build.integer("muli", lane.index, self.stride))


@dataclass
class Recipe:
    op: ir.Operation

    def read(self, lane: Lane, type_: ir.Type) -> ir.Value:
        return lane.run(self.op).result


@dataclass
class Table:
    cells: ir.Value

    @staticmethod
    def type_for(value: ir.Value, width: int) -> ir.Type:
        type_ = value.type
        if is_llvm(type_):
            return llvm.pointer()
        if cell_size_of(type_) is None and not isinstance(type_, ir.UnrankedMemRefType):
            raise Entangled(value.location, f"cannot keep a value of type {type_} for each lane")
        return ir.MemRefType.get([width], encoding.cell_type(type_))

    @staticmethod
    def new(value: ir.Value, width: int, *, on_stack: bool) -> Table:
        """What only LLVM can hold is always on the stack."""
        type_ = Table.type_for(value, width)
        if isinstance(type_, ir.MemRefType):
            return Table(build.alloc(type_, on_stack=on_stack))
        count = build.constant(llvm.integer(), width)
        return Table(build.value("llvm.alloca", [count], type_, elem_type=ir.TypeAttr.get(value.type)))

    def read(self, lane: Lane, type_: ir.Type) -> ir.Value:
        return self.load(lane.index, type_)

    def load(self, index: ir.Value, type_: ir.Type) -> ir.Value:
        if is_llvm(type_):
            return llvm.load(llvm.address(self.cells, type_, index), type_)
        return encoding.narrowed(build.load(self.cells, [index]), type_)

    def store(self, index: ir.Value, value: ir.Value) -> None:
        if is_llvm(value.type):
            llvm.store(value, llvm.address(self.cells, value.type, index))
        else:
            build.store(encoding.widened(value), self.cells, [index])


def is_tensor(value: ir.Value) -> bool:
    """Tensors are stacked into tensors, where bufferization can still update them in place."""
    return isinstance(value.type, ir.RankedTensorType)


def spaced_alloca(op: ir.Operation, count: ir.Value, width: int) -> Spaced:
    """The objects of an `llvm.alloca` for every lane, each as well aligned as the first."""
    element = op.attributes["elem_type"].value
    alignment = max(alignment_of(element), op.attributes["alignment"].value if "alignment" in op.attributes else 1)
    size = build.integer("muli", build.cast_index(count, ir.IndexType.get()), size_of(element))
    stride = build.integer("andi", build.integer("addi", size, alignment - 1), -alignment)
    total = build.cast_index(build.integer("muli", stride, width), llvm.integer())
    layout = {"elem_type": ir.TypeAttr.get(llvm.integer(8)), "alignment": ir.IntegerAttr.get(llvm.integer(), alignment)}
    return Spaced(build.value(op.name, [total], op.result.type, **layout), stride)


def stacked_allocation(op: ir.Operation, sizes: Sequence[ir.Value], width: int) -> Stacked:
    type_ = op.result.type
    whole = ir.MemRefType.get([width, *type_.shape], type_.element_type, None, type_.memory_space)
    return Stacked(build.value(op.name, sizes, whole, **attributes_of(op)))
