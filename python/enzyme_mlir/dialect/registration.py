"""Loads our dialects, and those that users add, into a Context through IRDL.

The IRDL definitions only count operands, results and regions. All else is left to `verifier.py`, which can explain
what it expected.
"""

from __future__ import annotations

import sys
from functools import cache
from types import ModuleType

from mlir import ir
from mlir._mlir_libs._mlir import register_type_caster
from mlir.dialects import irdl

from enzyme_mlir.dialect.segments import GROUPS
from enzyme_mlir.dialect.table import MANY, OPS
from enzyme_mlir.ir.nesting import make_room
from enzyme_mlir.ir.symbols import name_of
from enzyme_mlir.ir.traversal import body_of, find, ops_in
from enzyme_mlir.support.errors import InputError, from_mlir

_HOLDS = '{{ %parameter = irdl.base "#builtin.{}"  irdl.parameters(value: %parameter) }}'.format
_TYPES_AND_ATTRIBUTES = {
    "enzyme": f"""
        irdl.type @cache {_HOLDS("type")}
        irdl.type @gradient {_HOLDS("type")}
        irdl.type @tape {{ irdl.parameters() }}
        irdl.attribute @activity {_HOLDS("string")}""",
    "impulse": f"irdl.attribute @symbol {_HOLDS('integer')}",
}

_added_dialects: list[str] = []

# Whenever the bindings meet an op or a type, they search for its dialect's Python module, until they find one.
ir._globals.append_dialect_search_prefix(__name__)
sys.modules.update({f"{__name__}.{dialect}": ModuleType(dialect) for dialect in _TYPES_AND_ATTRIBUTES})


def new_context() -> ir.Context:
    """A Context that knows MLIR's dialects, ours and the added ones."""
    context = ir.Context()
    context.enable_multithreading(False)  # A pool of threads would not survive a fork.
    register(context)
    return context


def register(context: ir.Context) -> None:
    """Load whichever of our dialects and the added ones the Context lacks."""
    make_room()
    if not context.is_registered_operation("enzyme.init"):
        _load_ours(context)
        for name in ("f80", "f128"):  # The bindings have no class for these, and would not take them for floats.
            register_type_caster(ir.Type.parse(name, context).typeid, replace=True)(ir.FloatType)
    for source in _added_dialects:
        definitions = ir.Module.parse(source, context)
        for dialect in ops_in(definitions.body):
            if is_known(name_of(dialect), context):
                dialect.erase()  # Loading a dialect twice aborts.
        irdl.load_dialects(definitions)


def add_dialect(source: str) -> None:
    """Have every Context registered from now on know the `irdl.dialect` ops of `source`."""
    if source in _added_dialects:
        return
    context = new_context()
    try:
        definitions = ir.Module.parse(source, context)
    except ir.MLIRError as error:
        raise from_mlir(error) from None
    for op in ops_in(definitions.body):
        if op.name != "irdl.dialect":
            raise InputError(op.location, f"expected 'irdl.dialect', found '{op.name}'")
        if is_known(name_of(op), context):
            raise InputError(op.location, f"there is a dialect called '{name_of(op)}' already")
    try:
        irdl.load_dialects(definitions)
    except RuntimeError:
        raise InputError(None, "MLIR cannot load this IRDL definition") from None
    _added_dialects.append(source)


def is_known(dialect: str, context: ir.Context) -> bool:
    try:
        context.get_dialect_descriptor(dialect)
    except ValueError:
        return False
    return True


def _load_ours(context: ir.Context) -> None:
    """IRDL's verifier rejects capitals and dots in names. Its loader accepts them, so they go in after parsing."""
    source = "".join(f"irdl.dialect @{name} {{ {members} }}" for name, members in _TYPES_AND_ATTRIBUTES.items())
    definitions = ir.Module.parse(source, context)
    dialects = {name_of(dialect): body_of(dialect) for dialect in ops_in(definitions.body)}
    for type_ in find(definitions.operation, "irdl.type"):
        type_.attributes["sym_name"] = ir.StringAttr.get(name_of(type_).capitalize(), context)

    @cache  # Those with many groups are slow to parse, and quick to copy.
    def template(operands: int | None, results: int | None, regions: int) -> ir.Module:
        body = _values("operands", operands) + _values("results", results)
        body += "%body = irdl.region  irdl.regions(body: %body)" if regions else ""
        return ir.Module.parse(f"irdl.dialect @any {{ irdl.operation @any {{ {body} }} }}", context)

    for full_name, definition in OPS.items():
        dialect, _, name = full_name.partition(".")
        [holder] = ops_in(template(definition.operands, definition.results, definition.regions).body)
        copy = ops_in(body_of(holder))[0].clone(ir.InsertionPoint(dialects[dialect]))
        copy.attributes["sym_name"] = ir.StringAttr.get(name, context)
    irdl.load_dialects(definitions)


def _values(role: str, count: int | None) -> str:
    names = [f"{role}{number}" for number in range(GROUPS if count is MANY else count)]
    variadic = "variadic" if count is MANY else ""
    constraints = "".join(f"%{name} = irdl.any\n" for name in names)
    return f"{constraints}irdl.{role}({', '.join(f'{name}: {variadic} %{name}' for name in names)})\n"
