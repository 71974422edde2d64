"""The types of the descriptors that go to flang's run-time library. FIR knows them, and LLVM IR sees only pointers.

Flang drops attributes that it does not know, so the types cross in the callee's name:

    FIR        fir.call @_FortranAAssign.typed.3(%to, %from, ...)
    LLVM IR    call void @_FortranAAssign(ptr "enzyme.fir"="!fir.ref<!fir.box<!fir.heap<!fir.array<?xf64" %to, ...)

As attributes of the call they travel with the bitcode, to wherever `models.py` needs them.
"""

from __future__ import annotations

import re

from enzyme_mlir.frontend.clang.extraction.notes import note, noted
from enzyme_mlir.frontend.flang import fir
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Module, Reference, llvm

LIBRARY = "_FortranA"
"""Starts the name of each function of the run-time library."""

ABSENT = "absent"
TEMPORARY = "temporary "
"""Comes before the type of a new, contiguous array that holds the value of an expression."""

_KEY = "enzyme.fir"


def name_calls_by_types(module: fir.Module) -> dict[str, list[str]]:
    """Give each call that passes a descriptor a callee of its own types. Return those types by the callees' names."""
    symbols: dict[tuple[str, ...], str] = {}
    for call in module.ops(rf"fir\.call @{LIBRARY}"):
        if "!fir.box<none>" in call.type or re.search("ArrayConstructor|Stack", call.symbol or ""):
            key = (call.symbol or "", *(_described(module, each) for each in call.inputs))
            symbol = symbols.setdefault(key, f"{call.symbol}.typed.{len(symbols)}")
            module.lines[call.number] = call.text.replace(f"@{call.symbol}(", f"@{symbol}(")
            module.add(f"  func.func private @{symbol}{call.type}")
    return {symbol: list(key[1:]) for key, symbol in symbols.items()}


def _described(module: fir.Module, value: fir.Value) -> str:
    value = module.unconverted(value)
    op = module.definition(value.name)
    if op.name == "fir.absent" or (op.name == "fir.zero_bits" and not value.type.storage):
        return ABSENT
    is_whole = op.name == "fir.embox" and "!fir.slice" not in op.type
    return TEMPORARY * (is_whole and _is_new(module, op.inputs[0])) + value.type.outline


def _is_new(module: fir.Module, address: fir.Value) -> bool:
    op = module.definition(module.unconverted(address).name)
    if op.name == "fir.declare":
        return 'uniq_name = ".tmp' in op.text and _is_new(module, op.inputs[0])
    return op.name in ("fir.allocmem", "fir.alloca") and 'bindc_name = ".tmp' in op.text


def note_types(module: Module, typed: dict[str, list[str]]) -> None:
    """Turn the calls back into those of the library, with their types as attributes."""
    for symbol, types in typed.items():
        if (function := module.function(symbol)) is None:
            continue
        for call in llvm_ir.calls_of(function):
            for position, type_ in enumerate(types):
                note(call, position, _KEY, type_)
        if (original := module.function(name := symbol.partition(".")[0])) is None:
            llvm_ir.rename(function, name)
        else:
            llvm.ReplaceAllUsesWith(function, original)
            llvm.DeleteFunction(function)


def types_of(call: Reference) -> list[str] | None:
    """What was noted of each argument of a call of the library."""
    types = [noted(call, position, _KEY) for position in range(llvm.GetNumArgOperands(call))]
    return [*filter(None, types)] if types and all(types) else None
