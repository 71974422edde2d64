"""Translating a call into a function of its own, for a request or a rule that must name one.

The body is translated like the arm of a branch, so it sees all that is known here, and the ledger sees what it does.
Whatever it has used of the function around it then becomes a further parameter:

    grad(lambda q: k * np.sum(q * w))(x)            func @lambda(%q, %k, %w, %n) -> f64

A declared parameter is a new value, even if the caller passes one that is also captured. So an inner derivative is
never confused with an outer one. Arrays are returned as tensors, which nobody has to own.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from mlir import ir

from enzyme_mlir.backend.loops.outlining import inputs_of
from enzyme_mlir.frontend.python.language.state import state
from enzyme_mlir.frontend.python.lifetimes import free_after_last_use
from enzyme_mlir.frontend.python.values.arrays import Array, Storage, allocate, buffer_type
from enzyme_mlir.frontend.python.values.emitter import Scope, Unreachable, emitter, refusal
from enzyme_mlir.frontend.python.values.integers import Size, as_index, from_index, index_value, is_known_in
from enzyme_mlir.frontend.python.values.ledger import may_be_one
from enzyme_mlir.frontend.python.values.loops import fold
from enzyme_mlir.frontend.python.values.scalars import INT, Scalar, cast, dtype_of, is_weak, type_of
from enzyme_mlir.frontend.python.wording import symbol_for
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.cloning import ValueMap, clone
from enzyme_mlir.ir.memrefs import is_buffer, is_contiguous
from enzyme_mlir.ir.symbols import retype
from enzyme_mlir.ir.traversal import body_of, captured_by, is_defined_in, walk
from enzyme_mlir.support.errors import InputError


@dataclass(frozen=True, eq=False)
class Kind:
    """What both sides of a call know of a number or an array that passes between them."""

    dtype: np.dtype
    shape: tuple[Size | None, ...] | None = None
    """None for a number. An extent is None if only the value itself can tell it."""
    is_weak: bool = False
    is_tensor: bool = False

    @staticmethod
    def of(leaf: Any) -> Kind:
        return Kind(dtype_of(leaf), leaf.shape if isinstance(leaf, Array) else None, is_weak(leaf))

    @property
    def by_value(self) -> Kind:
        return replace(self, is_tensor=True)

    @property
    def is_float(self) -> bool:
        return self.dtype.kind in "fc"

    @property
    def type(self) -> ir.Type:
        if self.shape is None:
            return type_of(self.dtype)
        buffer = buffer_type(self.shape, self.dtype)
        return ir.RankedTensorType.get(buffer.shape, buffer.element_type) if self.is_tensor else buffer

    def send(self, leaf: Any) -> ir.Value:
        """A buffer is the array's own, if it has one."""
        if self.shape is None:
            return cast(leaf, self.dtype).value
        if self.is_tensor:
            return self._tensor_of(leaf)
        (storage := leaf.stored().storage).note_read()
        buffer = storage.buffer()
        return buffer if buffer.type == self.type else build.value("memref.cast", [buffer], self.type)

    def _tensor_of(self, array: Array) -> ir.Value:
        def insert(so_far: Scalar, *index: Size) -> Scalar:
            cell = cast(array.at(*index), self.dtype).value
            return Scalar(build.insert(cell, so_far.value, [*map(index_value, index)]), self.dtype)

        sizes = [size for size, fixed in zip(array.shape, self.type.shape, strict=True) if fixed == build.DYNAMIC]
        blank = build.value("tensor.empty", [*map(index_value, sizes)], self.type)
        return fold(array.shape, Scalar(blank, self.dtype), insert).value

    def receive(self, value: ir.Value) -> Any:
        """A buffer is used as it is, and a tensor is copied to a new one."""
        if self.shape is None:
            number = Scalar(value, self.dtype, is_weak=self.is_weak)
            return as_index(number) if self.is_weak and self.dtype == INT else number
        shape = [
            from_index(build.size(value, axis), is_natural=True) if size is None else size
            for axis, size in enumerate(self.shape)
        ]
        if is_buffer(value):
            return Array(Storage(shape, self.dtype, value))
        build.write_tensor(value, (array := allocate(shape, self.dtype)).storage.buffer())
        return array


class Outline:
    """A function whose body is what `run` emits. That takes a leaf for each parameter, and gives a list of leaves.

    It is not complete until it is closed. One that `is_repeated` will be called in a loop.
    """

    def __init__(
        self,
        name: str,
        run: Callable[..., Sequence[Any]],
        parameters: Sequence[Kind],
        results: Sequence[Kind] | None = None,
        *,
        is_repeated: bool = False,
    ) -> None:
        """By default, the `results` are of the kinds that `run` gives."""
        attempt, self.name = emitter(), name
        outer = attempt.scope
        self.function = attempt.symbols.add_function(symbol_for(name), [each.type for each in parameters], [])
        marks.USERS_NAME.put(self.function, ir.StringAttr.get(name))
        self._scope = attempt.new_scope(is_loop=is_repeated, block=body_of(self.function))
        self.always_fails = False
        with attempt.inside(self._scope), attempt.through(attempt.site()), state().tentatively() as changes:
            self._leaves = [*map(Kind.receive, parameters, self._scope.block.arguments)]
            try:
                leaves = run(*self._leaves)
            except Unreachable:
                leaves, self.always_fails = [], True
            self.results = [_seen_from(outer, leaf) for leaf in leaves] if results is None else list(results)
            returned = [kind.by_value.send(leaf) for kind, leaf in zip(self.results, leaves, strict=False)]
            build.op("func.return", returned)
        if changes:
            message = f"'{name}' changes a variable, list or dict of the function around it, which it cannot do here"
            raise refusal(message, "return the new value")
        retype(self.function, build.types_of(returned))
        self._free_own_buffers()
        self._repeated, self.captured = inputs_of(captured_by(self.function))

    def _free_own_buffers(self) -> None:
        own = [buffer for buffer in emitter().owned if is_defined_in(buffer, self.function)]
        free_after_last_use(own)
        for buffer in own:
            del emitter().owned[buffer]

    @property
    def written(self) -> list[int]:
        """The positions of the buffers that it writes, among its parameters and then what it has `captured`."""
        storages = [getattr(leaf, "storage", None) for leaf in self._leaves]
        storages += map(emitter().storages.get, self.captured)
        ledger, span = emitter().ledger, (self._scope.start, self._scope.end)
        return [number for number, each in enumerate(storages) if each and ledger.is_written(each, *span)]

    def operands(self, leaves: Sequence[Any]) -> list[ir.Value]:
        """Those of a call. No two share memory, and those that it writes are contiguous."""
        leaves = [leaf.stored() if isinstance(leaf, Array) else leaf for leaf in leaves]
        operands = [*(Kind.of(own).send(leaf) for own, leaf in zip(self._leaves, leaves, strict=True)), *self.captured]
        storages = [*(getattr(leaf, "storage", None) for leaf in leaves), *map(emitter().storages.get, self.captured)]
        shared = {number: each for number, each in enumerate(storages) if each}
        written, apart = self.written, []
        for (first, one), (second, other) in itertools.combinations(shared.items(), 2):
            if not may_be_one(one, other) or first in written or second in written:
                apart.append((one, other))
            else:
                operands[second] = _copy_of(operands[second])
        require_apart(self.name, apart)
        return [
            _copy_of(each) if number in written and not is_contiguous(each.type) else each
            for number, each in enumerate(operands)
        ]

    def close(self, captured: Sequence[ir.Value] | None = None) -> ir.Operation:
        """Add a parameter for each value that it has captured, or for each of more than those."""
        body, inside = self._scope.block, walk(self.function)[1:]
        values = self.captured if captured is None else captured
        mapping: ValueMap = {value: body.add_argument(value.type, self.function.location) for value in values}
        storages = emitter().storages
        storages |= {parameter: storages[value] for value, parameter in mapping.items() if value in storages}
        with ir.InsertionPoint.at_block_begin(body):
            for op in self._repeated:
                clone(op, mapping)
        for op in inside:
            for position, operand in enumerate(op.operands):
                if operand in mapping:
                    op.operands[position] = mapping[operand]
        retype(self.function)
        return self.function


def captured_by_any(outlines: Sequence[Outline]) -> list[ir.Value]:
    """What to close several functions over, so that they take the same parameters."""
    return list(dict.fromkeys(value for each in outlines for value in each.captured))


def require_apart(name: str, pairs: Sequence[tuple[Storage, Storage]]) -> None:
    """Refuse a call if the two of a pair may be one. Only at the end is it known what the loops around exchange."""
    location = ir.Location.current

    def check() -> None:
        if any(itertools.starmap(may_be_one, pairs)):
            message = f"'{name}' may get one array under two names here, and one of them is written"
            raise InputError(location, message, hint="pass a copy: x.copy()")

    emitter().last_steps.append(check)


def _seen_from(outer: Scope, leaf: Any) -> Kind:
    kind = Kind.of(leaf).by_value
    shape = kind.shape and tuple(size if is_known_in(outer, size) else None for size in kind.shape)
    return replace(kind, shape=shape)


def _copy_of(buffer: ir.Value) -> ir.Value:
    type_ = ir.MemRefType.get(buffer.type.shape, buffer.type.element_type)
    emitter().owned[copy := build.alloc(type_, build.dynamic_sizes(buffer))] = None
    build.copy_cells(buffer, copy)
    return copy
