"""Where the ops between the nests run, and how scalars get from one launch to the next.

The host cannot read an array, and each value that it fetches makes it wait for the device. So an op that touches
memory runs in a launch of one thread, and so does arithmetic on what such an op gave. Neighbours share a launch. A
value that leaves its launch goes through a *cell*, a buffer of one number:

    a = x[0]                            launch, one thread: cell = exp(x[0])
    b = exp(a)
    launch: y[i] = b                    launch: y[i] = cell
    if b > 0: launch ...                if fetch(cell) > 0: launch ...

A load of a cell is the only access that remains on the host. It is there only where control flow, a size or a result
needs the value. What a loop on the host carries is kept in a cell too, if the device computes it.
"""

from __future__ import annotations

from collections.abc import Iterable

from mlir import ir

from enzyme_mlir.analysis.aliases import ALLOCATIONS
from enzyme_mlir.backend.device.mapping.launches import launch
from enzyme_mlir.backend.device.mapping.nests import fits_in_kernel
from enzyme_mlir.backend.device.mapping.scratch import Scratch
from enzyme_mlir.ir import build
from enzyme_mlir.ir.loops import Loop, after, is_loop
from enzyme_mlir.ir.memrefs import is_buffer
from enzyme_mlir.ir.queries import has_no_effects
from enzyme_mlir.ir.sizes import cell_size_of
from enzyme_mlir.ir.traversal import (
    ancestors,
    blocks_in,
    body_of,
    captured_by,
    defining_op,
    find,
    ops_in,
    terminator_of,
)
from enzyme_mlir.support.errors import CompilationError


def place_the_rest(function: ir.Operation) -> None:
    """Move into launches what the host cannot do, or could do only by waiting."""
    placer = _Placer(function)
    for block in blocks_in(function):
        placer.place(block)
    for value in placer.computed:
        placer.connect(value)


class _Placer:
    def __init__(self, function: ir.Operation) -> None:
        self._function = function
        self.computed: dict[ir.Value, None] = {}
        """The results of the ops that have moved to the device, in order."""

    def place(self, block: ir.Block) -> None:
        waiting: list[ir.Operation] = []
        for op in ops_in(block)[:-1]:
            if self._belongs_on_device(op):
                waiting.append(op)
                self.computed |= dict.fromkeys(op.results)
                continue
            if not _may_overtake(op, waiting):
                _launch_one_thread(waiting)
            if op.name != "gpu.launch":
                self._place_inside(op)
        _launch_one_thread(waiting)

    def _place_inside(self, op: ir.Operation) -> None:
        loads = self._keep_in_cells(Loop(op)) if is_loop(op) else []
        for block in blocks_in(op):
            self.place(block)
        self.computed |= dict.fromkeys(load.result for load in loads)
        _launch_one_thread(loads)

    def _belongs_on_device(self, op: ir.Operation) -> bool:
        if not fits_in_kernel(op):
            return False
        makes_view = any(map(is_buffer, op.results))
        return _touches_memory(op) or (not makes_view and any(map(self._is_on_device, _inputs_of(op))))

    def _is_on_device(self, value: ir.Value) -> bool:
        """The host keeps the address and the sizes of every buffer."""
        return value in self.computed and not is_buffer(value)

    def _keep_in_cells(self, loop: Loop) -> list[ir.Operation]:
        """Make the loop carry unchanged what the device computes. Returns the loads that replace its results."""
        loads: list[ir.Operation] = []
        stores = []
        for position, (carried, result) in enumerate(zip(loop.carried, loop.results, strict=True)):
            if is_buffer(carried) or not self._needs_device(loop.yielded[position], loop):
                continue
            cell = self._new_cell(carried)
            with ir.InsertionPoint(loop.op):
                stores.append(build.op("memref.store", [loop.initial[position], cell]))
                loop.op.operands[len(loop.bounds) + position] = build.value("ub.poison", [], carried.type)
            with ir.InsertionPoint.at_block_begin(loop.body):
                carried.replace_all_uses_with(build.load(cell))
            with ir.InsertionPoint(loop.terminator):
                build.store(loop.yielded[position], cell)
            loop.yield_at(position, carried)
            with after(loop.op):
                result.replace_all_uses_with(last := build.load(cell))
            loads.insert(0, last.owner.operation)
        _launch_one_thread(stores)
        return loads

    def _needs_device(self, value: ir.Value, loop: Loop) -> bool:
        needed = [value]
        for each in needed:
            op = defining_op(each) if loop.defines(each) else None
            if self._is_on_device(each) or (op is not None and _touches_memory(op)):
                return True
            needed += [] if op is None else [operand for operand in _inputs_of(op) if operand not in needed]
        return False

    def connect(self, value: ir.Value) -> None:
        """Pass a value to its users outside its launch, if it has any."""
        source = value.owner.operation
        outside: dict[ir.Value | None, list[tuple[ir.Operation, int]]] = {}
        for use in value.uses:
            user = use.owner.operation
            kernel = next((op for op in ancestors(user) if op.name == "gpu.launch"), None)
            if kernel is None or kernel != source.parent:
                # A launch is known by a block argument, since its hash changes with its operands.
                key = None if kernel is None or is_buffer(value) else body_of(kernel).arguments[0]
                outside.setdefault(key, []).append((user, use.operand_number))
        if not outside:
            return
        cell = self._new_cell(value)
        with after(source), source.location:
            build.store(value, cell)
        for key, uses in outside.items():
            with after(source.parent) if key is None else ir.InsertionPoint.at_block_begin(key.owner), source.location:
                loaded = build.load(cell)
            for user, position in uses:
                user.operands[position] = loaded

    def _new_cell(self, value: ir.Value) -> ir.Value:
        if cell_size_of(value.type) is None:
            message = f"cannot pass a value of type {value.type} from one kernel to the next"
            raise CompilationError(value.location, message, hint='load the program with device="cpu"')
        with ir.InsertionPoint.at_block_begin(body_of(self._function)):
            cell = build.alloc(ir.MemRefType.get([], value.type))
        for end in map(terminator_of, blocks_in(self._function)):
            if end.name == "func.return":
                with ir.InsertionPoint(end):
                    build.dealloc(cell)
        return cell


def _inputs_of(op: ir.Operation) -> list[ir.Value]:
    return [*op.operands, *captured_by(op)]


def _touches_memory(op: ir.Operation) -> bool:
    return any(not has_no_effects(each) for each in find(op, "memref.", "vector.", "affine."))


def _may_overtake(op: ir.Operation, waiting: Iterable[ir.Operation]) -> bool:
    """Whether an op of the host may run before earlier ones that are to share a launch."""
    results = {result for each in waiting for result in each.results}
    return (op.name in ALLOCATIONS or has_no_effects(op)) and results.isdisjoint(_inputs_of(op))


def _launch_one_thread(ops: list[ir.Operation]) -> None:
    """Move ops into a launch where the last of them is. This empties the list."""
    if not ops:
        return
    with after(ops[-1]), ops[0].location:
        one, scratches = build.index(1), [Scratch(op) for op in ops]
        for scratch in scratches:
            scratch.allocate(one)
        with launch(one, one) as end:
            for op in ops:
                op.move_before(end)
        for scratch in scratches:
            scratch.release()
    ops.clear()
