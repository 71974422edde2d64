"""Running the parallel loops of an OpenMP program on its own threads.

Such a loop has an iteration for each thread of a team. Its body becomes a function, the *share*, which the loop
optimiser then treats as it would any serial code. `frontend/clang/runtime/team.c` has OpenMP's library call it.

    parallel t in 0..n:  s += f(t)      ->      run_team(n, t: partial[t] = share(t));  for t: s += partial[t]

A loop stays on the calling thread if it needs what belongs to that thread, or if it is inside another that does not.
"""

from __future__ import annotations

from collections.abc import Collection

from mlir import ir

from enzyme_mlir.analysis.aliases import is_exclusive, promises_of
from enzyme_mlir.analysis.reductions import Total, total_at
from enzyme_mlir.backend.loops.outlining import inputs_of
from enzyme_mlir.backend.loops.pipeline import lower_to_scf, normalise_loops, tidy
from enzyme_mlir.backend.lowering.inlining import keep_from_llvm_inliner
from enzyme_mlir.backend.threads.claims import claim_ranges, is_shadow_add, make_plain
from enzyme_mlir.backend.threads.closures import can_capture, run_shares
from enzyme_mlir.backend.threads.division import add_up
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.callgraph import callees_first, named_by
from enzyme_mlir.ir.cloning import ValueMap, clone, clone_body, replace
from enzyme_mlir.ir.loops import Loop, keep_as_written, loop_ops
from enzyme_mlir.ir.memrefs import is_buffer, is_view
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import (
    ancestors,
    blocks_in,
    body_of,
    captured_by,
    defining_op,
    find,
    terminator_of,
    users_of,
)
from enzyme_mlir.ir.views import MEMREF_VIEWS, root_of
from enzyme_mlir.libc import lookup

RUN_TEAM = "enzyme.run_team"
_WRITERS = ("memref.store", "memref.atomic_rmw")
_ACCESSORS = (*_WRITERS, "memref.load", "memref.dim", "memref.dealloc")


def run_on_teams(module: ir.Operation) -> None:
    """For a module on buffers, all of whose `scf.parallel` loops stand for teams."""
    if not find(module, "scf.parallel"):
        return
    lower_to_scf(module)
    normalise_loops(module)
    symbols = Symbols(module)
    marked = [op for op in reversed(loop_ops(module)) if Loop(op).is_parallel]
    called = {name for op in marked for name in _reached(op, symbols)}
    outermost = [op for op in marked if not any(map(marks.PARALLEL.is_on, ancestors(op)))]
    outermost = [op for op in outermost if name_of(_function_of(op)) not in called]
    for op in marked:
        marks.PARALLEL.remove(op)
    atomic_callees = {name for name in called if any(_has_atomics(symbols[each]) for each in _from(name, symbols))}
    captures = [set(captured_by(op)) for op in outermost]
    rivalled = {value for values in captures for value in values if not _has_one_name(value, values)}
    alone = set().union(*captures) - rivalled
    alone |= {op.operands[0] for op in map(defining_op, alone) if op is not None and is_view(op)}
    for op in outermost:
        with op.location:
            if not _start_team(Loop(op), symbols, atomic_callees, alone):
                keep_as_written(op)
                for atomic in filter(is_shadow_add, find(op, "memref.atomic_rmw")):
                    make_plain(atomic)
    tidy(module)


def _function_of(op: ir.Operation) -> ir.Operation:
    return next(each for each in ancestors(op) if each.name in ("func.func", "llvm.func"))


def _from(name: str, symbols: Symbols) -> list[str]:
    return callees_first([name], lambda each: named_by(symbols[each]))


def _reached(op: ir.Operation, symbols: Symbols) -> list[str]:
    return callees_first(named_by(op), lambda each: named_by(symbols[each]))


def _has_atomics(function: ir.Operation) -> bool:
    return bool(find(function, "memref.atomic_rmw")) or any(map(llvm.is_atomic_sum, find(function, "llvm.atomicrmw")))


def _is_thread_local(name: str, symbols: Symbols) -> bool:
    return "thread_local_" in symbols[name].attributes


def _start_team(loop: Loop, symbols: Symbols, atomic_callees: Collection[str], alone: Collection[ir.Value]) -> bool:
    """Replace the loop, if it can leave the calling thread. Nothing else leads to the memory of the values `alone`."""
    for address in find(loop.op, "llvm.mlir.addressof"):  # The shadow of a global is the calling thread's.
        address.move_before(loop.op)
    if any(lookup(name).is_of_one_thread or _is_thread_local(name, symbols) for name in _reached(loop.op, symbols)):
        return False

    def is_repeated(op: ir.Operation) -> bool:
        if op.name == "llvm.mlir.addressof":
            return not _is_thread_local(named_by(op)[0], symbols)
        return is_view(op) or op.name == "memref.reinterpret_cast"

    repeated, inputs = inputs_of(captured_by(loop.op), is_repeated)
    totals = [total_at(loop, position) for position in range(len(loop.carried))]
    if not loop.is_normal or not all(totals) or not all(map(can_capture, [*inputs, *loop.initial])):
        return False

    share = _outline(loop, repeated, inputs, alone, symbols)
    claim_ranges(share, symbols, atomic_callees)
    with ir.InsertionPoint(loop.op):
        results = _run(share, loop, inputs, [*filter(None, totals)], symbols)
    replace(loop.op, results)
    return True


def _outline(
    loop: Loop, repeated: list[ir.Operation], inputs: list[ir.Value], alone: Collection[ir.Value], symbols: Symbols
) -> ir.Operation:
    """A function of `(counter, *carried, *inputs)` that runs one iteration."""
    own = [loop.counter, *loop.carried]
    share = symbols.add_function("share", build.types_of([*own, *inputs]), build.types_of(loop.results))
    keep_from_llvm_inliner(share)
    promised = [*[{}] * len(own), *(_promises_for(each, alone) for each in inputs)]
    share.attributes["arg_attrs"] = ir.ArrayAttr.get([*map(ir.DictAttr.get, promised)])
    arguments = list(body_of(share).arguments)
    mapping: ValueMap = dict(zip(inputs, arguments[len(own) :], strict=True))
    with ir.InsertionPoint(body_of(share)):
        for op in repeated:
            clone(op, mapping)
        build.op("func.return", clone_body(loop.body, arguments[: len(own)], mapping))
    return share


def _run(
    share: ir.Operation, loop: Loop, inputs: list[ir.Value], totals: list[Total], symbols: Symbols
) -> list[ir.Value]:
    """Build the call of the team, and add up what its threads have carried."""
    size = loop.trips()
    cells = build.integer("maxsi", size, 1)
    partials = [build.alloc(ir.MemRefType.get([build.DYNAMIC], each.type), [cells]) for each in loop.initial]
    for partial, initial in zip(partials, loop.initial, strict=True):
        build.store(initial, partial, [build.index(0)])
    # An adjoint may count from the end. Each thread should still get the tape that is in its own cache.
    is_mirrored = any(op.name == "arith.subi" and op.operands[1] == loop.counter for op in users_of(loop.counter))
    first = build.integer("subi", loop.upper, 1) if is_mirrored else loop.lower
    captured = list(dict.fromkeys([first, *loop.initial, *inputs, *partials]))

    def run(number: ir.Value, unpacked: list[ir.Value]) -> None:
        here, is_first = dict(zip(captured, unpacked, strict=True)), build.compare("eq", number, 0)
        starts = [
            build.select(is_first, here[value], total.identity(here[value]))
            for value, total in zip(loop.initial, totals, strict=True)
        ]
        counter = build.integer("subi" if is_mirrored else "addi", here[first], number)
        results = build.call(share, [counter, *starts, *(here[value] for value in inputs)])
        for result, partial in zip(results, partials, strict=True):
            build.store(result, here[partial], [number])

    run_shares(symbols, size, captured, run, runner=RUN_TEAM)
    return [add_up(total, partial, size) for total, partial in zip(totals, partials, strict=True)]


def _promises_for(value: ir.Value, alone: Collection[ir.Value]) -> dict[str, ir.Attribute]:
    """What the share may take for granted of this input, as the function around the loop could."""
    known = promises_of(value)
    promised: dict[str, ir.Attribute] = {marks.IS_SHADOW: known[marks.IS_SHADOW]} if marks.IS_SHADOW in known else {}
    return promised | {"llvm.noalias": ir.UnitAttr.get()} if value in alone else promised


def _has_one_name(value: ir.Value, others: Collection[ir.Value]) -> bool:
    """Whether a buffer is exclusive, or a tape that branches have handed out, and is none of the `others`."""
    names = [value] if is_buffer(value) else []
    for name in names:
        maker, related = defining_op(name), []
        if maker is not None and maker.name == "scf.if":
            related += [terminator_of(arm).operands[ir.OpResult(name).result_number] for arm in blocks_in(maker)]
        elif root_of(name, MEMREF_VIEWS) != name or not is_exclusive(name):
            return False
        for op, position in [(use.owner.operation, use.operand_number) for use in name.uses]:
            if op.name == "scf.yield" and op.parent.name == "scf.if":
                related.append(op.parent.results[position])
            elif op.name not in _ACCESSORS or position != (op.name in _WRITERS):
                return False
        names += [each for each in related if each not in names and not _is_poison(each)]
    return bool(names) and not any(name in others for name in names[1:])


def _is_poison(value: ir.Value) -> bool:
    return (maker := defining_op(value)) is not None and maker.name == "ub.poison"
