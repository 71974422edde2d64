"""The models of the math functions in `libc/table.py`. Each serves `func.call` and `llvm.call` alike."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.interfaces.registry import MODELS, inactive, register, rewrites
from enzyme_mlir.interfaces.terms import PRECISIONS
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.symbols import Symbols, has_body
from enzyme_mlir.rules import arith, math  # noqa: F401 (they register the ops)
from enzyme_mlir.rules.families import elementwise

_CONSTANT = "constant function"

inactive(f"math:{_CONSTANT}")
for _function in libc.MATH.values():
    if _function.rule:
        elementwise(f"math:{_function.name}", _function.rule, as_written=True)
    elif _function.op:  # For a function that the program declares to be like this one.
        register(f"math:{_function.name}", **vars(MODELS[_function.op]))


@rewrites("func.call")
def recognise_call(op: ir.Operation, symbols: Symbols) -> None:
    """Give a call of a declared library function the model that an `llvm.call` of it has.

    A memref is not passed as C passes a pointer, so a function that takes or returns one is not the library's.
    """
    name, inputs, results = op.attributes["callee"].value, build.types_of(op.operands), build.types_of(op.results)
    are_numbers = all(isinstance(each, ir.FloatType | ir.IntegerType) for each in (*inputs, *results))
    if not are_numbers or has_body(symbols.find(name)):
        return
    callee = libc.called_with(name, inputs, results)
    if callee.math:
        _recognise_math(op, callee.math)
    elif callee.is_inactive and not callee.has_common_name and (callee.text is None or callee.only_prints):
        marks.INACTIVE.put(op)


def _recognise_math(op: ir.Operation, function: libc.Math) -> None:
    """Replace the call with the function's op. If it has none, mark the call."""
    if not function.has_type(build.types_of(op.operands), build.types_of(op.results)):
        return
    if op.attributes["callee"].value.removeprefix(function.name) != PRECISIONS.get(str(op.result.type)):
        return
    if marks.INACTIVE.is_on(op) or function.is_stepwise:  # Unlike other inactive calls, it may be run again.
        marks.MATH.put(op, ir.StringAttr.get(_CONSTANT))
    elif function.op:
        replace(op, [build.value(function.op, op.operands, op.result.type)])
    elif function.rule:
        marks.MATH.put(op, ir.StringAttr.get(function.name))
