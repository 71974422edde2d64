"""Names of functions and globals."""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.ir import build, marks
from enzyme_mlir.ir.traversal import body_of


def name_of(symbol: ir.Operation) -> str:
    """The name of a function or a global."""
    return symbol.attributes["sym_name"].value


def users_name_of(function: ir.Operation) -> str:
    """For messages, and for the names of derivatives."""
    return marks.USERS_NAME.of(function).value if marks.USERS_NAME.is_on(function) else name_of(function)


def parameter_name(function: ir.Operation, number: int) -> str | None:
    """The name that a parameter has in the source, if the front end has noted it."""
    attributes = function.attributes["arg_attrs"][number] if "arg_attrs" in function.attributes else {}
    return attributes[marks.PARAMETER].value if marks.PARAMETER in attributes else None


def argument_label(function: ir.Operation, number: int) -> str:
    """How a message refers to an argument: `'x'`, or else `#0`."""
    return f"'{name}'" if (name := parameter_name(function, number)) else f"#{number}"


def drop_argument_attribute(op: ir.Operation, name: str) -> None:
    """From every argument but those passed by value, whose attributes are part of how they are passed."""
    if "arg_attrs" in op.attributes:
        given = [{each[n].name: each[n].attr for n in range(len(each))} for each in op.attributes["arg_attrs"]]
        kept = [{key: each[key] for key in each if key != name or "llvm.byval" in each} for each in given]
        op.attributes["arg_attrs"] = ir.ArrayAttr.get([*map(ir.DictAttr.get, kept)])


def has_body(function: ir.Operation) -> bool:
    """False for a declaration."""
    return len(function.regions[0].blocks) > 0


def retype(function: ir.Operation, results: Sequence[ir.Type] | None = None) -> None:
    """Make a function's type agree with the arguments of its body. It keeps its results, unless others are given."""
    results = function.attributes["function_type"].value.results if results is None else results
    type_ = ir.FunctionType.get(build.types_of(body_of(function).arguments), list(results))
    function.attributes["function_type"] = ir.TypeAttr.get(type_)


class Symbols:
    """The symbols of one module. Use it only while nothing else adds or erases any."""

    def __init__(self, module: ir.Operation) -> None:
        self.module = module
        self._table = ir.SymbolTable(module)

    def __getitem__(self, name: str) -> ir.Operation:
        """For a name that the verifier has resolved."""
        return self._table[name].operation

    def find(self, name: str) -> ir.Operation | None:
        """None if the module has no symbol of this name."""
        return self._table[name].operation if name in self._table else None

    def add(self, symbol: ir.Operation, name: str) -> ir.Operation:
        """Make an op of this module a private symbol called `name`, or `name_0`, `name_1`... if that is taken."""
        unique, suffix = name, 0
        while unique in self._table:
            unique, suffix = f"{name}_{suffix}", suffix + 1
        symbol.attributes["sym_name"] = ir.StringAttr.get(unique)
        symbol.attributes["sym_visibility"] = ir.StringAttr.get("private")
        self._table.insert(symbol)
        return symbol

    def add_copy(self, symbol: ir.Operation, name: str) -> ir.Operation:
        """Append a private copy of a symbol to the module, and name it as `add` does."""
        return self.add(symbol.clone(ir.InsertionPoint(body_of(self.module))).operation, name)

    def add_function(self, name: str, inputs: Sequence[ir.Type], results: Sequence[ir.Type]) -> ir.Operation:
        """A private `func.func` at the end of the module, with an empty entry block."""
        with ir.InsertionPoint(body_of(self.module)):
            signature = ir.TypeAttr.get(ir.FunctionType.get(list(inputs), list(results)))
            function = build.op("func.func", [], [], 1, function_type=signature)
        build.add_block(function, inputs)
        return self.add(function, name)

    def call(self, name: str, operands: Sequence[ir.Value], results: Sequence[ir.Type] = ()) -> list[ir.Value]:
        """Call a function, declaring it first if the module does not have it."""
        if name not in self._table:
            with ir.InsertionPoint(body_of(self.module)):
                self._table.insert(build.declare(name, build.types_of(operands), results))
        return list(build.op("func.call", operands, results, callee=ir.FlatSymbolRefAttr.get(name)).results)

    def rename(self, name: str, new_name: str) -> None:
        """Rename a symbol that nothing refers to. This object knows it under neither name afterwards."""
        self._table[name].attributes["sym_name"] = ir.StringAttr.get(new_name)

    def erase(self, symbol: ir.Operation) -> None:
        """Remove a symbol from the module."""
        self._table.erase(symbol)

    def erase_all(self, functions: Sequence[ir.Operation]) -> None:
        """Remove functions that are half built, and may still use one another's values."""
        holder = ir.Operation.create("func.func", regions=1, ip=False)
        for block in [block for function in functions for block in function.regions[0].blocks]:
            block.append_to(holder.regions[0])
        holder.erase()
        for function in functions:
            self.erase(function)
