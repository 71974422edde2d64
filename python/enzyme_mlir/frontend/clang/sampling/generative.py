"""What only LLVM knows of a probabilistic program: which functions are generative, and the names of values."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from enzyme_mlir.frontend.clang.driver import toolchain
from enzyme_mlir.frontend.clang.extraction.sites import Site
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Module
from enzyme_mlir.support.errors import SourcePosition

CHOICES = ("__enzyme_sample", "__enzyme_observe")
RUNS = ("__enzyme_trace", "__enzyme_condition", "__enzyme_likelihood")

RUNTIME = tuple(re.findall(r"(__enzyme_\w+)\(", (toolchain.INCLUDE_DIRECTORY / "enzyme_trace.h").read_text()))
"""In the order of `enzyme_interface`."""


@dataclass
class GenerativeFunctions:
    """The generative functions of a program, and the names that their traces use."""

    names: set[str] = field(default_factory=set)
    """The functions that make choices, and their callers. Each has a trace of its own, so none is inlined."""
    parameters: dict[str, list[str]] = field(default_factory=dict)
    call_names: dict[tuple[str, SourcePosition | None], str] = field(default_factory=dict)
    """The name of the value that a call returns, by its callee and position."""
    runtime: list[str] = field(default_factory=list)
    """The functions of the trace runtime as the program spells them, since C++ may mangle them."""

    @staticmethod
    def of(module: Module, sites: Sequence[Site]) -> GenerativeFunctions:
        found, runs = GenerativeFunctions(), [site for site in sites if site.entry_point in RUNS]
        if not runs:
            return found
        models = list(dict.fromkeys(site.caller for site in sites if site.entry_point in CHOICES))
        for model in models:
            for call in llvm_ir.calls_of(module.get(model)):
                found.call_names.setdefault((model, llvm_ir.position_of(call)), llvm_ir.name_of(call))
                caller = llvm_ir.name_of(llvm_ir.function_of(call))
                models += [caller] if caller not in models else []
        found.names = set(models)
        for name in (*models, *(name for site in runs for each in site.arguments[:1] for name in each.functions)):
            found.parameters[name] = [*map(llvm_ir.name_of, llvm_ir.parameters_of(module.get(name)))]
        names = [*map(llvm_ir.name_of, module.functions())]
        found.runtime = [next((name for name in names if each in name), each) for each in RUNTIME]
        return found
