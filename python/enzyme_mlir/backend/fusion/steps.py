"""The steps of fusion, in order. MLIR fuses a result into its only reader, and the other steps serve the rest."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.backend.fusion.copies import fold_into_products, forward_inputs
from enzyme_mlir.backend.fusion.joining import join_nests
from enzyme_mlir.backend.fusion.nests import RESHAPES
from enzyme_mlir.backend.fusion.recomputing import recompute_cheap_results
from enzyme_mlir.backend.lowering import structured
from enzyme_mlir.backend.settings import Settings
from enzyme_mlir.ir import build
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of, defining_op, find, has_uses
from enzyme_mlir.rules.linalg.builders import name_unit_axes

_PIN = "enzyme.pin"


def fuse(module: ir.Operation, settings: Settings) -> None:
    """Fuse the `linalg.generic` ops on tensors."""
    for op in structured.generics(module):
        name_unit_axes(op)
    forward_inputs(module)
    fold_into_products(module, strict=settings.strict)
    _fuse_single_uses(module)
    fold_into_products(module, strict=settings.strict)  # MLIR has moved reshapes out of the way.
    recompute_cheap_results(module)
    # A sum in a fixed order would keep the maps that it joins out of vectors, and any sum off a GPU's threads.
    if not settings.strict and not settings.on_gpu:
        run_passes(module, "canonicalize")
        join_nests(module)
    _fuse_single_uses(module)


def _fuse_single_uses(module: ir.Operation) -> None:
    """Run MLIR's elementwise fusion, but not into a consumer that reads each cell many times, as a matrix product does.

    MLIR fuses any producer that has one use. So such a producer is pinned meanwhile by a second use, which is a call.
    """
    pinned = []
    for op in structured.generics(module):
        inputs, count = structured.inputs_of(op), len(op.attributes["iterator_types"])
        for operand, loops in zip(inputs, structured.loops_of(op), strict=False):
            if len(set(loops) - {None}) < count and (computed := _computation_behind(operand)) is not None:
                pinned.append(computed)
        # MLIR would keep the update of such an output, and repeat it in each of the consumer's loops.
        is_parallel = "reduction" not in str(op.attributes["iterator_types"])
        if is_parallel and any(map(has_uses, list(body_of(op).arguments)[len(inputs) :])):
            pinned += filter(has_uses, op.results)
    symbols, numbers = Symbols(module), {type_: n for n, type_ in enumerate(build.types_of(pinned))}
    for tensor in dict.fromkeys(pinned):
        with ir.InsertionPoint.after(producer := tensor.owner.operation), producer.location:
            symbols.call(f"{_PIN}.{numbers[tensor.type]}", [tensor])
    run_passes(module, "linalg-fuse-elementwise-ops")
    for op in find(module, "func.call"):
        if op.attributes["callee"].value.startswith(_PIN):
            op.erase()
    run_passes(module, "symbol-dce,canonicalize,cse")


def _computation_behind(tensor: ir.Value) -> ir.Value | None:
    """The result of a generic that computes something, of which this tensor is a copy, a transpose or a reshape."""
    op = defining_op(tensor)
    if op is None or op.name not in ("linalg.generic", *RESHAPES):
        return None
    if op.name == "linalg.generic" and not structured.only_moves_data(op):
        return tensor
    sources = structured.inputs_of(op) if op.name == "linalg.generic" else [op.operands[0]]
    return next((each for each in map(_computation_behind, sources) if each is not None), None)
