"""The entry points that take no derivative themselves. Importing this module registers those that do, too."""

from __future__ import annotations

from dataclasses import replace

from mlir import ir

from enzyme_mlir.dialect import ops
from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.frontend.clang.markers import checkpoints, implicit, requests, routines, split_requests  # noqa: F401
from enzyme_mlir.frontend.clang.markers.calls import Call, call_inactive, spelling
from enzyme_mlir.frontend.clang.markers.expansion import EITHER_MODE, Place, entry_point
from enzyme_mlir.frontend.clang.markers.logs import SUCH_A_TAPE
from enzyme_mlir.frontend.clang.sampling import choices, runs  # noqa: F401 (they register entry points)
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.sizes import size_of
from enzyme_mlir.raising import aggregates
from enzyme_mlir.raising.memory import arrays

ERROR_ESTIMATE = "__enzyme_error_estimate"
_TRANSFORMED = {"__enzyme_fft_double": "f64", "__enzyme_fft_float": "f32"}
_HELD = {"__enzyme_double": "f64", "__enzyme_float": "f32", "__enzyme_integer": "i16", "__enzyme_pointer": "!llvm.ptr"}


def _operands(call: Call) -> list[ir.Value]:
    return [item.value for item in call.items if item.value is not None]


@entry_point("__enzyme_batch", takes_function=True)
def batch(call: Call, place: Place) -> list[ir.Value]:
    """Make the calls one after another. LLVM vectorises them where that pays."""
    width, columns = call.width(), []
    for parameter, what in call.expected(place.function, place.signature):
        stride = call.integer(f"the stride of {what}") if call.marker(["enzyme_buffer"]) else None
        is_shared = call.marker(["enzyme_vector", "enzyme_scalar"]) == "enzyme_scalar"
        if stride is not None:
            columns.append(call.strided(parameter, what, stride, width))
        elif is_shared:
            columns.append([call.values(parameter, what)] * width)
        else:
            columns.append([call.values(parameter, what) for _ in range(width)])
    call.end()
    function, results = place.expander.by_value(place.function, place.nesting), []
    for lane in range(width):
        returned = build.call(function, aggregates.unpack(*(value for column in columns for value in column[lane])))
        results += place.results(returned)
    return call.returns(results)


@entry_point("__enzyme_virtualreverse")
def virtualreverse(call: Call, place: Place) -> list[ir.Value]:
    """An indirect call finds the derivative from the pointer itself. So a function, or a vtable, is its own shadow."""
    item = call.item("the function")
    call.end()
    pointer, names = call.convert(item, llvm.pointer(), "the function"), item.known.functions
    return call.returns([llvm.address_of(*names) if len(names) == 1 else pointer])


@entry_point("__enzyme_call_inactive", takes_function=True)
def inactive_call(call: Call, place: Place) -> list[ir.Value]:
    expected = call.expected(place.function, place.signature)
    arguments = [value for parameter, what in expected for value in call.values(parameter, what)]
    call.end()
    return call.returns(place.results(aggregates.unpack(*call_inactive(place.function, arguments))))


@entry_point("__enzyme_ignore_derivatives")
def ignore_derivatives(call: Call, place: Place) -> list[ir.Value]:
    """A struct may come as several arguments, or in memory."""
    scalars = []
    while call.items:
        item = call.item("the value")
        scalars += (
            aggregates.unpack(item.value) if item.copied is None else aggregates.load_scalars(item.value, item.copied)
        )
    if any(llvm.is_pointer(scalar.type) for scalar in scalars):
        raise call.error(f"cannot take {spelling(llvm.pointer())}", "apply it to the numbers that are read through it")
    if not scalars:
        raise call.error("too few arguments: the value is missing")
    return call.returns([ops.create("enzyme.ignore_derivatives", [each], [each.type]).result for each in scalars])


@entry_point(*_TRANSFORMED)
def fourier_transform(call: Call, place: Place) -> list[ir.Value]:
    numbers = [call.integer(what) for what in ("the number of rows", "the length", "the sign")]
    arrays = [call.value(llvm.pointer(), what) for what in ("the input", "the output")]
    call.end()
    routines.fourier_transform(ir.Type.parse(_TRANSFORMED[call.site.entry_point]), *numbers, *arrays)
    return call.returns([])


@entry_point("__enzyme_iter")
def iterations(call: Call, place: Place) -> list[ir.Value]:
    count, growth = call.integer("the count"), call.integer("the growth")
    call.end()
    if EITHER_MODE in place.nesting.modes:
        raise call.error(f"it does not work from Python, nor with {SUCH_A_TAPE}")
    total = build.integer("addi", count, build.integer("muli", growth, len(place.nesting.modes)))
    declared = call.prototype.result
    is_narrow = isinstance(declared, ir.IntegerType) and declared.width < 64
    return call.returns([build.value("arith.trunci", [total], declared) if is_narrow else total])


@entry_point(*_HELD)
def type_hint(call: Call, place: Place) -> list[ir.Value]:
    operands = _operands(call)
    call.value(llvm.pointer(), "the pointer")
    size = call.item("the size").known.integer if call.items else None
    call.end()
    if place.nesting.modes:
        held = ir.Type.parse(_HELD[call.site.entry_point])
        if size is not None:  # It says nothing of the bytes beyond.
            held = ir.Type.parse(f"!llvm.array<{max(1, -(-size // size_of(held)))} x {held}>")
        mark = llvm.call(call.site.thunk, operands, function_type(place.function).results)
        marks.HOLDS.put(mark, ir.TypeAttr.get(held))
    return call.returns([])


@entry_point("__enzyme_set_checkpointing")
def set_checkpointing(call: Call, place: Place) -> list[ir.Value]:
    operands = _operands(call)
    mode, count = (call.constant(call.item(what), what) for what in ("the mode", "the count"))
    call.end()
    if mode not in (0, checkpoints.PERIODIC, checkpoints.BINOMIAL):
        raise call.error(f"the mode must be 1 (periodic) or 2 (binomial), not {mode}")
    if mode and count != -1 and count < mode:
        raise call.error(f"the count must be -1, for the default, or at least {mode}")
    if mode and set(place.nesting.modes) - {"forward"}:
        mark = llvm.call(call.site.thunk, operands, function_type(place.function).results)
        checkpoints.leave_mark(mark, mode, None if count == -1 else count)
    return call.returns([])


@entry_point("__enzyme_ptr_size_hint")
def size_hint(call: Call, place: Place) -> list[ir.Value]:
    pointer, size = call.value(llvm.pointer(), "the pointer"), call.integer("the size")
    if call.items:
        call.integer("the address space")
    call.end()
    if place.nesting.modes and not place.nesting.runtime_activity and not place.nesting.is_logged:
        llvm.call_library(place.expander.symbols, arrays.SIZE_HINT, [pointer, size])
    return call.returns([])


@entry_point("__enzyme_set_mincut")
def set_mincut(call: Call, place: Place) -> list[ir.Value]:
    """The planner needs no advice."""
    return call.returns([])


@entry_point(ERROR_ESTIMATE, takes_function=True)
def error_estimate(call: Call, place: Place) -> list[ir.Value]:
    """As `__enzyme_fwddiff`, with errors in place of tangents: see `rules/families/rounding.py`."""
    derivative = requests.Derivative(call, place, reverse=False)
    keeps_result = call.flag("enzyme_primal_return")
    derivative.read_arguments()
    call.end()
    with derivative.storage_for_unneeded():
        request, operands = derivative.request(keeps_result=keeps_result)
        results = derivative.emit(replace(request, estimates_error=True), operands)
    return derivative.return_tangents(request, results)
