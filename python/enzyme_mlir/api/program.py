"""Loading a program, and asking for its functions and their derivatives."""

from __future__ import annotations

import functools
import operator
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, TypedDict, TypeVar, Unpack

from mlir import ir

from enzyme_mlir import dialect
from enzyme_mlir.api import implicit
from enzyme_mlir.api.checking.trials import Agreement, check
from enzyme_mlir.api.compiled import Compiled
from enzyme_mlir.api.customisation import snapshot
from enzyme_mlir.api.densities import LogDensity
from enzyme_mlir.api.entries import transformations
from enzyme_mlir.api.entries.batching import Batch
from enzyme_mlir.api.entries.jacobians import Hessian, Jacobian
from enzyme_mlir.api.entries.recipe import Recipe
from enzyme_mlir.api.entries.transformations import Positions, Transformation, as_tuple
from enzyme_mlir.api.files import read_program
from enzyme_mlir.api.instance import Instance
from enzyme_mlir.api.keywords import as_bytes, refuse_unknown
from enzyme_mlir.api.pullbacks import Vjp
from enzyme_mlir.api.source import Choices, Source, compiling, in_own_words
from enzyme_mlir.api.sparse import Mode, SparseDerivative, SparseMatrix
from enzyme_mlir.api.structures.calls import Structured, StructuredSparse, StructuredVjp, call_flat
from enzyme_mlir.api.structures.conventions import Parameters, View
from enzyme_mlir.api.structures.layout import Layout
from enzyme_mlir.backend.calling.globals import Globals
from enzyme_mlir.backend.numpy_symbols import numpy_blas
from enzyme_mlir.backend.settings import Settings
from enzyme_mlir.dialect.verifier import verify
from enzyme_mlir.frontend.flang.names import is_fortran
from enzyme_mlir.interfaces.registry import MODELS, Model
from enzyme_mlir.passes.extensions import load_installed
from enzyme_mlir.support.errors import ArgumentError, InputError

_T = TypeVar("_T")

Selection = int | Sequence[int]
"""Positions of arguments. An `int` gives one derivative, and a sequence a tuple of them."""


class LoadOptions(TypedDict, total=False):
    """The keywords of `load` and `parse`."""

    device: Literal["cpu", "cuda"]
    """`"cuda"` keeps arrays on an NVIDIA GPU, and runs loops there as kernels."""
    strict: bool
    """Round as the program is written: no fused multiply-adds and no reordered sums."""
    threads: bool
    """Let large, independent loops and matrix products run on several threads. On by default."""
    libraries: Sequence[str | os.PathLike[str]]
    """Shared libraries that define the functions which the program only declares."""
    tuned: bool
    """False turns the back end's optimisations off, to check them."""
    plan: bool
    """False tapes every value that the reverse sweep needs, to check the planner."""


class Options(TypedDict, total=False):
    """The keywords of the methods that differentiate."""

    out: Selection
    """Buffer arguments whose final contents are outputs. By default, those that a function with no results writes."""
    strong_zero: bool
    """A zero derivative stays zero against an infinite or NaN factor."""
    max_tape: int | str
    """Bytes that the tape may take, such as `"200MB"`. Loops are checkpointed to fit."""


class SolverOptions(TypedDict, total=False):
    """The keywords of `implicit` and `fixed_point`."""

    method: Literal["gmres", "cg", "bicgstab", "direct", "sparse"]
    """How a derivative solves its linear system."""
    tolerance: float
    """The residual of that system, relative to its right-hand side."""
    max_iterations: int
    """The most products with the Jacobian that it may take."""
    residual_tolerance: float
    """How far from a root the program's own solution may be."""


def load(source: str | os.PathLike[str] | ir.Module, **options: Unpack[LoadOptions]) -> Program:
    """A program from a file of MLIR text, MLIR bytecode, C or Fortran, or from a copy of a module.

    The MLIR may be StableHLO, and the module may be of other bindings, such as jaxlib's.
    """
    if isinstance(source, ir.Module):
        choices = choices_of(options)
        dialect.register(source.context)
        verify(source.operation)
        return Program(Instance(Source.of_module(source.operation.clone(False).operation, choices)))
    if print_ := getattr(getattr(source, "operation", None), "get_asm", None):  # Other bindings have their own MLIR.
        return parse(print_(enable_debug_info=True), filename="<module>", **options)
    if not isinstance(source, str | os.PathLike):
        raise ArgumentError(None, f"load takes a path or an ir.Module, not a {type(source).__name__}")
    path = os.fsdecode(source)
    if ("\n" in path or "func.func" in path) and not os.path.exists(path):
        raise InputError(None, "load takes a path, and this is MLIR text", hint="use parse")
    text, choices = read_program(path), choices_of(options)
    if path.endswith((".c", ".cc", ".cpp", ".cxx")) or is_fortran(path):
        from enzyme_mlir.frontend.clang import python_module as c
        from enzyme_mlir.frontend.flang import python_module as fortran

        import_source = fortran.import_source if is_fortran(path) else c.import_source
        with compiling, in_own_words((), "c"), dialect.new_context(), ir.Location.unknown():
            loaded = Source.of_module(import_source(path).operation.clone(False).operation, choices)
    else:
        loaded = Source.of_text(text, path, choices)
    return Program(Instance(loaded, (os.path.abspath(path),)))


def parse(text: str | bytes, *, filename: str = "<text>", **options: Unpack[LoadOptions]) -> Program:
    """A program from MLIR text. Errors give `filename` as their place."""
    if not isinstance(text, str | bytes):
        raise ArgumentError(None, f"parse takes text, not a {type(text).__name__}", hint="use load for a path")
    data = text.encode(errors="surrogatepass") if isinstance(text, str) else text
    return Program(Instance(Source.of_text(data, os.fsdecode(filename), choices_of(options))))


def choices_of(options: LoadOptions) -> Choices:
    """Check the options, and fill in their defaults."""
    refuse_unknown(options, LoadOptions)
    load_installed()
    tuned, strict, threads = options.get("tuned", True), options.get("strict", False), options.get("threads", True)
    libraries = options.get("libraries", ())
    paths = map(os.fsdecode, [libraries] if isinstance(libraries, str | os.PathLike) else libraries)
    if (device := options.get("device", "cpu")) not in ("cpu", "cuda"):
        hint = "choose among several GPUs with CUDA_VISIBLE_DEVICES" if str(device).startswith("cuda") else None
        raise ArgumentError(None, f"device must be 'cpu' or 'cuda', not {device!r}", hint=hint)
    settings = Settings(tuned, strict, threads, numpy_blas(), on_gpu=device == "cuda")
    return Choices(settings, options.get("plan", True), tuple(paths))


class Program:
    """Each method compiles at once, and returns something to call on NumPy arrays and Python numbers.

    Only `function` ever changes the caller's arrays.
    """

    def __init__(self, instance: Instance, layouts: Mapping[str, Layout] | None = None) -> None:
        self._instance, self._source, self._layouts = instance, instance.source, dict(layouts or {})
        self._compiled: dict[tuple[Recipe, View | None], Any] = {}
        self._rules: dict[str, Model] = {}

    def function(self, name: str) -> Compiled:
        """`f(*args)` gives the results, and writes to buffer arguments in place."""
        return self._compile(self._recipe(name, transformations.Call(), {}), View(self._layout(name)))

    def grad(self, name: str, wrt: Selection = 0, *, has_aux: bool = False, **options: Unpack[Options]) -> Compiled:
        """`f(*args)` gives the gradient of a function whose output is one real number.

        With `has_aux`, the function returns `(output, aux)`, and `f` gives `(gradient, aux)`.
        """
        kind = transformations.GradientAndAux if has_aux or self._layout(name).updates else transformations.Gradient
        return self._compile(*self._derivative(name, kind, wrt, has_aux, options))

    def value_and_grad(
        self, name: str, wrt: Selection = 0, *, has_aux: bool = False, **options: Unpack[Options]
    ) -> Compiled:
        """`f(*args)` gives `(value, gradient)`; with `has_aux`, `((value, aux), gradient)`."""
        return self._compile(*self._derivative(name, transformations.ValueAndGradient, wrt, has_aux, options))

    def jvp(self, name: str, wrt: Selection = 0, *, has_aux: bool = False, **options: Unpack[Options]) -> Compiled:
        """`f(*args, *tangents)`, with a tangent for each of `wrt`, gives `(outputs, their tangents)`, then any aux."""
        return self._compile(*self._derivative(name, transformations.Pushforward, wrt, has_aux, options))

    def vjp(self, name: str, wrt: Selection = 0, *, has_aux: bool = False, **options: Unpack[Options]) -> Any:
        """`f(*args)` gives `(outputs, pullback)`, then any aux. `pullback(*adjoints)` gives the adjoints of `wrt`."""
        kind = Vjp
        if self._source.choices.settings.on_gpu:
            from enzyme_mlir.api.device.pullbacks import DeviceVjp

            kind = DeviceVjp
        recipe, view = self._derivative(name, transformations.Taped, wrt, has_aux, options)
        return self._remembered(kind, lambda *_: StructuredVjp(kind(self._instance, recipe), view), recipe, view)

    def jacobian(
        self,
        name: str,
        wrt: Selection = 0,
        *,
        mode: Literal["forward", "reverse"] | None = None,
        sparse: bool = False,
        has_aux: bool = False,
        **options: Unpack[Options],
    ) -> Any:
        """`f(*args)` gives an array with the axes of the output and then those of the input.

        With `sparse`, it gives a `scipy.sparse.csr_array` with a row for each cell of the output.
        """
        if mode not in (None, "forward", "reverse"):
            raise ArgumentError(None, f"mode must be 'forward', 'reverse' or None, not {mode!r}")
        if sparse:
            return self._sparse(name, wrt, Mode[(mode or "either").upper()], has_aux, options)
        return self._with_any_aux(*self._derivative(name, lambda flat: Jacobian(flat, mode), wrt, has_aux, options))

    def hessian(
        self, name: str, wrt: Selection = 0, *, sparse: bool = False, has_aux: bool = False, **options: Unpack[Options]
    ) -> Any:
        """`f(*args)` gives the Jacobian of the gradient."""
        if sparse:
            return self._sparse(name, wrt, Mode.SYMMETRIC, has_aux, options)
        return self._with_any_aux(*self._derivative(name, Hessian, wrt, has_aux, options))

    def hvp(self, name: str, wrt: Selection = 0, *, has_aux: bool = False, **options: Unpack[Options]) -> Compiled:
        """`f(*args, v)`, with a vector for each of `wrt`, gives the Hessian times `v`."""
        return self._with_any_aux(*self._derivative(name, transformations.HessianProduct, wrt, has_aux, options))

    def batch(self, function: str | Compiled, wrt: Selection | None = None, **options: Unpack[Options]) -> Compiled:
        """`f(*args)` maps a function, or a derivative from this program, over a new leading axis of `wrt`.

        By default every argument has that axis.
        """
        if not isinstance(function, Compiled):
            recipe, view = self._recipe(function, transformations.Evaluate(), options), View(self._layout(function))
            parameters = None if view.is_plain else self._parameters(function)
        elif function._instance is not self._instance or options:
            raise ArgumentError(
                None, "a compiled function to batch must be of this program, and brings its own options"
            )
        elif isinstance(function, Structured):
            recipe, view, parameters = function._recipe, function._view, function._parameters
        else:
            recipe, view, parameters = function._recipe, None, None
        if parameters:
            parameters.layout.refuse_updates("batch", parameters.position)
        inner = transformations.Evaluate() if recipe.transformation.in_place else recipe.transformation
        over = None if wrt is None else as_tuple(_indices("wrt", wrt))
        batch = Batch(inner, parameters.positions(over) if parameters else over)
        return self._compile(replace(recipe, transformation=batch), view)

    def check(
        self,
        name: str,
        *arguments: Any,
        wrt: Selection | None = None,
        has_aux: bool = False,
        **options: Unpack[Options],
    ) -> Agreement:
        """Compare reverse mode, forward mode and finite differences here, by default for every float argument.

        If they part, or one is not finite, raises a `CheckError` that names the op responsible and a cure.
        """
        outline, layout = self._source.outline(name), self._layout(name)
        view = View(layout, () if wrt is None else self._wrt(name, wrt), bool(has_aux))
        positions: tuple[int, ...] | None
        if wrt is not None:
            positions = as_tuple(view.flat_wrt(outline))
        else:
            positions = tuple(i for i in outline.floats if i < len(outline.argument_names) - len(layout.bound)) or None
        evaluation = transformations.VariedOutputs() if view.needs_outputs else transformations.Evaluate()
        recipe = replace(self._recipe(name, evaluation, options), aux=view.flat_aux(outline.position))

        def on_leaves(*leaves: Any) -> Agreement:
            with self._source.in_own_words(name):
                return check(self._compile, recipe, positions, leaves)

        return on_leaves(*arguments) if layout.is_plain else call_flat(on_leaves, self._parameters(name), arguments)

    def implicit(
        self, solver: str, residual: str, *, unknown: int | None = None, **options: Unpack[SolverOptions]
    ) -> Program:
        """A new program, in which the derivative of `solver` comes from the equation `residual` = 0.

        `unknown` is the position of the buffer that the solver writes its solution to, if that is not 0.
        """
        refuse_unknown(options, SolverOptions)
        source = implicit.with_residual(self._source, solver, residual, {"unknown": unknown, **options})
        return Program(Instance(source, self._instance.files), self._layouts)

    def fixed_point(self, name: str, **options: Unpack[SolverOptions]) -> Program:
        """A new program, in which the main loop of a function is differentiated as a fixed-point iteration."""
        refuse_unknown(options, SolverOptions)
        source = implicit.with_fixed_point(self._source, name, options)
        return Program(Instance(source, self._instance.files), self._layouts)

    def log_density(self, model: str) -> LogDensity:
        """`f(choices, *args)` gives the log density of a model made of `impulse.sample` ops, at named choices."""
        return LogDensity(self._instance, model, Program)

    def __reduce__(self) -> tuple[object, ...]:
        return Program, (self._instance, self._layouts)

    @functools.cached_property
    def _flat(self) -> Program:
        """The same functions and globals, called on leaves."""
        return Program(self._instance) if not all(each.is_plain for each in self._layouts.values()) else self

    def _layout(self, name: str) -> Layout:
        outline = self._source.outline(name)
        if name not in self._layouts:
            self._layouts[name] = Layout.plain(outline)
        return self._layouts[name]

    def _parameters(self, name: str) -> Parameters:
        """What turns the user's arguments into those of the flat function."""
        layout, position = self._layout(name), self._source.outline(name).position
        return Parameters(name, position, layout, list(layout.arguments.items()), len(layout.arguments))

    def _derivative(
        self, name: str, kind: Callable[[Positions], Transformation], wrt: Selection, has_aux: bool, options: Options
    ) -> tuple[Recipe, View]:
        outline, view = self._source.outline(name), View(self._layout(name), self._wrt(name, wrt), bool(has_aux))
        recipe = self._recipe(name, kind(view.flat_wrt(outline)), options)
        function = (has_aux and view.layout.with_aux) or name
        return replace(recipe, function=function, aux=view.flat_aux(outline.position)), view

    def _with_any_aux(self, recipe: Recipe, view: View) -> Compiled:
        if view.needs_outputs:
            recipe = replace(recipe, transformation=transformations.WithOutputs(recipe.transformation))
        return self._compile(recipe, view)

    def _sparse(self, name: str, wrt: Selection, mode: Mode, has_aux: bool, options: Options) -> SparseDerivative:
        self._layout(name).refuse_updates("a sparse matrix", self._source.outline(name).position)
        request = self._derivative(name, lambda flat: SparseMatrix(flat, mode), wrt, has_aux, options)
        return self._remembered(SparseDerivative, StructuredSparse, *request)

    def _recipe(self, name: str, transformation: Transformation, options: Options) -> Recipe:
        refuse_unknown(options, Options)
        out = options.get("out")
        buffers = None if out is None else self._buffers(name, as_tuple(_indices("out", out)))
        strong_zero, max_tape = bool(options.get("strong_zero")), as_bytes(options.get("max_tape"))
        return Recipe(name, transformation, buffers, strong_zero, max_tape)

    def _buffers(self, name: str, out: tuple[int, ...]) -> tuple[int, ...]:
        """The flat positions of the buffers in these arguments."""
        outline, spans = self._source.outline(name), self._layout(name).spans
        for position in out:
            if position >= len(spans) or not {*spans[position]} & {*outline.buffers}:
                with self._source.in_own_words(name):
                    raise ArgumentError(outline.position, f"out names argument {position}, which is not a memref")
        return tuple(leaf for position in out for leaf in spans[position] if leaf in outline.buffers)

    def _wrt(self, name: str, wrt: Selection) -> Positions:
        outline, positions = self._source.outline(name), _indices("wrt", wrt)
        count = len(self._layout(name).arguments)
        if not as_tuple(positions) or max(as_tuple(positions)) >= count:
            raise ArgumentError(outline.position, f"wrt={wrt!r} must name some of the {count} arguments of '{name}'")
        return positions

    def _compile(self, recipe: Recipe, view: View | None = None) -> Compiled:
        return self._remembered(Compiled, Structured, recipe, view)

    def _remembered(
        self,
        plain: Callable[[Instance, Recipe], _T],
        structured: Callable[[Instance, Recipe, View], Any],
        recipe: Recipe,
        view: View | None,
    ) -> _T:
        key = recipe, None if view is None or view.is_plain else view
        with compiling, self._source.in_own_words(recipe.function):
            if self._rules != MODELS:
                self._compiled.clear()
            if key not in self._compiled:
                made = structured(self._instance, recipe, key[1]) if key[1] else plain(self._instance, recipe)
                self._compiled[key], self._rules = made, snapshot()
            return self._compiled[key]


def with_layout(program: Program, name: str, layout: Layout) -> Program:
    """A new program, in which the flat function `name` takes and gives trees."""
    outline, names = program._source.outline(name), layout.leaf_names
    assert len(names) == len(outline.argument_names)
    assert layout.result.count + len(layout.updates) == outline.result_count
    instance = replace(program._instance, source=program._source.with_names(name, names), globals=Globals())
    return Program(instance, {**program._layouts, name: layout})


def _indices(keyword: str, selection: Any) -> Positions:
    try:
        is_sequence = hasattr(selection, "__iter__")
        positions = tuple(map(operator.index, selection)) if is_sequence else operator.index(selection)
    except TypeError:
        raise ArgumentError(None, f"{keyword} must be an int or a sequence of ints, not {selection!r}") from None
    if any(position < 0 for position in as_tuple(positions)) or len({*as_tuple(positions)}) < len(as_tuple(positions)):
        raise ArgumentError(None, f"{keyword}={selection!r} must count from 0, and name each argument once")
    return positions
