"""`enzyme.atomic_rmw` in stock ops.

`memref` has no fence and no atomic product, so those go into an `llvm.func`. MLIR's deallocation refuses a `func.func`
that holds a fence or a compare-and-swap, but accepts any call.
"""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.dialect.table import ATOMIC_KINDS, ORDERINGS
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import body_of, walk
from enzyme_mlir.tape import encoding

_FENCE = """llvm.func private @__enzyme_fence() attributes {no_inline} {
  llvm.fence seq_cst
  llvm.return
}"""

# LLVM has no instruction for this. `memref.generic_atomic_rmw` would be such a loop, but does not lower on floats.
_MULTIPLY = """llvm.func private @__enzyme_multiply_{type}(%cell: !llvm.ptr, %factor: {type}) -> {type}
    attributes {{no_inline}} {{
  %guess = llvm.mlir.constant(0 : {bits}) : {bits}
  llvm.br ^attempt(%guess : {bits})
^attempt(%expected: {bits}):
  %old = llvm.bitcast %expected : {bits} to {type}
  %product = llvm.{multiply} %old, %factor : {type}
  %new = llvm.bitcast %product : {type} to {bits}
  %outcome = llvm.cmpxchg %cell, %expected, %new acq_rel monotonic : !llvm.ptr, {bits}
  %found = llvm.extractvalue %outcome[0] : !llvm.struct<({bits}, i1)>
  %is_done = llvm.extractvalue %outcome[1] : !llvm.struct<({bits}, i1)>
  llvm.cond_br %is_done, ^done, ^attempt(%found : {bits})
^done:
  llvm.return %old : {type}
}}"""


class Atomics:
    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._names: dict[str, str] = {}

    def lower(self, op: ir.Operation) -> list[ir.Value]:
        """`memref`'s atomics acquire and release, which serves every ordering but the strongest."""
        operand, buffer, *indices = op.operands
        type_, kind = operand.type, op.attributes["kind"]
        is_sequential = op.attributes["ordering"].value == ORDERINGS["seq_cst"]
        if is_sequential:
            self._call(_FENCE, [], [])
        if multiply := {"mulf": "fmul", "muli": "mul"}.get(ATOMIC_KINDS[kind.value]):
            source = _MULTIPLY.format(type=type_, bits=f"i{type_.width}", multiply=multiply)
            (old,) = self._call(source, [_address_of(buffer, indices), operand], [type_])
        else:
            old = build.value("memref.atomic_rmw", list(op.operands), type_, kind=kind)
        if is_sequential:
            self._call(_FENCE, [], [])
        return [old]

    def _call(self, source: str, operands: Sequence[ir.Value], results: Sequence[ir.Type]) -> list[ir.Value]:
        if source not in self._names:
            function = ir.Operation.parse(source).operation
            for op in walk(function):
                op.location = ir.Location.current
            body_of(self._symbols.module).append(function)
            self._names[source] = name_of(self._symbols.add(function, name_of(function)))
        return list(llvm.call(self._names[source], operands, results).results)


def _address_of(buffer: ir.Value, indices: Sequence[ir.Value]) -> ir.Value:
    offset, _, strides = build.layout_of(buffer)
    for index, stride in zip(indices, strides, strict=True):
        offset = build.integer("addi", offset, build.integer("muli", index, stride))
    return encoding.address(buffer, build.integer("muli", offset, size_of(buffer.type.element_type)))
