"""The two ways to ask for the derivative of an implicit function in C. `rules/implicit/` expands them.

`__enzyme_implicit` stands for a call of a solver. `__enzyme_fixed_point` leaves a marked call in a loop's body, which
is read once the loop is an op. A pointer has no length, so both are told the size of each array.
"""

from __future__ import annotations

from dataclasses import replace

from mlir import ir

from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.frontend.clang.markers import fixed_points
from enzyme_mlir.frontend.clang.markers.calls import Call, Item, call_inactive, spelling
from enzyme_mlir.frontend.clang.markers.expansion import Place, entry_point
from enzyme_mlir.frontend.clang.markers.logs import SUCH_A_TAPE
from enzyme_mlir.frontend.clang.wording.names import source_name
from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.ir.symbols import has_body, name_of
from enzyme_mlir.ir.traversal import body_of
from enzyme_mlir.raising import aggregates
from enzyme_mlir.raising.functions import parameter_attribute
from enzyme_mlir.rules.implicit.settings import METHODS, Settings
from enzyme_mlir.rules.implicit.solvers import Equation, solve
from enzyme_mlir.rules.implicit.unknowns import Extent
from enzyme_mlir.support.errors import DifferentiationError

_ELEMENTS = {"enzyme_doubles": "f64", "enzyme_floats": "f32"}


@entry_point("__enzyme_implicit", takes_function=True)
def implicit(call: Call, place: Place) -> list[ir.Value]:
    settings, expander = _settings(call, place), place.expander
    named = call.item("the residual").known.functions
    if len(named) != 1:
        raise call.error("the residual is not known at compile time", "name it")
    residual, arguments = expander.symbols[named[0]], list[ir.Value]()
    unknown = extent = None
    for parameter, what in call.expected(place.function, place.signature):
        if unknown is None and call.marker(["enzyme_unknowns"]):
            count, unknown = call.integer("the number of unknowns"), len(aggregates.unpack(*arguments))
            if parameter.types != [llvm.pointer()]:
                raise call.error(f"{what} comes after enzyme_unknowns, so it must be a pointer")
            declared = parameter_attribute(place.function, len(arguments), marks.POINTEE)
            element = _element(call) or (declared and declared.value)
            element = element or fixed_points.stored_floats(residual, what, expander.symbols)
            extent = Extent(element, build.cast_index(count, ir.IndexType.get()))
        arguments += call.values(parameter, what)
    call.end()
    if not place.nesting.modes:
        return _returns(call, place.results(aggregates.unpack(*call_inactive(place.function, arguments))))
    if not has_body(residual):
        message = f"{call.site.entry_point}: cannot differentiate '{named[0]}', which has no body"
        raise DifferentiationError(call.site.position, message, hint="compile its source with enzyme-cc too")
    solver, residual = (expander.by_value(each, place.nesting) for each in (place.function, residual))
    subject = f"'{_name(name_of(place.function))}'"
    equation = Equation(solver, residual, unknown, replace(settings, subject=subject))
    _check_residual(call, equation, _name(named[0]))
    return _returns(call, place.results(_call(equation, aggregates.unpack(*arguments), extent, place)))


def _returns(call: Call, results: list[ir.Value]) -> list[ir.Value]:
    """The prototype in `enzyme.h` returns a `double`, and a solver often returns its status or its count of steps."""
    declared = call.prototype.result
    if isinstance(declared, ir.F64Type) and len(results) == 1 and isinstance(type_ := results[0].type, ir.IntegerType):
        return [build.value("arith.sitofp" if type_.width > 1 else "arith.uitofp", results, declared)]
    return call.returns(results)


def _name(symbol: str) -> str:
    """A Fortran procedure comes in its flat form."""
    return source_name(symbol.partition(".")[0])


def _check_residual(call: Call, equation: Equation, name: str) -> None:
    wanted = equation.residual_type
    if equation.unknown is None and not wanted.results:
        hint = "put enzyme_unknowns and their number before the array that it solves for"
        raise call.error(f"{equation.settings.subject} returns no solution", hint)
    if function_type(equation.residual) != wanted:
        inputs, results = (", ".join(map(spelling, types)) for types in (wanted.inputs, wanted.results))
        hint = "it takes the solver's arguments, and then the array that it writes"
        hint = hint if equation.unknown is not None else "it takes the solution, and then the solver's arguments"
        raise call.error(f"the residual '{name}' must take ({inputs}) and return {results or 'void'}", hint)


def _call(equation: Equation, arguments: list[ir.Value], extent: Extent | None, place: Place) -> list[ir.Value]:
    """The expansion goes in a function of its own, which the steps of raising leave alone."""
    symbols, operands = place.expander.symbols, [*arguments, *([extent.count] if extent else [])]
    results = function_type(equation.solver).results
    function = symbols.add_function(f"{name_of(equation.solver)}.implicit", build.types_of(operands), results)
    marks.USERS_NAME.put(function, ir.StringAttr.get(name_of(place.function)))
    with ir.InsertionPoint(body_of(function)):
        own = list(body_of(function).arguments)
        build.op(
            "func.return", solve(equation, own[: len(arguments)], symbols, extent and Extent(extent.element, own[-1]))
        )
    return build.call(function, operands)


@entry_point(fixed_points.ENTRY_POINT)
def fixed_point(call: Call, place: Place) -> list[ir.Value]:
    """Each count holds for the arrays after it."""
    settings, count = _settings(call, place), call.integer("the number of cells")
    arrays: list[tuple[ir.Value, ir.Value, ir.Type | None]] = []
    while call.items:
        if isinstance(getattr(call.items[0].value, "type", None), ir.IntegerType):
            count = call.integer("the number of cells")
            continue
        element = _element(call)
        arrays.append((call.value(llvm.pointer(), f"array {len(arrays) + 1}"), count, element))
    if place.nesting.modes:
        fixed_points.leave_mark(arrays, settings, place.expander.symbols)
    return call.returns([])


def _element(call: Call) -> ir.Type | None:
    """The type of the numbers that the next item points to, if the call shows it."""
    marker, noted = call.marker(_ELEMENTS), next((item.known.pointee for item in call.items), None)
    name = _ELEMENTS[marker] if marker else noted
    return ir.Type.parse(name) if name in _ELEMENTS.values() else None


def _settings(call: Call, place: Place) -> Settings:
    if place.nesting.is_logged:
        raise call.error(f"it does not work with {SUCH_A_TAPE}")
    methods = [method for method in METHODS if call.flag(f"enzyme_{method}")]
    if len(methods) > 1:
        raise call.error("more than one method is given")
    options: dict[str, object] = {"method": methods[0]} if methods else {}
    for name in ("tolerance", "residual_tolerance"):
        if (item := call.option(f"enzyme_{name}")) is not None:
            options[name] = _real(call, item, name)
    if (most := call.constant_option("enzyme_max_iterations")) is not None:
        options["max_iterations"] = most
    return Settings.checked(options, call.site.position)


def _real(call: Call, item: Item, name: str) -> float:
    if item.known.real is None:
        raise call.error(f"the value after enzyme_{name} must be a floating constant")
    return item.known.real
