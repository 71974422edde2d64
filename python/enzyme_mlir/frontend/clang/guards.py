"""The C behind the tests that a derivative makes as it runs, for aliases and for files."""

from __future__ import annotations

from collections.abc import Iterable

from mlir import ir

from enzyme_mlir.frontend.clang.recording import labels
from enzyme_mlir.guards import watching
from enzyme_mlir.guards.overlap import inspector
from enzyme_mlir.ir import llvm
from enzyme_mlir.ir.callgraph import named_by
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of


def offer_watches(symbols: Symbols) -> None:
    """Tell `guards/` that this module can be linked with `watch.c` and `ranges.c`."""
    llvm.declare_library(symbols, inspector.BEGIN, [llvm.pointer(), llvm.integer()])
    llvm.declare_library(symbols, watching.BEGIN, [llvm.integer()])


def start_watches(thunks: Iterable[str], module: ir.Operation) -> None:
    """Make each thunk forget the files written so far. What an earlier derivative wrote is plain input to this one."""
    symbols = Symbols(module)
    for thunk in map(symbols.__getitem__, thunks) if "guards/files.c" in sources_for(module) else ():
        with ir.InsertionPoint.at_block_begin(body_of(thunk)), thunk.location:
            llvm.call_library(symbols, "enzyme.files_forget", [])


def sources_for(module: ir.Operation) -> list[str]:
    """The files in `runtime` that the tests and the recordings in this module call."""
    called = named_by(module)
    of_files = [name for name in called if name.startswith("enzyme.file_")]
    needs = {
        "guards/watch.c": watching.BEGIN in called,
        "guards/ranges.c": inspector.BEGIN in called,
        **dict.fromkeys(labels.SOURCES, f"{labels.PREFIX}begin" in called),
        "guards/files.c": bool(of_files),
        "guards/streams.cpp": any(name.endswith("stream") for name in of_files),
    }
    return [source for source, is_needed in needs.items() if is_needed]
