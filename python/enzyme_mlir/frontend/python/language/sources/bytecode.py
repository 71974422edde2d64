"""Code as a graph of steps, without the choices that Python's compiler is free to make.

Jumps become edges, every conditional jump becomes `BRANCH`, and an instruction that stands for several is taken apart:

    POP_JUMP_IF_NOT_NONE L      LOAD_CONST None -> IS_OP -> BRANCH -> (what follows, L)
    LOAD_METHOD sum             LOAD_ATTR sum -> PUSH_NULL

An instruction that is unknown here is kept as it is, so graphs can be compared in any version of Python.
"""

from __future__ import annotations

import dis
import itertools
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from types import CodeType
from typing import Any, TypeVar

Span = tuple[int, int, int, int]
"""The first and last line, and the first and last column."""
_Node = TypeVar("_Node")

_IDLE = {"COPY_FREE_VARS", "EXTENDED_ARG", "MAKE_CELL", "NOP", "PRECALL", "RESUME", "TO_BOOL"}
_GOTOS = {"JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT", "JUMP_FORWARD"}
_EXITS = {"RAISE_VARARGS", "RERAISE", "RETURN_VALUE"}
_NAMING = {*dis.hasname, *dis.haslocal, *dis.hasfree, *dis.hascompare}


@dataclass(eq=False)
class Step:
    """`after` has first the way on, or for a `BRANCH` the way if true. An exception goes to the `handler`."""

    name: str
    argument: Any = None
    span: Span | None = None
    after: list[Step] = field(default_factory=list, repr=False)
    handler: Step | None = field(default=None, repr=False)


class Unreadable(Exception):
    """No tree was found for this bytecode."""

    def __init__(self, construct: str = "a part of it", span: Span | None = None) -> None:
        self.construct, self.span = construct, span


def graph_of(code: CodeType) -> Step:
    """The first step."""
    listing = dis.Bytecode(code)
    parts = {each.offset: (each, _steps_of(each, code)) for each in listing}
    firsts = {offset: steps[0] for offset, (_, steps) in parts.items()}
    steps = [step for _, group in parts.values() for step in group]
    for step, following in itertools.pairwise(steps):
        step.after = [] if step.name in _EXITS else [following]
    for instruction, group in parts.values():
        if instruction.opcode in dis.hasjrel:
            _link(instruction.opname, group, firsts[instruction.argval])
    for entry in listing.exception_entries:  # type: ignore[attr-defined]
        for offset in parts.keys() & range(entry.start, entry.end):
            for step in parts[offset][1]:
                step.handler = firsts[entry.target]
    for step in steps:
        step.after, step.handler = [*map(_past_idle, step.after)], step.handler and _past_idle(step.handler)
    for step in reversed(steps):
        if step.name == "UNARY_NOT" and step.after[0].name == "BRANCH":
            step.name, step.after = "BRANCH", step.after[0].after[::-1]
    return _past_idle(steps[0])


def _steps_of(instruction: dis.Instruction, code: CodeType) -> list[Step]:
    line, last_line, column, last_column = instruction.positions or (None,) * 4
    span = (line, last_line or line, column or 0, last_column or 0) if line else None
    return [Step(name, argument, span) for name, argument in _taken_apart(instruction, code)]


def _taken_apart(instruction: dis.Instruction, code: CodeType) -> list[tuple[str, Any]]:
    name, number, value = instruction.opname, instruction.arg or 0, instruction.argval
    null, negation, branch = ("PUSH_NULL", None), ("UNARY_NOT", None), ("BRANCH", None)
    if name in _IDLE or name in _GOTOS or (name == "END_FOR" and sys.version_info < (3, 13)):
        return [("NOP", None)]
    if name.startswith("POP_JUMP_"):
        return [("LOAD_CONST", None), ("IS_OP", "is"), branch] if name.endswith("_NONE") else [branch]
    match name:
        case "JUMP_IF_TRUE_OR_POP" | "JUMP_IF_FALSE_OR_POP":
            return [("COPY", 1), branch, ("POP_TOP", None)]
        case "IS_OP" | "CONTAINS_OP":
            return [(name, "is" if name == "IS_OP" else "in"), *[negation] * number]
        case "BINARY_OP":
            return [(name, instruction.argrepr)]
        case "RETURN_CONST":
            return [("LOAD_CONST", value), ("RETURN_VALUE", None)]
        case "LOAD_FAST_CHECK":
            return [("LOAD_FAST", value)]
        case "LOAD_FAST_LOAD_FAST" | "STORE_FAST_LOAD_FAST" | "STORE_FAST_STORE_FAST":
            return [(f"{half}_FAST", each) for half, each in zip(name.split("_")[::2], value, strict=True)]
        case "LOAD_GLOBAL" if number & 1:
            return [null, (name, value)]
        case "LOAD_METHOD" | "LOAD_ATTR" if name == "LOAD_METHOD" or (number & 1 and sys.version_info >= (3, 12)):
            return [("LOAD_ATTR", value), null]
        case "CALL_INTRINSIC_1":
            return [(instruction.argrepr.removeprefix("INTRINSIC_"), None)]
    if instruction.opcode in dis.hasconst:
        return [(name, code.co_consts[number])]
    return [
        (
            name,
            None if instruction.opcode in dis.hasjrel else value if instruction.opcode in _NAMING else instruction.arg,
        )
    ]


def _link(name: str, steps: list[Step], target: Step) -> None:
    step = next((each for each in steps if each.name == "BRANCH"), steps[-1])
    if name in _GOTOS:
        step.after = [target]
    else:
        step.after.insert(0 if "IF_TRUE" in name or "IF_NONE" in name else 1, target)


def _past_idle(step: Step) -> Step:
    passed = set()
    while step.name == "NOP" and step not in passed:  # `while True: pass` has nothing else.
        passed.add(step)
        step = step.after[0]
    return step


def in_order(first: _Node, after: Callable[[_Node], Iterable[_Node]]) -> list[_Node]:
    """All that can be reached, in reverse postorder: only the edge that closes a loop leads backwards."""
    finished, seen, path = [], {first}, [(first, iter(after(first)))]
    while path:
        following = next((each for each in path[-1][1] if each not in seen), None)
        if following is None:
            finished.append(path.pop()[0])
        else:
            seen.add(following)
            path.append((following, iter(after(following))))
    return finished[::-1]
