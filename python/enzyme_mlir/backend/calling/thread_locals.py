"""Thread-local variables in code that we load ourselves, for which the system's loader has made no room.

They are emulated as GCC and clang do it on such systems: the variable's symbol names a record of its size, alignment
and first value, from which libgcc finds or makes this thread's copy.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir import build
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import body_of, find, ops_in
from enzyme_mlir.native import addresses
from enzyme_mlir.native.loader import system_symbol

_LOOK_UP = "__emutls_get_address"
_ALIGNMENT = 64


def emulate_thread_locals(module: ir.Operation) -> None:
    """Replace each thread-local global by a record, and each use of its address by a call of libgcc."""
    from enzyme_mlir.ir import llvm
    from enzyme_mlir.ir.sizes import size_of

    variables = {name_of(each): each for each in ops_in(body_of(module)) if "thread_local_" in each.attributes}
    if not variables:
        return
    symbols = Symbols(module)
    for op in find(module, "llvm.intr.threadlocal.address"):
        replace(op, list(op.operands))
    for op in find(module, "llvm.mlir.addressof"):
        if (name := op.attributes["global_name"].value) in variables:
            with ir.InsertionPoint(op), op.location:
                replace(op, [llvm.call_library(symbols, _LOOK_UP, [llvm.address_of(name)], [llvm.pointer()]).result])
    for name, variable in variables.items():
        del variable.attributes["thread_local_"]
        first, linkage = symbols.add_copy(variable, f"{name}.first"), variable.attributes["linkage"]
        first.attributes["linkage"] = ir.Attribute.parse("#llvm.linkage<internal>")
        alignment = max(_ALIGNMENT, variable.attributes["alignment"].value if "alignment" in variable.attributes else 0)
        size = size_of(variable.attributes["global_type"].value)
        record = llvm.struct([llvm.integer(), llvm.integer(), llvm.pointer(), llvm.pointer()])
        with ir.InsertionPoint(variable), variable.location:
            attributes = {"sym_name": ir.StringAttr.get(name), "global_type": ir.TypeAttr.get(record)}
            control = build.op("llvm.mlir.global", [], [], 1, linkage=linkage, **attributes)
            with ir.InsertionPoint(build.add_block(control)):
                fields = llvm.zero(record)
                known = {0: _word(size), 1: _word(alignment), 3: llvm.address_of(name_of(first))}
                for position, field in known.items():
                    at = ir.DenseI64ArrayAttr.get([position])
                    fields = build.value("llvm.insertvalue", [fields, field], record, position=at)
                build.op("llvm.return", [fields])
        symbols.erase(variable)


def _word(number: int) -> ir.Value:
    type_ = ir.IntegerType.get_signless(64)
    return build.value("llvm.mlir.constant", [], type_, value=ir.IntegerAttr.get(type_, number))


def address_in_this_thread(record: int) -> int:
    """Where the calling thread's copy of the variable with this record is."""
    look_up = system_symbol(_LOOK_UP)
    assert look_up, "libgcc has it"
    return addresses.call(look_up, record)
