"""Calls of functions that the program has registered a rule for. `rules/llvm/registered.py` differentiates them."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.frontend.clang.extraction.registrations import Registration
from enzyme_mlir.frontend.clang.markers.calls import Prototype, spelling
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.symbols import name_of
from enzyme_mlir.ir.traversal import body_of
from enzyme_mlir.raising import aggregates
from enzyme_mlir.rules.llvm import registered
from enzyme_mlir.support.errors import InputError

if TYPE_CHECKING:
    from enzyme_mlir.frontend.clang.markers.expansion import Expander, Nesting


RULES = {"forward": ["register_derivative"], "reverse": ["register_gradient"]}
RULES["either"] = [*RULES["forward"], *RULES["reverse"]]


def is_registered(expander: Expander, name: str) -> bool:
    """Whether the program has registered anything that changes a call of this function."""
    kinds = (*RULES["either"], "register_splitderivative", "function_like", "allocation_like")
    return any(expander.registration(kind, name) for kind in kinds)


def call_registered(
    expander: Expander, name: str, operands: Sequence[ir.Value], results: Sequence[ir.Type], nesting: Nesting
) -> list[ir.Value] | None:
    """Build a call as the registrations of its callee ask. None if none of them applies."""
    if nesting.is_logged and (split := expander.registration("register_splitderivative", name)):
        return _call_split(expander, split, operands, results, nesting)
    if allocation := _call_allocator(expander, name, operands, results):
        return list(allocation.results)
    # An inner request that has no rule for the function goes through its body, where no outer rule can find it.
    rules = [
        rule
        for kind in (RULES[nesting.modes[-1]] if nesting.modes else ())
        if (rule := expander.registration(kind, name))
    ]
    like = expander.registration("function_like", name)
    function = expander.symbols.find(name)
    if function is None or not nesting.modes or not (rules or like):
        return None

    prototype, outside = Prototype.of(function), replace(nesting, modes=nesting.modes[:-1], is_logged=False)
    primal = expander.by_value(function, outside, exempt=True)
    if rules:
        attributes = {
            role: mark for rule in rules for role, mark in _rule_marks(expander, rule, primal, outside).items()
        }
    else:
        assert like is not None
        attributes = _likeness_marks(like, primal)
    arguments = aggregates.unpack(*operands[prototype.returns_in_memory :])
    signature = function_type(primal)
    call = build.op("func.call", arguments, signature.results, callee=llvm.symbol_reference(primal), **attributes)
    if not prototype.returns_in_memory:
        return aggregates.pack_all(results, call.results)
    aggregates.store_scalars(call.results, operands[0], prototype.result)
    return []


def _call_split(
    expander: Expander, rule: Registration, operands: Sequence[ir.Value], results: Sequence[ir.Type], nesting: Nesting
) -> list[ir.Value]:
    """Build a call that has a split forward rule, in a function whose tape is a log.

    The rule's first half runs as an inactive call, so its tape and value go in the log. Its second half becomes the
    forward rule of a function that only passes the value on: `carrier(arguments, tape, value) = value`.
    """
    symbols, inputs = expander.symbols, build.types_of(operands)
    are_numbers = all(isinstance(type_, ir.FloatType | ir.IntegerType) for type_ in inputs)
    if not are_numbers or len(results) != 1 or not isinstance(results[0], ir.F32Type | ir.F64Type):
        raise InputError(rule.position, f"{rule.kind}: '{rule.subject}' must take numbers and return a float or double")
    primal, outside = ir.FunctionType.get(inputs, list(results)), replace(nesting, modes=(), is_logged=False)
    augment, forward = (symbols[name] for name in rule.functions)
    first, second = (expander.by_value(half, outside) for half in (augment, forward))
    whole = registered.forward_type(primal)
    needs = [registered.reverse_types(primal)[0]]
    needs += [ir.FunctionType.get([*whole.inputs, llvm.pointer()], whole.results)]
    _check_types(rule, [function_type(first), function_type(second)], [needs])

    call = llvm.call(name_of(augment), operands, function_type(augment).results, like=augment)
    marks.INACTIVE.put(call)
    tape, value = aggregates.unpack(call.result)
    carried = [*operands, build.value("llvm.ptrtoint", [tape], llvm.integer()), value]
    carrier = symbols.add_function(f"{rule.subject}.carrier", build.types_of(carried), results)
    with ir.InsertionPoint(body_of(carrier)):
        build.op("func.return", [body_of(carrier).arguments[-1]])
    signature = registered.forward_type(function_type(carrier))
    its_rule = symbols.add_function(f"{rule.subject}.split", signature.inputs, signature.results)
    with ir.InsertionPoint(body_of(its_rule)):
        *arguments, address, _, _ = body_of(its_rule).arguments
        tape = build.value("llvm.inttoptr", [address], llvm.pointer())
        build.op("func.return", build.call(second, [*arguments, tape]))
    attributes = {marks.FORWARD_RULE: llvm.symbol_reference(its_rule), marks.MATH: ir.StringAttr.get(registered.NAME)}
    return list(build.op("func.call", carried, results, callee=llvm.symbol_reference(carrier), **attributes).results)


def _likeness_marks(like: Registration, primal: ir.Operation) -> dict[str, ir.Attribute]:
    (name,), signature = like.strings, function_type(primal)
    function = libc.lookup(name).math
    if function is None or function.op is None:
        raise InputError(like.position, f"__enzyme_function_like: '{name}' is not a math function that we know")
    if not function.has_type(signature.inputs, signature.results):
        raise InputError(like.position, f"__enzyme_function_like: '{like.subject}' does not have the type of '{name}'")
    return {marks.MATH: ir.StringAttr.get(function.name)}


def _rule_marks(
    expander: Expander, rule: Registration, primal: ir.Operation, nesting: Nesting
) -> dict[str, ir.Attribute]:
    signature = function_type(primal)
    for string in rule.strings:
        number = string.removeprefix("byref_")
        if not (number.isdecimal() and any(map(llvm.is_pointer, signature.inputs[int(number) : int(number) + 1]))):
            hint = '"byref_N" is only for an argument that is passed in memory; take the others by value'
            raise InputError(rule.position, f'{rule.kind}: cannot make sense of "{string}"', hint=hint)
    functions = [expander.by_value(expander.symbols.find(name), nesting) for name in rule.functions]
    found = [function_type(function) for function in functions]
    if len(functions) == 1:
        roles, allowed = [marks.FORWARD_RULE], [[registered.forward_type(signature)]]
    else:
        roles = [marks.AUGMENT_RULE, marks.REVERSE_RULE]
        allowed = [
            registered.reverse_types(signature, has_tape=has_tape, has_results=has_results)
            for has_tape, has_results in itertools.product((True, False), repeat=2)
        ]
    _check_types(rule, found, allowed)
    attributes = {role: llvm.symbol_reference(function) for role, function in zip(roles, functions, strict=True)}
    return attributes | {marks.MATH: ir.StringAttr.get(registered.NAME)}


def _check_types(rule: Registration, found: list[ir.FunctionType], allowed: list[list[ir.FunctionType]]) -> None:
    if found not in allowed:
        name, has, needs = next(
            each for each in zip(rule.functions, found, allowed[0], strict=True) if each[1] != each[2]
        )
        message = f"{rule.kind}: the rule '{name}' for '{rule.subject}' must {_describe(needs)}"
        raise InputError(rule.position, message, notes=[f"it is declared to {_describe(has)}"])


def _describe(signature: ir.FunctionType) -> str:
    inputs, results = (", ".join(map(spelling, types)) for types in (signature.inputs, signature.results))
    return f"take ({inputs}) and return {f'{{{results}}}' if results else 'void'}"


def _call_allocator(
    expander: Expander, name: str, operands: Sequence[ir.Value], results: Sequence[ir.Type]
) -> ir.Operation | None:
    for registration in expander.registrations("allocation_like"):
        (size,), (deallocator,) = registration.integers, registration.functions
        if name not in (registration.subject, deallocator):
            continue
        words = [word.strip() for word in registration.strings[0].split(",")]
        count = len(Prototype.of(expander.symbols.find(registration.subject)).parameters)
        positions = ({*words} - {"-1"}) | {str(size)}
        if "-1" not in words or not positions <= {*map(str, range(count))}:
            hint = 'give the position of the size, and a list of positions such as "-1,0", where -1 is the block'
            raise InputError(registration.position, f"{registration.kind}: no such argument", hint=hint)
        call = llvm.call(name, operands, results)
        if name == deallocator:
            libc.mark_free(call, words.index("-1"))
        else:
            libc.mark_allocation(call, libc.Allocator((size,), deallocator, tuple(map(int, words))))
        return call
    return None
