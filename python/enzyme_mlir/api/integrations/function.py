"""A function as PyTorch and JAX think of one: flat lists of arrays in and out, and no two that share memory."""

from __future__ import annotations

import functools
import hashlib
import itertools
import weakref
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from enzyme_mlir.api.arguments import Arguments, is_float
from enzyme_mlir.api.compiled import Compiled
from enzyme_mlir.api.entries.transformations import Evaluate, Transformation
from enzyme_mlir.api.program import Options, Program
from enzyme_mlir.api.pullbacks import Vjp
from enzyme_mlir.api.structures.conventions import Convention, View
from enzyme_mlir.backend.calling.executable import dtype_of
from enzyme_mlir.support.errors import ArgumentError

Shapes = Callable[..., Sequence[Sequence[int]]]

_serials = itertools.count()
by_label: weakref.WeakValueDictionary[str, Function] = weakref.WeakValueDictionary()


class Function:
    """`parameters` and `result` lead from the user's trees to the flat lists, and back."""

    def __init__(self, program: Program, name: str, result_shapes: Shapes | None, options: Options) -> None:
        self.name, self._program, self._result_shapes = name, program._flat, result_shapes
        self._recipe, self._layout = program._recipe(name, Evaluate(), options), program._layout(name)
        self._layout.refuse_updates("PyTorch or JAX", program._source.outline(name).position)
        evaluate = self._program._compile(self._recipe)
        interface = evaluate._interface
        self.interface = replace(interface, signature=replace(interface.signature, apart=()))
        self.position, self.footprint = interface.position, interface.footprint
        self.on_gpu = program._source.choices.settings.on_gpu
        self._extents = evaluate._executable.result_shapes or [[*(each.shape or ())] for each in interface.outputs]

        convention = Convention(View(replace(self._layout, convert=None)), Evaluate(), interface)
        self.parameters, self.result = convention.parameters, convention.result
        self.argument_types = [dtype_of(each) for each in interface.signature.parameters]
        self.output_types = [dtype_of(each) for each in interface.outputs]
        self.floats = tuple(number for number, dtype in enumerate(self.output_types) if is_float(dtype))

        digest = hashlib.sha256(repr((program._source.key, self._recipe)).encode()).hexdigest()
        self.label = f"{name}.{next(_serials)}.{digest[:12]}"
        """Names it in the frameworks' graphs, which they may cache from one process to the next."""
        by_label[self.label] = self
        self.compile, self.vjp = functools.cache(self._compile), functools.cache(self._vjp)

    def _compile(self, transformation: Transformation, *, strong_zero: bool = False) -> Compiled:
        strong_zero |= self._recipe.strong_zero
        return self._program._compile(replace(self._recipe, transformation=transformation, strong_zero=strong_zero))

    def _vjp(self, wrt: tuple[int, ...]) -> Vjp:
        """Only the reverse sweep learns which outputs have no adjoint. Then only a pure function can run again."""
        recipe, must_be_careful = self._recipe, len(self.floats) > 1 and not self.footprint.is_pure
        options: Any = {"out": recipe.out, "max_tape": recipe.max_tape}
        return self._program.vjp(self.name, wrt, strong_zero=recipe.strong_zero or must_be_careful, **options)

    def checked(self, leaves: Sequence[Any], stand_in: Callable[[Any], Any]) -> list[Any]:
        """Refuse wrong arguments now, and not when a graph runs. Returns each as the framework's array or as NumPy's.

        `stand_in` gives a blank of the same type and shape for an array of the framework, and None for anything else.
        """
        blanks, convert = [*map(stand_in, leaves)], self._layout.convert or (lambda leaf: leaf)
        given = [leaf if blank is None else blank for leaf, blank in zip(leaves, blanks, strict=True)]
        passed = len(leaves) - len(self._layout.bound)
        try:
            ready = Arguments(self.interface, [*map(convert, given[:passed]), *given[passed:]]).ready
        except ArgumentError as error:
            if not self._layout.is_plain:
                self.parameters.restate(error)
            raise
        return [np.array(ready[i]) if blank is None else leaves[i] for i, blank in enumerate(blanks)]

    @property
    def knows_shapes(self) -> bool:
        return self._result_shapes is not None or not any(None in each for each in self._extents[: self._result_count])

    @property
    def _result_count(self) -> int:
        return len(self.output_types) - len(self.interface.out)

    def require_shapes(self) -> None:
        if not self.knows_shapes:
            message = f"'{self.name}' has a result whose size is known only once it has run"
            hint = "pass result_shapes=lambda *argument_shapes: [the shape of each result]"
            raise ArgumentError(self.position, message, hint=hint)

    def output_shapes(self, given: Sequence[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
        """The shapes of the outputs, for arguments of these shapes. A size that is not known is None."""
        extents, buffers = self._extents[: self._result_count], [given[number] for number in self.interface.out]
        if self._result_shapes is None:
            return [*(tuple(given[n[0]][n[1]] if isinstance(n, tuple) else n for n in it) for it in extents), *buffers]
        rest = iter(given)
        shapes = [*map(tuple, self._result_shapes(*(each.rebuild(rest) for each in self._layout.arguments.values())))]
        if len(shapes) != len(extents):
            raise ArgumentError(self.position, f"result_shapes must give {len(extents)} shapes, not {len(shapes)}")
        for number, (shape, output) in enumerate(zip(shapes, self.interface.outputs, strict=False)):
            declared = output.shape or ()
            if len(shape) != len(declared) or any(n not in (None, m) for n, m in zip(declared, shape, strict=True)):
                expected = str(declared).replace("None", "?")
                raise ArgumentError(self.position, f"result_shapes gives {shape} for result {number}, of {expected}")
        return [*shapes, *buffers]

    @property
    def wrong_shape(self) -> ArgumentError:
        return ArgumentError(
            self.position, f"a result of '{self.name}' does not have the shape that result_shapes gave"
        )

    def __repr__(self) -> str:
        return self.name
