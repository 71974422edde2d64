"""A module of ours from a jaxpr. JAX lowers it, and each rule that it calls, as a StableHLO module apart."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
from jax.extend import source_info_util
from mlir import ir

from enzyme_mlir.backend.failures import require
from enzyme_mlir.frontend.jax.callees import Callee, Function, example
from enzyme_mlir.frontend.jax.rules import ORDERS, Marker
from enzyme_mlir.frontend.stablehlo import functions
from enzyme_mlir.frontend.stablehlo.arrays import Array
from enzyme_mlir.frontend.stablehlo.graph import Graphs, Op
from enzyme_mlir.frontend.stablehlo.indices import Number, equal, less
from enzyme_mlir.frontend.stablehlo.lowering import Packing, run
from enzyme_mlir.frontend.stablehlo.ops.shapes import as_scalar
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of, find
from enzyme_mlir.support.errors import ArgumentError, EnzymeError

source_info_util.register_exclusion(str(Path(__file__).parents[2]))  # No line of ours is the user's.

_HINT = 'pass mode="reverse" to jacobian'


WITH_AUX = "main_with_aux"


def link(jaxpr: Any, outputs: int | None = None) -> ir.Module:
    """The function `main` takes and gives tensors, and numbers in place of those of rank 0.

    Results after the first `outputs` may be auxiliary. If that could spare part of a rule, `WITH_AUX` does without it.
    """
    module, marker = ir.Module.create(), Marker()
    linker = _Linker(Symbols(module.operation), marker)

    def entry(wanted: tuple[bool, ...] | None) -> Function:
        return lambda *given: marker.across_boundary(marker.marked(jaxpr, 0, wanted)(*marker.across_boundary(given)))

    linker.define("main", entry(None), jaxpr.in_avals, is_entry=True)
    if outputs is not None and marker.has_rule_of_several_results:
        wanted = tuple(number < outputs for number in range(len(jaxpr.out_avals)))
        linker.define(WITH_AUX, entry(wanted), jaxpr.in_avals, is_entry=True)
    functions.finish(module)
    return module


class _Linker:
    def __init__(self, symbols: Symbols, marker: Marker) -> None:
        self._symbols, self._marker = symbols, marker

    def define(self, name: str, function: Function, avals: Sequence[Any], *, is_entry: bool = False) -> ir.Operation:
        """Add a function, and all that it calls. If that fails, the function is not left behind."""
        traced = jax.jit(function, keep_unused=True).trace(*map(example, avals))
        graphs = Graphs(traced.lower(lowering_platforms=("cpu",)).compiler_ir())
        source = graphs.read(graphs.symbols["main"])
        (block,) = source.blocks
        sizes = len(block.arguments) - len(avals)  # JAX passes the symbolic sizes first.
        takes, gives = (Packing(each, only_scalars=is_entry) for each in (block.arguments[sizes:], block.end.operands))
        defined = self._symbols.add_function(name, takes.types, gives.types)
        try:
            with ir.InsertionPoint(body := body_of(defined)):
                arrays = takes.unpack(body.arguments)
                results = run(block, [*_sizes(source, avals, arrays), *arrays])
                build.op("func.return", gives.pack(results))
            for call in find(defined, "func.call"):
                self._define_callee(call.attributes["callee"].value)
        except Exception:
            self._symbols.erase(defined)
            raise
        if is_entry:
            del defined.attributes["sym_visibility"]
            functions.mark_unsigned(defined, source, sizes)
        return defined

    def _define_callee(self, name: str) -> None:
        if self._symbols.find(name) is not None:
            return
        callee, order = self._marker.callees[name]
        defined = self.define(name, callee.function, callee.operands)
        given = {role: self._rule(name, role, callee, order) for role in ("forward", "augment", "reverse")}
        marks.DERIVATIVES.put(defined, ir.DictAttr.get(given))

    def _rule(self, name: str, role: str, callee: Callee, order: int) -> ir.Attribute:
        """A function, or the reason why there is none. That is an error only if a derivative needs the function."""
        if order == ORDERS and role != "forward":
            return ir.StringAttr.get(f"a second derivative through {callee.label} must be forward mode over the first")
        try:
            jaxpr = getattr(callee, role)
            self.define(f"{name}_{role}", self._marker.marked(jaxpr, order), jaxpr.in_avals)
        except Exception as error:  # The user's own rule has run, and may have raised anything.
            return ir.StringAttr.get(_reason(callee, role, error))
        return ir.FlatSymbolRefAttr.get(f"{name}_{role}")


def _reason(callee: Callee, role: str, error: Exception) -> str:
    cause = error.message if isinstance(error, EnzymeError) else next(iter(str(error).splitlines()), repr(error))
    if role == "forward" and callee.has_only_reverse:
        return f"{callee.label} has no forward mode, as its rule cannot be transposed ({cause}); {_HINT}"
    return f"cannot keep JAX's {'forward' if role == 'forward' else 'reverse'}-mode rule of {callee.label}: {cause}"


def _sizes(source: Op, avals: Sequence[Any], arrays: Sequence[Array]) -> list[Array]:
    """The symbolic sizes that a function takes first. Each is read off an argument, and held against the others."""
    found: dict[str, Number] = {}
    for aval, array in zip(avals, arrays, strict=True):
        for symbol, extent in zip(aval.shape, array.shape, strict=False):
            if not isinstance(symbol, int):
                _require(found, str(symbol), extent)
    sizes = []
    for value, attributes in zip(
        source.blocks[0].arguments[: -len(avals) or None], source.attributes.get("arg_attrs", ()), strict=False
    ):
        if (symbol := attributes["jax.global_constant"].value) not in found:
            raise ArgumentError(None, f"the symbolic size '{symbol}' must be the whole of an argument's axis")
        sizes.append(as_scalar(found[symbol], str(value.dtype)))
    return sizes


def _require(found: dict[str, Number], symbol: str, extent: Number) -> None:
    if symbol in found:
        require(equal(found[symbol], extent), "argument", f"the axes of size '{symbol}' must be equally long")
    else:
        require(less(0, found.setdefault(symbol, extent)), "argument", f"the size '{symbol}' must be at least 1")
