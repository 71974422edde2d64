"""From symbols to the names that the source has, without template arguments and parameter lists.

_ZNKSt6vectorIdSaIdEE2atEm.raised         std::vector::at
"""

from __future__ import annotations

import re

from enzyme_mlir.frontend.flang import names as fortran
from enzyme_mlir.native.demangling import demangled

_OF_A_COPY = re.compile(r"(\.(raised|unpacked|caught|fixed|in_c|called|exempt|flat)(_\d+)?|\.\d+)+$")
_OPERATOR = re.compile(r"\boperator(\(\)|\[\]|<=>|->\*?|<<=?|>>=?|[<>]=?| [\w:]+(\[\])?)")
_BRACKETS = re.compile(r"<[^<>()]*>|\([^()]*\)|\[abi:\w+\]")
_LAMBDA = re.compile(r"(\$_\d+|\{lambda#\d+\})(::(operator\(\)|__invoke|_FUN))?")
_PRIVATE_NAMESPACES = re.compile(r"\b(__cxx11|_V2|__1)::|\(anonymous namespace\)::")


def source_name(symbol: str) -> str:
    """What the source calls a function or a variable. A static local of C++ is `function::variable`."""
    symbol = _OF_A_COPY.sub("", symbol)
    if symbol.startswith("_Z") and (full := demangled(symbol)):
        return _shortened(full)
    return fortran.source_name(symbol)


def static_local(symbol: str) -> tuple[str, str] | None:
    """The function and the variable, if this global is a static local."""
    separator = "::" if symbol.startswith("_ZZ") else "."
    function, _, variable = source_name(symbol).rpartition(separator)
    return (function, variable) if function and "." not in function else None


def _shortened(name: str) -> str:
    operators: list[str] = []

    def set_aside(operator: re.Match[str]) -> str:
        operators.append(operator[0])
        return f"@{len(operators) - 1}@"

    name, count = _OPERATOR.sub(set_aside, _PRIVATE_NAMESPACES.sub("", name)), 1
    while count:
        name, count = _BRACKETS.subn("", name)
    name = re.sub(r" (const|volatile|&&?)(?= |::|$)", "", name).strip()
    if " for " not in name:  # As in "vtable for Shape". Otherwise what comes first is the type of the result.
        name = name.split()[-1]
    name = re.sub(r"@(\d+)@", lambda number: operators[int(number[1])], name)
    return re.sub(r"std::basic_(?=string|\w*stream)(\w+)", r"std::\1", _LAMBDA.sub("lambda", name))
