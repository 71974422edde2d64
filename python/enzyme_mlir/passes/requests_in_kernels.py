"""A request inside a kernel is made by every thread, and the threads share their shadows."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir import gpu
from enzyme_mlir.ir.callgraph import callees_first, named_by
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import find


def share_shadows_in_kernels(module: ir.Operation) -> None:
    """An adjoint adds atomically. It also reads again what its primal read before a barrier, so it ends with one."""
    symbols = Symbols(module)

    def reached(names: list[str]) -> list[ir.Operation]:
        found = callees_first(names, lambda name: named_by(each) if (each := symbols.find(name)) else ())
        return [*filter(None, map(symbols.find, found))]

    kernels = [module] if module.name == "gpu.module" else find(module, gpu.LAUNCH)
    holders = [*kernels, *reached([name for kernel in kernels for name in named_by(kernel)])]
    for request in dict.fromkeys(op for holder in holders for op in find(holder, "enzyme.autodiff")):
        request.attributes["atomic_add"] = ir.BoolAttr.get(True)
        if any(find(function, "gpu.barrier") for function in reached([request.attributes["fn"].value])):
            with ir.InsertionPoint.after(request), request.location:
                gpu.barrier()
