"""From tensors to buffers: fuse elementwise work, update in place, and free what bufferization allocates."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.backend import structured
from enzyme_mlir.support import build
from enzyme_mlir.support.pipelines import run_passes
from enzyme_mlir.support.traversal import blocks_in, body_of, defining_op, walk

_BUFFERIZE = (
    "empty-tensor-to-alloc-tensor,one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops "
    "function-boundary-type-conversion=identity-layout-map},canonicalize,cse,canonicalize"
)
_DEALLOCATE = (
    "buffer-deallocation-pipeline{private-function-dynamic-ownership},convert-bufferization-to-memref,"
    "func.func(optimize-allocation-liveness)"
)
_PIN = "enzyme.pin"


def bufferize(module: ir.Operation, *, fuse: bool) -> None:
    if not _has_tensors(module):
        return
    run_passes(module, "lift-cf-to-scf,lower-affine,canonicalize,cse")
    if fuse:
        _fuse(module)
    for op in walk(module):
        if op.name in ("memref.alloc", "memref.dealloc"):
            op.attributes["bufferization.manual_deallocation"] = ir.UnitAttr.get()
    run_passes(module, f"{_BUFFERIZE},{_DEALLOCATE}")


def _has_tensors(module: ir.Operation) -> bool:
    for op in walk(module):
        types = [result.type for result in op.results]
        types += [argument.type for block in blocks_in(op) for argument in block.arguments] if op.regions else []
        if any(isinstance(type_, ir.RankedTensorType | ir.UnrankedTensorType) for type_ in types):
            return True
    return False


def _fuse(module: ir.Operation) -> None:
    """MLIR fuses any producer that has one use, even into a consumer that reads each cell many times, as a matrix
    product does. So such a producer gets a second use for the time being: a call, which pins it."""
    pinned = []
    for consumer in structured.generics(module):
        count = len(consumer.attributes["iterator_types"])
        for operand, loops in zip(structured.inputs_of(consumer), structured.loops_of(consumer), strict=False):
            producer = defining_op(operand)
            computes = (
                producer is not None and producer.name == consumer.name and not structured.only_moves_data(producer)
            )
            if computes and len(set(loops) - {None}) < count:
                pinned.append((consumer, operand))
    for number, (consumer, operand) in enumerate(pinned):
        with ir.InsertionPoint(body_of(module)):
            pin = build.declare(f"{_PIN}.{number}", [operand.type], [])
        with ir.InsertionPoint(consumer):
            build.call(pin, [operand])
    run_passes(module, "linalg-fuse-elementwise-ops")
    for op in walk(module):
        if op.name == "func.call" and op.attributes["callee"].value.startswith(_PIN):
            op.erase()
    run_passes(module, "symbol-dce,canonicalize,cse,eliminate-empty-tensors")
