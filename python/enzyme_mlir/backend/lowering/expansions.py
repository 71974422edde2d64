"""Rewriting stock ops that MLIR cannot lower, or aborts on, as ops that it can lower."""

from __future__ import annotations

import importlib
import itertools

from mlir import ir

from enzyme_mlir.backend.abi import is_plain_buffer
from enzyme_mlir.interfaces.registry import model_of
from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.memrefs import is_contiguous
from enzyme_mlir.ir.queries import MARKERS
from enzyme_mlir.ir.symbols import Symbols, has_body
from enzyme_mlir.ir.traversal import find
from enzyme_mlir.libc import openmp

LOOP_NESTS = (
    *("linalg.softmax", "linalg.pack", "linalg.unpack", "tensor.gather", "tensor.scatter"),
    *(f"linalg.winograd_{part}_transform" for part in ("filter", "input", "output")),
)
"""Ops that stand for one or more nests of loops."""
_READ_BY_LOOPS = ("linalg.generic", "memref.copy", "memref.subview")
_COMPOSITES = (*LOOP_NESTS, "vector.scan", "vector.contract", "bufferization.dealloc")


def decompose_composites(module: ir.Operation) -> None:
    """Rewrite ops such as `linalg.softmax` as simpler ones, in the same way as the derivative rules do."""
    composites = [op for op in find(module, *_COMPOSITES) if not _is_plain_contraction(op)]
    if composites:
        importlib.import_module("enzyme_mlir.rules")
    for op in reversed(composites):
        if rewrite := model_of(op).rewrite:
            with ir.InsertionPoint(op), op.location:
                rewrite(op, Symbols(module))
    for op in find(module, *MARKERS):
        replace(op, [op.operands[0]])


def _is_plain_contraction(op: ir.Operation) -> bool:
    return op.name == "vector.contract" and str(op.attributes["kind"]) == "#vector.kind<add>"


def narrow_switches(module: ir.Operation) -> None:
    """Give each case that does not fit 32 bits a spare number that does. MLIR compares only the low 32 bits."""
    for op in find(module, "scf.index_switch"):
        selector, cases = op.operands[0], list(op.attributes["cases"])
        spares = (number for number in itertools.count() if number not in cases)
        numbers = [case if -(2**31) <= case < 2**31 else next(spares) for case in cases]
        with ir.InsertionPoint(op), op.location:
            fits = build.compare("ult", build.integer("addi", selector, 2**31), 2**32)
            default = build.index(next(spares))
            small = build.select(fits, selector, default)
            for case, number in zip(cases, numbers, strict=True):
                if number != case:
                    small = build.select(build.compare("eq", selector, number), default, small)
                    small = build.select(build.compare("eq", selector, case), build.index(number), small)
        op.operands[0], op.attributes["cases"] = small, ir.DenseI64ArrayAttr.get(numbers)


def lower_dynamic_expansions(module: ir.Operation) -> None:
    """Lower an `expand_shape` that splits an axis into two dynamic ones. MLIR finds sizes by division, and aborts."""
    for op in find(module, "memref.expand_shape"):
        (source, *dynamic), type_ = op.operands, op.result.type
        groups = [[axis.value for axis in group] for group in op.attributes["reassociation"]]
        if not is_plain_buffer(type_) or all(sum(map(type_.is_dynamic_dim, group)) < 2 for group in groups):
            continue
        with ir.InsertionPoint(op), op.location:
            given = iter(dynamic)
            shape = op.attributes["static_output_shape"]
            sizes = [next(given) if size == build.DYNAMIC else build.index(size) for size in shape]
            offset, _, source_strides = build.layout_of(source)
            strides = {}
            for group, stride in zip(groups, source_strides, strict=True):
                for axis in reversed(group):
                    strides[axis], stride = stride, build.integer("muli", stride, sizes[axis])
            replace(op, [build.reinterpret(source, type_, offset, sizes, [strides[axis] for axis in sorted(strides)])])


def answer_openmp(module: ir.Operation, *, threads: bool) -> None:
    """A program in MLIR runs on our own threads, not on OpenMP's. Outside a region it has one."""
    symbols = Symbols(module)
    for name, answer in {openmp.THREAD: 0, openmp.THREADS: 1, openmp.MAX_THREADS: 1}.items():
        function = symbols.find(name)
        if function is None or function.name != "func.func" or has_body(function):
            continue
        is_asked = threads and name == openmp.MAX_THREADS
        for call in [each for each in find(module, "func.call") if each.attributes["callee"].value == name]:
            with ir.InsertionPoint(call), call.location:
                number = build.index(answer)
                number = symbols.call("enzyme.threads", [], [number.type])[0] if is_asked else number
                replace(call, [build.cast_index(number, each.type) for each in call.results])


def keep_collapsed_views(module: ir.Operation) -> None:
    """Give `linalg` ops a view that MLIR does not fold away. It would divide each index, and vectors would gather."""
    for op in find(module, "memref.collapse_shape"):
        source, view = op.operands[0], op.result
        uses = [(use.owner.operation, use.operand_number) for use in view.uses]
        uses = [(user, position) for user, position in uses if user.name in _READ_BY_LOOPS]
        merges = sum(size != 1 for size in source.type.shape) > sum(size != 1 for size in view.type.shape)
        if uses and merges and is_contiguous(source.type) and is_contiguous(view.type):
            with ir.InsertionPoint.after(op), op.location:
                sizes, strides = [build.size(view, axis) for axis in range(view.type.rank)], [build.index(1)]
                for size in reversed(sizes[1:]):
                    strides.insert(0, build.integer("muli", strides[0], size))
                flat = build.reinterpret(source, view.type, build.index(0), sizes, strides)
            for user, position in uses:
                user.operands[position] = flat
