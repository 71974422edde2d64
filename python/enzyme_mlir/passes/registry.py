"""The table of our passes. It imports none of them: a pass is loaded when a pipeline names it.

The back end is a higher layer, and adds its own from `backend/loops/passes.py`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from pkgutil import resolve_name

Setting = bool | int | str


@dataclass(frozen=True)
class Option:
    """`keyword` is the parameter that receives it; an option without one is accepted and changes nothing."""

    name: str
    keyword: str | None
    default: Setting
    help: str
    choices: tuple[int, ...] = ()
    """What an option that is a number may be."""


class Scope(Enum):
    """The op that a pass works on."""

    MODULE = auto()
    FUNCTION = auto()  # Run on a module, it visits each `func.func`.
    ANY = auto()


@dataclass(frozen=True)
class Pass:
    """`target` is "module:function" in `package`; the function takes the op to work on, then the options."""

    target: str
    help: str
    options: tuple[Option, ...] = ()
    scope: Scope = Scope.MODULE
    package: str = "enzyme_mlir.passes"

    @property
    def function(self) -> Callable[..., None]:
        return resolve_name(f"{self.package}.{self.target}")


_DIFFERENTIATION = (
    Option("plan", "plan", True, "choose between storing and recomputing; if false, push and pop every value"),
    Option("fast-math", "fast_math", True, "let derivative arithmetic be reassociated and contracted"),
    Option("postpasses", "postpasses", "", "a pipeline to run on each derivative"),
    Option("verifyPostPasses", None, True, "no effect: the IR is verified after every pass"),
    Option("dataflow", None, False, "no effect: activity analysis always runs to a fixed point"),
    Option("markReadonly", None, False, "no effect: memory that is only read is always recognised"),
)

PASSES = {
    "enzyme-pipeline": Pass(
        "pipeline:run_to_stock", "Differentiate, clean up, and leave only stock MLIR", _DIFFERENTIATION
    ),
    "enzyme": Pass("pipeline:run_enzyme", "Turn each request for a derivative into a call", _DIFFERENTIATION),
    "enzyme-wrap": Pass(
        "wrap:wrap",
        "Differentiate a named function",
        (
            Option("infn", "primal", "", "the function to differentiate"),
            Option("outfn", "name", "", "the derivative's name; if empty, it replaces the function"),
            Option("mode", "mode", "ForwardMode", "ForwardMode or ReverseModeCombined"),
            Option("argTys", "arguments", "", "the arguments' activities, separated by commas"),
            Option("retTys", "results", "", "the results' activities; only enzyme_dup returns the primal"),
            Option("strongZero", "strong_zero", False, "a zero derivative stays zero against an infinite partial"),
            Option("atomicAdd", "atomic_add", False, "accumulate into shadows atomically"),
            *_DIFFERENTIATION,
        ),
    ),
    "enzyme-batch": Pass("differentiate:lower_batches", "Turn each enzyme.batch into a call"),
    "enzyme-diff-batch": Pass(
        "merging:merge_requests", "Merge requests that differ only in their seeds into a wide one"
    ),
    "enzyme-batch-to-tensor": Pass(
        "lowering.cleanup:lower_lane_ops",
        "Lower enzyme.broadcast, concat and extract to stock MLIR",
        scope=Scope.ANY,
    ),
    "inline-enzyme-regions": Pass("regions:inline_regions", "Give each request a copy of its function's body"),
    "outline-enzyme-regions": Pass("regions:outline_regions", "Make a function of the body of each request"),
    "hoist-enzyme-regions": Pass(
        "regions:hoist_regions", "Move work that has no derivative out of a request's body", scope=Scope.ANY
    ),
    "remove-unnecessary-enzyme-ops": Pass(
        "lowering.cleanup:remove_unnecessary_ops",
        "Promote slots to SSA values and forward pushes to pops",
        scope=Scope.ANY,
    ),
    "enzyme-simplify-math": Pass(
        "lowering.cleanup:simplify_math",
        "Drop additions of zero",
        (Option("signed-zeros", "signed_zeros", False, "only where fast-math flags let a zero change its sign"),),
        scope=Scope.ANY,
    ),
    "convert-enzyme-to-memref": Pass(
        "lowering.cleanup:convert_to_memref", "Lower slots, stacks and memory ops to stock MLIR"
    ),
    "lower-custom-ops": Pass("custom_ops:lower_custom_ops", "Apply the lowerings that users have registered"),
    "lower-enzyme-binomial-progress": Pass(
        "lowering.cleanup:lower_binomial_progress", "Expand enzyme.binomial_progress", scope=Scope.ANY
    ),
    "lower-affine-atomic-rmw": Pass(
        "lowering.cleanup:lower_affine_atomics",
        "Turn enzyme.affine_atomic_rmw into enzyme.atomic_rmw",
        scope=Scope.ANY,
    ),
    "lower-enzyme-custom-rules-to-func": Pass(
        "custom_rules:lower_rules", "Take the derivatives, then turn each custom rule into two functions"
    ),
    "print-activity-analysis": Pass(
        "activity:print_activity",
        "Say whether each tagged argument and op is active",
        (
            Option("funcs", "functions", "", "the functions to report on, separated by commas; all if empty"),
            Option("annotate", "annotate", False, "mark each op with enzyme.icv and enzyme.ici"),
            Option("infer", "infer", False, "take a function's activities from a request for its derivative"),
            Option("inactive-args", "inactive_arguments", False, "take every argument as constant"),
            Option("duplicated-ret", None, False, "no effect: results are always taken as active"),
            Option("verbose", None, False, "no effect"),
            Option("dataflow", None, True, "no effect: the analysis always runs to a fixed point"),
            Option("relative", None, False, "no effect: callees are always summarised"),
        ),
    ),
    "enzyme-activity-opt": Pass(
        "activity:weaken_activities",
        "Stop asking for derivatives that are unused or zero",
        (
            Option("dataflow", None, False, "no effect: the analysis always runs to a fixed point"),
            Option("print", None, False, "no effect: use --print-activity-analysis"),
        ),
    ),
    "expand-impulse": Pass(
        "impulse:expand_impulse",
        "Turn impulse.sample, simulate and generate into calls",
        (
            Option("postpasses", None, "", "no effect: name the passes after this one"),
            Option("debug-dump", None, False, "no effect: use --mlir-print-ir-after-all"),
        ),
    ),
    "split-multi-results": Pass(
        "split_results:split_results", "Give each result of an scf.if without effects its own if", scope=Scope.ANY
    ),
}
"""Our passes by name. `backend/loops/passes.py` adds the steps of the loop optimiser."""

REPLACED = {
    "flatten-enzyme-caches": "--enzyme plans one buffer for each loop nest",
    "simplify-memref-cache": "--enzyme plans one buffer for each loop nest",
    "sink-checkpoint-views": "--enzyme follows views to the memory that a checkpoint must save",
    "hoist-loop-allocations": "use MLIR's --buffer-loop-hoisting",
    "add-to-op-to-split": "--enzyme differentiates linalg without enzyme.addTo",
    "add-to-op-to-index-and-load": "--enzyme differentiates linalg without enzyme.addTo",
    "raise-llvm-ext": "--enzyme knows calls of malloc, free and memcpy, and needs no llvm_ext dialect",
    "lower-llvm-ext": "--enzyme knows calls of malloc, free and memcpy, and needs no llvm_ext dialect",
    "test-print-alias-analysis": "use --print-activity-analysis",
    "test-print-base-object": "use --print-activity-analysis",
    "lower-enzyme-online-progress": "--enzyme emits checkpoint schedules in stock ops",
    "lower-jacobian-apply": "write a product with a Jacobian as enzyme.fwddiff or enzyme.autodiff, and use --enzyme",
    "cir-raise-enzyme-calls": "compile C with enzyme-cc",
    "probprog": "use --expand-impulse",
    "lower-to-llvm-enzyme": "use --convert-enzyme-to-memref, then MLIR's --convert-to-llvm",
    "convert-enzyme-shadowed-gradient-to-cache": "write !enzyme.Cache, and use --convert-enzyme-to-memref",
}
"""Upstream's passes that have no work to do here, each with what replaces it."""
