"""The entry points of split mode, where the caller holds the tape by one pointer.

Normally that is the tape of reverse mode. If the program anywhere asks more of a function's tape than one reverse
sweep, every tape of that function is a log instead: see `logs.py`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mlir import ir

from enzyme_mlir.dialect import ops, types
from enzyme_mlir.dialect.requests import Request, split_types
from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.frontend.clang.extraction.sites import Site
from enzyme_mlir.frontend.clang.markers import logs, passing
from enzyme_mlir.frontend.clang.markers.calls import Call
from enzyme_mlir.frontend.clang.markers.expansion import Place, entry_point
from enzyme_mlir.frontend.clang.markers.requests import ACTIVITIES, Derivative
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.callgraph import callees_first, named_by
from enzyme_mlir.ir.memrefs import VIEW
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import body_of, find
from enzyme_mlir.raising import aggregates

ENTRY_POINTS = ("__enzyme_augmentfwd", "__enzyme_reverse", "__enzyme_fwdsplit")
TAKE_TURN = "enzyme.take_turn"
_TAPE_BYTES = 8


def _needs_log(site: Site) -> bool:
    asks_more = any(each.marker in ("enzyme_nofree", "enzyme_width") for each in site.arguments)
    return site.entry_point == "__enzyme_fwdsplit" or (site.entry_point in ENTRY_POINTS and asks_more)


def _asks_for_recording(site: Site) -> bool:
    return site.entry_point in ENTRY_POINTS and any(each.marker == "enzyme_recorded" for each in site.arguments)


def share_shadows_between_threads(sites: Sequence[Site], symbols: Symbols) -> None:
    """In split mode, give each global one shadow for all threads, and make the calls that use it take turns.

    Normally each thread has its own shadow. But a tape may hold the shadow's address, and be passed to another thread.
    """

    def shadows_of(thunk: ir.Operation) -> set[str]:
        reached = callees_first(named_by(thunk), lambda name: named_by(symbols[name]))
        return {name for name in reached if marks.SCRATCH.is_on(symbols[name])}

    thunks = [symbols[site.thunk] for site in sites]
    halves = [site for site in sites if site.entry_point == "__enzyme_augmentfwd"]
    shared = {name for site in halves for name in shadows_of(symbols[site.thunk])}
    for name in shared:
        del symbols[name].attributes["thread_local_"]
    for thunk in (each for each in thunks if shared and shared & shadows_of(each)):
        with ir.InsertionPoint.at_block_begin(body_of(thunk)):
            llvm.call_library(symbols, TAKE_TURN, [])
        for end in find(thunk, "func.return"):
            with ir.InsertionPoint(end):
                llvm.call_library(symbols, "enzyme.end_turn", [])


class _Split(Derivative):
    def __init__(self, call: Call, place: Place, *, reverse: bool = True) -> None:
        super().__init__(call, place, reverse=reverse)
        self.keeps_tape, self.drops_result = call.flag("enzyme_nofree"), call.flag("enzyme_noret")
        self.keeps_result = call.flag("enzyme_primal_return")
        if self.keeps_result and reverse:
            raise call.error("enzyme_primal_return is not for split mode, where __enzyme_augmentfwd returns the value")
        self.storage = self._storage()
        name = name_of(place.function)
        sites = [each for each in place.expander.sites.values() for at in each.arguments[:1] if name in at.functions]
        self.is_logged = any(map(_needs_log, sites))
        self.is_recorded = any(map(_asks_for_recording, sites))  # The halves must agree.
        if self.is_logged and (place.nesting.modes or self.runtime_activity):
            where = "under another request" if place.nesting.modes else "with enzyme_runtime_activity"
            raise call.error(f"'{name}' has {logs.SUCH_A_TAPE}, which does not work {where}")

    def _storage(self) -> ir.Value | None:
        call = self.call
        size, storage = call.constant_option("enzyme_allocated"), call.option("enzyme_tape")
        if size is not None and size < _TAPE_BYTES:
            raise call.error(f"the tape needs {_TAPE_BYTES} bytes, and enzyme_allocated gives it {size}")
        if storage is not None and size is None:
            raise call.error("enzyme_tape needs enzyme_allocated, with the size of the storage")
        return None if storage is None else call.convert(storage, llvm.pointer(), "the storage of the tape")

    def read_tape(self) -> ir.Value:
        """Read the tape, which is the last argument or is in the storage that `enzyme_tape` names."""
        pointer = llvm.pointer()
        tape = (
            self.call.value(pointer, "the tape")
            if self.storage is None
            else llvm.load(self.storage, pointer, **llvm.unaligned())
        )
        self.call.end()
        return tape

    def emit_half(self, half: int, request: Request, operands: Sequence[ir.Value]) -> Iterator[ir.Value]:
        primal = function_type(self.place.expander.symbols[request.function])
        name, results = ("primal", "reverse")[half], split_types(request, primal, types.tape())[half].results
        attributes = request.attributes() | {"fn": ir.FlatSymbolRefAttr.get(request.function)}
        return iter(ops.create(f"enzyme.autodiff_split_mode.{name}", operands, results, attributes).results)


@entry_point("__enzyme_augmentfwd", takes_function=True)
def augmentfwd(call: Call, place: Place) -> list[ir.Value]:
    split = _Split(call, place)
    split.read_arguments()
    call.end()
    with split.storage_for_unneeded():
        tape, values, shadows = _first_sweep(split)
    value = [] if split.drops_result else split.primal_result(iter(values))
    if split.storage is not None:
        llvm.store(tape, split.storage, **llvm.unaligned())
        return call.returns([*value, *shadows])
    is_swapped = not shadows and not call.can_return([tape, *value]) and call.can_return([*value, tape])
    return call.returns([*value, tape] if is_swapped else [tape, *value, *shadows])


def _first_sweep(split: _Split) -> tuple[ir.Value, list[ir.Value], list[ir.Value]]:
    """Returns the tape, the scalars of the result, and the shadows of those that are pointers."""
    call, symbols = split.call, split.place.expander.symbols
    request, operands = split.request(keeps_result=True, keeps_shadows=True)
    values, shadows = [], []
    if not split.is_logged:
        results = split.emit_half(0, request, operands)
        for activity in request.results:
            values.append(next(results))
            shadows += [next(results)] if activity.is_duplicated else []
        tape = build.value(VIEW, [next(results)], llvm.pointer())
    elif any(activity.is_duplicated for activity in request.results):
        hint = "pass enzyme_const_return, or have the function write to an enzyme_dup argument"
        raise call.error(f"with {logs.SUCH_A_TAPE}, it cannot return the shadow of a pointer", hint)
    else:
        function, primals = symbols[request.function], aggregates.unpack(*(each.value for each in split.arguments))
        with logs.logging(symbols, llvm.zero(llvm.pointer()), frees=False) as tape:
            values += build.op(
                "func.call", primals, function_type(function).results, callee=logs.recorder_of(function)
            ).results
    return tape, values, shadows


@entry_point("__enzyme_reverse", takes_function=True)
def reverse(call: Call, place: Place) -> list[ir.Value]:
    split = _Split(call, place)
    cotangents = split.cotangents_in_memory()
    split.read_arguments()
    if cotangents is None and split.result.is_active:
        cotangents = [split.read_cotangent() for _ in range(split.width)]
    tape, adjoints = split.read_tape(), split.adjoints(cotangents)
    if split.is_logged:
        request, operands = split.request(keeps_result=False)
        with logs.logging(place.expander.symbols, tape, frees=not split.keeps_tape):
            results = split.emit(request, [*operands, *adjoints])
    else:
        request, _ = split.request(keeps_result=True, keeps_shadows=True)
        results = split.emit_half(1, request, [*adjoints, build.value(VIEW, [tape], types.tape())])
    return split.return_gradients([], results)


@entry_point("__enzyme_fwdsplit", takes_function=True)
def fwdsplit(call: Call, place: Place) -> list[ir.Value]:
    split = _Split(call, place, reverse=False)
    split.read_arguments()
    tape = split.read_tape()
    if split.keeps_result and any(map(llvm.is_pointer, split.result_scalars())):
        raise call.error("it cannot return a pointer again", "keep the one from __enzyme_augmentfwd")
    request, operands = split.request(keeps_result=split.keeps_result)
    with logs.logging(place.expander.symbols, tape, frees=not split.keeps_tape):
        results = split.emit(request, operands)
    return split.return_tangents(request, results)


@entry_point("__enzyme_augmentsize", takes_function=True)
def augmentsize(call: Call, place: Place) -> list[ir.Value]:
    prototype = _Split(call, place).prototype
    needed = len(list(passing.parameters(place.function, place.signature)))
    given = len(list(iter(lambda: call.marker(ACTIVITIES), None)))
    if given < needed:
        raise call.error(f"argument {given + 1} of '{prototype.name}' needs an activity marker, and no value")
    call.end()
    type_ = call.prototype.result if isinstance(call.prototype.result, ir.IntegerType) else llvm.integer()
    return call.returns([build.constant(type_, _TAPE_BYTES)])
