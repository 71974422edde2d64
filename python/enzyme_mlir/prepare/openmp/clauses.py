"""The `private` and `reduction` clauses of the `omp` dialect. Each gives its op's body a variable of its own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.dialect import ops, types
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.cloning import attributes_of, clone_body, replace
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import ancestors, users_of
from enzyme_mlir.support.errors import DifferentiationError

_INIT, _COPY, _DEALLOC = range(3)
_IDENTITY, _COMBINER = 1, 2
_CLAUSES = {
    "omp.parallel": "allocate allocator if num_threads private reduction",
    "omp.wsloop": "allocate allocator linear linear_step private reduction chunk",
    "omp.simd": "aligned if linear linear_step nontemporal private reduction",
    "omp.sections": "allocate allocator private reduction",
    "omp.single": "allocate allocator copyprivate private",
}
"""In the order of their operands."""


def operands_for(op: ir.Operation, clause: str) -> list[ir.Value]:
    """Those of one clause, which the op need not have."""
    if clause not in (clauses := _CLAUSES.get(op.name, "").split()):
        return []
    *before, count = list(op.attributes["operandSegmentSizes"])[: clauses.index(clause) + 1]
    return list(op.operands)[sum(before) :][:count]


def refuse(op: ir.Operation, what: str, hint: str) -> DifferentiationError:
    """The error for a part of a directive that we cannot rewrite."""
    return DifferentiationError(op.location, f"cannot differentiate or compile '{op.name}' {what}", hint=hint)


def only_block(op: ir.Operation, region: int = 0) -> ir.Block:
    """That of a region which is not empty."""
    first, *others = op.regions[region].blocks
    if others:
        raise refuse(op, "with branches between blocks", "use scf.if and scf.for in it, or an scf.execute_region")
    return first


def _optional_blocks(op: ir.Operation, *regions: int) -> list[ir.Block]:
    return [only_block(op, region) for region in regions if len(op.regions[region].blocks)]


def _cell(variable: ir.Value) -> list[ir.Value]:
    return [build.index(0) for _ in range(variable.type.rank)]


def load(variable: ir.Value, type_: ir.Type) -> ir.Value:
    """A variable is a pointer or a memref."""
    return llvm.load(variable, type_) if llvm.is_pointer(variable.type) else build.load(variable, _cell(variable))


def store(value: ir.Value, variable: ir.Value) -> None:
    """The counterpart of `load`."""
    if llvm.is_pointer(variable.type):
        llvm.store(value, variable)
    else:
        build.store(value, variable, _cell(variable))


@dataclass(frozen=True)
class Reduction:
    """One item of a `reduction` clause."""

    declaration: ir.Operation
    shared: ir.Value

    @property
    def type(self) -> ir.Type:
        return self.declaration.attributes["type"].value

    def identity(self) -> ir.Value:
        return clone_body(only_block(self.declaration, _IDENTITY), [load(self.shared, self.type)])[0]

    def combine(self, left: ir.Value, right: ir.Value) -> ir.Value:
        return clone_body(only_block(self.declaration, _COMBINER), [left, right])[0]

    def fold_in(self, part: ir.Value) -> None:
        """Combine the shared variable with a part."""
        store(self.combine(load(self.shared, self.type), part), self.shared)


class Clauses:
    """Those of one directive. Every variable that this makes is added to `made`."""

    def __init__(self, op: ir.Operation, symbols: Symbols, made: list[ir.Value]) -> None:
        self._op, self._made = op, made

        def items(clause: str) -> list[tuple[ir.Operation, ir.Value]]:
            names = attributes_of(op).get(f"{clause}_syms", ())
            return [(symbols[name.value], each) for name, each in zip(names, operands_for(op, clause), strict=True)]

        self._privates = items("private")
        self.reductions = [Reduction(*each) for each in items("reduction")]
        for clause in ("linear", "copyprivate"):
            if operands_for(op, clause):
                raise refuse(op, f"with a '{clause}' clause", "use a shared variable, or compute it in each thread")
        is_by_reference = "reduction_byref" in op.attributes and any(op.attributes["reduction_byref"])
        if is_by_reference or "reduction_mod" in op.attributes:
            raise refuse(op, "with this kind of reduction", "reduce each number by value, with no modifier")

    @property
    def has_privates(self) -> bool:
        return bool(self._privates)

    @property
    def has_state(self) -> bool:
        """Whether a thread's variable may rightly carry a value from one of its iterations to the next."""
        return any(_optional_blocks(declaration, _COPY) for declaration, _ in self._privates)

    def begin(self) -> list[ir.Value]:
        """Build the variables, in the order of the body's arguments."""
        variables = []
        for declaration, shared in self._privates:
            own = self._variable(shared, declaration.attributes["type"].value)
            for block in _optional_blocks(declaration, _INIT, _COPY):
                (own,) = clone_body(block, [shared, own])
            variables.append(own)
        for reduction in self.reductions:
            variables.append(self._variable(reduction.shared, reduction.type))
            store(reduction.identity(), variables[-1])
        return variables

    def end(self, variables: Sequence[ir.Value]) -> list[ir.Value]:
        """Destroy the variables, and return each reduction's part."""
        for (declaration, _), own in zip(self._privates, variables, strict=False):
            for block in _optional_blocks(declaration, _DEALLOC):
                clone_body(block, [own])
        reduced = variables[len(self._privates) :]
        return [load(own, each.type) for each, own in zip(self.reductions, reduced, strict=True)]

    def _variable(self, shared: ir.Value, type_: ir.Type) -> ir.Value:
        if llvm.is_pointer(shared.type):
            self._made.append(llvm.alloca(type_))
        elif isinstance(shared.type, ir.MemRefType):
            self._made.append(build.alloc(shared.type, build.dynamic_sizes(shared), on_stack=True))
        else:
            raise refuse(self._op, f"with a variable of type '{shared.type}'", "use a pointer or a memref")
        return self._made[-1]


def turn_into_slot(variable: ir.Value) -> None:
    """If it is one number that is only loaded and stored, and by one thread."""
    maker, users = variable.owner.operation, users_of(variable)
    is_pointer = llvm.is_pointer(variable.type)
    type_ = maker.attributes["elem_type"].value if is_pointer else variable.type.element_type
    if not isinstance(type_, ir.FloatType | ir.IntegerType | ir.IndexType) or (not is_pointer and variable.type.rank):
        return
    for user in users:
        is_access = user.name in (*llvm.ACCESSES, "memref.load", "memref.store") and user.operands[-1] == variable
        around = [op for op in ancestors(user) if op.name == "scf.parallel"]
        is_shared = any(maker.parent in ancestors(op) for op in around)
        if not is_access or is_shared or (user.result if len(user.results) else user.operands[0]).type != type_:
            return
    with ir.InsertionPoint(maker), maker.location:
        slot = ops.init(types.gradient(type_))
        ops.set_(slot, build.constant(type_, 0))
    for user in users:
        with ir.InsertionPoint(user), user.location:
            if len(user.results):
                replace(user, [ops.get(slot)])
            else:
                ops.set_(slot, user.operands[0])
                user.erase()
    maker.erase()
