"""A numerical test of one rule, in a function that is made for it."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from mlir import ir

from enzyme_mlir import dialect
from enzyme_mlir.api.checking.trials import Agreement
from enzyme_mlir.api.program import load
from enzyme_mlir.backend.abi import ELEMENTS
from enzyme_mlir.interfaces.registry import MODELS
from enzyme_mlir.ir import build
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import body_of
from enzyme_mlir.support.errors import ArgumentError, from_mlir

_SPELLINGS = {element.dtype: spelling for spelling, element in ELEMENTS.items() if spelling != "index"}


def check_rule(
    name: str,
    *arguments: Any,
    signature: str | None = None,
    attributes: Mapping[str, str] | None = None,
    libraries: Sequence[str | os.PathLike[str]] = (),
) -> Agreement:
    """`Program.check` for one op, or for an external `@function`, on these operands.

    `signature` is a function type, such as `"(memref<?xf64>, index) -> ()"`. By default arrays are tensors, and the one
    result has the type of the first operand. The values of `attributes` are in MLIR's syntax.
    """
    if name not in MODELS:
        raise ArgumentError(None, f"no rule is registered for '{name}'")
    origin = MODELS[name].origin
    with dialect.new_context(), ir.Location.file(origin.file, origin.line, 1) if origin else ir.Location.unknown():
        try:
            type_ = _type_for(arguments) if signature is None else ir.Type.parse(signature)
            parsed = {key: ir.Attribute.parse(text) for key, text in (attributes or {}).items()}
        except ir.MLIRError as error:
            raise ArgumentError(
                None, f"cannot read the signature or an attribute: {from_mlir(error).message}"
            ) from None
        if not isinstance(type_, ir.FunctionType):
            raise ArgumentError(None, f"the signature must be a function type, not {type_}")
        module = ir.Module.create()
        symbols = Symbols(module.operation)
        function = symbols.add_function(f"test of {name}", type_.inputs, type_.results)
        with ir.InsertionPoint(body_of(function)):
            operands = list(body_of(function).arguments)
            if name.startswith("@"):
                results = symbols.call(name[1:], operands, type_.results)
            elif ir.Context.current.is_registered_operation(name):
                results = list(build.op(name, operands, type_.results, **parsed).results)
            else:
                raise ArgumentError(None, f"no dialect has the op '{name}'", hint="define it with add_dialect")
            build.op("func.return", results)
    return load(module, libraries=libraries).check(name_of(function), *arguments)


def _type_for(arguments: Sequence[Any]) -> ir.Type:
    types = []
    for array in map(np.asarray, arguments):
        if array.dtype.name not in _SPELLINGS:
            raise ArgumentError(None, f"an operand must be a number or an array of them, not of dtype {array.dtype}")
        element = ir.Type.parse(_SPELLINGS[array.dtype.name])
        types.append(ir.RankedTensorType.get(list(array.shape), element) if array.ndim else element)
    return ir.FunctionType.get(types, types[:1])
