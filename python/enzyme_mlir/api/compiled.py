"""A transformed function, compiled for this machine and callable on NumPy arrays."""

from __future__ import annotations

import functools
import operator
import os
import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from enzyme_mlir.api.arguments import Arguments
from enzyme_mlir.api.customisation import may_be_customised
from enzyme_mlir.api.entries import values
from enzyme_mlir.api.entries.recipe import Interface, Recipe, differentiated
from enzyme_mlir.api.entries.storage import Overlaps
from enzyme_mlir.api.entries.values import Tree
from enzyme_mlir.api.failures import Exceptions, exception_for
from enzyme_mlir.api.instance import Instance
from enzyme_mlir.api.source import Source, in_own_words
from enzyme_mlir.backend.abi import ENTRY
from enzyme_mlir.backend.cache import cached
from enzyme_mlir.backend.calling.executable import Binary, Executable, compile_entry
from enzyme_mlir.backend.settings import Settings
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.native.loader import UnresolvedSymbol
from enzyme_mlir.support.errors import position_of

if TYPE_CHECKING:
    from enzyme_mlir.api.explanation import Explanation


@dataclass(frozen=True)
class _Artifact:
    """What the cache keeps of a compiled recipe."""

    interface: Interface
    mlir: str
    binary: Binary


def _artifact(source: Source, recipe: Recipe) -> _Artifact:
    """Compile a recipe, or find it in the cache.

    The key is usually the program's text. But we cannot tell what a user's rules compute, so with any of those we
    differentiate anew, and the key is the IR that comes of it.
    """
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
        make = functools.partial(_compiler(settings), module, interface.contract, settings, assembly=assembly)
        if not look_up:
            return _Artifact(interface, text, make())
        located = module.get_asm(enable_debug_info=True, assume_verified=True)
        return _Artifact(interface, text, _remembered((located, interface.contract, settings), make))


def _compiler(settings: Settings) -> Callable[..., Binary]:
    if not settings.on_gpu:
        return compile_entry
    from enzyme_mlir.backend.device.entries import compile_device_entry

    return compile_device_entry


def _arranger(tree: Tree) -> Callable[[tuple[Any, ...]], Any]:
    """A function that turns the flat results into the shape of `tree`."""
    if not isinstance(tree, tuple):
        return operator.itemgetter(0)
    if not tree:
        return lambda results: None
    if tree == tuple(range(len(tree))):
        return tuple
    return lambda results: values.rebuild(tree, iter(results))


def load_entry(instance: Instance, recipe: Recipe) -> tuple[_Artifact, Executable]:
    """Compile a recipe, or find it in the cache, and load it."""
    source = instance.source
    artifact = _artifact(source, recipe)
    try:
        if source.choices.settings.on_gpu:
            from enzyme_mlir.api.device.calls import DeviceExecutable

            return artifact, DeviceExecutable(artifact.interface, artifact.binary, instance.globals, source.libraries)
        return artifact, Executable(artifact.binary, instance.globals, source.libraries)
    except UnresolvedSymbol as error:
        declaration = Symbols(source.module).find(error.name)
        error.position = None if declaration is None else position_of(declaration.location)
        raise


class Entry:
    """One function of an executable. The builtin is tried first, and what it declines is converted or refused."""

    def __init__(self, interface: Interface, executable: Executable, exceptions: Exceptions, number: int = 0) -> None:
        self._interface, self._executable, self._exceptions = interface, executable, exceptions
        self._builtin, self._arrange = executable.calls[number], _arranger(interface.tree)

    def __call__(self, *arguments: Any) -> Any:
        results = self._builtin(*arguments)
        if type(results) is not tuple:
            with in_own_words(self._interface.parameter_names, self._interface.language):
                results = self._results(results) if results is not None else self._convert_and_call(arguments)
        return self._arrange(results)

    def _convert_and_call(self, given: Sequence[Any]) -> tuple[Any, ...]:
        arguments = Arguments(self._interface, given)
        variant = self._variant(arguments.overlaps)
        outcome = variant._builtin(*arguments.ready)
        arguments.write_back()
        return variant._results(outcome)

    def _variant(self, overlaps: Overlaps) -> Entry:
        return self

    def _results(self, outcome: tuple[Any, ...] | bytes) -> tuple[Any, ...]:
        if isinstance(outcome, bytes):
            failure = self._executable.failures[outcome]
            position = failure.position or self._interface.position
            raise exception_for(failure.kind, position, failure.message, self._exceptions)
        return outcome


class Compiled(Entry):
    """Call it like a function. Any number of Python threads may do so at once, and they run in parallel."""

    def __init__(self, instance: Instance, recipe: Recipe) -> None:
        self._instance, self._source, self._recipe = instance, instance.source, recipe
        artifact, executable = load_entry(instance, recipe)
        super().__init__(artifact.interface, executable, instance.exceptions)
        self.mlir: str = artifact.mlir
        """The transformed function, in stock MLIR."""
        self._variants: dict[Overlaps, Compiled] = {}

    def _variant(self, overlaps: Overlaps) -> Compiled:
        """The same function, compiled without the promise that these arguments are apart."""
        if overlaps and overlaps not in self._variants:
            self._variants[overlaps] = Compiled(self._instance, replace(self._recipe, overlaps=overlaps))
        return self._variants.get(overlaps, self)

    @property
    def peak_bytes(self) -> int:
        """The most heap memory that the latest call held, beyond its results: tapes and working copies."""
        return self._executable.peak_bytes

    def assembly(self) -> str:
        """The machine code, as text. For a GPU, the PTX of the kernels."""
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
