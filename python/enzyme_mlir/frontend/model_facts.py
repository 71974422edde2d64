"""What only LLVM knows of a probabilistic program: the names of values. And linking the C that such a program needs."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from enzyme_mlir.frontend import llvm_ir, toolchain
from enzyme_mlir.frontend.llvm_ir import Context, Linkage, Module, llvm
from enzyme_mlir.frontend.sites import Site
from enzyme_mlir.support.errors import InputError, SourcePosition

CHOICES = ("__enzyme_sample", "__enzyme_observe")
RUNS = ("__enzyme_trace", "__enzyme_condition", "__enzyme_likelihood")

RUNTIME = tuple(re.findall(r"(__enzyme_\w+)\(", (toolchain.INCLUDE_DIRECTORY / "enzyme_trace.h").read_text()))
"""In the order of `enzyme_interface`."""


@dataclass
class ModelFacts:
    models: set[str] = field(default_factory=set)
    """The functions that make choices, and their callers. Each has a trace of its own, so none is inlined."""
    parameters: dict[str, list[str]] = field(default_factory=dict)
    call_names: dict[tuple[str, SourcePosition | None], str] = field(default_factory=dict)
    """By callee and place."""
    runtime: list[str] = field(default_factory=list)
    """As the program spells them, since C++ may mangle them."""

    @staticmethod
    def of(module: Module, sites: Sequence[Site]) -> ModelFacts:
        facts, runs = ModelFacts(), [site for site in sites if site.entry_point in RUNS]
        if not runs:
            return facts
        models = list(dict.fromkeys(site.caller for site in sites if site.entry_point in CHOICES))
        for model in models:
            for call in llvm_ir.calls_of(module.get(model)):
                facts.call_names.setdefault((model, llvm_ir.position_of(call)), llvm_ir.name_of(call))
                caller = llvm_ir.name_of(llvm_ir.function_of(call))
                models += [caller] if caller not in models else []
        facts.models = set(models)
        for name in (*models, *(name for site in runs for each in site.arguments[:1] for name in each.functions)):
            facts.parameters[name] = [*map(llvm_ir.name_of, llvm_ir.parameters_of(module.get(name)))]
        names = [*map(llvm_ir.name_of, module.functions())]
        facts.runtime = [next((name for name in names if each in name), each) for each in RUNTIME]
        return facts


def define_runs(module: Module) -> None:
    """Give a program that runs models the functions of `runs.c`."""
    if module.function("enzyme_run_start"):
        definitions = module.context.parse(toolchain.compile_own("runs.c"), "runs.c")
        llvm.StripModuleDebugInfo(definitions.reference)
        for function in definitions.functions():
            if not llvm.IsDeclaration(function) and llvm.GetLinkage(function) == Linkage.EXTERNAL:
                llvm.SetLinkage(function, Linkage.LINK_ONCE)
        module.absorb(definitions)


def default_runtime(link: Sequence[str], bitcodes: Sequence[bytes], output: Path) -> list[str]:
    """What a link needs besides: the default trace runtime, if the program calls for one and has no part of its own.

    A runtime may come from any compiler and any library, so we ask the linker what is missing.
    """
    if not any(name.encode() in bitcode for name in RUNS for bitcode in bitcodes):
        return []
    trial = [*link, "-Wl,-z,defs,--warn-unresolved-symbols,--no-demangle", "-fno-lto", "-o", os.fspath(output)]
    complaints = subprocess.run(trial, capture_output=True, check=False, env=os.environ | {"LC_ALL": "C"}).stderr
    unresolved = "\n".join(re.findall(r"undefined (?:reference to|symbol:) (\S+)", os.fsdecode(complaints)))
    missing = [name for name in RUNTIME if name in unresolved]
    if not missing:
        return []
    position, is_begun = _survey(bitcodes)
    if is_begun or len(missing) < len(RUNTIME):
        hint = "define all 13 functions with C linkage, or none, to have the default runtime"
        raise InputError(position, f"the trace runtime lacks {', '.join(missing)}", hint=hint)
    toolchain.run([*toolchain.clang(), "-O2", "-fPIC", "-c", Path(__file__).with_name("traces.c"), "-o", output])
    return [os.fspath(output)]


def _survey(bitcodes: Sequence[bytes]) -> tuple[SourcePosition | None, bool]:
    """Where a model is first run, and whether some source defines a function of the runtime."""
    with Context() as context:
        functions = [function for bitcode in bitcodes for function in context.parse(bitcode, "unit").functions()]

        def named(names: Sequence[str]) -> list[llvm_ir.Reference]:
            return [function for function in functions if any(name in llvm_ir.name_of(function) for name in names)]

        positions = (llvm_ir.position_of(call) for function in named(RUNS) for call in llvm_ir.calls_of(function))
        return next(positions, None), not all(map(llvm.IsDeclaration, named(RUNTIME)))
