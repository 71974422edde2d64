"""Expanding a solver whose residual the user has named. There are two conventions:

    in memory      solver(x, p)             residual(x, p, r), which writes r
    by value       solver(p) -> x           residual(x, p) -> r

`p` stands for any arguments. In memory, x may be at any position. By value, x and r may be several results each.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from mlir import ir

from enzyme_mlir.dialect.signatures import function_type, is_symbol
from enzyme_mlir.interfaces.values import is_continuous
from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.cloning import move_regions
from enzyme_mlir.ir.symbols import Symbols, has_body, name_of, users_name_of
from enzyme_mlir.ir.traversal import body_of
from enzyme_mlir.rules.implicit.numbers import Array, Number, vectors
from enzyme_mlir.rules.implicit.settings import Settings, entries_of
from enzyme_mlir.rules.implicit.unknowns import Extent, Layout, add_residual, call_residual, call_solver, filling
from enzyme_mlir.support.errors import InputError


@dataclass(frozen=True)
class Equation:
    """A solver and its residual. `unknown` is the position of x, or None if the solver returns it."""

    solver: ir.Operation
    residual: ir.Operation
    unknown: int | None
    settings: Settings

    @property
    def residual_type(self) -> ir.FunctionType:
        """The type that the residual must have."""
        type_ = function_type(self.solver)
        if self.unknown is not None:
            return ir.FunctionType.get([*type_.inputs, type_.inputs[self.unknown]], [])
        unknowns = [*filter(is_continuous, type_.results)]
        return ir.FunctionType.get([*unknowns, *type_.inputs], unknowns)


def expand_solver(function: ir.Operation, symbols: Symbols) -> None:
    """Make every use of a function that is marked `enzyme.implicit` a use of its expansion."""
    equation, name, type_ = equation_of(function, symbols), name_of(function), function_type(function)
    marks.IMPLICIT.remove(function)
    if has_body(function):
        with ir.InsertionPoint(function):
            solver = symbols.add(build.declare(name, type_.inputs, type_.results), f"{name}.iterations")
        move_regions(function, solver)
        marks.USERS_NAME.put(solver, ir.StringAttr.get(users_name_of(function)))
        places = [each.location for each in body_of(solver).arguments]
        function.regions[0].blocks.append(*type_.inputs, arg_locs=places)
        whole, equation = function, replace(equation, solver=solver)
    else:
        whole = symbols.add_function(f"{name}.implicit", type_.inputs, type_.results)
        ir.SymbolTable.replace_all_symbol_uses(name, name_of(whole), symbols.module)
    with ir.InsertionPoint(body_of(whole)):
        build.op("func.return", solve(equation, list(body_of(whole).arguments), symbols))


def equation_of(solver: ir.Operation, symbols: Symbols) -> Equation:
    """Read and check the mark of a solver."""
    mark, where, name = marks.IMPLICIT.of(solver), solver.location, name_of(solver)
    options = {"residual": mark} if is_symbol(mark) else entries_of(mark, where)
    named, unknown = options.pop("residual", None), options.pop("unknown", None)
    residual = symbols.find(named.value) if isinstance(named, ir.FlatSymbolRefAttr) else None
    if residual is None or residual.name != "func.func" or not has_body(residual) or residual == solver:
        raise InputError(where, f"the residual of '{name}' must be another 'func.func' of this module, with a body")
    type_ = function_type(solver)
    if unknown is not None or not function_type(residual).results:
        buffers = [n for n, each in enumerate(type_.inputs) if isinstance(each, ir.MemRefType)]
        if (unknown := unknown or 0) not in buffers or type(unknown) is not int:
            hint = "give its position as the option 'unknown', or have the residual return its values"
            raise InputError(
                where, f"the unknown of '{name}' must be a memref, and argument {unknown} is not", hint=hint
            )
    settings = replace(Settings.checked(options, where), subject=f"'{users_name_of(solver)}'")
    equation = Equation(solver, residual, unknown, settings)
    if function_type(residual) != equation.residual_type:
        rule = (
            "the unknowns, then the solver's arguments"
            if unknown is None
            else "the solver's arguments, then its output"
        )
        message = f"'{name_of(residual)}' must have the type {equation.residual_type} to be the residual of '{name}'"
        raise InputError(residual.location, message, notes=[f"a residual takes {rule}"])
    return equation


def solve(
    equation: Equation, arguments: Sequence[ir.Value], symbols: Symbols, extent: Extent | None = None
) -> list[ir.Value]:
    """Build the expansion of one call, and return its results. An unknown that is a pointer needs an `extent`."""
    returned = function_type(equation.solver).results
    by_value = [len(arguments) + n for n, type_ in enumerate(returned) if is_continuous(type_)]
    positions = by_value if equation.unknown is None else [equation.unknown]
    values = [*arguments, *call_solver(equation.solver, arguments, positions)]
    unknowns = [values[position] for position in positions]
    parameters = [value for position, value in enumerate(arguments) if position not in positions]
    layout = Layout.of(unknowns, {unknowns[0]: extent} if extent else {})
    residual = _flat_residual(equation, layout, build.types_of(parameters), symbols)
    with vectors(1, layout.size) as (root,):
        layout.gather(unknowns, root)
        layout.hide(unknowns)
        call_residual(residual, root, [*layout.sizes, *parameters], replace(equation.settings, bits=layout.bits))
        for position, value in zip(positions, layout.scatter(root.__getitem__, unknowns), strict=True):
            values[position] = value
    return values[len(arguments) :]


def _flat_residual(equation: Equation, layout: Layout, parameters: Sequence[ir.Type], symbols: Symbols) -> ir.Operation:
    name, count = users_name_of(equation.residual), len(layout.sizes)
    function = add_residual(symbols, f"{name}.flat", [*build.types_of(layout.sizes), *parameters])
    marks.USERS_NAME.put(function, ir.StringAttr.get(name))
    with filling(function) as (x, r, *rest):
        layout, given, at = layout.with_sizes(rest[:count]), rest[count:], equation.unknown
        if at is None:
            with layout.copies(Array(x).__getitem__) as unknowns:
                results = build.call(equation.residual, [*unknowns, *given])
            layout.require_shapes(results, f"'{name}' must return the shapes of the unknowns")
            layout.gather(results, Array(r))
        elif (views := layout.parts[0].views_of([x, r])) is not None:
            Array(r).assign(lambda _: 0.0)
            build.call(equation.residual, [*given[:at], views[0], *given[at:], views[1]])
        else:
            with layout.copies(Array(x).__getitem__) as unknowns, layout.copies(lambda _: Number(0.0)) as results:
                build.call(equation.residual, [*given[:at], *unknowns, *given[at:], *results])
                layout.gather(results, Array(r))
    return function
