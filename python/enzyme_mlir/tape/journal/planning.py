"""Whether a derivative needs a journal, where the journal begins, and what stands in its way.

It is needed if a loop that may be checkpointed depends on changing memory of unknown length, or makes a call that must
not be repeated. It must see every write from that loop to the end of the function, since the loop's reverse starts by
undoing them. An op whose writes it cannot see is an *obstacle*, and the journal begins after the last of those.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, partial

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.analysis.graph import Effect, Graph
from enzyme_mlir.analysis.memory import Memory
from enzyme_mlir.analysis.nodes import Node
from enzyme_mlir.analysis.program import Program
from enzyme_mlir.interfaces.registry import MODELS, model_of
from enzyme_mlir.interfaces.values import is_reference
from enzyme_mlir.ir import llvm, marks
from enzyme_mlir.ir.control import SEQUENTIAL_LOOPS
from enzyme_mlir.ir.memrefs import is_view
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import ancestors, body_of, captured_by, defining_op
from enzyme_mlir.tape.checkpoints import checkpointing_of
from enzyme_mlir.tape.journal import library
from enzyme_mlir.tape.relocation import can_relocate

POINTER_WRITES = {
    "llvm.store": 1,
    "llvm.atomicrmw": 0,
    "llvm.cmpxchg": 0,
    "llvm.intr.memcpy": 0,
    "llvm.intr.memmove": 0,
    "llvm.intr.memset": 0,
}
"""The ops that write through a pointer, and which operand that is."""
_HARMLESS = ("llvm.intr.stacksave", "llvm.intr.stackrestore", "llvm.intr.trap", "cf.assert", "llvm.load")
_MOST_DETAILS = 2
"""How many arguments a deallocator may take after the block."""


@dataclass(frozen=True)
class Obstacle:
    """An op, and what it does that keeps a loop from being checkpointed."""

    op: ir.Operation
    what: str
    hint: str


def has_length(reference: ir.Value) -> bool:
    """Whether the reference is a buffer that knows its extent, as the view of a pointer does not."""
    maker = defining_op(reference)
    return not llvm.is_pointer(reference.type) and (maker is None or not is_view(maker))


def own_arrays(graph: Graph) -> set[Node]:
    """The memory that a function allocates as memrefs, and never points to. Checkpoints copy it even so."""
    pointed_to = {graph.node(value) for op in graph.ops for value in op.results if llvm.is_pointer(value.type)}
    return {
        memory
        for memory in graph.classes()
        if memory.roots
        and memory not in pointed_to
        and all(root.op is not None and root.op.name.startswith(("memref.", "enzyme.")) for root in memory.roots)
    }


def callee_with_body(op: ir.Operation, graph: Graph) -> str | None:
    """The function that a call leads to, if its body is what runs and what is differentiated."""
    if op not in graph.bindings or works_on_copies(op):
        return None
    is_plain = model_of(op) is MODELS["func.call"] and not marks.MATH.is_on(op)
    return op.attributes["callee"].value if is_plain or marks.SOLVER.is_on(op) else None


def works_on_copies(op: ir.Operation) -> bool:
    """Whether this is a call from `rules/implicit/` that writes only vectors of its caller's own. C has no buffers."""
    is_marked = marks.ROOT.is_on(op) or marks.SOLVER.is_on(op)
    return is_marked and any(isinstance(each.type, ir.MemRefType) and has_length(each) for each in op.operands)


class Plan:
    """For the derivative of `root`. Under a budget, any loop may be checkpointed."""

    def __init__(self, root: Graph, memory: Memory, program: Program, symbols: Symbols, *, has_budget: bool) -> None:
        self.root, self.program, self._memory, self._has_budget = root, program, memory, has_budget
        self.own_arrays, self._own_memory = cache(own_arrays), cache(partial(library.own_memory, symbols=symbols))
        self._graphs = self._reached(root, root.ops)
        self._stepped = {
            callee for graph in self._graphs for loop in self._loops(graph) for callee in self._below(graph, loop)
        }
        self.obstacle: Obstacle | None = None
        """The last, if a journal would have served a loop before it."""
        self.start: ir.Operation | None = None
        """The op of the root's body at which the journal begins, if there is to be one."""
        if any(self._loops(graph) for graph in self._graphs):
            self._find_start()

    def _find_start(self) -> None:
        body = self.root.bodies[body_of(self.root.function)]
        first = next((position for position, op in enumerate(body) if self._needs_journal(op)), len(body))
        if first < len(body) and self._memory.is_split:
            what = "is differentiated in split mode, where other code runs before the loop is reversed"
            self.obstacle = Obstacle(self.root.function, what, "use __enzyme_autodiff")
            return
        for op in reversed(body[first:]):
            if obstacle := next(filter(None, (self._obstacle(*each) for each in self._ops_run_by(op))), None):
                self.obstacle = obstacle
                return
            if self._needs_journal(op):
                self.start = op

    # Loops, and what they reach.

    def _is_candidate(self, op: ir.Operation) -> bool:
        return op.name in SEQUENTIAL_LOOPS and (self._has_budget or checkpointing_of(op) is not None)

    def _loops(self, graph: Graph) -> list[ir.Operation]:
        return [op for op in graph.ops if self._is_candidate(op)]

    def _reached(self, graph: Graph, ops: Iterable[ir.Operation]) -> list[Graph]:
        """`graph`, and then the functions that these of its ops lead to."""
        found = [(graph, list(ops))]
        for caller, inside in found:
            for name in filter(None, (callee_with_body(op, caller) for op in inside)):
                callee = self.program.graph(name)
                if all(callee is not each for each, _ in found[1:]):
                    found.append((callee, callee.ops))
        return [each for each, _ in found]

    def _below(self, graph: Graph, op: ir.Operation) -> list[Graph]:
        return self._reached(graph, [op, *graph.inside(op)])[1:]

    def _ops_run_by(self, op: ir.Operation) -> list[tuple[ir.Operation, Graph]]:
        own = [(inner, self.root) for inner in (op, *self.root.inside(op))]
        return own + [(inner, graph) for graph in self._below(self.root, op) for inner in graph.ops[1:]]

    def is_in_step(self, op: ir.Operation, graph: Graph) -> bool:
        """Whether the op may be replayed."""
        return graph in self._stepped or any(map(self._is_candidate, ancestors(op)))

    def leads_to_loop(self, op: ir.Operation, graph: Graph) -> bool:
        """Whether a checkpoint may be taken while the op runs."""
        return any(map(self._is_candidate, graph.inside(op))) or any(map(self._loops, self._below(graph, op)))

    def can_forgo_checkpoints(self, loop: ir.Operation, graph: Graph) -> bool:
        """Whether none is asked for in the loop. Under a budget, an innermost loop can leave them to one around it."""
        if loop.name not in SEQUENTIAL_LOOPS or checkpointing_of(loop) or self.leads_to_loop(loop, graph):
            return False
        return not self._has_budget or self.is_in_step(loop, graph)

    def _needs_journal(self, outer: ir.Operation) -> bool:
        loops = [(op, graph) for op, graph in self._ops_run_by(outer) if self._is_candidate(op)]
        return any(not self._can_be_copied(loop, graph, outer) for loop, graph in loops)

    def _can_be_copied(self, loop: ir.Operation, graph: Graph, outer: ir.Operation) -> bool:
        """Whether the loop can do without a journal. `outer` is the op of the root's body that leads to it."""
        if not graph.is_repeatable(loop):
            return False
        references = [value for value in (*loop.operands, *captured_by(loop)) if is_reference(value.type)]
        measured = {graph.node(value) for value in references}
        measured -= {graph.node(value) for value in references if not has_length(value)}
        used = {access.memory for access in graph.accesses_in(loop)} - measured - self.own_arrays(graph)
        if graph is self.root:
            used = {memory for memory in used if not self._memory.is_local_to(memory, loop)}
        elif used:  # Which memory a callee's is, only the call at the root can say.
            if not used.issubset(graph.ports):
                return False
            used = {access.memory for access in self.root.accesses_in(outer)} - self.own_arrays(self.root)
        start, body = self.root.spans[outer].start, body_of(self.root.function)
        return not any(self._memory.changes(memory, start, body) for memory in used)

    # Obstacles.

    def changed_by(self, op: ir.Operation, graph: Graph) -> list[ir.Value | None]:
        """The references through which an op writes or frees memory that the journal looks after."""
        changes = [access for access in graph.accesses.get(op, ()) if access.effect is not Effect.READ]
        return [access.reference for access in changes if access.memory not in self.own_arrays(graph)]

    def _obstacle(self, op: ir.Operation, graph: Graph) -> Obstacle | None:
        if callee_with_body(op, graph) or works_on_copies(op) or op.name in POINTER_WRITES or op.name in _HARMLESS:
            return None
        is_in_step = self.is_in_step(op, graph)
        hint = "move it to before the loop" if is_in_step else "move it out of the function that is differentiated"
        callee = libc.called_by(op) if op.name == "llvm.call" else libc.Callee()
        if callee.manages_memory:
            return None if _is_plain_allocator(op, callee) else Obstacle(op, "takes unusual arguments", hint)
        if callee.is_inactive or callee.is_repeatable:
            what = library.objection_to(op, graph, self._own_memory(graph), is_in_step=is_in_step)
            return Obstacle(op, what, hint) if what else None
        if op.name == "llvm.call" and op in graph.opaque and llvm.callee_of(op):
            is_marked = marks.INACTIVE.is_on(op)
            hint = "do not mark the function inactive" if is_marked else "compile the function with enzyme-cc too"
        if op in graph.unrepeatable and (is_in_step or op.name == "func.call"):  # It may suspend the derivative.
            return Obstacle(op, "may have effects that must happen only once", hint)
        written = self.changed_by(op, graph)
        if op.name == "memref.dealloc":  # The first sweep puts off those in the root's own body.
            is_seen = not written or (op.block == body_of(self.root.function) and not is_in_step)
        else:
            is_seen = all(_can_be_noted(op, reference) for reference in written)
        if op in graph.opaque or not is_seen:
            return Obstacle(op, "may change memory that the loop uses, and there is no telling which", hint)
        return None


def _can_be_noted(op: ir.Operation, buffer: ir.Value | None) -> bool:
    return buffer is not None and can_relocate(buffer.type) and (op.name == "memref.store" or has_length(buffer))


def _is_plain_allocator(call: ir.Operation, callee: libc.Callee) -> bool:
    """Whether the journal can free the block, by passing it and a few words to the deallocator."""
    positions = callee.allocator.passed_back if callee.allocator else range(len(call.operands))
    is_first = positions[0] == -1 if callee.allocator else callee.frees == 0
    details = [call.operands[position].type for position in positions[1:]]
    return is_first and len(details) <= _MOST_DETAILS and all(isinstance(each, ir.IntegerType) for each in details)
