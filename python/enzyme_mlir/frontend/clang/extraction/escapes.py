"""Which heap blocks may be reached from outside a module, before one of its entries returns?

This is Andersen's points-to analysis. Each value has the set of allocations that it may point into, and each allocation
has the set that it may hold pointers to. The sets grow until nothing changes. One more allocation stands for all memory
that is not the module's, and whatever that holds has escaped. Integers of 64 bits count as pointers.
"""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

from enzyme_mlir.frontend.clang.extraction.types import c_types
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Module, Reference, llvm

ENLARGE = "enzyme.enlarge"
"""Our allocator's `realloc`. Here its result counts as the block that it was given."""
_OUTSIDE = 0


def lasting_blocks(
    module: Module,
    entries: Sequence[Reference],
    allocators: Collection[str],
    only_borrows: Callable[[str], bool],
    never: Collection[str],
) -> set[Reference]:
    """The calls of `allocators` whose blocks escape. The blocks of the allocators in `never` are taken not to."""
    flow = _Flow(allocators, only_borrows, never)
    for parameter in (each for entry in entries for each in llvm_ir.parameters_of(entry)):
        flow.targets[parameter].add(_OUTSIDE)
    for function in module.functions():
        for instruction in llvm_ir.instructions_of(function):
            flow.read(instruction)
    return flow.escaped()


def _may_point(type_: Reference) -> bool:
    is_word = llvm_ir.is_integer(type_) and llvm.GetIntTypeWidth(type_) >= 64
    return is_word or llvm_ir.is_pointer(type_) or any(map(_may_point, c_types.parts_of(type_)))


class _Flow:
    """The constraints that instructions put on the sets. Each is read once, since asking LLVM is what takes the
    time."""

    def __init__(
        self, allocators: Collection[str], only_borrows: Callable[[str], bool], never: Collection[str]
    ) -> None:
        self._allocators, self._only_borrows, self._never = allocators, only_borrows, never
        self.targets: dict[Reference, set[Reference]] = defaultdict(set, {_OUTSIDE: {_OUTSIDE}})
        """What each value may point into. The entry of a function is for its result."""
        self._opaque: set[Reference] = set()
        self._may_point = functools.cache(_may_point)
        # Each pair is a destination and a source. A load's source is an address, and so is a store's destination.
        self._copies: list[tuple[Reference, Reference]] = []
        self._loads: list[tuple[Reference, Reference]] = []
        self._stores: list[tuple[Reference, Reference]] = []

    def escaped(self) -> set[Reference]:
        """Grow the sets until they meet every constraint, and return the blocks that the outside holds."""
        targets, held = self.targets, defaultdict(set, {_OUTSIDE: {_OUTSIDE}})
        size = None
        while size != (size := sum(map(len, (*targets.values(), *held.values())))):
            for value, source in self._copies:
                targets[value] |= targets[source]
            for value, address in self._loads:
                targets[value].update(*(held[block] for block in targets[address]))
            for address, value in self._stores:
                for block in targets[address]:
                    held[block] |= targets[value] - self._opaque if block == _OUTSIDE else targets[value]
            for block in list(held[_OUTSIDE]):
                held[_OUTSIDE] |= held[block] - self._opaque
                held[block].add(_OUTSIDE)
        return held[_OUTSIDE]

    def read(self, instruction: Reference) -> None:
        values = llvm_ir.arguments_of(instruction) if llvm_ir.is_call(instruction) else llvm_ir.operands_of(instruction)
        operands = [_OUTSIDE if llvm.IsAGlobalValue(each) or llvm.IsAConstantExpr(each) else each for each in values]
        is_address = self._may_point(llvm.TypeOf(instruction))
        sources: Sequence[Reference] = ()
        if llvm_ir.is_call(instruction):
            sources = self._read_call(instruction, operands)
        elif llvm.IsAStoreInst(instruction):
            self._stores.append((operands[1], operands[0]))
        elif llvm.IsAReturnInst(instruction):
            self._copies += [(llvm_ir.function_of(instruction), each) for each in operands]
        elif llvm.IsAAllocaInst(instruction):
            self.targets[instruction].add(instruction)
        elif (
            llvm.IsALoadInst(instruction)
            or llvm.IsAAtomicRMWInst(instruction)
            or llvm.IsAAtomicCmpXchgInst(instruction)
        ):
            self._stores += [(operands[0], each) for each in operands[1:]]
            self._loads += [(instruction, operands[0])] if is_address else []
        elif llvm.IsAGetElementPtrInst(instruction):
            sources = operands[:1]
        elif not (len(values) == 2 and all(map(llvm.IsAPtrToIntInst, values)) and not llvm.IsAPHINode(instruction)):
            sources = operands  # The distance between two pointers is no address.
        self._copies += [(instruction, each) for each in sources if is_address]

    def _read_call(self, call: Reference, arguments: list[Reference]) -> list[Reference]:
        """Return what its result comes from."""
        callee = llvm.GetCalledValue(call)
        name = llvm_ir.name_of(callee)
        if llvm.IsAFunction(callee) and not llvm.IsDeclaration(callee):
            self._copies += zip(llvm_ir.parameters_of(callee), arguments, strict=False)
            return [callee]
        if name == ENLARGE:
            return arguments[:1]
        if name in self._allocators:
            if name in self._never:
                self._opaque.add(call)
            self.targets[call].add(call)
            return []
        if llvm.IsAMemCpyInst(call) or llvm.IsAMemMoveInst(call):  # The call stands for the bytes that it moves.
            self._loads.append((call, arguments[1]))
            self._stores.append((arguments[0], call))
        elif not self._only_borrows(name):
            self._stores += [(_OUTSIDE, each) for each in arguments]
        return arguments if name.startswith("llvm.") else [_OUTSIDE, *arguments]
