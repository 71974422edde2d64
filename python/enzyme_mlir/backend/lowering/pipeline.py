"""The way from any stock MLIR to LLVM IR.

    inline -> bufferize -> BLAS and loops -> optimise the loops -> vector math, stack, heap -> LLVM dialect

What is easier to say in LLVM IR than in MLIR (vector math, messages, the allocator) becomes a call, and the callee's
text is linked in afterwards. A `Target` holds the steps that differ between a processor and a GPU.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from mlir import ir
from mlir._mlir_libs._mlirDialectsLLVM import translate_module_to_llvmir  # `mlir.dialects.llvm` takes 0.2 s to import.

from enzyme_mlir.backend.failures import Failure, lower_assertions
from enzyme_mlir.backend.loops.dead import remove_dead_work
from enzyme_mlir.backend.lowering import expansions, memory, pitfalls, structured, traps
from enzyme_mlir.backend.lowering.arithmetic import legalise_arithmetic
from enzyme_mlir.backend.lowering.printing import printers
from enzyme_mlir.backend.lowering.stand_ins import fetch_stand_ins
from enzyme_mlir.backend.lowering.target import Target
from enzyme_mlir.backend.lowering.tensors import bufferize
from enzyme_mlir.backend.lowering.whole_cells import access_whole_cells, widen_narrow_cells
from enzyme_mlir.backend.settings import Settings
from enzyme_mlir.backend.threads.teams import run_on_teams
from enzyme_mlir.ir import seldom_run
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.symbols import Symbols, has_body, name_of
from enzyme_mlir.ir.traversal import body_of, find, find_others, ops_in
from enzyme_mlir.prepare.trip_counts import pin_trip_counts
from enzyme_mlir.raising.memory.arrays import lower_views
from enzyme_mlir.sparse import tagging
from enzyme_mlir.support import progress
from enzyme_mlir.support.errors import CompilationError

_TO_SCALAR_MATH = (
    "scf-forall-to-parallel,func.func(lower-vector-mask,lower-vector-multi-reduction),convert-vector-to-scf,"
    "expand-strided-metadata,lower-affine,convert-complex-to-standard,memref-expand"
)
_FUSABLE = ("arith.mulf", "arith.addf", "arith.subf")


@dataclass(frozen=True)
class Lowered:
    """A module, translated to LLVM IR."""

    sources: list[str]
    """Modules of LLVM IR, the program's first. They call the run-time system."""
    failures: list[Failure]


def optimise(module: ir.Operation, settings: Settings, target: Target, entry: str | None = None) -> None:
    """`to_loops`, and then the target's schedule for the loops.

    This leaves stock MLIR on buffers. The caller of `entry` owns the buffers that it returns.
    """
    with seldom_run.set_aside(module):
        to_loops(module, settings, target)
        if entry is not None:
            memory.own_results(Symbols(module)[entry])
        if settings.openmp:
            run_on_teams(module)
        target.schedule_loops(module, settings)


def to_loops(module: ir.Operation, settings: Settings, target: Target) -> None:
    """Inline and bufferize, and turn every `linalg` op into loops or a call of BLAS."""
    progress.begin("optimising")
    run_passes(module, "symbol-dce,expand-realloc")
    expansions.answer_openmp(module, threads=settings.threads)
    pin_trip_counts(module, of_indices_too=True)
    target.flatten(module)
    expansions.decompose_composites(module)
    structured.generalise(module)
    bufferize(module, settings)
    expansions.lower_dynamic_expansions(module)
    tagging.set_apart(module)
    if settings.tuned:
        _remove_dead_linalg(module)
    target.take_linalg(module, settings)
    run_passes(module, "canonicalize,convert-linalg-to-loops")
    memory.expand_copies(module)


def _remove_dead_linalg(module: ir.Operation) -> None:
    """Once a product is a call, nothing shows that it only writes its result."""
    for function in find(module, "func.func"):
        if any(map(structured.is_product, structured.generics(function))):
            remove_dead_work(function)


def lower(
    module: ir.Operation,
    settings: Settings,
    target: Target,
    finish: Callable[[ir.Operation], None] | None = None,
) -> Lowered:
    """Translate a module that has been through `optimise`. This consumes the module.

    `finish` may edit it last, when it is all in the `llvm` dialect.
    """
    progress.begin("generating machine code")
    fetch_stand_ins(module)
    tagging.carry_tags(module, _TO_SCALAR_MATH)
    lower_views(module)
    run_passes(module, _TO_SCALAR_MATH)
    access_whole_cells(module)
    legalise_arithmetic(module)
    expansions.narrow_switches(module)
    target.place_memory(module)
    memory.guard_allocations(module)
    widen_narrow_cells(module)
    memory.unalign_vector_cells(module)
    traps.guard_divisions(module)
    pitfalls.interleave_only_light_loops(module)
    failures, checks = lower_assertions(module)
    supplement = [checks, target.allocator(module), *target.call_libraries(module, settings)]
    extras = target.optional_runtime(module)
    if settings.tuned and not settings.strict:
        _allow_fused_multiply_adds(module)
    distinct = _take_distinct_pointers(module)
    pitfalls.keep_conditional_updates_scalar(module)
    target.convert(module)
    pitfalls.pin_masked_loads(module)
    _check_lowered(module)
    supplement.append(printers(module))
    _annotate_functions(module, distinct if settings.tuned else {})
    seldom_run.keep_from_llvm_optimiser(module)
    if finish:
        finish(module)
    return Lowered([pitfalls.allow_negative_offsets(_translate(module)), "\n".join(supplement), *extras], failures)


def _allow_fused_multiply_adds(module: ir.Operation) -> None:
    unflagged, contract = (ir.Attribute.parse(f"#arith.fastmath<{flags}>") for flags in ("none", "contract"))
    for op in find(module, *_FUSABLE):
        if op.attributes["fastmath"] == unflagged:
            op.attributes["fastmath"] = contract


def _take_distinct_pointers(module: ir.Operation) -> dict[str, list[int]]:
    """For each function, where the data pointers of its `llvm.noalias` buffers will be among its lowered arguments.

    MLIR drops the attribute when it expands a memref into its descriptor.
    """
    distinct: dict[str, list[int]] = {}
    for function in ops_in(body_of(module)):
        if function.name != "func.func" or "arg_attrs" not in function.attributes:
            continue
        position, types = 0, function.attributes["function_type"].value.inputs
        for type_, attributes in zip(types, function.attributes["arg_attrs"], strict=True):
            if isinstance(type_, ir.MemRefType):
                if "llvm.noalias" in attributes:
                    distinct.setdefault(name_of(function), []).append(position + 1)
                position += 3 + 2 * type_.rank
            else:
                position += 2 if isinstance(type_, ir.UnrankedMemRefType) else 1
    return distinct


def _check_lowered(module: ir.Operation) -> None:
    left = find_others(module, "llvm.", "nvvm.")[1:]
    if left:
        culprit = min(left, key=lambda op: op.name == "builtin.unrealized_conversion_cast")
        raise CompilationError(
            culprit.location,
            f"cannot compile '{culprit.name}': there is no lowering from it to LLVM",
            hint="lower it to MLIR's stock dialects first, or say how with extend.lowers",
        )


def _annotate_functions(module: ir.Operation, distinct: dict[str, list[int]]) -> None:
    internal, noalias = ir.Attribute.parse("#llvm.linkage<internal>"), {"llvm.noalias": ir.UnitAttr.get()}
    for function in ops_in(body_of(module)):
        attributes = function.attributes
        if function.name != "llvm.func" or not has_body(function):
            continue
        if "sym_visibility" in attributes and attributes["sym_visibility"].value == "private":
            attributes["linkage"] = internal
        if positions := distinct.get(name_of(function)):
            count = len(body_of(function).arguments)
            attributes["arg_attrs"] = ir.ArrayAttr.get(
                [ir.DictAttr.get(noalias if position in positions else {}) for position in range(count)]
            )


def _translate(module: ir.Operation) -> str:
    try:
        return translate_module_to_llvmir(module)
    except ValueError as error:
        raise CompilationError(module.location, str(error)) from None
