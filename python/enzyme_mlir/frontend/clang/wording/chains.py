"""Starting an error at the user's own line, and following the calls from there into the library.

    stl_algo.h:1802:7: error: ...          fit.cpp:12:3: error: ...
                                           fit.cpp:12:3: note: this calls 'std::sort'
                                           stl_algo.h:4820:7: note: which calls 'std::__sort'
                                           stl_algo.h:1802:7: note: and the cause is here

The copy that is differentiated has been inlined, so the chain is searched for in the program as clang wrote it.
"""

from __future__ import annotations

from collections.abc import Sequence

from enzyme_mlir.frontend.clang.wording.names import source_name
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Reference, llvm
from enzyme_mlir.support.errors import EnzymeError, Note, SourcePosition, is_in_library

_SHOWN_AT_EACH_END = 2

_Chain = list[tuple[SourcePosition, Reference]]
"""Each call's position, and its callee."""


def lead_from_user(error: EnzymeError, functions: Sequence[Reference], targets: Sequence[Reference]) -> None:
    """Rearrange an error whose cause is in a library. A call through a pointer goes to one of the `targets`."""
    cause = error.innermost or error.position
    if cause is None or not is_in_library(cause):
        return
    error.notes = [note for note in error.notes if not (note.position and is_in_library(note.position))]
    known = [error.position, *(note.position for note in error.notes)]
    calls = [call for function in functions if not _is_library(function) for call in _calls_in(function, targets)]
    starts = next(filter(None, ([call for call in calls if call[0] == position] for position in known)), calls)
    if (chain := _search(starts, cause, targets)) is None:
        return
    error.position, error.innermost = chain[0][0], None
    steps = [
        Note(f"{'which' if index else 'this'} calls '{source_name(llvm_ir.name_of(callee))}'", position)
        for index, (position, callee) in enumerate(chain)
    ]
    if (hidden := len(steps) - 2 * _SHOWN_AT_EACH_END) > 1:
        steps[_SHOWN_AT_EACH_END:-_SHOWN_AT_EACH_END] = [Note(f"which leads through {hidden} more calls")]
    reasons = [note for note in error.notes if note.position is None]
    callers = [note for note in error.notes if note.position not in (None, error.position)]
    error.notes = [*steps, Note("and the cause is here", cause), *reasons, *callers]


def _is_library(function: Reference) -> bool:
    position = llvm_ir.position_of(function)
    return position is None or is_in_library(position)


def _calls_in(function: Reference, targets: Sequence[Reference]) -> _Chain:
    found: _Chain = []
    for call in filter(llvm_ir.is_call, llvm_ir.instructions_of(function)):
        callee, type_ = llvm_ir.callee_of(call), llvm.GetCalledFunctionType(call)
        callees = [callee] if llvm.IsAFunction(callee) else [t for t in targets if llvm.GlobalGetValueType(t) == type_]
        if position := llvm_ir.position_of(call):
            found += [(position, each) for each in callees if not llvm.IsDeclaration(each) and _is_library(each)]
    return found


def _search(starts: _Chain, cause: SourcePosition, targets: Sequence[Reference]) -> _Chain | None:
    """The shortest chain from one of these calls to a function that has the line of the cause."""
    chains, seen = [[start] for start in starts], set()
    for chain in chains:
        if (function := chain[-1][1]) not in seen:
            seen.add(function)
            on_line = (
                each
                for each in (function, *llvm_ir.instructions_of(function))
                if llvm.GetDebugLocLine(each) == cause.line
            )
            if any(position and position.file == cause.file for position in map(llvm_ir.position_of, on_line)):
                return chain
            chains += [[*chain, call] for call in _calls_in(function, targets)]
    return None
