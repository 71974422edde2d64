"""Refusing an array that is too short for the function, at no cost inside its loops.

Nothing in `memref<?xf64>` says that two arguments must be equally long; only the loops do. So the entry follows the
function through the first iteration of every loop, and again through the last, computing indices and nothing else.
Where an index needs no data from memory, the function is sure to use it, and it must lie within the array. The check
can miss a fault, never invent one.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.backend.failures import require
from enzyme_mlir.support import build, native
from enzyme_mlir.support.cloning import clone_with
from enzyme_mlir.support.pipelines import run_passes
from enzyme_mlir.support.symbols import Symbols, has_body, name_of
from enzyme_mlir.support.traversal import blocks_in, body_of, constant_of, ops_in

_ARRAY_OPERAND = {"memref.load": 0, "memref.store": 1, "tensor.extract": 0, "tensor.insert": 1}
_MOST_OPS, _DEEPEST = 2000, 40


@dataclass
class _Verdict:
    """On the indices that are used along one axis of one argument."""

    holds: ir.Value
    location: ir.Location


class _Follower:
    def __init__(self, symbols: Symbols, arguments: Sequence[ir.Value]) -> None:
        self._symbols, self._arguments = symbols, list(arguments)
        self._without_affine: dict[str, ir.Operation] = {}
        self.verdicts: dict[tuple[int, int], _Verdict] = {}

    def follow(self, function: ir.Operation, *, to_the_end: bool) -> None:
        self._budget, self._to_the_end = _MOST_OPS, to_the_end
        self._function(function, self._arguments, _true(), 0)

    def _function(
        self, function: ir.Operation, arguments: Sequence[ir.Value | None], runs: ir.Value, depth: int
    ) -> None:
        if (name := name_of(function)) not in self._without_affine:
            self._without_affine[name] = function.clone(False).operation
            run_passes(self._without_affine[name], "lower-affine")
        body = body_of(self._without_affine[name])
        pairs = zip(body.arguments, arguments, strict=True)
        self._block(body, {parameter: given for parameter, given in pairs if given is not None}, runs, depth)

    def _block(self, block: ir.Block, known: dict[ir.Value, ir.Value], runs: ir.Value, depth: int) -> None:
        """`known` gives the entry's value for one of the function's, and `runs` says whether the block is reached."""
        for op in ops_in(block) if depth < _DEEPEST else ():
            self._budget -= 1
            if self._budget < 0:
                return
            operands = [known.get(operand) for operand in op.operands]
            if op.name in _ARRAY_OPERAND:
                self._access(op, operands[_ARRAY_OPERAND[op.name] :], runs)
            elif op.name == "scf.for" and "unsignedCmp" not in op.attributes:
                self._loop(op, operands[:3], known, runs, depth)
            elif op.name == "scf.parallel":
                self._loop(op, operands[: 3 * len(body_of(op).arguments)], known, runs, depth)
            elif op.name == "scf.if" and operands[0] is not None:
                for number, branch in enumerate(blocks_in(op)):
                    taken = build.integer("xori", operands[0], number)
                    self._block(branch, known, _and_then(runs, taken), depth + 1)
            elif op.name == "func.call" and has_body(callee := self._symbols[op.attributes["callee"].value]):
                if any(operand is not None and isinstance(operand.type, ir.ShapedType) for operand in operands):
                    self._function(callee, operands, runs, depth + 10)
            elif op.name in ("memref.cast", "tensor.cast") and operands[0] is not None:
                known[op.result] = operands[0]
            elif all(operand is not None for operand in operands) and _computes_index(op):
                known.update(zip(op.results, clone_with(op, known.get).results, strict=True))

    def _loop(
        self, op: ir.Operation, bounds: list[ir.Value], known: dict[ir.Value, ir.Value], runs: ir.Value, depth: int
    ) -> None:
        if any(bound is None for bound in bounds):
            return
        count = len(bounds) // 3
        for number, counter in enumerate(list(body_of(op).arguments)[:count]):
            start, stop, step = bounds[number::count]
            known[counter] = _last_counter(start, stop, step) if self._to_the_end else start
            runs = _and_then(runs, build.compare("slt", start, stop))
        self._block(body_of(op), known, runs, depth + 1)

    def _access(self, op: ir.Operation, operands: list[ir.Value | None], runs: ir.Value) -> None:
        array, *indices = operands
        if array is None:
            return
        for axis, index in enumerate(indices):
            if index is not None:
                key = self._arguments.index(array), axis
                verdict = self.verdicts[key] = self.verdicts.get(key) or _Verdict(_true(), op.location)
                fits = build.compare("ult", index, build.size(array, axis))
                verdict.holds = build.select(runs, _and_then(verdict.holds, fits), verdict.holds)


def _true() -> ir.Value:
    return build.constant(ir.IntegerType.get_signless(1), 1)


def _last_counter(start: ir.Value, stop: ir.Value, step: ir.Value) -> ir.Value:
    span = build.integer("subi", build.integer("subi", stop, start), 1)
    slack = build.integer("remui", span, build.integer("maxsi", step, 1))
    return build.integer("addi", start, build.integer("subi", span, slack))


def _and_then(runs: ir.Value, condition: ir.Value) -> ir.Value:
    """A select, since a condition in code that is not reached may be poison."""
    return build.select(runs, condition, runs)


def _computes_index(op: ir.Operation) -> bool:
    if op.name in ("memref.dim", "tensor.dim"):
        return constant_of(op.operands[1]) is not None
    is_integer = len(op.results) == 1 and isinstance(op.result.type, ir.IndexType | ir.IntegerType)
    return is_integer and op.name.startswith("arith.") and native.is_pure(op)


def require_bounds(
    symbols: Symbols, function: ir.Operation, arguments: Sequence[ir.Value], names: Sequence[str]
) -> None:
    """Build the checks, on values that are about to be passed to `function`."""
    if not any(isinstance(argument.type, ir.ShapedType) for argument in arguments):
        return
    follower = _Follower(symbols, arguments)
    follower.follow(function, to_the_end=True)
    follower.follow(function, to_the_end=False)
    for (position, axis), verdict in follower.verdicts.items():
        with verdict.location:
            message = f"argument {position} ({names[position]}) is indexed out of bounds, along axis {axis}"
            require(verdict.holds, "argument", message)
