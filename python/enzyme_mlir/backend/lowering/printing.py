"""The functions that MLIR lowers `vector.print` to, which only its optional runner library has."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.backend.writer import Writer, string_constant
from enzyme_mlir.ir.symbols import Symbols, has_body

# For each: its format, the type of its parameter, and how that becomes what `printf` takes.
_PRINTERS = {
    "printOpen": ("( ", None, None),
    "printClose": (" )", None, None),
    "printComma": (", ", None, None),
    "printNewline": ("\n", None, None),
    "printString": ("%s", "ptr", None),
    "printI64": ("%lld", "i64", None),
    "printU64": ("%llu", "i64", None),
    "printF64": ("%g", "double", None),
    "printF32": ("%g", "float", "float"),
    "printF16": ("%g", "i16", "half"),
    "printBF16": ("%g", "i16", "bfloat"),
}


def printers(lowered: ir.Operation) -> str:
    """The LLVM IR of the printing functions that a module in the LLVM dialect declares."""
    symbols = Symbols(lowered)
    wanted = [name for name in _PRINTERS if (found := symbols.find(name)) is not None and not has_body(found)]
    return "\n".join(["declare i32 @printf(ptr, ...)", *map(_define, wanted)])


def _define(name: str) -> str:
    code, (template, parameter, narrow) = Writer(), _PRINTERS[name]
    printed = [f"{parameter} %value"] if parameter else []
    if narrow:
        number = code.let(f"bitcast {parameter} %value to {narrow}")
        printed = [f"double {code.let(f'fpext {narrow} {number} to double')}"]
    code.do(f"call i32 (ptr, ...) @printf({', '.join([f'ptr @{name}.format', *printed])})")
    code.do("ret void")
    head = f"void @{name}({f'{parameter} %value' if parameter else ''})"
    return string_constant(f"@{name}.format", template) + code.define(head)
