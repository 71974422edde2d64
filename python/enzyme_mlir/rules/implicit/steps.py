"""One trip of a fixed-point loop, as a map from what the loop carries to what it carries next.

At the fixed point the loop's own tests say to stop, but the derivative needs the step that would follow. So in a copy
of the body we take the loop's condition to be true, and work back to the tests that it is made of:

    if |f(x) - x| < tolerance: break              if false: break
    x = f(x)                                      x = f(x)
"""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.cloning import ValueMap, clone_body, create_like, move_regions, replace
from enzyme_mlir.ir.control import CONDITIONALS
from enzyme_mlir.ir.traversal import (
    blocks_in,
    body_of,
    constant_of,
    defining_op,
    find,
    has_uses,
    is_defined_in,
    terminator_of,
)
from enzyme_mlir.libc.callees import Direction, Handle
from enzyme_mlir.libc.fortran import starts_output
from enzyme_mlir.rules.implicit.numbers import Number

_CASTS = ("arith.trunci", "arith.extui", "arith.index_cast", "arith.index_castui")
_UNDEFINED = ("ub.poison", "llvm.mlir.poison", "llvm.mlir.undef")
_EQUAL, _UNEQUAL = 0, 1
"""Predicates of `arith.cmpi`."""


class Trips:
    """An `scf.for` or an `scf.while`. Its *header* is what a trip starts from, with the counter of a `for` first."""

    def __init__(self, loop: ir.Operation) -> None:
        self.loop, self._is_counted = loop, loop.name == "scf.for"
        self._tags: list[ir.Operation] = []
        """Each only holds on to a value, whose op may be built again."""
        self.header = list(body_of(loop).arguments)
        self.initial = [loop.operands[0], *list(loop.operands)[3:]] if self._is_counted else list(loop.operands)

    def run(self, outside: ValueMap) -> tuple[list[ir.Value], list[ir.Value]]:
        """Build the whole loop. Returns its results, and a header from its end followed by each `tag`."""
        operands = [outside[each] for each in self.loop.operands]
        results, count = build.types_of(self.loop.results), len(self.loop.results)
        if self._is_counted:
            copy = create_like(self.loop, operands, results)
            with ir.InsertionPoint(body := build.add_block(copy, build.types_of(self.header))):
                build.op("scf.yield", clone_body(body_of(self.loop), list(body.arguments), dict(outside)))
            lower, upper, step = map(Number, operands[:3])
            last_but_one = lower + ((upper - lower - 1) // step - 1).at_least(0) * step
            return list(copy.results), [last_but_one.value, *copy.results]
        before, after = blocks_in(self.loop)
        tags, mapping = [each.operands[0] for each in self._tags], dict(outside)
        copy = create_like(self.loop, operands, build.types_of([*self.loop.results, *operands, *tags]))
        with ir.InsertionPoint(test := build.add_block(copy, build.types_of(operands), 0)):
            passed = clone_body(before, list(test.arguments), mapping)
            build.op("scf.condition", [*passed, *test.arguments, *(mapping[tag] for tag in tags)])
        with ir.InsertionPoint(body := build.add_block(copy, build.types_of(copy.results), 1)):
            build.op("scf.yield", clone_body(after, list(body.arguments)[:count], dict(outside)))
        return list(copy.results)[:count], list(copy.results)[count:]

    def step(self, header: Sequence[ir.Value], outside: ValueMap) -> list[ir.Value]:
        """Build one trip that does not leave the loop. Returns the next header."""
        returned = clone_body(body_of(self.loop), header, dict(outside))
        if self._is_counted:
            return [build.integer("addi", header[0], outside[self.loop.operands[2]]), *returned]
        assumed: dict[ir.Value, int] = {}
        _assume(returned[0], bool, assumed)
        following = clone_body(body_of(self.loop, 1), returned[1:], dict(outside))
        for test, outcome in assumed.items():
            with ir.InsertionPoint.at_block_begin(ir.InsertionPoint.current.block):
                test.replace_all_uses_with(build.constant(test.type, outcome))
        return following

    def sources(self, value: ir.Value, ends: Container[ir.Value] = ()) -> set[ir.Value]:
        """The values that one in the loop, or a result of it, may be a copy of. The search stops at the `ends`."""
        value = self._unwrapped(value)
        arms = [] if value in ends or not is_defined_in(value, self.loop) else _arms(value)
        return {each for arm in arms for each in self.sources(arm, ends)} if arms else _defined(value)

    def following(self, position: int) -> ir.Value:
        """The value that goes to this position of the next header, on a trip that does not leave the loop."""
        if self._is_counted:
            return self._passed[position - 1] if position else self.header[0]
        assumed: dict[ir.Value, int] = {}
        _assume(terminator_of(body_of(self.loop)).operands[0], bool, assumed)
        value = self._unwrapped(terminator_of(body_of(self.loop, 1)).operands[position])
        while (arm := _taken_arm(value, assumed)) is not None:
            value = self._unwrapped(arm)
        return value

    def alike(self, position: int) -> set[ir.Value]:
        """The values that equal this one of the header, at the fixed point."""
        return {self.header[position], self.following(position)}

    def is_constant(self, value: ir.Value) -> bool:
        """Whether it is a constant, or one that the loop carries until it ends, as clang does a function's result."""
        if value in self.header and self.following(position := self.header.index(value)) == value:
            value = self.initial[position]
        return constant_of(value) is not None or not _defined(value)

    def tag(self, result: ir.Value, position: int) -> None:
        """Have `run` tell whether a result is `alike` this position, or a constant that another exit gives."""
        flag = self._tagged(self._unwrapped(result), position)
        with ir.InsertionPoint(terminator_of(body_of(self.loop))):
            self._tags.append(build.op("arith.andi", [flag, flag], [flag.type]))

    def _tagged(self, value: ir.Value, position: int) -> ir.Value:
        if (is_alike := value in self.alike(position)) or not _arms(value):
            with ir.InsertionPoint.at_block_begin(body_of(self.loop)):
                return build.constant(llvm.integer(1), is_alike)
        choice = value.owner.operation
        flags = [self._tagged(_arms(value)[number], position) for number in range(len(_arms(value)))]
        with ir.InsertionPoint(choice):
            if not len(choice.regions):
                return build.select(choice.operands[0], *flags)
            wider = create_like(choice, list(choice.operands), build.types_of([*choice.results, flags[0]]))
        move_regions(choice, wider)
        for last, flag in zip(map(terminator_of, blocks_in(wider)), flags, strict=True):
            with ir.InsertionPoint(last):
                create_like(last, [*last.operands, flag], [])
            last.erase()
        replace(choice, list(wider.results)[:-1])
        return list(wider.results)[-1]

    def _unwrapped(self, value: ir.Value) -> ir.Value:
        """What was passed to it, if it is a result of the loop or an argument of its second block."""
        owner = value.owner
        if isinstance(owner, ir.Block):
            is_passed = not self._is_counted and owner == body_of(self.loop, 1)
            return self._passed[ir.BlockArgument(value).arg_number] if is_passed else value
        return self._passed[ir.OpResult(value).result_number] if owner.operation == self.loop else value

    @property
    def _passed(self) -> list[ir.Value]:
        return list(terminator_of(body_of(self.loop)).operands)[not self._is_counted :]


def _defined(value: ir.Value) -> set[ir.Value]:
    return set() if getattr(defining_op(value), "name", None) in _UNDEFINED else {value}


def _arms(value: ir.Value) -> list[ir.Value]:
    """What a choice picks from. Of two arms the first is for true, and a switch starts with its default."""
    op = defining_op(value)
    if op is not None and op.name in CONDITIONALS:
        return [terminator_of(block).operands[ir.OpResult(value).result_number] for block in blocks_in(op)]
    is_select = op is not None and op.name in ("arith.select", "llvm.select")
    return list(op.operands)[1:] if op is not None and is_select and op.operands[0].type == llvm.integer(1) else []


def _cases(choice: ir.Operation) -> list[int]:
    """The number that picks each arm but the first."""
    return list(choice.attributes["cases"]) if choice.name == "scf.index_switch" else [0]


def _taken_arm(value: ir.Value, assumed: dict[ir.Value, int]) -> ir.Value | None:
    arms, op = _arms(value), defining_op(value)
    if op is None or not arms or op.name == "affine.if" or (number := _outcome(op.operands[0], assumed)) is None:
        return None
    return arms[_cases(op).index(number) + 1 if number in _cases(op) else 0]


def _outcome(value: ir.Value, assumed: dict[ir.Value, int]) -> int | None:
    """The value of a test or a flag, if the assumptions decide it."""
    if (number := assumed.get(value, constant_of(value))) is not None:
        return abs(int(number)) if value.type == llvm.integer(1) else int(number)
    if (arm := _taken_arm(value, assumed)) is not None:
        return _outcome(arm, assumed)
    op = defining_op(value)
    if op is None or op.name not in (*_CASTS, "arith.andi", "arith.ori", "arith.xori", "arith.cmpi"):
        numbers = {_outcome(arm, assumed) for arm in _arms(value) if _defined(arm)}
        return numbers.pop() if len(numbers) == 1 else None
    first, *others = operands = [_outcome(operand, assumed) for operand in op.operands]
    if op.name in _CASTS:
        return first
    if op.name in ("arith.andi", "arith.ori") and value.type == llvm.integer(1):
        decisive = int(op.name == "arith.ori")
        return decisive if decisive in operands else None if None in operands else 1 - decisive
    predicate = op.attributes["predicate"].value if op.name == "arith.cmpi" else None
    if None in operands or not (
        predicate in (_EQUAL, _UNEQUAL) or (op.name == "arith.xori" and value.type == llvm.integer(1))
    ):
        return None
    return int((first == others[0]) == (predicate == _EQUAL))


def _may_be(value: ir.Value, allowed: Callable[[int], bool]) -> bool:
    if (number := constant_of(value)) is not None:
        return allowed(int(number))
    arms = _arms(value)
    return any(_may_be(arm, allowed) for arm in arms) if arms else bool(_defined(value))


def _assume(value: ir.Value, allowed: Callable[[int], bool], assumed: dict[ir.Value, int]) -> None:
    """Note the outcomes of the tests without which `value` could not be one of the `allowed` numbers."""
    op = defining_op(value)
    name, operands = (op.name, list(op.operands)) if op is not None else ("", [])
    is_decided = value.type == llvm.integer(1) and allowed(0) != allowed(1)
    if name == "arith.constant":
        return
    if is_decided:
        assumed[value] = int(allowed(1))
    other = constant_of(operands[1]) if len(operands) == 2 else None
    arms = _arms(value)
    possible = [number for number, arm in enumerate(arms) if _may_be(arm, allowed)]
    if name in _CASTS:
        _assume(operands[0], allowed, assumed)
    elif is_decided and name == ("arith.andi" if allowed(1) else "arith.ori"):
        for operand in operands:
            _assume(operand, allowed, assumed)
    elif is_decided and name == "arith.xori" and other:
        _assume(operands[0], lambda number: allowed(int(not number)), assumed)
    elif is_decided and name == "arith.cmpi" and other is not None:
        if (predicate := value.owner.attributes["predicate"].value) in (_EQUAL, _UNEQUAL):
            _assume(operands[0], lambda number: allowed(int((number == other) == (predicate == _EQUAL))), assumed)
    elif len(possible) == 1 and name != "affine.if":
        (taken,) = possible
        cases = _cases(value.owner.operation)
        _assume(operands[0], lambda number: number == cases[taken - 1] if taken else number not in cases, assumed)
        _assume(arms[taken], allowed, assumed)


def silence(function: ir.Operation) -> None:
    """Erase the reports of progress from a function that the derivative will run many times."""
    for op in reversed(find(function, "vector.print", "llvm.call")):
        if _reports(op) and not any(map(has_uses, op.results)):
            op.erase()


def _reports(op: ir.Operation) -> bool:
    """Whether the op only writes to a terminal or a file, or belongs to a statement of Fortran that does."""
    if op.name == "vector.print" or (callee := libc.called_by(op)).only_prints:
        return True
    names = [
        llvm.callee_of(each) or ""
        for each in (op, *map(defining_op, list(op.operands)[:1]))
        if each is not None and each.name == "llvm.call"
    ]
    is_to_stream = (
        callee.text is not None
        and callee.text.direction is Direction.OUT
        and callee.text.handle in (Handle.FILE, Handle.OUTPUT_STREAM)
    )
    return is_to_stream or any(map(starts_output, names))
