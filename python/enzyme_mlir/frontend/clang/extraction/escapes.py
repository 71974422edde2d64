"""Which heap blocks may be reached from outside a module, before one of its entries returns?

This is Andersen's points-to analysis. Each value has the set of allocations that it may point into, and each allocation
has the set that it may hold pointers to. The sets grow until nothing changes. One more allocation stands for all memory
that is not the module's, and whatever that holds has escaped. Integers of 64 bits count as pointers.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

from enzyme_mlir.frontend.clang.extraction import c_types
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Module, Reference, llvm

_OUTSIDE = 0


def lasting_blocks(
    module: Module,
    entries: Sequence[Reference],
    allocators: Collection[str],
    only_borrows: Callable[[str], bool],
    never: Collection[str],
) -> set[Reference]:
    """The calls of `allocators` whose blocks escape. The blocks of the allocators in `never` are taken not to."""
    instructions = [each for function in module.functions() for each in llvm_ir.instructions_of(function)]
    flow = _Flow(allocators, only_borrows, never)
    for parameter in (each for entry in entries for each in llvm_ir.parameters_of(entry)):
        flow.targets[parameter].add(_OUTSIDE)
    while flow.has_grown:
        flow.has_grown = False
        for instruction in instructions:
            flow.follow(instruction)
        for block in list(flow.held[_OUTSIDE]):
            flow.store([_OUTSIDE], flow.held[block])
            flow.store([block], {_OUTSIDE})
    return flow.held[_OUTSIDE]


def _may_point(type_: Reference) -> bool:
    is_word = llvm_ir.is_integer(type_) and llvm.GetIntTypeWidth(type_) >= 64
    return is_word or llvm_ir.is_pointer(type_) or any(map(_may_point, c_types.parts_of(type_)))


class _Flow:
    def __init__(
        self, allocators: Collection[str], only_borrows: Callable[[str], bool], never: Collection[str]
    ) -> None:
        self._allocators, self._only_borrows, self._never = allocators, only_borrows, never
        self.targets: dict[Reference, set[Reference]] = defaultdict(set)
        """What each value may point into. The entry of a function is for its result."""
        self.held: dict[Reference, set[Reference]] = defaultdict(set, {_OUTSIDE: {_OUTSIDE}})
        self._opaque: set[Reference] = set()
        self.has_grown = True

    def _of(self, *values: Reference) -> set[Reference]:
        found: set[Reference] = set()
        for value in values:
            is_global = llvm.IsAGlobalValue(value) or llvm.IsAConstantExpr(value)
            found |= {_OUTSIDE} if is_global else self.targets.get(value, set())
        return found

    def _add(self, into: set[Reference], blocks: set[Reference]) -> None:
        self.has_grown |= not blocks <= into
        into |= blocks

    def _load(self, address: Reference) -> set[Reference]:
        return {each for block in self._of(address) for each in self.held[block]}

    def store(self, places: Collection[Reference], blocks: set[Reference]) -> None:
        for place in places:
            self._add(self.held[place], blocks - self._opaque if place == _OUTSIDE else blocks)

    def follow(self, instruction: Reference) -> None:
        operands = llvm_ir.operands_of(instruction)
        if llvm_ir.is_call(instruction):
            found = self._call(instruction, llvm_ir.arguments_of(instruction))
        elif llvm.IsAStoreInst(instruction):
            return self.store(self._of(operands[1]), self._of(operands[0]))
        elif llvm.IsAReturnInst(instruction):
            return self._add(self.targets[llvm_ir.function_of(instruction)], self._of(*operands))
        elif llvm.IsAAllocaInst(instruction):
            found = {instruction}
        elif (
            llvm.IsALoadInst(instruction)
            or llvm.IsAAtomicRMWInst(instruction)
            or llvm.IsAAtomicCmpXchgInst(instruction)
        ):
            self.store(self._of(operands[0]), self._of(*operands[1:]))
            found = self._load(operands[0])
        elif llvm.IsAGetElementPtrInst(instruction):
            found = self._of(operands[0])
        else:
            is_distance = (
                len(operands) == 2 and all(map(llvm.IsAPtrToIntInst, operands)) and not llvm.IsAPHINode(instruction)
            )
            found = set() if is_distance else self._of(*operands)
        if found and _may_point(llvm.TypeOf(instruction)):
            self._add(self.targets[instruction], found)
        return None

    def _call(self, call: Reference, arguments: list[Reference]) -> set[Reference]:
        callee = llvm.GetCalledValue(call)
        name = llvm_ir.name_of(callee)
        if llvm.IsAFunction(callee) and not llvm.IsDeclaration(callee):
            for parameter, argument in zip(llvm_ir.parameters_of(callee), arguments, strict=False):
                self._add(self.targets[parameter], self._of(argument))
            return set(self.targets[callee])
        if name in self._allocators:
            if name in self._never:
                self._opaque.add(call)
            return {call}
        if llvm.IsAMemCpyInst(call) or llvm.IsAMemMoveInst(call):
            self.store(self._of(arguments[0]), self._load(arguments[1]))
        elif not self._only_borrows(name):
            self.store([_OUTSIDE], self._of(*arguments))
        return self._of(*arguments) if name.startswith("llvm.") else {_OUTSIDE, *self._of(*arguments)}
