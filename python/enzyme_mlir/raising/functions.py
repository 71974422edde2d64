"""Raised copies of functions: `func.func`s on scalars and pointers, with structured control flow. The originals stay.

Raising has three stages.

1. Each function is copied with a flat signature, and its ops are replaced one by one. A call asks for a copy of its
   callee, so this spreads to all that the first function reaches.
2. The analyses of memory look at all the copies together, while they are still control-flow graphs.
3. Each graph is lifted to `scf`, and its counted loops become `scf.for`. Parallel regions become `scf.parallel`.

An indirect call becomes a choice among direct ones:

    llvm.call %p(%x)            if %p == @f: f.raised(%x)  elif %p == @g: g.raised(%x)  else: stop with a message
"""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable, Sequence
from contextlib import ExitStack

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.interfaces.values import is_continuous
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.callgraph import callees_first, named_by
from enzyme_mlir.ir.cloning import attributes_of, move_regions, replace
from enzyme_mlir.ir.passes.hidden_operands import reveal_operands
from enzyme_mlir.ir.passes.pipelines import run_passes
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.ir.symbols import Symbols, has_body, name_of
from enzyme_mlir.ir.traversal import ancestors, body_of, constant_of, defining_op, find, users_of, walk
from enzyme_mlir.libc import openmp
from enzyme_mlir.prepare.openmp.directives import rewrite_directives
from enzyme_mlir.prepare.structure import lift_control_flow
from enzyme_mlir.prepare.ties import keeping_ties
from enzyme_mlir.prepare.uplift import uplift_loops
from enzyme_mlir.raising import aggregates, library_calls
from enzyme_mlir.raising.arithmetic import raise_arithmetic
from enzyme_mlir.raising.branches import raise_terminators
from enzyme_mlir.raising.cursors import index_cursors
from enzyme_mlir.raising.memory.aligning import restore_addresses
from enzyme_mlir.raising.memory.byte_flow import ByteFlow
from enzyme_mlir.raising.memory.byte_types import access_type
from enzyme_mlir.raising.memory.choices import choose_values
from enzyme_mlir.raising.memory.copies import expand_copies
from enzyme_mlir.raising.memory.reinterpretation import mark_reinterpretations
from enzyme_mlir.raising.memory.words import retype_words
from enzyme_mlir.raising.regions import inline_regions
from enzyme_mlir.raising.text import guard_parsed_floats, mark_text_paths
from enzyme_mlir.support.errors import DifferentiationError, position_of

_KEPT_ON_PARAMETERS = ("llvm.noalias", "llvm.dereferenceable", marks.POINTEE, marks.PARAMETER)
_UNSTRUCTURED = {
    "llvm.invoke": "a call that may throw an exception",
    "llvm.indirectbr": "a computed goto",
    "llvm.intr.vastart": "a function with a variable number of arguments",
}


def parameter_attribute(function: ir.Operation, position: int, name: str) -> ir.Attribute | None:
    """The attribute of this name on one parameter of a function, if it has it."""
    attributes = function.attributes["arg_attrs"][position] if "arg_attrs" in function.attributes else {}
    return attributes[name] if name in attributes else None  # noqa: SIM401 (a DictAttr has no `get`)


class Raiser:
    """Ask for functions with `raised`, then `finish` them and all that they call.

    A subclass may raise one function in several ways, which it tells apart by a `variant`. Callees inherit it.
    """

    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self.watches_files = False
        """Whether derivatives are linked with `frontend/clang/runtime/guards/files.c`."""
        self._copies: dict[tuple[str, Hashable], ir.Operation] = {}
        self._entries: set[str] = set()
        self._pending: deque[tuple[ir.Operation, Hashable]] = deque()
        self._targets: list[ir.Operation] | None = None

    def raised(self, original: ir.Operation, variant: Hashable = None) -> ir.Operation:
        """The copy of a function. It has its final signature at once, and its final body after `finish`."""
        copy = self._raised_callee(original, variant)
        self._entries.add(name_of(copy))
        return copy

    def _raised_callee(self, original: ir.Operation, variant: Hashable) -> ir.Operation:
        """The copy of a function that only other copies call, so that `finish` may change its signature."""
        key = name_of(original), variant
        if key not in self._copies:
            with original.location:
                self._copies[key] = self._copy(original)
            self._pending.append((self._copies[key], variant))
        return self._copies[key]

    def raise_bodies(self) -> None:
        """The first half of `finish`: raise op by op, and simplify nothing."""
        while self._pending:
            self._raise_body(*self._pending.popleft())

    def finish(self) -> list[ir.Operation]:
        """Raise all the copies that have been asked for, and return them."""
        self.raise_bodies()
        functions = list(self._copies.values())
        with ExitStack() as ties:
            for function in functions:
                ties.enter_context(keeping_ties(function))
                run_passes(function, "canonicalize,cse")
                restore_addresses(function)
                choose_values(function)
            retype_words(functions, self._entries, self.symbols)
            expand_copies(functions, self.symbols)
            self._follow_bytes(functions)
            for (_, variant), function in self._copies.items():
                self.keep_graph(function, variant)
                index_cursors(function)
                lift_control_flow(function)
                uplift_loops(function)
            in_turn = [name_of(each) for (_, variant), each in self._copies.items() if self.needs_order(variant)]
            for function in inline_regions(functions, self.symbols, in_turn):
                ties.callback(reveal_operands, function, marks.HIDDEN_TIE)
            for (_, variant), function in self._copies.items():
                if not openmp.is_region(name_of(function)):
                    self.polish(function, variant)
                _keep_stack_until_return(function)
        return functions

    def _follow_bytes(self, functions: Sequence[ir.Operation]) -> None:
        flow = ByteFlow(functions, self.symbols)
        bits = mark_reinterpretations(flow)
        mark_text_paths(flow, bits, self.symbols, watches_files=self.watches_files)
        guard_parsed_floats(flow)
        for hint in [op for op in flow.ops if marks.HOLDS.is_on(op)]:
            hint.erase()

    def keep_graph(self, function: ir.Operation, variant: Hashable) -> None:
        """A subclass may override this, to copy a function that is raised, but is still a control-flow graph."""

    def needs_order(self, variant: Hashable) -> bool:
        """A subclass may override this, to have the threads of a parallel region run one after the other."""
        return False

    def polish(self, function: ir.Operation, variant: Hashable) -> None:
        """A subclass may override this, to work on a function that is fully raised."""

    def _copy(self, original: ir.Operation) -> ir.Operation:
        signature = function_type(original)
        flat = ir.FunctionType.get(aggregates.flattened(signature.inputs), aggregates.flattened(signature.results))
        with ir.InsertionPoint(body_of(self.symbols.module)):
            copy = build.op("func.func", [], [], 1, function_type=ir.TypeAttr.get(flat))
            scratch = original.clone().operation
        move_regions(scratch, copy)
        scratch.erase()
        self.symbols.add(copy, f"{name_of(original)}.raised")
        marks.USERS_NAME.put(copy, original.attributes["sym_name"])
        for name, attribute in attributes_of(original).items():
            if name.startswith("enzyme") or name == "no_inline":
                copy.attributes[name] = attribute

        attributes = []
        for position, argument in enumerate(body_of(copy).arguments):
            found = {name: parameter_attribute(original, position, name) for name in _KEPT_ON_PARAMETERS}
            kept = {name: mark for name, mark in found.items() if mark is not None}
            attributes += [kept] * len(aggregates.flattened([argument.type]))
            if (passed := parameter_attribute(original, position, "llvm.byval")) is not None:
                _copy_on_entry(argument, passed.value, parameter_attribute(original, position, "llvm.align"))
        copy.attributes["arg_attrs"] = ir.ArrayAttr.get([ir.DictAttr.get(each) for each in attributes])
        return copy

    def _raise_body(self, function: ir.Operation, variant: Hashable) -> None:
        ops = walk(function)[1:]
        for op in ops:
            if op.name in _UNSTRUCTURED:
                where = op.location if position_of(op.location) else function.location  # All gotos share one jump.
                raise DifferentiationError(where, f"cannot differentiate {_UNSTRUCTURED[op.name]}")
        raise_terminators(function, function_type(function).results)
        rewrite_directives(function, self.symbols)
        for op in walk(function)[1:]:
            with ir.InsertionPoint(op), op.location:
                results = self.raise_op(op, variant)
            if results is not None:
                replace(op, results)

    def raise_op(self, op: ir.Operation, variant: Hashable) -> list[ir.Value] | None:
        """Build what stands for `op`, and return its results. None leaves the op as it is."""
        if op.name in ("llvm.call", "func.call"):
            name, operands = llvm.callee_of(op), list(op.operands)
            if name is None:
                return self._dispatch(op, variant)
            if marks.INACTIVE.is_on(op):
                return None
            return self.call(name, operands, build.types_of(op.results), variant, op)
        if not op.name.startswith("llvm."):
            return None
        if op.name == "llvm.inttoptr" and (sentinel := constant_of(op.operands[0])) in (-1, 1):
            return [llvm.offset(llvm.zero(op.result.type), int(sentinel))]  # Like null, it is its own shadow.
        if op.name == "llvm.inttoptr":
            _check_provenance(op)
        if op.name == "llvm.mlir.addressof":
            _examine_address(op, self.symbols)
        raisers = (aggregates.raise_aggregate, raise_arithmetic, library_calls.raise_intrinsic)
        return next((results for raise_ in raisers if (results := raise_(op)) is not None), None)

    def call(
        self,
        name: str,
        operands: Sequence[ir.Value],
        results: Sequence[ir.Type],
        variant: Hashable,
        original: ir.Operation | None = None,
    ) -> list[ir.Value] | None:
        """Build a call of the function `name`, or the ops that stand for it, and return the results.

        If the `original` call can stay, build nothing and return None.
        """
        callee = self.symbols[name]
        known = libc.called_with(name, build.types_of(operands), results)
        if known.returns_twice:
            raise DifferentiationError(ir.Location.current, f"cannot differentiate '{name}', which returns twice")
        is_inactive = marks.INACTIVE.is_on(callee) or (not has_body(callee) and known.is_inactive)
        if callee.name == "func.func" and (is_inactive or not reaches_llvm(callee, self.symbols)):
            return None
        # A function with a variable number of arguments stays opaque, which is no error if it only prints.
        if has_body(callee) and not is_inactive and not find(callee, "llvm.intr.vastart"):
            returned = build.call(self._raised_callee(callee, variant), aggregates.unpack(*operands))
            return aggregates.pack_all(results, returned)
        if not is_inactive and (raised := library_calls.raise_call(name, operands, results)) is not None:
            return raised
        call = original or llvm.call(name, operands, results, like=callee)
        if is_inactive:
            marks.INACTIVE.put(call)
        elif has_body(callee) and _is_self_contained(name, self.symbols):
            marks.SELF_CONTAINED.put(call)
        return None if original else list(call.results)

    def targets(self) -> list[ir.Operation]:
        """The functions that a pointer may point to."""
        if self._targets is None:
            addresses = find(self.symbols.module, "llvm.mlir.addressof")
            names = dict.fromkeys(op.attributes["global_name"].value for op in addresses)
            self._targets = [each for each in map(self.symbols.find, names) if each and each.name == "llvm.func"]
        return self._targets

    def _dispatch(self, call: ir.Operation, variant: Hashable) -> list[ir.Value] | None:
        """Compare the pointer with each function that it may point to, so that a function pointer needs no shadow.

        If the module has no such function, the callee must be in a library, and the call stays.
        """
        pointer, *operands = call.operands
        results = build.types_of(call.results)
        signature = ir.FunctionType.get(build.types_of(operands), results)
        alike = [target for target in self.targets() if function_type(target) == signature]
        if (at := _position_in_vtable(pointer)) is not None:
            alike = [target for target in alike if not marks.VIRTUAL.is_on(target) or at in marks.VIRTUAL.of(target)]
        names = [*map(name_of, alike)]
        if not names:
            return None

        def try_from(position: int) -> list[ir.Value]:
            if position == len(names):
                stop_at_unseen_function()
                return [llvm.zero(type_) for type_ in aggregates.flattened(results)]
            return build.branch(
                llvm.compare_pointers("eq", pointer, llvm.address_of(names[position])),
                aggregates.flattened(results),
                lambda: aggregates.unpack(*self.call(names[position], operands, results, variant) or ()),
                lambda: try_from(position + 1),
            )

        return aggregates.pack_all(results, try_from(0))


def _position_in_vtable(pointer: ir.Value) -> int | None:
    """If the pointer is loaded from a known position in an object's table of virtual functions, that position."""
    load = defining_op(pointer)
    if load is None or load.name != "llvm.load":
        return None
    source, index = defining_op(load.operands[0]), 0
    if source and source.name == "llvm.getelementptr" and llvm.is_pointer(source.attributes["elem_type"].value):
        source, index = defining_op(source.operands[0]), llvm.indices_of(source)[0]
    is_table = source is not None and source.name == "llvm.load" and access_type(source) == "vtable pointer"
    return index if is_table and isinstance(index, int) else None


def stop_at_unseen_function() -> None:
    """Build the run-time error for an indirect call whose target has no derivative."""
    message = "a differentiated call goes through a pointer to a function that Enzyme has not seen"
    build.require(build.constant(llvm.integer(1), 0), message)


def _is_self_contained(name: str, symbols: Symbols) -> bool:
    """Whether a function leads to no foreign code, and to no variable that could hold active data."""

    def is_harmless(symbol: ir.Operation) -> bool:
        if symbol.name == "llvm.func":
            return has_body(symbol) or libc.lookup(name_of(symbol)).is_known or not libc.is_foreign(name_of(symbol))
        is_constant = "constant" in symbol.attributes or name_of(symbol) in libc.STANDARD_STREAMS
        return symbol.name == "llvm.mlir.global" and (is_constant or not holds_floats(symbol))

    return all(is_harmless(symbols[each]) for each in callees_first([name], lambda each: named_by(symbols[each])))


def _copy_on_entry(argument: ir.Value, type_: ir.Type, alignment: ir.Attribute | None) -> None:
    """The callee may change a `byval` parameter, so it works on a copy."""
    users = users_of(argument)
    with ir.InsertionPoint.at_block_begin(argument.owner):
        own = llvm.alloca(type_)
        if alignment is not None:
            own.owner.attributes["alignment"] = alignment
        argument.replace_all_uses_with(own)
        if users:
            llvm.memory_intrinsic("memcpy", own, argument, build.constant(llvm.integer(), size_of(type_)))


def pointed_floats(variable: ir.Operation, symbols: Symbols) -> list[str]:
    """The globals with floats that the initial value of this one leads to."""

    def pointees(name: str) -> list[str]:
        symbol = symbols[name]
        if marks.POINTS_TO.is_on(symbol):
            return [each.value for each in marks.POINTS_TO.of(symbol)]
        addresses = find(symbol, "llvm.mlir.addressof") if symbol.name == "llvm.mlir.global" else ()
        return [op.attributes["global_name"].value for op in addresses]

    return [name for name in callees_first(pointees(name_of(variable)), pointees) if holds_floats(symbols[name])]


def holds_floats(symbol: ir.Operation) -> bool:
    """Whether the symbol is a global with floats in its type."""
    is_variable = symbol.name == "llvm.mlir.global"
    return is_variable and any(map(is_continuous, llvm.scalar_kinds(symbol.attributes["global_type"].value)))


def _examine_address(address: ir.Operation, symbols: Symbols) -> None:
    symbol = symbols[address.attributes["global_name"].value]
    if pointees := pointed_floats(symbol, symbols):
        marks.POINTS_TO.put(address, ir.ArrayAttr.get([*map(ir.FlatSymbolRefAttr.get, pointees)]))
    if name_of(symbol) == "signgam":  # A call of `lgamma` may be moved, merged or repeated, as if it wrote nothing.
        message = "cannot differentiate a function that uses 'signgam'"
        user = next(iter(users_of(address.result)), address)  # An imported address has no line.
        raise DifferentiationError(user.location, message, hint="take the sign from tgamma, or from the argument")


def _check_provenance(cast: ir.Operation) -> None:
    """Refuse a pointer that is made from an integer of unknown origin.

    Activity analysis follows an address through arithmetic, but not through memory or calls.
    """
    sources = [cast.operands[0]]
    for source in sources:
        op = defining_op(source)
        if op is not None and op.name == "llvm.ptrtoint":
            return
        sources += [each for each in (op.operands if op is not None else ()) if each not in sources]
    is_used = any(user.name in ("llvm.load", "llvm.store", "llvm.getelementptr") for user in users_of(cast.result))
    if is_used and any(defining_op(source) is None or llvm.is_pointer(source.type) for source in sources):
        marks.UNTRACED.put(cast)


def _keep_stack_until_return(function: ir.Operation) -> None:
    """Keep variable-length arrays until the function returns, since the reverse sweep may read them again.

    A loop that allocates must still give its arrays back, or it would overflow the stack.
    """
    for save in find(function, "llvm.intr.stacksave"):
        loop = next((op for op in ancestors(save) if op.name in ("scf.for", "scf.while")), None)
        if loop is None or not any(op.name == "llvm.alloca" for op in walk(loop)):
            with ir.InsertionPoint(save), save.location:
                replace(save, [llvm.zero(save.result.type)])
    for restore in find(function, "llvm.intr.stackrestore"):
        if getattr(restore.operands[0].owner, "name", None) != "llvm.intr.stacksave":
            restore.erase()


def reaches_llvm(function: ir.Operation, symbols: Symbols) -> bool:
    """Whether the function needs raising: it, or a function that it calls, has an op of the `llvm` dialect."""
    if marks.USERS_NAME.is_on(function):
        return False
    found = [function]
    for each in found:
        for op in walk(each):
            if op.name.startswith("llvm."):
                return True
            key = {"func.call": "callee", "enzyme.batch": "fn"}.get(op.name)
            callee = None if key is None else symbols.find(op.attributes[key].value)
            if callee is not None and not any(callee == other for other in found):
                found.append(callee)
    return False
