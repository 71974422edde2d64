"""The log density of a probabilistic model, as a compiled function of named choices."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from enzyme_mlir.api.entries.recipe import Recipe
from enzyme_mlir.api.entries.transformations import Evaluate
from enzyme_mlir.api.instance import Instance
from enzyme_mlir.api.source import Source
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.support.errors import ArgumentError

if TYPE_CHECKING:
    from enzyme_mlir.api.compiled import Compiled
    from enzyme_mlir.api.program import Program


class LogDensity:
    """`density(choices, *arguments)` sums the scores of a model whose every choice is taken from `choices`.

    The arguments are the model's, without the random state.
    """

    def __init__(self, instance: Instance, model: str, program: type[Program]) -> None:
        from enzyme_mlir.probabilistic.densities import define_density

        source = instance.source
        outline = source.outline(model)
        with source.working_copy() as module, Symbols(module)[model].location:
            function, names = define_density(Symbols(module), model)
            self._name, derived = name_of(function), Source.of_module(module, source.choices)
        spellings = [*names, *outline.argument_names[1:]]
        derived.outlines[self._name] = replace(derived.outline(self._name), argument_names=spellings)
        self._program, self._position = program(replace(instance, source=derived)), outline.position
        self._gradients: dict[tuple[str, ...], Compiled] = {}
        self._value = self._program._compile(Recipe(self._name, Evaluate(), out=()))
        self.choices: tuple[str, ...] = tuple(names)
        """Their names, in the order of the text."""

    def __call__(self, choices: Mapping[str, Any], *arguments: Any) -> Any:
        return self._value(*self._ordered(choices), *arguments)

    def value_and_grad(
        self, choices: Mapping[str, Any], *arguments: Any, wrt: str | Sequence[str] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Also gives the gradient for each choice in `wrt`, by default all. It compiles on first use."""
        names = self.choices if wrt is None else (wrt,) if isinstance(wrt, str) else tuple(wrt)
        if names not in self._gradients:
            self._refuse_unknown(names)
            self._gradients[names] = self._program.value_and_grad(self._name, [*map(self.choices.index, names)])
        value, gradients = self._gradients[names](*self._ordered(choices), *arguments)
        return value, dict(zip(names, gradients, strict=True))

    def _ordered(self, choices: Mapping[str, Any]) -> list[Any]:
        if not isinstance(choices, Mapping):
            raise ArgumentError(self._position, "the first argument must map the name of each choice to its value")
        if len(choices) != len(self.choices) or any(name not in choices for name in self.choices):
            self._refuse_unknown(list(choices))
            missing = ", ".join(repr(name) for name in self.choices if name not in choices)
            raise ArgumentError(self._position, f"no value is given for {missing}")
        return [choices[name] for name in self.choices]

    def _refuse_unknown(self, names: Sequence[str]) -> None:
        for name in names:
            if name not in self.choices:
                hint = f"it has {', '.join(map(repr, self.choices))}"
                raise ArgumentError(self._position, f"the model has no choice {name!r}", hint=hint)
