"""Restating what the compiler's core says of MLIR, for someone who wrote Python.

An op that has no line in `_THINGS` is an "operation", so a new message cannot let an op's name through.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from enzyme_mlir.support.errors import EnzymeError, Note

_SYMBOL = re.compile(r"py\.([^'\s]+?)\.def\w*")

_PHRASES = {
    r"register a rule for this op, stop the derivative with .*": "give it a rule with em.custom_rule, or stop the"
    " derivative with em.stop_gradient",
    r"name the buffers that hold its output: out=\(\.\.\.\)": "return a float, or name the arrays that it fills in out",
    r"'enzyme\.jacobian' ": "a Jacobian or a Hessian ",
    r"use enzyme\.fwddiff or enzyme\.autodiff with a width": "use jvp or vjp",
    r"load\(\.\.\., (\w+=\w+)\)": r"\1",
    r"in function, grad": "in jit, grad",
    r"name other arguments in wrt$": "name other arguments in wrt, or keep the floats in a dict or a dataclass",
    r"name only floats, and arrays of them, in wrt": "convert it with float(...) or .astype(float), or change wrt",
    r"(?<=has type )index": "int",
    r"is not a memref": "is not an array",
    r"\b(this|one|the) op\b": r"\1 operation",
    r"\ba buffer\b": "an array",
    r"\bbuffer(s?)\b": r"array\1",
    _SYMBOL.pattern: r"\1",
}

_THINGS = {
    r"(memref|affine)\.load": "array read",
    r"(memref|affine)\.store": "assignment",
    r"memref\.(alloca?|copy)": "array",
    r"func\.call": "call",
    r"func\.func": "function",
    r"(scf|affine)\.(for|while|parallel)": "loop",
    r"(scf|affine)\.if|arith\.select": "branch",
    r"(arith|complex)\.add[fi]?": "addition",
    r"(arith|complex)\.sub[fi]?": "subtraction",
    r"(arith|complex)\.mul[fi]?": "multiplication",
    r"(arith|complex)\.(floor|ceil)?div\w*": "division",
    r"(arith|complex)\.negf?": "negation",
    r"arith\.rem\w+": "remainder",
    r"arith\.cmp[fi]": "comparison",
    r"arith\.(\w+to\w+|ext\w+|trunc\w+|index_cast\w*)": "conversion",
    r"arith\.(max|min)\w+": r"\1imum",
    r"math\.f?pow[fi]|complex\.pow\w*": "power",
    r"math\.(abs)[fi]": r"\1",
    r"(?:math|complex)\.(\w+)": r"\1",
    r"linalg\.(\w*mat\w+|dot)": "matrix product",
    r"enzyme\.ignore_derivatives": "stop_gradient",
    r".*": "operation",
}

_TYPES = {
    r"(?:memref|tensor)<(?:[?\d]+x)*(complex<\w+>|\w+)[^<>]*(<[^<>]*>)?>": r"array of \1",
    r"complex<f32>": "complex64",
    r"complex<f64>": "complex128",
    r"f(16|32|64)": r"float\1",
    r"i1": "bool",
    r"i(8|16|32|64)": r"int\1",
}

_OP = r"(?:arith|math|scf|cf|affine|memref|func|tensor|linalg|complex|enzyme)\.[\w.]*\w"
_QUOTED = re.compile(r"(?<!\w)('[^'\n]*')")


def symbol_for(name: str) -> str:
    """What a Python function is called in MLIR. Under its own name, `tanh` would be taken for the C library's."""
    return f"py.{name}.def"


def is_python(symbol: str) -> bool:
    return bool(_SYMBOL.fullmatch(symbol))


def in_python_words(text: str, arguments: Sequence[str] = ()) -> str:
    """Restate one message. `arguments` are the names of those of the flat function."""

    def named(mention: re.Match[str]) -> str:
        number = int(mention[1])
        name = mention[2] or (arguments[number] if number < len(arguments) else None)
        return f"argument {name!r}" if name else mention[0]

    for phrase, restated in _PHRASES.items():
        text = re.sub(phrase, restated, text)
    text = re.sub(rf"(?:this )?'({_OP})'", lambda op: f"this {_thing(op[1])}", text)
    text = re.sub(rf"(?<![\w./']){_OP}", lambda op: _thing(op[0]), text)
    text = re.sub(r"argument #?(\d+)(?: \((\S+)\))?", named, text)
    return "".join(part if number % 2 else _types(part) for number, part in enumerate(_QUOTED.split(text)))


def _thing(op: str) -> str:
    return next(found.expand(thing) for pattern, thing in _THINGS.items() if (found := re.fullmatch(pattern, op)))


def _types(text: str) -> str:
    for type_, spelling in _TYPES.items():
        text = re.sub(rf"(?<![\w./-]){type_}(?![\w/])", spelling, text)
    return text


@contextmanager
def errors_in_python_words(arguments: Sequence[str] = ()) -> Iterator[None]:
    """Restate the error that the body raises, unless it is one that the user's function raises itself."""
    try:
        yield
    except EnzymeError as error:
        if type(error).__module__ == EnzymeError.__module__:
            error.message = in_python_words(error.message, arguments)
            error.notes = [Note(in_python_words(note.message, arguments), note.position) for note in error.notes]
            error.hint = error.hint and in_python_words(error.hint, arguments)
            error.args = (error.message,)
        raise
