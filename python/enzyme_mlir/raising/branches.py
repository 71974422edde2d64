"""LLVM's terminators as those of `cf` and `func`, shaped so that `lift-cf-to-scf` finds plain loops."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from mlir import ir

from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.cloning import clone_body
from enzyme_mlir.ir.control import CF_BRANCHES, passed_by
from enzyme_mlir.ir.traversal import terminator_of
from enzyme_mlir.raising import aggregates

_BRANCHES = ("llvm.br", "llvm.cond_br", "llvm.switch", *CF_BRANCHES)


def raise_terminators(function: ir.Operation, results: Sequence[ir.Type]) -> None:
    """Replace every terminator, and split the aggregates that pass between blocks into scalars.

    `results` are the function's result types, already split.
    """
    blocks = list(function.regions[0].blocks)
    for block in blocks:
        _join_failures(terminator_of(block))
    for block in blocks:
        _fall_through_failure(terminator_of(block))
    for block in list(function.regions[0].blocks):
        terminator = terminator_of(block)
        with ir.InsertionPoint(terminator), terminator.location:
            if terminator.name in _BRANCHES:
                _branch(terminator)
            elif terminator.name in ("llvm.return", "func.return"):
                build.op("func.return", aggregates.unpack(*terminator.operands))
            elif terminator.name == "llvm.unreachable":  # With one kind of exit, every CFG can be lifted.
                build.op("func.return", [llvm.zero(type_) for type_ in results])
            else:
                continue
        terminator.erase()
    with function.location:
        for block in function.regions[0].blocks:
            aggregates.flatten_arguments(block)


def _jump(
    name: str, selector: Sequence[ir.Value], edges: Sequence[tuple[ir.Block, list[ir.Value]]], **more: ir.Attribute
) -> None:
    sizes = [len(values) for _, values in edges]
    if name == "cond_br":
        more["operandSegmentSizes"] = build.segments(1, *sizes)
    elif name == "switch":
        more["operandSegmentSizes"] = build.segments(1, sizes[0], sum(sizes[1:]))
        more["case_operand_segments"] = build.segments(*sizes[1:])
    operands = [*selector, *(value for _, values in edges for value in values)]
    ir.Operation.create(f"cf.{name}", [], operands, more, successors=[block for block, _ in edges])


def _branch(branch: ir.Operation) -> None:
    name = branch.name.split(".")[1]
    edges = [
        (block, aggregates.unpack(*values)) for block, values in zip(branch.successors, passed_by(branch), strict=True)
    ]
    if "case_values" in branch.attributes:
        selector, cases = _numbered(branch.operands[0], branch.attributes["case_values"])
        _jump(name, [selector], edges, case_values=cases)
    else:
        _jump(name, [] if name == "br" else [branch.operands[0]], edges)


def _numbered(selector: ir.Value, cases: ir.Attribute) -> tuple[ir.Value, ir.Attribute]:
    """Lifting to `scf` keeps only 31 bits of a case. A switch that needs more selects by the position of its case."""
    if selector.type.width <= 32 and not any(cases[position] < 0 for position in range(len(cases))):
        return selector, cases
    number = build.constant(llvm.integer(32), len(cases))
    table = build.value("arith.constant", [], cases.type, value=cases)
    for position in range(len(cases)):  # The bindings cannot read a case of 128 bits.
        case = build.value(
            "vector.extract", [table], selector.type, static_position=ir.DenseI64ArrayAttr.get([position])
        )
        number = build.select(build.compare("eq", selector, case), build.constant(number.type, position), number)
    numbers = [ir.IntegerAttr.get(number.type, position) for position in range(len(cases))]
    return number, ir.DenseElementsAttr.get(numbers, ir.VectorType.get([len(cases)], number.type))


def _fails(block: ir.Block) -> bool:
    return terminator_of(block).name == "llvm.unreachable"


def _join_failures(branch: ir.Operation) -> None:
    """Make one block of a choice between two ways to fail, such as the allocator of C++ has."""
    if branch.name != "llvm.cond_br" or not all(map(_fails, branch.successors)):
        return
    first, second = (partial(clone_body, *edge) for edge in zip(branch.successors, passed_by(branch), strict=True))
    with ir.InsertionPoint(branch), branch.location:
        build.branch(branch.operands[0], [], first, second)
        build.op("llvm.unreachable")
    branch.erase()


def _fall_through_failure(branch: ir.Operation) -> None:
    """Let a path that never returns rejoin the other one. A failed `assert` is then no exit from a loop.

    cond_br %ok, ^next, ^fail            cond_br %ok, ^next, ^detour
    ^fail: abort(); unreachable          ^detour: abort(); br ^next
    """
    if branch.name != "llvm.cond_br":
        return
    edges = list(zip(branch.successors, passed_by(branch), strict=True))
    fails = [_fails(block) for block, _ in edges]
    if fails.count(True) != 1:
        return
    side = fails.index(True)
    detour = branch.block.create_after()
    with ir.InsertionPoint(detour), branch.location:
        clone_body(*edges[side])
        _jump("br", [], [edges[1 - side]])
    edges[side] = (detour, [])
    with ir.InsertionPoint(branch), branch.location:
        _jump("cond_br", [branch.operands[0]], edges)
    branch.erase()
