"""`vjp` on a GPU. No tape is kept: the pullback runs the function again, on copies of its arguments."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from enzyme_mlir.api.compiled import Compiled
from enzyme_mlir.api.device.calls import DeviceArguments
from enzyme_mlir.api.entries import transformations
from enzyme_mlir.api.entries.recipe import Recipe
from enzyme_mlir.api.instance import Instance
from enzyme_mlir.api.pullbacks import Pullback, Vjp
from enzyme_mlir.support.errors import InputError


class DeviceVjp(Vjp):
    def __init__(self, instance: Instance, recipe: Recipe) -> None:
        self._instance, self._recipe = instance, recipe
        self._evaluate = Compiled(instance, replace(recipe, transformation=transformations.Evaluate()))
        self._interface = replace(self._evaluate._interface, name=self.pullback._interface.name)
        self._executable = self.pullback._executable
        if not self._interface.footprint.is_pure:
            message = f"on a GPU, vjp runs '{recipe.function}' twice, but it uses or changes more than its arguments"
            raise InputError(self._interface.position, message, hint="use grad, or pass its globals as arguments")

    def __call__(self, *arguments: Any) -> tuple[Any, Pullback]:
        outputs = self._evaluate(*arguments)
        return outputs, _Repeating(self, DeviceArguments(self._interface, arguments).snapshot())

    def __reduce__(self) -> tuple[object, ...]:
        return DeviceVjp, (self._instance, self._recipe)


class _Repeating(Pullback):
    def __init__(self, vjp: Vjp, arguments: list[Any]) -> None:
        self._vjp, self._arguments = vjp, arguments

    def __call__(self, *adjoints: Any) -> Any:
        return self._vjp.pullback(*self._arguments, *adjoints)
