"""A `__shared__` array that one function has to itself is its workgroup memory, while it is differentiated.

The adjoint of a loop over tiles can then stage each tile again (`prepare/kernels/staging.py`), where it would otherwise
keep all that it read on the device's heap. Afterwards the primal has its global again, and a shadow gets a new one.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection

from mlir import ir

from enzyme_mlir.frontend.clang.cuda.spaces import add_shared_global
from enzyme_mlir.ir import build, gpu, llvm, marks
from enzyme_mlir.ir.callgraph import closing_cycles
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.memrefs import VIEW, is_view
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.symbols import Symbols, users_name_of
from enzyme_mlir.ir.traversal import find, users_of
from enzyme_mlir.prepare.kernels.settling import fill_together


def make_tiles_local(module: ir.Operation, only_accessed: Collection[str]) -> None:
    """For raised functions. No pointer leads to the globals that are `only_accessed`."""
    symbols, functions = Symbols(module), find(module, "func.func")
    named: dict[str, list[tuple[ir.Operation, ir.Operation]]] = defaultdict(list)
    for function in [] if closing_cycles(functions) else functions:
        for address in find(function, "llvm.mlir.addressof"):
            named[address.attributes["global_name"].value].append((function, address))
    for name, places in named.items():
        owners = [function for function, _ in places]
        is_own = len({*map(users_name_of, owners)}) == 1 and all(owners.count(each) == 1 for each in owners)
        if is_own and name in only_accessed and _is_shared(symbols[name]):
            for function, address in places:
                if find(function, "gpu.barrier") and _is_one_array(address):
                    _as_allocation(address, symbols[name])


def _is_shared(variable: ir.Operation) -> bool:
    return marks.ADDRESS_SPACE.is_on(variable) and marks.ADDRESS_SPACE.of(variable).value == gpu.SHARED_SPACE


def _is_one_array(address: ir.Operation) -> bool:
    views = users_of(address.result)
    if len(views) != 1 or not is_view(views[0]) or not isinstance(views[0].result.type.element_type, ir.FloatType):
        return False
    return all(user.name in ("memref.load", "memref.store") for user in users_of(views[0].result))


def _as_allocation(address: ir.Operation, variable: ir.Operation) -> None:
    (view,) = users_of(address.result)
    element = view.result.type.element_type
    with ir.InsertionPoint(address), variable.location:
        tile = gpu.alloc(
            ir.MemRefType.get([size_of(variable.attributes["global_type"].value) // size_of(element)], element)
        )
    marks.STANDS_FOR.put(tile.owner, address.attributes["global_name"])
    replace(view, [tile])
    address.erase()


def give_tiles_globals(module: ir.Operation) -> None:
    """The inverse, for the derivatives."""
    for op in find(module, "gpu.memset"):
        with ir.InsertionPoint(op.operands[0].owner), op.location:
            thread, threads = gpu.number_in_block(), gpu.size_of_block()
        fill_together(op, thread, threads)
    for op in find(module, "gpu.alloc"):
        type_ = op.result.type
        with ir.InsertionPoint(op), op.location:
            name = (
                marks.STANDS_FOR.of(op).value
                if marks.STANDS_FOR.is_on(op)
                else add_shared_global(type_, Symbols(module))
            )
            cells = build.value(VIEW, [llvm.address_of(name)], ir.MemRefType.get([build.DYNAMIC], type_.element_type))
            unused = [build.index(0)] * type_.rank  # The type has all the numbers.
            replace(op, [build.reinterpret(cells, type_, build.index(0), unused, unused)])
