"""What the parameters of a function are declared to point to, which is lost once they are promoted to registers."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.frontend.clang.extraction.types.static_types import pointee_of
from enzyme_mlir.ir import marks
from enzyme_mlir.ir.symbols import has_body
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Reference, llvm


def pointee_of_parameter(parameter: Reference) -> str | None:
    """The MLIR type that a parameter points to. Clang stores each one on entry, under the tag of its type."""
    stores = (user for user in llvm_ir.users_of(parameter) if llvm.IsAStoreInst(user))
    return next((pointee_of(store) for store in stores if llvm.GetOperand(store, 0) == parameter), None)


def mark_float_pointers(original: Reference, imported: ir.Operation | None) -> None:
    """Mark the parameters of the imported function that the original declares as pointers to floats."""
    if imported is None or not has_body(imported) or "arg_attrs" not in imported.attributes:
        return
    attributes = [{each.name: each.attr for each in given} for given in imported.attributes["arg_attrs"]]
    for mark, parameter in zip(attributes, llvm_ir.parameters_of(original), strict=True):
        if (pointee := pointee_of_parameter(parameter)) in ("f32", "f64"):
            mark[marks.POINTEE] = ir.TypeAttr.get(ir.Type.parse(pointee))
    imported.attributes["arg_attrs"] = ir.ArrayAttr.get([ir.DictAttr.get(each) for each in attributes])
