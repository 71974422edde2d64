"""The names of parameters. Their numbers mean little to a user once structs are taken apart and `this` is counted."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir import marks
from enzyme_mlir.ir.symbols import has_body
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Reference


def name_parameters(original: Reference, imported: ir.Operation | None) -> None:
    """Mark each parameter of the imported function with the name that it has in the original."""
    if imported is None or not has_body(imported):
        return
    names = [llvm_ir.name_of(each).removeprefix("agg.").split(".")[0] for each in llvm_ir.parameters_of(original)]
    present = imported.attributes["arg_attrs"] if "arg_attrs" in imported.attributes else [()] * len(names)
    attributes = [{each.name: each.attr for each in given} for given in present]
    for marked, name in zip(attributes, names, strict=True):
        if name.isidentifier():
            marked[marks.PARAMETER] = ir.StringAttr.get(name)
    imported.attributes["arg_attrs"] = ir.ArrayAttr.get([ir.DictAttr.get(each) for each in attributes])
