"""The models of the math functions in `libc/table.py`. Each serves `func.call` and `llvm.call` alike."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.interfaces.registry import MODELS, inactive, register, rewrites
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
    """Replace a call of a declared math function, in double or float, with its op. If it has none, mark the call."""
    name = op.attributes["callee"].value
    if len(op.results) != 1 or has_body(symbols.find(name)):
        return
    type_ = op.result.type
    if isinstance(type_, ir.F32Type) and name.endswith("f"):
        name = name[:-1]
    elif not isinstance(type_, ir.F64Type):
        return
    function = libc.MATH.get(name)
    if function is None or not function.has_type(build.types_of(op.operands), [type_]):
        return
    if marks.INACTIVE.is_on(op) or function.is_stepwise:  # Unlike other inactive calls, it may be run again.
        marks.MATH.put(op, ir.StringAttr.get(_CONSTANT))
    elif function.op:
        replace(op, [build.value(function.op, op.operands, type_)])
    elif function.rule:
        marks.MATH.put(op, ir.StringAttr.get(name))
