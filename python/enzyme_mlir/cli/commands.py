"""The work of `enzyme-mlir`."""

from __future__ import annotations

import argparse
import ast
import io
import re
import sys
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from enzyme_mlir.api.compiled import Compiled
from enzyme_mlir.api.entries.recipe import Interface
from enzyme_mlir.api.entries.transformations import Pullback
from enzyme_mlir.api.entries.values import leaves
from enzyme_mlir.api.files import refuse_inputs, write
from enzyme_mlir.api.program import Options, Program, load
from enzyme_mlir.backend.calling.executable import dtype_of
from enzyme_mlir.cli.supervisor import Announce
from enzyme_mlir.passes import extensions
from enzyme_mlir.support.errors import ArgumentError

_LITERAL_KINDS = {"b": "b", "i": "iu", "u": "iu", "c": "ifc"}
"""By NumPy's kind of a parameter, the kinds that a literal for it may have. A float takes integers and floats."""
_WORDS = {"inf": np.inf, "nan": np.nan, "true": True, "false": False}


def execute(flags: argparse.Namespace, announce: Announce) -> None:
    for path in flags.load:
        extensions.load_file(path)
    if getattr(flags, "o", None) is not None:
        arrays = [each for each in getattr(flags, "arguments", ()) if each.endswith(".npy")]
        refuse_inputs([Path(flags.o)], [flags.file, *flags.load, *flags.library, *arrays])
    program = load(flags.file, device=flags.device, strict=flags.strict, libraries=flags.library)
    names = program._source.outline(flags.function).argument_names
    options: Options = {"strong_zero": flags.strong_zero, "max_tape": flags.max_tape}
    if flags.out is not None:
        options["out"] = _positions("--out", flags.out, names)
    wrt = None if flags.wrt is None else _positions("--wrt", flags.wrt, names)
    crash = f"error: '{flags.function}' crashed; look for an array that is shorter than it expects"

    if flags.command == "check":
        arguments = _arguments(program.function(flags.function)._interface, flags)
        announce(crash)
        print(program.check(flags.function, *arguments, wrt=wrt, **options))
    elif flags.command == "grad":
        function = program.value_and_grad(flags.function, wrt or (0,), **options)
        arguments = _arguments(function._interface, flags)
        announce(crash)
        outputs, gradients = function(*arguments)
        results = {"value" if i == 0 else f"value{i}": output for i, output in enumerate(leaves(outputs))}
        results |= {f"d_{names[i]}": gradient for i, gradient in zip(wrt or (0,), gradients, strict=True)}
        _print(results) if flags.o is None else _save(results, flags.o)
    elif flags.command == "explain":
        print(_derivative(program, flags, wrt or (0,), options).explain())
    else:
        _derivative(program, flags, wrt or (0,), options).export(flags.o, name=flags.name, portable=flags.portable)


def _derivative(program: Program, flags: argparse.Namespace, wrt: tuple[int, ...], options: Options) -> Compiled:
    if flags.of == "vjp":
        return program._compile(*program._derivative(flags.function, Pullback, wrt, False, options))
    return getattr(program, flags.of)(flags.function, wrt, **options)


def _positions(flag: str, text: str, names: list[str]) -> tuple[int, ...]:
    positions = []
    for word in (word.strip() for word in text.split(",")):
        if re.fullmatch(r"[0-9]{1,9}", word):
            positions.append(int(word))
        elif word.removeprefix("%") in names:
            positions.append(names.index(word.removeprefix("%")))
        else:
            raise ArgumentError(None, f"{flag} names no argument '{word}'", hint=f"there are {', '.join(names)}")
    return tuple(positions)


def _arguments(interface: Interface, flags: argparse.Namespace) -> list[Any]:
    names, parameters = interface.parameter_names, interface.signature.parameters
    if len(flags.arguments) != len(names):
        message = f"'{flags.function}' takes {len(names)} arguments ({', '.join(names)}), not {len(flags.arguments)}"
        raise ArgumentError(interface.position, message)
    arguments = []
    for text, name, parameter in zip(flags.arguments, names, parameters, strict=True):
        try:
            arguments.append(_read(text) if text.endswith(".npy") else _literal(text.strip(), dtype_of(parameter)))
        except ValueError as error:
            raise ArgumentError(interface.position, f"argument '{name}': {error}") from None
    return arguments


def _read(path: str) -> np.ndarray:
    """The header of a `.npy` file is Python, and NumPy lets the errors of Python's parser through."""
    try:
        with open(path, "rb") as file:
            return np.lib.format.read_array(file, allow_pickle=False)
    except (OSError, ValueError, EOFError, SyntaxError, TokenError, TypeError, OverflowError) as error:
        raise ValueError(f"cannot read '{path}': {getattr(error, 'strerror', None) or error}") from None


class _Words(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(_WORDS[node.id]) if node.id in _WORDS else node


def _literal(text: str, dtype: np.dtype) -> np.ndarray:
    """A literal has no width of its own, but 2.5 is still no integer."""
    try:
        array = np.array(ast.literal_eval(_Words().visit(ast.parse(text, mode="eval"))))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise ValueError(f"{text[:40]!r} is not a .npy file, a number or an evenly nested list") from None
    if array.size and array.dtype.kind not in _LITERAL_KINDS.get(dtype.kind, "if"):
        raise ValueError(f"{text[:40]!r} does not hold values of type {dtype}")
    with np.errstate(over="ignore"):
        typed = array.astype(dtype)
    if np.any(typed != array) if dtype.kind in "iu" else np.any(np.isinf(typed) > np.isinf(array)):
        raise ValueError(f"{text[:40]!r} is out of the range of {dtype}")
    return typed


def _print(results: dict[str, Any]) -> None:
    """In full, and as literals that can be read back."""
    for name, result in results.items():
        text = np.array2string(
            np.asarray(result), sys.maxsize, separator=", ", threshold=sys.maxsize, formatter={"all": str}
        )
        print(f"{name} = {' '.join(text.split())}")


def _save(results: dict[str, Any], path: str) -> None:
    if not path.endswith(".npz"):
        raise ArgumentError(None, f"-o must name a .npz file, not '{path}'")
    np.savez(buffer := io.BytesIO(), **results)
    write({Path(path): buffer.getvalue()})
