"""Deciding to record, and telling the user."""

from __future__ import annotations

import sys
from collections.abc import Collection, Mapping

from mlir import ir

from enzyme_mlir.dialect.requests import Request
from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.frontend.clang.recording.calls import Calls
from enzyme_mlir.frontend.clang.recording.instrument import Unrecordable
from enzyme_mlir.frontend.clang.recording.labels import FLOATS
from enzyme_mlir.frontend.clang.recording.partials import Partials
from enzyme_mlir.frontend.clang.recording.twins import Twin
from enzyme_mlir.frontend.clang.wording.phrases import in_words_at
from enzyme_mlir.ir import llvm
from enzyme_mlir.ir.symbols import Symbols, users_name_of
from enzyme_mlir.support.errors import DifferentiationError, Note, position_of


class Recorder:
    """The `Fallback` of `enzyme-cc`. `graphs` has the raised functions as they were before their loops were found."""

    def __init__(self, graphs: Mapping[str, ir.Operation], asked_for: Collection[str], *, remarks: bool) -> None:
        self._graphs, self._asked_for, self._remarks = graphs, asked_for, remarks
        self._partials: dict[bool, Partials] = {}
        self._twins: dict[str, Twin] = {}

    def serves(self, request: Request) -> bool:
        """Whether this is an outermost request, whose arguments and results are scalars."""
        if request.function not in self._graphs or request.estimates_error:
            return False
        signature = function_type(self._graphs[request.function])
        pairs = zip((*signature.inputs, *signature.results), (*request.arguments, *request.results), strict=True)
        if request.reverse and any(activity.is_duplicated for activity in request.results):
            return False  # The second half would have to free the shadow that the first returns.
        return all(activity.is_constant or _is_scalar(type_) for type_, activity in pairs)

    def is_asked_for(self, request: Request) -> bool:
        """Whether the call has the marker `enzyme_recorded`."""
        return request.function in self._asked_for

    def substitute(self, request: Request, symbols: Symbols, refusal: DifferentiationError | None) -> Calls | None:
        """See `Fallback`."""
        name = request.function
        if name not in self._twins:
            partials = self._partials.setdefault(request.reverse, Partials(symbols, reverse=request.reverse))
            try:
                self._twins[name] = Twin(name, self._graphs, symbols, partials)
            except Unrecordable as obstacle:
                if self.is_asked_for(request):
                    hint = "leave out enzyme_recorded"
                    raise DifferentiationError(obstacle.position, obstacle.reason, hint=hint) from None
                if refusal and obstacle.callee and obstacle.position != refusal.position:
                    refusal.notes.append(Note(obstacle.reason, obstacle.position))
                return None
            self._twins[name].hold_in_reserve()
            if refusal and self._remarks:
                _remark(users_name_of(symbols[name]), refusal)
        if refusal or self.is_asked_for(request):
            self._twins[name].rely_on()
        return Calls(request, self._twins[name], symbols)

    def take_new_requests(self) -> list[ir.Operation]:
        """See `Fallback`."""
        return [each.functions.pop(0) for each in self._partials.values() for _ in list(each.functions)]


def _is_scalar(type_: ir.Type) -> bool:
    return llvm.is_pointer(type_) or (isinstance(type_, ir.FloatType) and type_.width in FLOATS)


def _remark(name: str, refusal: DifferentiationError) -> None:
    request = position_of(ir.Location.current)
    lines = [
        (request, "remark", f"the derivative of '{name}' is recorded, which is slow"),
        (refusal.position or request, "note", f"it cannot be compiled: {refusal.message}"),
    ]
    for position, severity, message in lines:
        print(f"{position}: {severity}: {in_words_at(position, message)}", file=sys.stderr)
