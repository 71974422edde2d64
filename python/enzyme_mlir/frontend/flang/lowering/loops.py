"""Giving flang's loops the forms that C's have, which the later stages recognise.

Flang counts a loop's trips down beside its variable. And its `maxval` spells out the rule for NaN, which is `fmax`'s:

    for (i = 1, left = n; left > 0; i++, left--)             for (i = 1; i < 1 + n; i++)
      top = x > top || (top != top && x == x) ? x : top        top = fmax(top, x)
"""

from __future__ import annotations

from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Module, Opcode, Predicate, Reference, llvm, operands_if


def test_variables(function: Reference) -> None:
    """Make each counted loop test its variable, if that moves by a constant."""
    for test in filter(llvm.IsAICmpInst, llvm_ir.instructions_of(function)):
        left, zero = llvm_ir.operands_of(test)
        trips = _progression(left, Opcode.SUB) if llvm_ir.integer_in(zero) == 0 else None
        if not trips or trips[1] != 1 or not _is_wide(left) or llvm.GetICmpPredicate(test) != Predicate.SGT:
            continue
        for variable in llvm_ir.instructions_from(llvm.GetFirstInstruction(llvm.GetInstructionParent(left))):
            if (moves := _progression(variable, Opcode.ADD)) and moves[1] and _is_only_exit(test, left):
                with llvm_ir.builder_before(test) as builder:
                    llvm_ir.replace(test, _is_within(builder, variable, *moves, _unclamped(trips[0])))
                break


def _progression(phi: Reference, opcode: Opcode) -> tuple[Reference, int] | None:
    """The first value of a variable, and the constant that each trip adds or subtracts. No sum may wrap."""
    if not llvm.IsAPHINode(phi) or llvm.CountIncoming(phi) != 2:
        return None
    values = llvm_ir.operands_of(phi)
    for first, following in (values, values[::-1]):
        match operands_if(following, opcode):
            case [previous, step] if previous == phi and (_is_wide(phi) or llvm.GetNSW(following)):
                return None if (amount := llvm_ir.integer_in(step)) is None else (first, amount)
    return None


def _is_wide(number: Reference) -> bool:
    return llvm_ir.spelling(llvm.TypeOf(number)) == "i64"


def _is_only_exit(test: Reference, counter: Reference) -> bool:
    """Whether the loop ends as soon as the test fails. Flang makes that the only use of it, in the loop's header."""
    header = llvm.GetInstructionParent(counter)
    return llvm_ir.users_of(test) == [llvm.GetBasicBlockTerminator(header)]


def _unclamped(trips: Reference) -> Reference:
    """An extent is `n > 0 ? n : 0`, and a loop makes no more trips for `n` itself."""
    match operands_if(trips, Opcode.SELECT):
        case [test, count, zero] if llvm_ir.integer_in(zero) == 0 and operands_if(test, Opcode.ICMP) == [count, zero]:
            return count if llvm.GetICmpPredicate(test) == Predicate.SGT else trips
    return trips


def unclamp_strides(function: Reference) -> None:
    """Address an array by `n` itself too. If that is not positive, the array has no element to address.

    This is for a function as flang has left it. There each subscript has its lower bound subtracted, so a
    `max(n, 0)` of the program's own is not mistaken for an extent.
    """
    for extent in filter(llvm.IsASelectInst, llvm_ir.instructions_of(function)):
        for user in llvm_ir.users_of(extent) if (count := _unclamped(extent)) != extent else ():
            if operands_if(user, Opcode.MUL) and _only_addresses(user):
                llvm.SetOperand(user, llvm_ir.operands_of(user).index(extent), count)


def _only_addresses(number: Reference) -> bool:
    def is_of_address(user: Reference) -> bool:
        is_term = operands_if(user, Opcode.ADD) or operands_if(user, Opcode.MUL)
        return bool(llvm.IsAGetElementPtrInst(user) or (is_term and _only_addresses(user)))

    return all(map(is_of_address, llvm_ir.users_of(number)))


def _is_within(builder: Reference, variable: Reference, first: Reference, step: int, trips: Reference) -> Reference:
    wide = llvm.TypeOf(trips)
    distance = llvm.BuildNSWMul(builder, trips, llvm.ConstInt(wide, step, 1), b"")
    end = llvm.BuildNSWAdd(builder, llvm.BuildSExt(builder, first, wide, b""), distance, b"")
    predicate = Predicate.SLT if step > 0 else Predicate.SGT
    return llvm.BuildICmp(builder, predicate, llvm.BuildSExt(builder, variable, wide, b""), end, b"")


def name_extrema(module: Module, function: Reference) -> None:
    """Turn the steps of `maxval` and `minval` into the intrinsics that they spell out."""
    for choice in filter(llvm.IsASelectInst, llvm_ir.instructions_of(function)):
        test, new, best = llvm_ir.operands_of(choice)
        beats, rescues = operands_if(test, Opcode.OR) or (test, test)
        tests = [_comparison(each) for each in (beats, *operands_if(rescues, Opcode.AND))]
        for predicate, name in ((Predicate.OGT, "maxnum"), (Predicate.OLT, "minnum")):
            if tests == [(predicate, new, best), (Predicate.UNE, best, best), (Predicate.OEQ, new, new)]:
                type_ = llvm.TypeOf(choice)
                if suffix := {"float": "f32", "double": "f64"}.get(llvm_ir.spelling(type_)):
                    intrinsic = module.declare(f"llvm.{name}.{suffix}", type_, [type_, type_])
                    with llvm_ir.builder_before(choice) as builder:
                        llvm_ir.replace(choice, llvm_ir.build_call(builder, intrinsic, [best, new]))


def _comparison(value: Reference) -> tuple[int, ...] | None:
    return (llvm.GetFCmpPredicate(value), *llvm_ir.operands_of(value)) if llvm.IsAFCmpInst(value) else None
