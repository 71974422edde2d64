"""The calls of the run-time table that says which array a pointer belongs to (`backend/runtime/arrays.c`).

`rooms` asks it about the pointers that it cannot follow, and `escapes` fills it.
"""

from __future__ import annotations

from dataclasses import dataclass

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.api.bounds.numbers import Number
from enzyme_mlir.backend.calling.globals import is_variable
from enzyme_mlir.dialect.requests import REQUESTS
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.cloning import replace
from enzyme_mlir.ir.memrefs import VIEW
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.symbols import Symbols, has_body
from enzyme_mlir.ir.traversal import body_of, defining_op, find, ops_in, walk

PREFIX = "enzyme.arrays_"
ADDRESS_SPACE = 2**48

_OWN_POINTERS = (
    *("llvm.load", "llvm.extractvalue", "llvm.getelementptr", "llvm.alloca", "llvm.mlir.zero", "llvm.mlir.undef"),
    *("llvm.mlir.poison", "ub.poison", "arith.select", "scf.", "enzyme."),
)


@dataclass(frozen=True)
class World:
    """Where the pointers of a whole program may come from. One function may leave them to another."""

    is_closed: bool
    """Each is into an argument, a local, an allocation or a global. So one that is in no table is invalid."""
    makes_pointers_of_integers: bool

    @staticmethod
    def of(module: ir.Operation) -> World:
        if not find(module, "llvm."):
            return World(is_closed=False, makes_pointers_of_integers=False)
        symbols, ops = Symbols(module), [op for function in find(module, "func.func") for op in walk(function)]
        is_open = any(_may_bring_pointers(op, symbols) for op in ops)
        return World(not is_open, any(op.name == "llvm.inttoptr" for op in ops))


def _may_bring_pointers(op: ir.Operation, symbols: Symbols) -> bool:
    if op.name == "func.func":
        return "arg_attrs" in op.attributes and any("llvm.byval" in each for each in op.attributes["arg_attrs"])
    if op.name in ("llvm.call", "llvm.invoke"):
        is_opaque = llvm.callee_of(op) is None or has_body(symbols[llvm.callee_of(op) or ""])
        return is_opaque or (not only_borrows(op) and any(map(holds_pointers, (*op.operands, *op.results))))
    if op.name == "func.call":
        return not has_body(symbols[op.attributes["callee"].value])
    if op.name == "llvm.mlir.addressof":
        symbol = symbols[op.attributes["global_name"].value]
        return symbol.name == "llvm.mlir.global" and not is_defined(symbol)
    if op.name == VIEW and defining_op(op.operands[0]) is None and op.parent.name == "func.func":
        return llvm.is_pointer(op.result.type) and "sym_visibility" in op.parent.attributes
    return op.name.startswith("llvm.intr.va") or (
        any(llvm.is_pointer(each.type) for each in op.results) and not op.name.startswith(_OWN_POINTERS)
    )


def holds_pointers(value: ir.Value) -> bool:
    return any(map(llvm.is_pointer, llvm.scalar_kinds(value.type)))


def only_borrows(call: ir.Operation) -> bool:
    """Whether a library function neither keeps nor hands out a pointer, other than a new block."""
    callee = libc.called_by(call)
    return callee.manages_memory or callee.only_prints or callee.stops_program or callee.model == "libc:block_size"


def is_defined(variable: ir.Operation) -> bool:
    """The declaration of an array that is defined elsewhere may leave its size out."""
    return variable.name == "llvm.mlir.global" and ("value" in variable.attributes or has_body(variable))


class Lookups:
    """Builds the calls for one module, and remembers which pointers have been asked about."""

    def __init__(self, symbols: Symbols, world: World) -> None:
        self._symbols, self.world = symbols, world
        self.has_variables = any(is_variable(each) and is_defined(each) for each in ops_in(body_of(symbols.module)))
        self.may_last = self.has_variables or world.makes_pointers_of_integers
        """A pointer may be kept for a later call."""
        self._has_requests = bool(find(symbols.module, *REQUESTS))
        self.asked: list[ir.Value] = []

    def find(self, pointer: ir.Value) -> tuple[Number, Number]:
        """The pointer's offset in its array, and the size of that array."""
        self.asked.append(pointer)
        if self._has_requests:
            self._call("pair", [pointer, pointer], [pointer.type], effect="readwrite")
        both = self._call("find", [pointer], [llvm.integer(128)], effect="read").result
        offset, size = (build.value("arith.trunci", [each], llvm.integer()) for each in _halves(both))
        return Number(offset), Number(size)

    def tell(self, name: str, *operands: ir.Value | Number | bool) -> None:
        self._call(name, [*map(_operand, operands)], [], effect="readwrite")

    def _call(self, name: str, operands: list[ir.Value], results: list[ir.Type], effect: str) -> ir.Operation:
        """The table is apart from the program's memory. Knowing so, LLVM moves a lookup out of a loop."""
        call = llvm.call_library(self._symbols, PREFIX + name, operands, results)
        others = ", ".join(f"{kind} = none" for kind in ("errnoMem", "targetMem0", "targetMem1"))
        effects = f"#llvm.memory_effects<other = none, argMem = none, inaccessibleMem = {effect}, {others}>"
        call.attributes["memory_effects"] = ir.Attribute.parse(effects)
        for promise in ("no_unwind", "will_return") if effect == "read" else ():
            call.attributes[promise] = ir.UnitAttr.get()
        return call


def _halves(both: ir.Value) -> list[ir.Value]:
    return [both, build.integer("shrui", both, 64)]


def _operand(given: ir.Value | Number | bool) -> ir.Value:
    if isinstance(given, bool):
        return build.constant(llvm.integer(1), given)
    return build.cast_index(given.value, llvm.integer()) if isinstance(given, Number) else given


def do_without_table(module: ir.Operation) -> None:
    """For MLIR that others will compile, without our run-time system. Every lookup finds an endless array."""
    endless = ir.Attribute.parse(f"{2 * ADDRESS_SPACE << 64 | ADDRESS_SPACE} : i128")
    for call in find(module, "llvm.call"):
        if (llvm.callee_of(call) or "").startswith(PREFIX):
            with ir.InsertionPoint(call), call.location:
                is_lookup = llvm.callee_of(call) == f"{PREFIX}find"
                values = (
                    [build.value("arith.constant", [], endless.type, value=endless)] if is_lookup else call.operands
                )
            replace(call, list(values)[: len(call.results)])
    run_passes(module, "symbol-dce")
