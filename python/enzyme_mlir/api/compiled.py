"""A transformed function, compiled for this machine and callable on NumPy arrays."""

from __future__ import annotations

import functools
import operator
import os
import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from enzyme_mlir.api import values
from enzyme_mlir.api.arguments import Arguments
from enzyme_mlir.api.customisation import may_be_customised
from enzyme_mlir.api.instance import Instance
from enzyme_mlir.api.recipe import Interface, Recipe, differentiated
from enzyme_mlir.api.source import Source
from enzyme_mlir.api.storage import Overlaps
from enzyme_mlir.api.values import Tree
from enzyme_mlir.backend.abi import ENTRY
from enzyme_mlir.backend.cache import cached
from enzyme_mlir.backend.executable import Binary, Executable, compile_entry
from enzyme_mlir.backend.loader import UnresolvedSymbol
from enzyme_mlir.support.errors import AllocationError, ArgumentError, ExecutionError, position_of
from enzyme_mlir.support.symbols import Symbols

if TYPE_CHECKING:
    from enzyme_mlir.api.explanation import Explanation

_EXCEPTIONS = {"assertion": ExecutionError, "argument": ArgumentError, "memory": AllocationError}


@dataclass(frozen=True)
class _Artifact:
    interface: Interface
    mlir: str
    binary: Binary


def _artifact(source: Source, recipe: Recipe) -> _Artifact:
    """We cannot tell what a user's rules compute. With any, we differentiate anew and look up what comes of that."""
    if not may_be_customised():
        return _remembered((source.key, recipe), lambda: _compile(source, recipe))
    return _compile(source, recipe, look_up=True)


def _remembered(key: tuple[object, ...], make: Callable[[], Any]) -> Any:
    return pickle.loads(cached(key, lambda: pickle.dumps(make())))


def _compile(source: Source, recipe: Recipe, *, look_up: bool = False, assembly: bool = False) -> _Artifact:
    settings = source.choices.settings
    with differentiated(source, recipe) as (module, interface):
        text = module.get_asm(assume_verified=True)
        Symbols(module).rename(interface.name, ENTRY)
        make = functools.partial(
            compile_entry, module, interface.signature, interface.shared, settings, assembly=assembly
        )
        if not look_up:
            return _Artifact(interface, text, make())
        located = module.get_asm(enable_debug_info=True, assume_verified=True)
        return _Artifact(interface, text, _remembered((located, interface, settings), make))


def _arranger(tree: Tree) -> Callable[[tuple[Any, ...]], Any]:
    """Turns the flat results into the shape of `tree`."""
    if not isinstance(tree, tuple):
        return operator.itemgetter(0)
    if not tree:
        return lambda results: None
    if tree == tuple(range(len(tree))):
        return tuple
    return lambda results: values.rebuild(tree, iter(results))


class Compiled:
    """Call it like a function. Any number of Python threads may do so at once, and they run in parallel."""

    def __init__(self, instance: Instance, recipe: Recipe) -> None:
        self._instance, self._source, self._recipe = instance, instance.source, recipe
        source = instance.source
        artifact = _artifact(source, recipe)
        self._interface: Interface = artifact.interface
        self.mlir: str = artifact.mlir
        """The transformed function, in stock MLIR."""
        try:
            self._executable = Executable(artifact.binary, instance.globals, source.libraries)
        except UnresolvedSymbol as error:
            declaration = Symbols(source.module).find(error.name)
            error.position = None if declaration is None else position_of(declaration.location)
            raise
        self._builtin, self._arrange = self._executable.call, _arranger(self._interface.tree)
        self._variants: dict[Overlaps, Compiled] = {}

    def __call__(self, *arguments: Any) -> Any:
        results = self._builtin(*arguments)
        if type(results) is not tuple:
            results = self._results(results) if results is not None else self._convert_and_call(arguments)
        return self._arrange(results)

    def _convert_and_call(self, given: Sequence[Any]) -> tuple[Any, ...]:
        arguments = Arguments(self._interface, given)
        variant = self._variant(arguments.overlaps) if arguments.overlaps else self
        outcome = variant._builtin(*arguments.ready)
        arguments.write_back()
        return variant._results(outcome)

    def _variant(self, overlaps: Overlaps) -> Compiled:
        """The same function, compiled without the promise that these arguments are apart."""
        if overlaps not in self._variants:
            self._variants[overlaps] = Compiled(self._instance, replace(self._recipe, overlaps=overlaps))
        return self._variants[overlaps]

    def _results(self, outcome: tuple[Any, ...] | bytes) -> tuple[Any, ...]:
        if isinstance(outcome, bytes):
            failure = self._executable.failures[outcome]
            raise _EXCEPTIONS[failure.kind](failure.position or self._interface.position, failure.message)
        return outcome

    @property
    def peak_bytes(self) -> int:
        """The most heap memory that the latest call held, beyond its results: tapes and working copies."""
        return self._executable.peak_bytes

    def assembly(self) -> str:
        """The machine code, as text."""
        return _compile(self._source, self._recipe, assembly=True).binary.code.decode()

    def explain(self) -> Explanation:
        """For each source line, what the reverse sweep has stored, reloaded or recomputed, and the bytes it takes."""
        from enzyme_mlir.api.explanation import explain

        return explain(self._source, self._recipe)

    def export(self, path: str | os.PathLike[str], *, name: str | None = None, portable: bool = False) -> None:
        """Write stock MLIR (`.mlir`), or a shared library (`.so`) or an object file (`.o`) with a C header beside it.

        `name` is the function's in the file. Machine code is for this processor, unless `portable`.
        """
        from enzyme_mlir.api.export import export

        export(self._instance, self._recipe, path, name, portable)

    def __reduce__(self) -> tuple[object, ...]:
        return Compiled, (self._instance, self._recipe)

    def __repr__(self) -> str:
        return f"<compiled {self._interface.name}({', '.join(self._interface.parameter_names)})>"


class Vjp:
    """Call it on the function's arguments, for the outputs and a function from their adjoints to those of `wrt`."""

    def __init__(self, evaluate: Compiled, pullback: Compiled) -> None:
        self._evaluate = evaluate
        self.pullback = pullback
        """Both sweeps in one call, which takes the arguments and then the adjoints."""

    @property
    def mlir(self) -> str:
        return self.pullback.mlir

    def __call__(self, *arguments: Any) -> tuple[Any, Callable[..., Any]]:
        # The pullback runs the function again, so it must see the arguments as they are now.
        saved = Arguments(self._evaluate._interface, arguments).snapshot()
        interface = self.pullback._interface
        count = len(interface.parameter_names) - len(saved)

        def pullback(*adjoints: Any) -> Any:
            if len(adjoints) != count:
                message = f"the pullback takes one adjoint for each float output: {count}, not {len(adjoints)}"
                raise ArgumentError(interface.position, message)
            return self.pullback(*saved, *adjoints)

        return self._evaluate(*saved), pullback
