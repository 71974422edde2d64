"""The device's memory, and a block's. A shadow lives where its primal does, and only kernels touch it there.

gpu.memcpy %to, %from       reverses to a kernel:       dfrom[i] += dto[i];  dto[i] = 0

Inside a kernel, `gpu.alloc` stands for workgroup memory: see `prepare/kernels/`.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from mlir import ir

from enzyme_mlir.autodiff.forward import ForwardSweep
from enzyme_mlir.autodiff.reverse import ReverseSweep
from enzyme_mlir.interfaces.facts import Facts
from enzyme_mlir.interfaces.registry import augment, covered, describes, forward, register, reverse, rewrites
from enzyme_mlir.interfaces.values import is_continuous, is_reference
from enzyme_mlir.ir import build, gpu
from enzyme_mlir.ir.cloning import create_like
from enzyme_mlir.ir.loops import is_loop
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import constant_of, defining_op
from enzyme_mlir.ir.views import root_of
from enzyme_mlir.rules.families import copy_and_mirror
from enzyme_mlir.rules.families.cells import add_atomically
from enzyme_mlir.support.errors import DifferentiationError
from enzyme_mlir.tape.blanks import blank

covered("by running each op where it stands", "gpu.wait")
covered("as workgroup memory", "gpu.dynamic_shared_memory")
register("gpu.set_default_device", describe=lambda op, facts: None, inactive=True)

# Allocation.


@describes("gpu.alloc")
def describe_allocation(op: ir.Operation, facts: Facts) -> None:
    facts.allocates(op.result, scoped=gpu.is_in_kernel(op.block))


def _allocate_shadow(op: ir.Operation, sweep: ForwardSweep | ReverseSweep) -> ir.Value:
    """A block clears a shadow once. The reverse of each store leaves it clear for the next tile."""
    sizes = [sweep.primal(size) for size in op.operands]
    if gpu.is_in_kernel(op.block):
        with gpu.start_of_kernel():
            _clear(shadow := gpu.alloc(op.result.type, sizes))
    else:
        _clear(shadow := create_like(op, sizes, [op.result.type]).result)
    return shadow


def _clear(buffer: ir.Value) -> None:
    if not is_reference(buffer.type.element_type):
        build.op("gpu.memset", [buffer, blank(buffer.type.element_type)])


@forward("gpu.alloc", augments=True)
def forward_allocation(op: ir.Operation, sweep: ForwardSweep) -> None:
    sweep.copy(op)
    if sweep.is_dual(op.result):
        sweep.set_tangent(op.result, _allocate_shadow(op, sweep))


@reverse("gpu.alloc")
def reverse_allocation(op: ir.Operation, sweep: ReverseSweep) -> None:
    if not gpu.is_in_kernel(op.block):
        gpu.dealloc(sweep.shadow(op.result))
    elif is_loop(op.parent):
        gpu.barrier()  # The next iteration may stage its tile in the same place.


register("gpu.alloc", shadow=_allocate_shadow)
register("gpu.dealloc", describe=lambda op, facts: facts.frees(op.operands[0]))
register("gpu.dealloc", forward=copy_and_mirror, augment=lambda op, sweep: sweep.copy(op))

# Host memory that kernels may touch. Its shadow is registered with it, and stays so for the reverse sweep.


@describes("gpu.host_register", "gpu.host_unregister")
def describe_registration(op: ir.Operation, facts: Facts) -> None:
    facts.forwards(op.operands, op.operands)
    facts.writes(op.operands[0])


register("gpu.host_register", forward=copy_and_mirror, augment=copy_and_mirror)
register("gpu.host_unregister", forward=copy_and_mirror, augment=lambda op, sweep: sweep.copy(op))

# Fills and copies.


@rewrites("gpu.memset")
def fill_by_kernel(op: ir.Operation, symbols: Symbols) -> None:
    """For a value that may have a derivative."""
    buffer, value = op.operands
    if is_continuous(value.type) and constant_of(value) is None:
        with gpu.each_cell(buffer) as indices:
            build.store(value, buffer, indices)
        op.erase()


@describes("gpu.memset")
def describe_fill(op: ir.Operation, facts: Facts) -> None:
    facts.writes(op.operands[0])


@forward("gpu.memset")
def forward_fill(op: ir.Operation, sweep: ForwardSweep) -> None:
    sweep.copy(op)
    _clear(sweep.tangent(op.operands[0]))


register("gpu.memset", reverse=lambda op, sweep: _clear(sweep.shadow(op.operands[0])))


@describes("gpu.memcpy")
def describe_copy(op: ir.Operation, facts: Facts) -> None:
    target, source = op.operands
    facts.copies(source, target)


@forward("gpu.memcpy")
def forward_copy(op: ir.Operation, sweep: ForwardSweep) -> None:
    target, source = op.operands
    sweep.copy(op)
    if sweep.is_dual(source):
        sweep.mirror(op)
    elif not is_reference(target.type.element_type):
        with _on_device(sweep.tangent(target), target) as tangent:
            _clear(tangent)


@augment("gpu.memcpy")
def augment_copy(op: ir.Operation, sweep: ForwardSweep) -> None:
    target, source = op.operands
    sweep.copy(op)
    if is_reference(target.type.element_type) and sweep.is_dual(source):
        sweep.mirror(op)


@reverse("gpu.memcpy")
def reverse_copy(op: ir.Operation, sweep: ReverseSweep) -> None:
    target, source = op.operands
    if is_reference(element := target.type.element_type):
        return
    with _on_device(sweep.shadow(target), target) as taken:
        if sweep.is_active(source) and sweep.task.active.is_varied(source):
            if not is_continuous(element):
                message = f"cannot reverse this 'gpu.memcpy' of '{source.type}'"
                raise DifferentiationError(op.location, message, hint="copy between views whose elements are floats")
            shadow, is_atomic = sweep.shadow(source), sweep.adds_atomically(op)
            with nullcontext(shadow) if is_atomic else _on_device(shadow, source) as given, gpu.each_cell(taken) as at:
                if is_atomic:
                    add_atomically(build.load(taken, at), given, at)
                else:
                    build.store(sweep.arithmetic.add(build.load(given, at), build.load(taken, at)), given, at)
        _clear(taken)


@contextmanager
def _on_device(shadow: ir.Value, primal: ir.Value) -> Iterator[ir.Value]:
    """The shadow, or else a copy that goes back afterwards. A copy does not say which of its sides is the host's."""
    if (maker := defining_op(root_of(primal))) is not None and maker.name == "gpu.alloc":
        yield shadow
        return
    copy = gpu.alloc(ir.MemRefType.get(shadow.type.shape, shadow.type.element_type), build.dynamic_sizes(shadow))
    gpu.memcpy(copy, shadow)
    yield copy
    gpu.memcpy(shadow, copy)
    gpu.dealloc(copy)
