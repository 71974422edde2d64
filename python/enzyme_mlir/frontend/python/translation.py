"""Translating a function for arguments of these kinds, in as many attempts as it has lessons to learn."""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from mlir import ir

import enzyme_mlir.frontend.python.library  # noqa: F401 (it fills the tables)
from enzyme_mlir.frontend.python.captures import Captures, Guard
from enzyme_mlir.frontend.python.language.channels import two_names
from enzyme_mlir.frontend.python.language.lists import DynamicList
from enzyme_mlir.frontend.python.language.objects import call, perform
from enzyme_mlir.frontend.python.language.state import narrowed, open_container, open_value, state
from enzyme_mlir.frontend.python.lifetimes import free_after_last_use
from enzyme_mlir.frontend.python.parallel import make_loops_parallel
from enzyme_mlir.frontend.python.swaps import unroll_swaps
from enzyme_mlir.frontend.python.values.arrays import Array, Formula, Storage, allocate, buffer_type, describe
from enzyme_mlir.frontend.python.values.assignment import copy_cells
from enzyme_mlir.frontend.python.values.emitter import Emitter, Unreachable, emitting, refusal
from enzyme_mlir.frontend.python.values.integers import SIZE_LIMIT, WORD_LIMIT, Integer, linear
from enzyme_mlir.frontend.python.values.lessons import Lessons, Topic
from enzyme_mlir.frontend.python.values.linear import Linear, Symbol
from enzyme_mlir.frontend.python.values.scalars import (
    INT,
    Scalar,
    cast,
    dtype_of,
    is_constant,
    is_number,
    is_weak,
    type_of,
)
from enzyme_mlir.frontend.python.values.tables import Table
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.symbols import Symbols, retype
from enzyme_mlir.support.signatures import location_of
from enzyme_mlir.support.trees import Opened, Structure, flatten

_MOST_ATTEMPTS = 200
_STACK_FRAMES = 20_000


@dataclass(frozen=True)
class Request:
    """A call to translate. Its arrays and numbers are examples: the result serves all of the same dtypes and ranks."""

    function: Any
    arguments: tuple[Any, ...]
    keywords: Mapping[str, Any]
    name: str = "main"
    """Of the function in the module."""
    may_assume: bool = True
    """False makes code that is slower, but takes all sizes."""
    changing: Collection[str] = ()
    """Captured numbers that are to be passed, and not compiled in: keys of `Translation.numbers`."""
    overlaps: Sequence[Sequence[int]] = ()
    """Groups of the flat parameters that may share memory."""
    unknown: Collection[int] = ()
    """The flat parameters that are integers whose examples say nothing, as under `jax.jit`."""


@dataclass(frozen=True)
class Translation:
    """The function takes the leaves of `(arguments, keywords)` for which `is_passed`, and then what the guard gives.

    The guard takes the Python function and the other leaves. It gives None if the translation does not fit them.
    A call whose sizes do not fit fails with the kind `ASSUMPTION`, before it has done anything.
    """

    module: ir.Module
    parameter_names: list[str]
    result: Structure
    guard: Guard
    numbers: dict[str, Any]
    """The captured numbers that are compiled in, by Python expressions in the guard's `root` and `others`."""
    exceptions: dict[str, type[BaseException]]
    """What to raise for each kind of failure."""
    results: list[type | tuple[int | None, ...]]
    """The class of each flat result that is a number, and the shape that each array has for the examples, if known."""
    written: frozenset[int]
    """The flat parameters that it may write."""
    reshaped: frozenset[int | None]
    """Those that it needs to be in C order, as `reshape` would otherwise copy. None stands for its own arrays."""


def is_passed(leaf: Any) -> bool:
    """Python's booleans are compiled in, like None and text, so that a flag can choose what a function returns."""
    return isinstance(leaf, np.ndarray) or (is_constant(leaf) and not isinstance(leaf, bool))


def translate(request: Request) -> Translation:
    """In the current Context, which must have our dialect. Hold the compiler's lock."""
    lessons = Lessons()
    with _room_to_recurse(), np.errstate(all="ignore"), location_of(request.function):
        for _ in range(_MOST_ATTEMPTS):
            before = lessons.count
            try:
                attempt = _Attempt(request, lessons)
                attempt.run()
            except RecursionError:
                raise refusal("this function nests too deeply to compile", "split it, or use a loop") from None
            except Exception:
                if lessons.count == before:  # Otherwise it may come of what was done before the lesson.
                    raise
            if lessons.count == before:
                return attempt.finish()
            lessons.end_attempt()
        raise refusal("cannot settle the types of this function's variables", "give each one type throughout")


@contextmanager
def _room_to_recurse() -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _STACK_FRAMES))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


class _Attempt:
    def __init__(self, request: Request, lessons: Lessons) -> None:
        self._request, self._module = request, ir.Module.create()
        symbols = Symbols(self._module.operation)
        self._function = symbols.add_function(request.name, [], [])
        self._emitter = Emitter(symbols, self._function, lessons, may_assume=request.may_assume)
        self._captures = Captures(self._parameter, request.changing)
        self._names: list[str] = []
        self._dtypes: list[np.dtype] = []
        self._storages: dict[int, Storage] = {}

    def run(self) -> None:
        with emitting(self._emitter) as emitter:
            state().adopt = self._captures.adopt_constant
            state().adopt_part, state().are_same = self._captures.adopt_part, self._captures.are_same
            state().translated = lambda function: self._captures.closure(function, None)
            body = emitter.new_scope()
            arguments, keywords = self._arguments()
            with emitter.inside(body):
                try:
                    function = self._captures.adopt(self._request.function, "root", self._request.name)
                    leaves, self._result = flattened_result(perform(call, function, arguments, keywords))
                except Unreachable:  # A number, so that a derivative too compiles, and raises the same.
                    leaves, self._result = flattened_result(0.0)
                self._results = [*map(self._returned, leaves)]
                self._kinds = [*map(_kind_of, leaves)]
            emitter.absorb(body)
            self._review()

    def _arguments(self) -> Any:
        leaves, structure = flatten((self._request.arguments, dict(self._request.keywords)), open_node=open_container)
        names, others = _names_of(self._request, structure), [leaf for leaf in leaves if not is_passed(leaf)]
        passed = [
            self._parameter(name, leaf) if is_passed(leaf) else None for name, leaf in zip(names, leaves, strict=True)
        ]
        adopted = (self._captures.adopt(leaf, f"others[{number}]", "an argument") for number, leaf in enumerate(others))
        arguments, keywords = structure.rebuild(next(adopted) if each is None else each for each in passed)
        for argument in (*arguments, *keywords.values()):
            state().new(argument, "a list, dict or object that is an argument of the compiled function")
        return arguments, keywords

    def _parameter(self, name: str, example: Any) -> Any:
        emitter, number = self._emitter, len(self._names)
        dtype = example.dtype if isinstance(example, np.ndarray) else dtype_of(example)
        self._names.append(name)
        self._dtypes.append(dtype)
        is_array = isinstance(example, np.ndarray)
        type_ = (
            buffer_type([None] * example.ndim, dtype)
            if is_array
            else ir.IndexType.get()
            if dtype == INT
            else type_of(dtype)
        )
        value = emitter.prologue.block.add_argument(type_, self._function.location)
        if not is_array:
            return self._integer(value, example) if dtype == INT else Scalar(value, dtype, is_weak=is_weak(example))
        with ir.InsertionPoint(emitter.prologue.block):
            sizes = [build.size(value, axis) for axis in range(example.ndim)]
        shape = [
            Linear.of(Symbol(size, emitter.prologue, SIZE_LIMIT, known))
            for size, known in zip(sizes, example.shape, strict=True)
        ]
        for size in shape:
            emitter.facts.add(size)
        storage = self._storages[number] = Storage([*map(Integer, shape)], dtype, value)
        storage.born, storage.scope = 0, emitter.prologue
        group = next((group for group in self._request.overlaps if number in group), [number])
        storage.root = self._storages[min(group)]
        # Strides of zero mark a blank, which stands for an array that we cannot read.
        is_table = dtype.kind == "i" and example.size > 1 and all(example.strides)
        if is_table and self._request.may_assume and not emitter.lessons.get(Topic.WRITTEN, number):
            emitter.tables[value] = Table(value, example)
        return Array(storage)

    def _integer(self, value: ir.Value, example: Any) -> Integer:
        if abs(int(example)) > WORD_LIMIT:
            raise refusal(f"the argument {self._names[-1]} needs more than 64 bits", "pass a float")
        is_known = len(self._names) - 1 not in self._request.unknown
        symbol = Symbol(value, self._emitter.prologue, WORD_LIMIT, int(example) if is_known else None)
        if self._request.may_assume and is_known and abs(int(example)) <= SIZE_LIMIT:
            self._emitter.assume_within(value, SIZE_LIMIT)
            symbol.limit = SIZE_LIMIT
        return Integer(Linear.of(symbol), is_weak=is_weak(example))

    def _returned(self, leaf: Any) -> ir.Value:
        """The caller gets a buffer of its own for each array."""
        if not isinstance(leaf, Array) and not is_number(leaf):
            raise refusal(f"cannot return {describe(leaf)} from a compiled function", "return arrays and numbers")
        self._dtypes.append(dtype_of(leaf))
        if is_number(leaf):
            return cast(leaf, dtype_of(leaf)).value
        if not leaf.is_whole or leaf.storage.formula or leaf.storage.buffer() not in self._emitter.owned:
            source, leaf = leaf, allocate(leaf.shape, leaf.dtype)
            copy_cells(leaf, source)
        leaf.storage.note_read()
        del self._emitter.owned[leaf.storage.buffer()]
        return leaf.storage.buffer()

    def _review(self) -> None:
        ledger, lessons = self._emitter.ledger, self._emitter.lessons
        for formula in list(ledger.stale_formulas()):
            assert isinstance(formula, Formula)
            formula.must_be_stored()
        for number, storage in self._storages.items():
            if (table := self._emitter.tables.get(storage.buffer())) and table.is_used and ledger.last_write(storage):
                lessons.learn(Topic.WRITTEN, number)
        wrong = list(ledger.wrong_copies([each.root for each in self._storages.values()]))
        for merge in wrong:
            if merge.site is not None:
                lessons.learn_at_least(Topic.BY_REFERENCE, merge.site, merge.level)
        for error in (*ledger.complaints(), *(two_names(merge.location) for merge in wrong)):
            raise error

    def finish(self) -> Translation:
        emitter, function = self._emitter, self._function
        with ir.InsertionPoint(emitter.prologue.block):
            end = build.op("func.return", self._results)
        free_after_last_use(emitter.owned)
        with emitting(emitter):
            for step in emitter.last_steps:
                step()
            make_loops_parallel()
        emitter.finish()
        unroll_swaps(function)
        retype(function, build.types_of(end.operands))  # The ops that gave the results may have been replaced.
        del function.attributes["sym_visibility"]
        names = [ir.DictAttr.get({marks.PARAMETER: ir.StringAttr.get(name)}) for name in self._names]
        function.attributes["arg_attrs"] = ir.ArrayAttr.get(names)
        if unsigned := [number for number, dtype in enumerate(self._dtypes) if dtype.kind == "u"]:
            marks.UNSIGNED.put(function, ir.DenseI64ArrayAttr.get(unsigned))
        captures, ledger = self._captures, emitter.ledger
        numbers = {storage.root: number for number, storage in self._storages.items()}
        return Translation(
            module=self._module,
            parameter_names=self._names,
            result=self._result,
            guard=captures.guard(),
            numbers=captures.numbers,
            exceptions=emitter.exceptions,
            results=self._kinds,
            written=frozenset(number for number, storage in self._storages.items() if ledger.last_write(storage)),
            reshaped=frozenset(map(numbers.get, ledger.reshaped_and_written())),
        )


def _kind_of(result: Any) -> type | tuple[int | None, ...]:
    if isinstance(result, Array):
        return tuple(linear(size).example for size in result.shape)
    number = dtype_of(result).type()
    return type(number.item() if is_weak(result) else number)


def flattened_result(result: Any) -> tuple[list[Any], Structure]:
    """The leaves of what a function returns. None and text are part of the structure."""

    def opened(value: Any) -> Opened:
        found = value.as_result() if isinstance(value, DynamicList) else open_value(value)
        return (found[0], [*map(narrowed, found[1])]) if found else None

    return flatten(narrowed(result), is_static=_is_static, open_node=opened)


def _is_static(leaf: Any) -> bool:
    return leaf is None or isinstance(leaf, str)


def _names_of(request: Request, structure: Structure) -> list[str]:
    """An expression for each leaf of the arguments."""
    code = getattr(request.function, "__code__", None)
    known = code.co_varnames[: code.co_argcount] if code else ()
    names = [*known, *(f"arg{number}" for number in range(len(known), len(request.arguments)))]
    positional, named = structure.children
    pairs = [*zip(names, positional.children, strict=False), *zip(request.keywords, named.children, strict=True)]
    return [path for name, each in pairs for path in each.paths(name)]
