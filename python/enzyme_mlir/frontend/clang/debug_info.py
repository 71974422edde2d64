"""Line tables for derivatives, so that a debugger or a profiler shows the user's lines inside them.

Every op still has the position that it came from, and those of the calls through which it was inlined. DWARF also wants
a scope for each. A function of ours gets one under its own name, and each inlined frame that of the user's function:

    mulf at model.c:3 at model.c:9       ->    square (model.c:3), inlined in diffeenergy (model.c:9)

An adjoint has the line of its primal. Variables are not described.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import NamedTuple

from mlir import ir

from enzyme_mlir.ir.symbols import has_body, name_of
from enzyme_mlir.ir.traversal import blocks_in, body_of, ops_in, walk
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Module, Reference, llvm
from enzyme_mlir.support.errors import SourcePosition, as_text, position_of


class _Function(NamedTuple):
    name: str
    file: str
    line: int


class _Block(NamedTuple):
    """The part of a function of ours that comes from one file."""

    function: _Function
    file: str


_Stack = tuple[tuple[SourcePosition, _Function | _Block], ...]


def _frames_of(location: ir.Location) -> list[SourcePosition]:
    if location.is_a_callsite():
        return [*_frames_of(location.callee), *_frames_of(location.caller)]
    if location.is_a_fused():  # Ops that were merged keep the place of the first.
        return next(filter(None, map(_frames_of, location.locations)), [])
    return [position] if (position := position_of(location)) else []


class Origins:
    """Knows which of the user's functions each position is in."""

    def __init__(self, program: Module, functions: Iterable[Reference]) -> None:
        self._main = program.position
        self._owners: dict[SourcePosition, _Function] = {}
        self._folders: dict[str, str] = {}
        for function in functions:
            if (start := llvm_ir.position_of(function)) is None:
                continue
            owner = _Function(llvm_ir.name_of(function), start.file, start.line)
            for each in (function, *llvm_ir.instructions_of(function)):
                if position := llvm_ir.position_of(each):
                    self._owners.setdefault(position, owner)
                    self._folders[position.file] = as_text(llvm_ir.text(llvm.GetDebugLocDirectory, each))

    def add_scopes(self, module: ir.Operation) -> None:
        """Rewrite the locations of a module of the `llvm` dialect, so that its translation has debug information."""
        stacks: dict[ir.Operation, _Stack] = {}
        for function in ops_in(body_of(module)):
            if function.name == "llvm.func" and has_body(function):
                stacks |= self._stacks_in(function)
        scopes = list(dict.fromkeys(scope for stack in stacks.values() for _, scope in stack))
        # Only within one text does `distinct[n]` mean one attribute.
        numbers = {each: n + 1 for n, each in enumerate(scopes) if isinstance(each, _Function)}
        parsed = ir.Attribute.parse(f"[{', '.join(self._spelling(scope, numbers) for scope in scopes)}]")
        attributes = dict(zip(scopes, parsed, strict=True))
        for op, stack in stacks.items():
            inner, *outer = (
                ir.Location.fused([ir.Location.file(at.file, at.line, at.column)], attributes[scope])
                for at, scope in stack
            )
            op.location = ir.Location.callsite(inner, outer) if outer else inner
        for block in (block for op in stacks for block in blocks_in(op)):
            for argument in block.arguments:  # It may still have a scope of the function that it was imported with.
                argument.set_location(ops_in(block)[0].location)

    def _stacks_in(self, function: ir.Operation) -> dict[ir.Operation, _Stack]:
        """The frames of each op, innermost first. An op that has no position takes those of the one before."""
        start = (_frames_of(function.location) or [self._main])[-1]
        own = _Function(name_of(function), start.file, start.line)
        stack: _Stack = ((start, own),)
        stacks = {function: stack}
        for op in walk(function)[1:]:
            if frames := _frames_of(op.location):
                *inlined, outermost = frames
                known = [(at, self._owners[at]) for at in inlined if at in self._owners]
                stack = (*known, (outermost, own if outermost.file == own.file else _Block(own, outermost.file)))
            stacks[op] = stack
        return stacks

    def _spelling(self, scope: _Function | _Block, numbers: dict[_Function, int]) -> str:
        file = self._file(scope.file)
        if isinstance(scope, _Block):
            function = self._spelling(scope.function, numbers)
            return f"#llvm.di_lexical_block_file<scope = {function}, file = {file}, discriminator = 0>"
        unit = f"""#llvm.di_compile_unit<id = distinct[0]<>, sourceLanguage = DW_LANG_C_plus_plus_14,
            file = {self._file(self._main.file)}, producer = "enzyme-cc", isOptimized = true, emissionKind = Full,
            nameTableKind = None>"""
        name = ir.StringAttr.get(as_text(scope.name))
        return f"""#llvm.di_subprogram<id = distinct[{numbers[scope]}]<>, compileUnit = {unit}, scope = {file},
            name = {name}, linkageName = {name}, file = {file}, line = {scope.line}, scopeLine = {scope.line},
            subprogramFlags = "Definition|LocalToUnit|Optimized", type = #llvm.di_subroutine_type<>>"""

    def _file(self, path: str) -> str:
        """The link may run in another folder than the compilation did."""
        folder = self._folders.get(path) or as_text(os.getcwd())
        return f"#llvm.di_file<{ir.StringAttr.get(path)} in {ir.StringAttr.get(folder)}>"
