"""Calls in a row that differ only in their seeds become one, so that `passes/repeats.py` sees them together.

    a = thunk.1(x, 1.0, y, 0.0)                a, b = joint(x, y, 1.0, 0.0)
    b = thunk.2(x, 0.0, y, 1.0)

The *joint* thunk has the bodies of its parts, one after the other. It takes the place of the first call, but only if
their requests have then been merged. No other call may come between the parts. Loads and stores may, if no pointer is
passed; a store between the bodies then stands for them.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from mlir import ir

from enzyme_mlir.batching.batcher import boundary_of
from enzyme_mlir.dialect.requests import Request
from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.frontend.clang.extraction.sites import Site
from enzyme_mlir.frontend.clang.markers import unneeded
from enzyme_mlir.ir import build, queries
from enzyme_mlir.ir import llvm as llvm_dialect
from enzyme_mlir.ir.callgraph import named_by
from enzyme_mlir.ir.cloning import clone_body, replace
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import body_of, defining_op, find, ops_in
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Kind, Linkage, Module, Reference, llvm
from enzyme_mlir.passes.repeats import MOST_LANES

_LOANS = (unneeded.BORROW, unneeded.GIVE_BACK)


@dataclass(frozen=True)
class _Part:
    call: Reference
    thunk: ir.Operation
    kernel: ir.Operation
    primals: tuple[Reference, ...]
    loans: tuple[Reference, ...]


@dataclass
class Joint:
    """A run of calls, and the name of the thunk that could make them all."""

    calls: list[Reference]
    known: set[str]
    """The functions that it would call if nothing were merged."""
    moved: list[Reference] = field(default_factory=list)
    """Addresses and conversions between the calls, which must move up."""
    passes_memory: bool = False
    name: str = ""

    @property
    def operands(self) -> list[Reference]:
        return list(dict.fromkeys(each for call in self.calls for each in llvm_ir.arguments_of(call)))


def propose_joints(
    module: Module, sites: Sequence[Site], kernels: dict[Request, ir.Operation], symbols: Symbols
) -> list[Joint]:
    """Define a joint thunk for each run. `kernels` are the functions that make the requests."""
    requests, joints = {name_of(kernel): request for request, kernel in kernels.items()}, []
    calls = [(call, symbols[site.thunk]) for site in sites for call in llvm_ir.calls_of(module.get(site.thunk))]
    parts = {call: part for call, thunk in calls if (part := _part(call, thunk, requests, symbols))}
    for caller in dict.fromkeys(map(llvm_ir.function_of, parts)):
        for call in llvm_ir.instructions_of(caller):
            if call in parts and len((joint := _run_from(parts[call], parts)).calls) > 1:
                _define(joint, [parts.pop(each) for each in joint.calls], symbols)
                joints.append(joint)
    return joints


def _part(call: Reference, thunk: ir.Operation, requests: dict[str, Request], symbols: Symbols) -> _Part | None:
    """For a thunk that does nothing but convert values and make one request."""
    acts = [op for op in ops_in(body_of(thunk)) if op.name != "func.return" and not queries.has_no_effects(op)]
    loans = [op for op in acts if op.name == "llvm.call" and llvm_dialect.callee_of(op) in _LOANS]
    asking, *others = [op for op in acts if op not in loans] or [None]
    if asking is None or others or asking.name != "func.call" or "arg_attrs" in thunk.attributes:
        return None
    if (request := requests.get(name := asking.attributes["callee"].value)) is None:
        return None
    seeds = boundary_of(request, function_type(symbols[request.function])).arguments
    given = dict(zip(body_of(thunk).arguments, llvm_ir.arguments_of(call), strict=True))
    sources = [each for n, each in enumerate(asking.operands) if n not in seeds]
    for value in sources:
        sources += op.operands if (op := defining_op(value)) else ()
    primals = tuple(given[each] for each in sources if each in given)
    return _Part(call, thunk, symbols[name], primals, tuple(given[op.operands[0]] for op in loans))


def _following(instruction: Reference) -> Iterator[Reference]:
    """What runs next if nothing throws, as far as the next branch."""
    while True:
        if not llvm.IsAInvokeInst(instruction):
            instruction = llvm.GetNextInstruction(instruction)
        elif len(llvm_ir.users_of(block := llvm.GetNormalDest(instruction))) == 1:
            instruction = llvm.GetFirstInstruction(block)
        else:
            return
        if not instruction:
            return
        yield instruction


def _handler_of(call: Reference) -> Reference | None:
    return llvm.GetUnwindDest(call) if llvm.IsAInvokeInst(call) else None


def _run_from(first: _Part, parts: dict[Reference, _Part]) -> Joint:
    joint = Joint([first.call], {name_of(first.kernel), name_of(first.thunk)})
    takes_pointers = any(map(llvm_dialect.is_pointer, function_type(first.kernel).inputs))
    later, movable, has_passed_memory = {first.call}, list[Reference](), False
    for each in _following(first.call):
        is_available = later.isdisjoint(llvm_ir.operands_of(each))
        if part := parts.get(each):
            is_alike = (part.kernel, part.primals, part.loans) == (first.kernel, first.primals, first.loans)
            # Only through memory can the first call make a later one throw, when it does not itself.
            throws_alike = not takes_pointers or _handler_of(each) == _handler_of(first.call)
            ends_alike = throws_alike and llvm.TypeOf(each) == llvm.TypeOf(first.call)
            if not (is_alike and is_available and ends_alike) or len(joint.calls) == MOST_LANES:
                break
            joint.calls.append(each)
            joint.known.add(name_of(part.thunk))
            joint.moved, joint.passes_memory = list(movable), has_passed_memory
        elif is_available and (llvm.IsAGetElementPtrInst(each) or llvm.IsACastInst(each)):
            movable.append(each)
            continue
        elif (llvm.IsALoadInst(each) or llvm.IsAStoreInst(each)) and llvm_ir.is_plain(each) and not takes_pointers:
            has_passed_memory = True
        elif not any(is_a(each) for is_a in (llvm.IsABinaryOperator, llvm.IsACastInst, llvm.IsAExtractValueInst)):
            break
        later.add(each)
    return joint


def _define(joint: Joint, parts: Sequence[_Part], symbols: Symbols) -> None:
    """A pointer that needs a loan gets a new one in each call, so then the calls stay as they are."""
    types = {
        operand: type_
        for part in parts
        for operand, type_ in zip(llvm_ir.arguments_of(part.call), function_type(part.thunk).inputs, strict=True)
    }
    results = [type_ for part in parts for type_ in function_type(part.thunk).results]
    with parts[0].thunk.location:
        function = symbols.add_function("enzyme.joint", [types[each] for each in joint.operands], results)
        del function.attributes["sym_visibility"]
        given = dict(zip(joint.operands, body_of(function).arguments, strict=True))
        calls = [(part.thunk, [given[each] for each in llvm_ir.arguments_of(part.call)]) for part in parts]

        def in_turn() -> list[ir.Value]:
            return [value for thunk, operands in calls for value in build.call(thunk, operands)]

        def together() -> list[ir.Value]:
            values, zero = [], llvm_dialect.zero(llvm_dialect.integer())
            for thunk, operands in calls:
                values += clone_body(body_of(thunk), operands)
                if joint.passes_memory:
                    llvm_dialect.store(zero, llvm_dialect.alloca(zero.type))
            return values

        with ir.InsertionPoint(body_of(function)):
            if loans := [given[each] for each in parts[0].loans]:
                build.op("func.return", build.branch(unneeded.have_storage(loans), results, together, in_turn))
            else:
                build.op("func.return", together())
    for loan in find(function, "llvm.call"):
        replace(loan, list(loan.operands)[: len(loan.results)])
    run_passes(function, "cse")
    joint.name = name_of(function)


def adopt_joints(module: Module, joints: Sequence[Joint], symbols: Symbols) -> list[str]:
    """After differentiation, make the program call the joints that have gained. Returns their names."""
    adopted = [joint for joint in joints if not joint.known.issuperset(named_by(symbols[joint.name]))]
    symbols.erase_all([symbols[joint.name] for joint in joints if joint not in adopted])
    for joint in adopted:
        _call(module, joint)
    return [joint.name for joint in adopted]


def _call(module: Module, joint: Joint) -> None:
    """The later calls stay as calls of an empty function, so that the edges to their handler stay too."""
    (first, *later), operands = joint.calls, joint.operands
    type_ = llvm.TypeOf(first)
    is_void = llvm.GetTypeKind(type_) == Kind.VOID
    returned = (
        type_
        if is_void
        else llvm.StructTypeInContext(module.context.reference, *llvm_ir.array([type_] * len(joint.calls)), 0)
    )
    function = module.declare(joint.name, returned, [*map(llvm.TypeOf, operands)])
    with llvm_ir.builder_before(first) as builder:
        for each in joint.moved:
            llvm.InstructionRemoveFromParent(each)
            llvm.InsertIntoBuilder(builder, each)
        following = next(_following(first))
        if handler := _handler_of(first):
            signature, exits = llvm.GlobalGetValueType(function), (llvm.GetNormalDest(first), handler)
            results = llvm.BuildInvoke2(builder, signature, function, *llvm_ir.array(operands), *exits, b"")
        else:
            results = llvm_ir.build_call(builder, function, operands)
    with llvm_ir.builder_before(following) as builder:
        for lane, call in enumerate([] if is_void else joint.calls):
            llvm.ReplaceAllUsesWith(call, llvm.BuildExtractValue(builder, results, lane, b""))
    llvm.InstructionEraseFromParent(first)
    for call in later:
        empty = llvm.AddFunction(module.reference, b"enzyme.joined", llvm.GetCalledFunctionType(call))
        llvm.SetLinkage(empty, Linkage.INTERNAL)
        with llvm_ir.builder_of_body(empty) as builder:
            llvm_ir.build_return(builder, llvm.GetUndef(type_))
        llvm.SetOperand(call, llvm.GetNumOperands(call) - 1, empty)
