"""`from_jax`: a program from a function of JAX."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from enzyme_mlir import dialect
from enzyme_mlir.api.integrations import require
from enzyme_mlir.api.program import LoadOptions, Program, load, with_layout
from enzyme_mlir.api.source import compiling
from enzyme_mlir.api.structures.layout import Layout
from enzyme_mlir.api.structures.pytrees import open_pytree
from enzyme_mlir.support.errors import ArgumentError
from enzyme_mlir.support.signatures import argument_names, location_of
from enzyme_mlir.support.trees import Structure, flatten

_NARROWER = {np.float64: np.float32, np.complex128: np.complex64, np.int64: np.int32, np.uint64: np.uint32}


def from_jax(
    function: Callable[..., Any],
    *examples: Any,
    dynamic: Mapping[int, int | Sequence[int]] | None = None,
    **options: Unpack[LoadOptions],
) -> Program:
    """A program whose function `main` is `function`, for arguments like the `examples`, with JAX's own derivatives.

    `dynamic` gives, for the position of an argument, the axes whose lengths may change from call to call.
    """
    jax = require("jax")
    from enzyme_mlir.frontend.jax.linking import WITH_AUX, link

    if not callable(function):
        raise ArgumentError(None, f"from_jax takes a function, not a {type(function).__name__}")
    trees = [_flatten(example) for example in examples]
    results: list[Structure] = []

    def on_leaves(*leaves: Any) -> list[Any]:
        remaining = iter(leaves)
        arguments = [structure.rebuild(remaining) for _, structure in trees]
        returned, structure = _flatten(function(*jax.tree.map(lambda leaf: leaf, arguments)))  # JAX sorts a dict.
        results.append(structure)
        return returned

    jaxpr = jax.make_jaxpr(on_leaves)(*_with_symbolic_sizes([leaves for leaves, _ in trees], dynamic or {}))
    if any(isinstance(constant, jax.core.Tracer) for constant in jaxpr.consts):
        hint = "pass that value as an argument, and call from_jax outside jit and grad"
        raise ArgumentError(None, "the function closes over a value that JAX is tracing", hint=hint)
    with compiling, dialect.new_context(), location_of(function):
        parts = results[0].children
        program = load(link(jaxpr, parts[0].count if len(parts) == 2 else None), **options)
    arguments = dict(zip(argument_names(function, len(trees)), (structure for _, structure in trees), strict=True))
    with_aux = WITH_AUX if WITH_AUX in program._source.outlines else None
    layout = Layout(arguments, results[0], convert=_AsJaxDoes(jax.config.jax_enable_x64), with_aux=with_aux)
    return with_layout(program, "main", layout)


def _flatten(tree: Any) -> tuple[list[Any], Structure]:
    def is_static(leaf: Any) -> bool:
        return not (isinstance(leaf, numbers.Number) or (hasattr(leaf, "dtype") and hasattr(leaf, "shape")))

    return flatten(tree, is_static=is_static, open_node=open_pytree)


def _with_symbolic_sizes(arguments: Sequence[list[Any]], dynamic: Mapping[int, int | Sequence[int]]) -> list[Any]:
    """All the leaves. Dynamic axes that are equally long in the examples get one symbol."""
    jax = require("jax")
    if unknown := [position for position in dynamic if position not in range(len(arguments))]:
        raise ArgumentError(None, f"dynamic names argument {unknown[0]!r}, and there are {len(arguments)} examples")
    scope, symbols = jax.export.SymbolicScope(), {}  # type: ignore[var-annotated]

    def symbolic(leaf: Any, position: int) -> Any:
        shape, axes = list(np.shape(leaf)), dynamic[position]
        for axis in [axes] if isinstance(axes, int) else axes:
            if axis not in range(-len(shape), len(shape)):
                raise ArgumentError(
                    None, f"dynamic names axis {axis!r} of argument {position}, of shape {np.shape(leaf)}"
                )
            name = symbols.setdefault(np.shape(leaf)[axis], f"n{len(symbols)}")
            (shape[axis],) = jax.export.symbolic_shape(name, scope=scope)
        return jax.ShapeDtypeStruct(shape, jax.typeof(leaf).dtype)

    return [symbolic(leaf, n) if n in dynamic else leaf for n, leaves in enumerate(arguments) for leaf in leaves]


@dataclass(frozen=True)
class _AsJaxDoes:
    """Takes a leaf as a function under `jax.jit` would: without `jax_enable_x64`, 64 bits are cut to 32."""

    has_x64: bool

    def __call__(self, leaf: Any) -> Any:
        if not hasattr(leaf, "dtype"):
            return leaf
        if str(leaf.dtype).startswith("key<"):
            leaf = require("jax.random").key_data(leaf)
        array = np.asarray(leaf)
        return array if self.has_x64 else array.astype(_NARROWER.get(array.dtype.type, array.dtype), copy=False)
