"""A copy of a function, and of all that it calls, that reports the numbers which go into and come out of each op.

    %y = math.log %x        %t = call @next()  ;  call @value(site, %x)  ;  %x1 = call @probe(%x, %t)
                            %y0 = math.log %x1
                            %u = call @next()  ;  call @value(site + 1, %y0)  ;  %y = call @probe(%y0, %u)

Each use has a probe of its own, so reverse mode shows what this op alone adds to an operand's adjoint. Loops, branches
and calls are entered. An op that has a rule for the whole of it, such as a matmul or a call with a custom rule, is
watched from outside. Ops that only move data are not watched.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from mlir import ir

from enzyme_mlir.interfaces.registry import MODELS, model_of
from enzyme_mlir.interfaces.values import is_reference
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.symbols import Symbols, has_body, name_of
from enzyme_mlir.ir.traversal import blocks_in, body_of, captured_by, defining_op, ops_in, walk
from enzyme_mlir.rules.instrumentation.probes import PROBE, each_number
from enzyme_mlir.support.errors import EnzymeError, SourcePosition, position_of

NEXT, VALUE, ENTER, LEAVE = (f"enzyme.trace.{name}" for name in ("next", "value", "enter", "leave"))

_MOVERS = ("affine", "bufferization", "cf", "func", "memref", "scf", "tensor", "ub")
_ENTERED = ("affine", "memref.alloca_scope", "scf")
_PATTERNS = ("scf.reduce", "scf.forall.in_parallel")
_WATCHED_ENZYME_OPS = ("enzyme.ignore_derivatives", "enzyme.autodiff", "enzyme.fwddiff", "enzyme.batch")


class Role(IntEnum):
    """What a reported number is to its op."""

    OPERAND = 0
    IGNORED = 1
    """An operand from which, by the op's rule, no derivative flows."""
    RESULT = 2
    DECISION = 3
    """An integer that is made from floats."""
    OUTPUT = 4
    """Of the function under check."""


@dataclass(frozen=True)
class Watched:
    """An op, as a message needs it."""

    name: str
    position: SourcePosition | None
    has_custom_rule: bool = False
    rule_position: SourcePosition | None = None
    is_closed: bool = True
    """Every derivative that enters or leaves it passes a probe."""


@dataclass(frozen=True)
class Site:
    """One operand or result that is reported. `op` is a position in `Probes.ops`."""

    op: int
    role: Role


class Probes:
    """Adds the function `entry` to a module. An op's sites are numbered in a row: the operands', then the results'."""

    def __init__(self, module: ir.Operation, name: str, out: Sequence[int]) -> None:
        self.ops: list[Watched] = []
        self.sites: list[Site] = []
        self.calls: list[SourcePosition | None] = []
        self._symbols = symbols = Symbols(module)
        self._copies: dict[str, ir.Operation] = {}
        self._unprobed: list[ir.Operation] = []
        self._probes: dict[ir.Type, ir.Operation] = {}

        function = symbols[name]
        type_ = function.attributes["function_type"].value
        with function.location:
            entry = symbols.add_function(f"{name}_checked", type_.inputs, type_.results)
            arguments = list(body_of(entry).arguments)
            with ir.InsertionPoint(body_of(entry)):
                returning = build.op("func.return", build.call(function, arguments))
            self._visit(ops_in(body_of(entry))[0], is_outermost=True)
            self.ops.append(Watched(f"'{name}'", position_of(function.location), is_closed=False))
            self._watch_operands(returning, [*returning.operands, *(arguments[i] for i in out)], role=Role.OUTPUT)
        self.entry = name_of(entry)
        while self._unprobed:
            self._enter(self._unprobed.pop())

    def _enter(self, holder: ir.Operation) -> None:
        for mark in marks.OF_LOOPS:  # A checkpoint would report its iterations twice.
            if mark in holder.attributes:
                del holder.attributes[mark]
        for op in [op for block in blocks_in(holder) for op in ops_in(block)]:
            with op.location:
                self._visit(op)

    def _visit(self, op: ir.Operation, *, is_outermost: bool = False) -> None:
        dialect = op.name.partition(".")[0]
        if op.name == "func.call" and self._is_plain_call(op):
            self._redirect(op, is_outermost)
        elif op.regions and (dialect in _ENTERED or op.name in _ENTERED):
            if op.name not in _PATTERNS:
                self._enter(op)
        elif _computes(op, dialect):
            self._watch(op)

    def _is_plain_call(self, call: ir.Operation) -> bool:
        callee = self._symbols[call.attributes["callee"].value]
        is_marked = any(mark in each.attributes for mark in marks.OF_CALLS for each in (call, callee))
        return has_body(callee) and not is_marked and model_of(call) is MODELS["func.call"]

    def _redirect(self, call: ir.Operation, is_outermost: bool) -> None:
        name = call.attributes["callee"].value
        if name not in self._copies:
            self._copies[name] = self._symbols.add_copy(self._symbols[name], f"{name}_probed")
            self._unprobed.append(self._copies[name])
        call.attributes["callee"] = ir.FlatSymbolRefAttr.get(name_of(self._copies[name]))
        if not is_outermost:
            with ir.InsertionPoint(call):
                self._report(ENTER, [build.index(len(self.calls))])
            with ir.InsertionPoint.after(call):
                self._report(LEAVE, [])
            self.calls.append(position_of(call.location))

    def _watch(self, op: ir.Operation) -> None:
        inputs = list(dict.fromkeys([*op.operands, *captured_by(op)]))
        if not any(_holds_floats(value.type) for value in inputs):
            return
        self.ops.append(self._described(op, inputs))
        self._watch_operands(op, inputs, self._flowing(op, inputs))
        buffers = [value for value in inputs if isinstance(value.type, ir.MemRefType) and _holds_floats(value.type)]
        with ir.InsertionPoint.after(op):
            for value in (*buffers, *op.results):
                if _holds_floats(value.type):
                    uses = [(use.owner, use.operand_number) for use in value.uses]
                    probed = self._probe(value, Role.RESULT)
                    for user, number in uses:
                        user.operands[number] = probed
                elif isinstance(_cell_type(value.type), ir.IntegerType):
                    self._record(value, Role.DECISION)

    def _watch_operands(
        self,
        op: ir.Operation,
        values: Sequence[ir.Value],
        flowing: Sequence[ir.Value] | None = None,
        role: Role = Role.OPERAND,
    ) -> None:
        with ir.InsertionPoint(op):
            probed = {
                value: self._probe(value, role if flowing is None or value in flowing else Role.IGNORED)
                for value in dict.fromkeys(values)
                if _holds_floats(value.type) and not _is_blank(value)
            }
        for user in walk(op):
            for number, operand in enumerate(user.operands):
                user.operands[number] = probed.get(operand, operand)

    def _flowing(self, op: ir.Operation, inputs: Sequence[ir.Value]) -> Sequence[ir.Value]:
        model = model_of(op)
        if any(marks.INACTIVE.is_on(each) for each in (op, *self._callee(op))):
            return []
        if op.regions or model.describe is None or not (model.inactive or model.origin):
            return inputs
        sources = _Sources()
        try:
            model.describe(op, sources)
        except EnzymeError:
            return inputs
        return [value for value in inputs if value in sources.values or is_reference(value.type)]

    def _callee(self, op: ir.Operation) -> list[ir.Operation]:
        return [self._symbols[op.attributes["callee"].value]] if op.name == "func.call" else []

    def _described(self, op: ir.Operation, inputs: Sequence[ir.Value]) -> Watched:
        callees, origin = self._callee(op), model_of(op).origin
        rules = [marks.CUSTOM_RULE.of(each) for each in (op, *callees) if marks.CUSTOM_RULE.is_on(each)]
        if rules:
            first = rules[0][0] if isinstance(rules[0], ir.ArrayAttr) else rules[0]
            origin = position_of(self._symbols[first.value].location)
        is_likened = any(mark.is_on(each) for mark in (marks.MATH, marks.DERIVATIVES) for each in (op, *callees))
        unseen = [*op.results, *(value for value in inputs if _cell_type(value.type) is None)]
        return Watched(
            f"the call of '{name_of(callees[0])}'" if callees else f"'{op.name}'",
            position_of(op.location),
            has_custom_rule=bool(rules) or is_likened or origin is not None,
            rule_position=origin,
            is_closed=not any(is_reference(value.type) for value in unseen),
        )

    def _record(self, value: ir.Value, role: Role) -> None:
        site = build.index(len(self.sites))
        self.sites.append(Site(len(self.ops) - 1, role))
        for _, number in each_number(value):
            self._report(VALUE, [site, number])

    def _probe(self, value: ir.Value, role: Role) -> ir.Value:
        (ticket,) = self._report(NEXT, [], [ir.IndexType.get()])
        self._record(value, role)
        if value.type not in self._probes:
            kept = [] if is_reference(value.type) else [value.type]
            probe = self._probes[value.type] = self._symbols.add_function(PROBE, [value.type, ticket.type], kept)
            marks.MATH.put(probe, ir.StringAttr.get(PROBE))
            with ir.InsertionPoint(body_of(probe)):
                build.op("func.return", list(body_of(probe).arguments)[: len(kept)])
        return [*build.call(self._probes[value.type], [value, ticket]), value][0]

    def _report(self, name: str, operands: Sequence[ir.Value], results: Sequence[ir.Type] = ()) -> list[ir.Value]:
        made = self._symbols.call(name, operands, results)
        marks.INACTIVE.put(self._symbols[name])
        return made


class _Sources:
    """Listens to a model's description of an op, and keeps the values from which a derivative flows."""

    def __init__(self) -> None:
        self.values: list[ir.Value] = []

    def flows(self, sources: Iterable[ir.Value], targets: Iterable[ir.Value]) -> None:
        self.values += sources

    forwards = flows

    def writes(self, reference: ir.Value, stored: Iterable[ir.Value] = (), cell: object = None) -> None:
        self.values += stored

    def __getattr__(self, fact: str) -> Any:
        return lambda *arguments, **options: None


def _computes(op: ir.Operation, dialect: str) -> bool:
    if dialect == "enzyme":
        return op.name.startswith(_WATCHED_ENZYME_OPS)
    if dialect == "vector":
        return not any(isinstance(each.type, ir.MemRefType | ir.RankedTensorType) for each in op.operands)
    return dialect not in _MOVERS or op.name.startswith("func.call") or len(op.regions) > 0


def _cell_type(type_: ir.Type) -> ir.Type | None:
    """None for a type whose cells we cannot go through."""
    is_fixed_vector = isinstance(type_, ir.VectorType) and not type_.scalable
    cell = type_.element_type if is_fixed_vector or isinstance(type_, ir.MemRefType | ir.RankedTensorType) else type_
    return cell if isinstance(cell, ir.FloatType | ir.ComplexType | ir.IntegerType | ir.IndexType) else None


def _holds_floats(type_: ir.Type) -> bool:
    return isinstance(_cell_type(type_), ir.FloatType | ir.ComplexType)


def _is_blank(value: ir.Value) -> bool:
    maker = defining_op(value)
    return maker is not None and maker.name == "tensor.empty"
