"""From tensors to buffers: fuse elementwise work, update in place, and free what bufferization allocates."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.support.pipelines import run_passes
from enzyme_mlir.support.traversal import blocks_in, walk

_TO_LINALG = "convert-elementwise-to-linalg,convert-tensor-to-linalg"
_FUSE = (
    "linalg-generalize-named-ops,canonicalize,cse,linalg-fuse-elementwise-ops,canonicalize,cse,eliminate-empty-tensors"
)
_BUFFERIZE = (
    "empty-tensor-to-alloc-tensor,one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops "
    "function-boundary-type-conversion=identity-layout-map},canonicalize,cse,canonicalize"
)
_DEALLOCATE = "buffer-deallocation-pipeline{private-function-dynamic-ownership}"


def _has_tensors(module: ir.Operation) -> bool:
    for op in walk(module):
        types = [result.type for result in op.results]
        types += [argument.type for block in blocks_in(op) for argument in block.arguments] if op.regions else []
        if any(isinstance(type_, ir.RankedTensorType | ir.UnrankedTensorType) for type_ in types):
            return True
    return False


def bufferize(module: ir.Operation, *, fuse: bool) -> None:
    if not _has_tensors(module):
        return
    run_passes(module, ",".join(["lift-cf-to-scf", "lower-affine", _TO_LINALG, _FUSE if fuse else "canonicalize"]))
    for op in walk(module):
        if op.name in ("memref.alloc", "memref.dealloc"):
            op.attributes["bufferization.manual_deallocation"] = ir.UnitAttr.get()
    run_passes(module, f"{_BUFFERIZE},{_DEALLOCATE},convert-bufferization-to-memref")
