"""The functions and globals that one batched function brings into the module."""

from __future__ import annotations

import re
from collections import deque

from mlir import ir

from enzyme_mlir.analysis.graph import Effect
from enzyme_mlir.analysis.nodes import Node, with_pointees
from enzyme_mlir.batching.lanes import Lanes, Spaced, Stacked
from enzyme_mlir.batching.lockstep import GLOBALS, build_callee, inner_type
from enzyme_mlir.batching.unrolling import MOST_LANES
from enzyme_mlir.batching.variation import Entangled, Variant
from enzyme_mlir.dialect.requests import Request
from enzyme_mlir.dialect.types import with_lanes
from enzyme_mlir.interfaces.values import is_reference
from enzyme_mlir.ir import build, llvm, marks, queries
from enzyme_mlir.ir.sizes import alignment_of, round_up, size_of
from enzyme_mlir.ir.symbols import Symbols, users_name_of
from enzyme_mlir.ir.traversal import body_of, terminator_of, walk
from enzyme_mlir.prepare.copies import PreparedCopies
from enzyme_mlir.rules.parallel.chunks import move_sums_to_memory
from enzyme_mlir.support.errors import DifferentiationError

Signature = tuple[list[ir.Type], list[ir.Type]]


class SeparatedCopies(PreparedCopies):
    """Prepared copies in which a primal and a shadow have no value in common."""

    def definition(self, name: str) -> ir.Operation | None:
        """A failure leaves nothing behind, since a batch goes on without a copy."""
        try:
            return super().definition(name)
        except DifferentiationError:
            for unfinished in [each for each in self._copies if each not in self._finished]:
                self._symbols.erase(self._copies.pop(unfinished))
            raise

    def _simplify(self, function: ir.Operation) -> None:
        super()._simplify(function)
        move_sums_to_memory(function)
        entry = body_of(function)
        for op in walk(function)[1:]:
            if op.name in GLOBALS:  # At the top, where it can give way to a global with lanes.
                if op != (first := entry.operations[0].operation):
                    op.move_before(first)
            elif len(op.results) == 1 and is_reference(op.result.type) and not op.operands and queries.is_pure(op):
                # One null pointer would join all the memory that it stands in for.
                for user, position in [(use.owner, use.operand_number) for use in op.result.uses][1:]:
                    user.operands[position] = op.clone(ir.InsertionPoint(op)).result


class Family:
    """Implements `Surroundings`. The lanes of a derivative have equal shapes; those of a batch need not."""

    def __init__(self, symbols: Symbols, width: int, request: Request | None) -> None:
        self.width, self.has_equal_shapes = width, request is not None
        # In reverse mode most loops over arrays go inside the loop over lanes, and the rest gain nothing.
        self.unrolls = request is not None and not request.reverse and width <= MOST_LANES
        self.functions: list[ir.Operation] = []
        self._symbols = symbols
        self._callees: dict[Variant, ir.Operation] = {}
        self._unbuilt: deque[Variant] = deque()
        self._globals: dict[str, ir.Operation] = {}

    def add_function(self, name: str, original: ir.Operation, signature: Signature) -> ir.Operation:
        """`name` is that for one lane."""
        wide, is_renamed = re.subn(r"^(fwddiffe|diffe)", rf"\g<1>{self.width}", name)
        name = wide if is_renamed and self.has_equal_shapes else f"batched_{name}"
        with original.location:
            self.functions.append(self._symbols.add_function(name, *signature))
        return self.functions[-1]

    def callee(self, variant: Variant) -> ir.Operation:
        if variant not in self._callees:
            original = self._symbols[variant.name]
            callee = self.add_function(users_name_of(original), original, inner_type(variant, self.width))
            if "no_inline" in original.attributes:
                callee.attributes["no_inline"] = ir.UnitAttr.get()
            self._callees[variant] = callee
            self._unbuilt.append(variant)
        return self._callees[variant]

    def build_callees(self) -> None:
        while self._unbuilt:
            variant = self._unbuilt.popleft()
            with variant.graph.function.location:
                build_callee(variant, body_of(self._callees[variant]), self)

    def erase(self) -> None:
        for symbol in (*self.functions, *self._globals.values()):
            self._symbols.erase(symbol)

    def lanes_of_global(self, name: str) -> Lanes:
        original = self._symbols[name]
        if name not in self._globals:
            self._globals[name] = self._symbols.add_copy(original, f"{name}_lanes")
            (_widen_buffer if original.name == "memref.global" else _widen_object)(self._globals[name], self.width)
        attributes = self._globals[name].attributes
        if original.name != "memref.global":
            return Spaced(llvm.address_of(attributes["sym_name"].value), build.index(_padded_size(original)))
        return Stacked(build.get_global(attributes["sym_name"].value, attributes["type"].value))

    def check_apart(self, variant: Variant, with_lanes_at: tuple[int, ...]) -> None:
        """Each lane can have its own memory only if that is made for it, here or by the caller."""
        graph = variant.graph
        shared = [graph.node(each) for n, each in enumerate(variant.body.arguments) if n not in with_lanes_at]
        shared += [node for name, node in graph.globals.items() if not marks.SCRATCH.is_on(self._symbols[name])]
        for memory in with_pointees(shared):
            if variant.is_own(memory):
                culprit = _first_to_change(variant, memory)
                raise Entangled(culprit.location, f"'{culprit.name}' may mix the lanes with memory that they all share")


def _first_to_change(variant: Variant, memory: Node) -> ir.Operation:
    graph = variant.graph
    accesses = [access for access in graph.accesses_in(graph.function) if access.memory is memory]
    return next((access.op for access in accesses if access.effect is not Effect.READ), graph.function)


def _widen_buffer(symbol: ir.Operation, width: int) -> None:
    symbol.attributes["type"] = ir.TypeAttr.get(with_lanes(symbol.attributes["type"].value, [width]))


def _padded_size(symbol: ir.Operation) -> int:
    alignment = symbol.attributes["alignment"].value if "alignment" in symbol.attributes else 1
    return round_up(size_of(symbol.attributes["global_type"].value), alignment)


def _widen_object(symbol: ir.Operation, width: int) -> None:
    attributes = symbol.attributes
    if "alignment" not in attributes:
        attributes["alignment"] = ir.IntegerAttr.get(llvm.integer(), alignment_of(attributes["global_type"].value))
    type_ = ir.Type.parse(f"!llvm.array<{width * _padded_size(symbol)} x i8>")
    attributes["global_type"] = ir.TypeAttr.get(type_)
    terminator_of(body_of(symbol)).operands[0].set_type(type_)  # It starts out as `llvm.mlir.zero`.
