"""Derived types, as C++ structs for the models. They are read from the tables that flang makes for its run-time
library.

    type layer                               struct Type0 {
      real(8), allocatable :: w(:, :)          Array<double, 2, allocatable> part0;
      integer :: k = 3                         int32_t part1;
    end type                                   void visit(auto f, auto &...others) { f(part0, others.part0...); ... }
                                               void set_defaults() { assign(part1, initial0); }
                                             };

The library interprets those tables as it runs, and moves bytes. With a struct, the compiler sees each float and
pointer. The layout of the tables is that of flang's module `__fortran_type_info`.
"""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from enum import IntEnum

from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Module, Reference, llvm, part_of

_TABLE = "_QM__fortran_type_infoTderivedtype"
_FLOATS = {4: "float", 8: "double", 10: "long double"}


class Unsupported(Exception):
    """The models cannot have this type. Its table may be in another source."""


class _Genre(IntEnum):
    DATA = 1
    POINTER = 2
    ALLOCATABLE = 3


class Category(IntEnum):
    """Flang's kinds of type."""

    INTEGER = 0
    UNSIGNED = 1
    REAL = 2
    COMPLEX = 3
    CHARACTER = 4
    LOGICAL = 5
    DERIVED = 6


_ASSIGNMENTS, _ELEMENTAL_FINAL, _SCALAR_FINAL = (1, 2), 7, 9
"""Values of `which` in a special binding."""


def intrinsic_type(category: Category, kind: int) -> str:
    """The C++ type of an intrinsic one."""
    if category in (Category.REAL, Category.COMPLEX):
        if kind not in _FLOATS:
            raise Unsupported
        return _FLOATS[kind] if category is Category.REAL else f"Complex<{_FLOATS[kind]}>"
    if category is Category.CHARACTER:
        return f"Text<int{8 * kind}_t>"
    return f"Logical<int{8 * kind}_t>" if category is Category.LOGICAL else f"int{8 * kind}_t"


def _number(constant: Reference, *path: int) -> int:
    return llvm_ir.integer_in(part_of(constant, *path)) or 0


def _symbol(constant: Reference, *path: int) -> Reference | None:
    """The global that a pointer or a `c_ptr` points to."""
    address = part_of(constant, *path, 0)
    address = llvm.GetOperand(address, 0) if llvm.IsAConstantExpr(address) else address
    return address if llvm.IsAGlobalValue(address) else None


def _contents(variable: Reference) -> Reference:
    if not (contents := llvm.GetInitializer(variable)):
        raise Unsupported
    return contents


def _rows(constant: Reference, index: int) -> list[Reference]:
    """The elements of the array that a member points to."""
    array = (variable := _symbol(constant, index)) and _contents(variable)
    return [part_of(array, row) for row in range(llvm.GetArrayLength2(llvm.TypeOf(array)))] if array else []


@dataclass(frozen=True)
class Table:
    """The description of one derived type."""

    variable: Reference

    @property
    def symbol(self) -> str:
        return llvm_ir.name_of(self.variable)

    @property
    def size(self) -> int:
        return _number(_contents(self.variable), 2)

    def rows(self, name: str) -> list[Reference]:
        return _rows(_contents(self.variable), {"bindings": 0, "components": 6, "procedures": 7, "special": 8}[name])

    @property
    def parent(self) -> Table | None:
        has_parent = _number(_contents(self.variable), 10)
        return Table(variable) if has_parent and (variable := _symbol(self.rows("components")[0], 8)) else None

    def extends(self, other: Table) -> bool:
        return self == other or bool(self.parent and self.parent.extends(other))

    @property
    def bindings(self) -> list[Reference | None]:
        """The type-bound procedures. A deferred one is None."""
        return [_symbol(row, 0) for row in self.rows("bindings")]


def tables_in(module: Module) -> list[Table]:
    """Those that the module defines."""
    typed = ((each, llvm.GlobalGetValueType(each)) for each in module.variables() if not llvm.IsDeclaration(each))
    return [Table(each) for each, type_ in typed if llvm_ir.spelling(type_).startswith(f"%{_TABLE} ")]


class Structs:
    """Writes the structs of the types that are asked for, and of all that they contain."""

    def __init__(self, module: Module) -> None:
        self._module, self._tables = module, tables_in(module)
        self._names: dict[Table, str] = {}
        self._unwritten: list[Table] = []
        self._definitions: dict[Table, str] = {}

    def named(self, symbol: str) -> Table:
        """The table of the type that FIR calls so. Its name has the kind parameters as `X8`, and FIR's as `K8`."""
        scope, _, name = symbol.rpartition("T")
        variable = self._module.variable(f"{scope}EXdtX{name.replace('K', 'X')}")
        if variable is None:
            raise Unsupported
        return Table(variable)

    def element(self, table: Table, *, is_polymorphic: bool = False) -> str:
        """The C++ type of an array's elements. A polymorphic one lists each type that they may have."""
        _contents(table.variable)
        if is_polymorphic:
            extensions = [each for each in self._tables if each.extends(table) and each != table]
            return f"Class<{', '.join(map(self.element, (table, *extensions)))}>"
        if table not in self._names:
            self._names[table] = f"Type{len(self._names)}"
            self._unwritten.append(table)
        return self._names[table]

    def complete(self) -> None:
        """Write the structs that have been named. If one is unsupported, forget all those."""
        written = dict(self._definitions)
        try:
            while self._unwritten:
                self._write(self._unwritten[0])
        except Unsupported:
            self._names = {table: name for table, name in self._names.items() if table in written}
            self._definitions, self._unwritten = written, []
            raise

    def text(self) -> str:
        forward = [f"struct {name};" for name in self._names.values()]
        return "\n".join([*forward, *self._definitions.values()])

    def _write(self, table: Table) -> None:
        """A struct comes after those that it holds in place."""
        if table in self._definitions:
            return
        name, parts, defaults, externals = self.element(table), list[tuple[int, int, str]](), [], list[str]()
        self._unwritten.remove(table)

        for row in table.rows("components"):
            part = f"part{len(parts)}"
            parts.append((_number(row, 6), len(parts), self._component(row)))
            if _number(row, 1) != _Genre.DATA:
                defaults.append(f"{part}.establish();")
            if initial := _symbol(row, 11):
                defaults.append(f"duplicate({part}, *(decltype({part}) *){_declared(initial, externals)});")
            elif _number(row, 1) == _Genre.DATA:
                defaults.append(f"initialise({part});")
        for row in table.rows("procedures"):
            target = _symbol(row, 2)
            defaults.append(f"part{len(parts)} = (void *){_declared(target, externals) if target else 0};")
            parts.append((_number(row, 1), len(parts), "void *"))
        members = [f"{type_} part{number};" for _, number, type_ in sorted(parts)] or ["char nothing[0];"]
        order = [*range(has_parent := table.parent is not None, len(parts)), *[0] * has_parent]  # As final ones run.
        members += [
            f"static const void *table() {{ return {_declared(table.variable, externals)}; }}",
            f"void visit(auto f, auto &...others) {{ {' '.join(f'f(part{n}, others.part{n}...);' for n in order)} }}",
            f"void set_defaults(auto...) {{ {' '.join(defaults)} }}",
            *_special_members(table, externals),
        ]
        checks = [f"sizeof({name}) == {table.size}", *(f"offsetof({name}, part{n}) == {at}" for at, n, _ in parts)]
        struct = "\n  ".join([f"struct {name} {{", *members])
        self._definitions[table] = "\n".join([*externals, struct, "};", f"static_assert({' && '.join(checks)});"])

    def _component(self, row: Reference) -> str:
        genre, category, kind, rank = (_number(row, index) for index in range(1, 5))
        derived = Table(variable) if (variable := _symbol(row, 8)) else None
        if genre not in list(_Genre) or (category == Category.DERIVED and derived is None and genre != _Genre.POINTER):
            raise Unsupported
        if category != Category.DERIVED:
            element = intrinsic_type(Category(category), kind)
        elif genre == _Genre.POINTER:  # Nothing follows a pointer, so its target may be any type.
            element = "Opaque"
        else:
            assert derived is not None
            element = self.element(derived, is_polymorphic=genre == _Genre.ALLOCATABLE)
        if genre != _Genre.DATA:
            length = kind * _number(row, 7, 2) if category == Category.CHARACTER else 0
            return f"Component<{element}, {rank}, {_Genre(genre).name.lower()}, {length}>"
        if derived is not None:
            self._write(derived)
        count = math.prod(max(0, _number(bounds, 1, 2) - _number(bounds, 0, 2) + 1) for bounds in _rows(row, 10))
        if category == Category.CHARACTER:
            return f"Fixed<int{8 * kind}_t, {count * _number(row, 7, 2)}>"
        return f"Fixed<{element}, {count}>" if rank else element


def _declared(symbol: Reference, externals: list[str]) -> str:
    """Add the declaration of a variable, or of a subroutine, and return its name in C++."""
    name = re.sub(r"\W", "_", f"external_{llvm_ir.name_of(symbol)}")
    is_function = llvm.IsAFunction(symbol)
    declarator = f"void {name}({', '.join(['void *'] * llvm.CountParams(symbol))})" if is_function else f"char {name}[]"
    externals.append(f'extern "C" {declarator} asm("{llvm_ir.name_of(symbol)}");')
    return name


def _special_members(table: Table, externals: list[str]) -> list[str]:
    """Those that call its defined assignment and its final procedure, if it has them."""
    members = {}
    for row in table.rows("special"):
        which, described, function = _number(row, 0), _number(row, 1), _symbol(row, 5)
        this, other = (f"passed<{described >> n & 1}>({each})" for n, each in enumerate(("*this", "from")))
        if function and which in _ASSIGNMENTS:
            call = f"{_declared(function, externals)}({this}, {other});"
            members["assignment"] = f"void defined_assignment(auto &from) {{ {call} }}"
        elif function and which in (_ELEMENTAL_FINAL, _SCALAR_FINAL):
            call = "if (!in_array) " * (which == _SCALAR_FINAL) + f"{_declared(function, externals)}({this});"
            members["final"] = f"void final_procedure(bool in_array, auto...) {{ {call} }}"
        elif which > _ELEMENTAL_FINAL:
            raise Unsupported
    return list(members.values())
