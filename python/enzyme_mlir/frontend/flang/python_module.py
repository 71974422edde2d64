"""A Fortran file as an MLIR module for the Python API. Each procedure of numbers gets an entry that takes memrefs.

    subroutine cost(p, n, total)             func.func @cost(%p: memref<?xf64>, %n: i32) -> f64
      real(8), intent(in) :: p(:)              %cell = memref.alloca() : memref<1xf64>
      integer :: n                             the flat form of cost(%p, size(%p), address of %n, %cell)
      real(8), intent(out) :: total            return %cell[0]

A scalar is passed by value, unless it is `intent(out)`. If the procedure writes it, it is returned.
Python's `a[i, j]` is Fortran's `a(i + 1, j + 1)`, so an array of a higher rank is copied into Fortran's order and back.
"""

from __future__ import annotations

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mlir import ir

from enzyme_mlir.analysis.program import Program
from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.frontend.clang.driver.flags import FORTRAN, Source
from enzyme_mlir.frontend.clang.python_module import add_entry, entries_for
from enzyme_mlir.frontend.flang import fir, flat
from enzyme_mlir.frontend.flang.flat import Dummy, Procedure
from enzyme_mlir.frontend.flang.front_end import front_end
from enzyme_mlir.guards.hazards import is_written
from enzyme_mlir.ir import build, llvm
from enzyme_mlir.ir.cloning import clone_body
from enzyme_mlir.ir.memrefs import VIEW
from enzyme_mlir.ir.symbols import Symbols, name_of
from enzyme_mlir.ir.traversal import body_of
from enzyme_mlir.native.llvm_ir import Context
from enzyme_mlir.support import progress

_NUMBER = re.compile(r"f(32|64)|i(8|16|32|64)")
_CALLABLE = re.compile(r"_Q(M[a-z0-9_]+)?P[a-z0-9_]+|(?!_Q|main$)\w+")
"""The symbols of module procedures and external ones, with or without `bind(c)`."""


@dataclass(frozen=True)
class _Offer:
    procedure: Procedure
    intents: dict[int, str]
    """By the positions of the dummies that declare one."""
    flat_form: str


def import_source(path: str) -> ir.Module:
    """Compile a Fortran file into the current context."""
    offers: dict[str, _Offer] = {}
    with progress.of(path), Context() as context, tempfile.TemporaryDirectory(prefix="enzyme-fc.") as modules:
        file = Path(path).absolute()
        options = ["-fPIC", "-w", f"-J{modules}", f"-I{file.parent}"]
        bitcode = front_end(Source(str(file), FORTRAN), options, lambda hlfir: offers.update(_offers(hlfir)))
        flat_forms = {name: offer.flat_form for name, offer in offers.items()}
        with entries_for(context.parse(bitcode, path), flat_forms) as (imported, raised):
            analysis = Program.of(Symbols(imported.operation))
            written = {name: _written(offer, raised[name], analysis) for name, offer in offers.items()}
            for name, offer in offers.items():
                _add_entry(imported.operation, name, offer, raised[name], written[name])
    return imported


def _offers(module: fir.Module) -> dict[str, _Offer]:
    """Add the flat form of each procedure that Python can call. Namesakes go by `module.name`."""
    found: list[tuple[Procedure, dict[int, str], str]] = []
    for op in module.ops(r"^  func\.func |^    %\S+ = hlfir\.declare .* dummy_scope |^  \} loc"):
        if op.text.startswith("  func.func ") and (procedure := Procedure.of(op)).is_defined:
            found.append((procedure, {}, ""))
        elif intent := re.search(r" arg (\d+) \{[^}]*\bintent_(\w+)", op.text):
            found[-1][1][int(intent[1]) - 1] = intent[2]
        elif found and not found[-1][2] and op.text.startswith("  } "):
            found[-1] = (*found[-1][:2], op.text[3:])
    offered = [each for each in found if _is_offered(each[0])]
    names, offers = [procedure.name for procedure, *_ in offered], {}
    for procedure, intents, location in offered:
        scope = re.match(r"_QM(\w+)P", procedure.symbol) if names.count(procedure.name) > 1 else None
        symbol, _ = flat.define(module, procedure, [each.type for each in procedure.dummies], location)
        offers[f"{scope[1]}.{procedure.name}" if scope else procedure.name] = _Offer(procedure, intents, symbol)
    return offers


def _is_offered(procedure: Procedure) -> bool:
    types = [each.type for each in procedure.dummies]
    are_numbers = all(_NUMBER.fullmatch(each.element) and not (each.storage or each.has_any_rank) for each in types)
    returns_number = procedure.result is None or _NUMBER.fullmatch(procedure.result.text)
    return bool(are_numbers and returns_number and _CALLABLE.fullmatch(procedure.symbol))


def _written(offer: _Offer, raised: ir.Operation, analysis: Program) -> list[bool]:
    """Whether the caller sees a change of each dummy. Where no intent is declared, the body tells."""
    written, position = [], 0
    for number, dummy in enumerate(offer.procedure.dummies):
        intent = offer.intents.get(number)
        written.append(intent != "in" if intent else is_written(analysis.graph(name_of(raised)), position))
        position += len(flat.pieces(dummy.type, dummy.type))
    return written


def _type_of(dummy: Dummy) -> ir.Type:
    element, shape = ir.Type.parse(dummy.type.element), dummy.type.shape
    return ir.MemRefType.get([build.DYNAMIC if each is None else each for each in shape], element) if shape else element


def _add_entry(module: ir.Operation, name: str, offer: _Offer, raised: ir.Operation, written: Sequence[bool]) -> None:
    dummies = dict(enumerate(offer.procedure.dummies))
    taken = {at: each for at, each in dummies.items() if each.type.shape or offer.intents.get(at) != "out"}
    returned = [at for at, each in dummies.items() if written[at] and not each.type.shape]
    with raised.location:
        results = [*function_type(raised).results, *(_type_of(dummies[at]) for at in returned)]
        body = body_of(add_entry(module, name, [(each.name, _type_of(each)) for each in taken.values()], results))
    with raised.location, ir.InsertionPoint(body):
        given, cells, arguments = dict(zip(taken, body.arguments, strict=True)), {}, []
        for at, dummy in dummies.items():
            cells[at] = _in_memory(given.get(at), dummy)
            arguments.append(build.value(VIEW, [cells[at]], llvm.pointer()))
            extents = (build.size(given[at], axis) for axis in range(len(dummy.type.shape) if dummy.type.box else 0))
            arguments += [build.cast_index(extent, llvm.integer()) for extent in extents]
        values = clone_body(body_of(raised), arguments)
        for at in (at for at, dummy in dummies.items() if len(dummy.type.shape) > 1):
            if written[at]:
                _reorder(given[at], cells[at], back=True)
            build.dealloc(cells[at])
        build.op("func.return", [*values, *(build.load(cells[at], [build.index(0)]) for at in returned)])


def _in_memory(given: ir.Value | None, dummy: Dummy) -> ir.Value:
    """Build a buffer of one dimension that holds an argument, in Fortran's order."""
    row, rank = ir.MemRefType.get([build.DYNAMIC], ir.Type.parse(dummy.type.element)), len(dummy.type.shape)
    if given is not None and rank == 1:
        return given if given.type == row else build.value("memref.cast", [given], row)
    if given is not None and rank:
        cells = build.alloc(row, [build.product([build.size(given, axis) for axis in range(rank)])])
        _reorder(given, cells, back=False)
        return cells
    cell = build.alloc(row, [build.index(1)], on_stack=True)
    build.store(llvm.zero(row.element_type) if given is None else given, cell, [build.index(0)])
    return cell


def _reorder(array: ir.Value, cells: ir.Value, *, back: bool) -> None:
    with build.each_cell(array) as indices:
        position = build.index(0)
        for axis, index in reversed(list(enumerate(indices))):
            position = build.integer("addi", build.integer("muli", position, build.size(array, axis)), index)
        (source, at), (target, to) = ((array, indices), (cells, [position]))[:: -1 if back else 1]
        build.store(build.load(source, at), target, to)
