"""One set of globals for all the functions of a program, though each is compiled to an object of its own.

It works as in a dynamic linker. Every object defines the variables that it uses, weakly, and the first to be loaded
with one provides its memory to the rest. So an object does not depend on which others exist, and can be cached. A
variable may hold the address of a function or a constant, and those are then shared in the same way.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from mlir import ir

from enzyme_mlir.backend.calling.thread_locals import address_in_this_thread
from enzyme_mlir.backend.failures import Failure
from enzyme_mlir.ir.symbols import Symbols, has_body, name_of
from enzyme_mlir.ir.traversal import body_of, find, ops_in
from enzyme_mlir.native import addresses
from enzyme_mlir.native.loader import Library, Resolver
from enzyme_mlir.support.errors import ArgumentError, SourcePosition, position_of

GLOBALS = ("memref.global", "llvm.mlir.global")


@dataclass(frozen=True)
class Shared:
    """A symbol of which all the compiled functions of a program use one definition."""

    name: str
    position: SourcePosition | None
    size: int = 0
    """The bytes that may change."""
    holds_addresses: bool = False
    is_thread_local: bool = False
    is_buffer: bool = False

    @property
    def symbol(self) -> str:
        """Its name in object files. The prefix keeps it apart from the C library's names."""
        return f"enzyme.shared.{quote(self.name)}"


def is_variable(symbol: ir.Operation) -> bool:
    """Whether a symbol is a global that is not constant."""
    return symbol.name in GLOBALS and "constant" not in symbol.attributes


def holds_addresses(variable: ir.Operation) -> bool:
    """Whether a global's type has pointers or buffers in it."""
    if variable.name == "memref.global":
        return isinstance(variable.attributes["type"].value.element_type, ir.MemRefType | ir.UnrankedMemRefType)
    return "ptr" in str(variable.attributes["global_type"])


def _is_defined(symbol: ir.Operation) -> bool:
    if symbol.name == "memref.global":
        return "initial_value" in symbol.attributes
    return has_body(symbol) or "value" in symbol.attributes or "<external>" not in str(symbol.attributes["linkage"])


def _size_of(variable: ir.Operation) -> int:
    from enzyme_mlir.ir.sizes import cell_size_of, size_of

    if variable.name == "llvm.mlir.global":
        return size_of(variable.attributes["global_type"].value)
    type_ = variable.attributes["type"].value
    return (cell_size_of(type_.element_type) or 0) * math.prod(type_.shape)


def shared_in(module: ir.Operation) -> tuple[Shared, ...]:
    """The symbols that must be shared. The module must not yet have any symbol of our making."""
    variables = [each for each in ops_in(body_of(module)) if is_variable(each) and _is_defined(each)]
    shared = {
        name_of(each): Shared(
            name_of(each),
            position_of(each.location),
            _size_of(each),
            holds_addresses(each),
            "thread_local_" in each.attributes,
            each.name == "memref.global",
        )
        for each in variables
    }
    symbols, may_point = Symbols(module), any(map(holds_addresses, variables))
    for op in find(module, "llvm.mlir.addressof") if may_point else ():
        name = op.attributes["global_name"].value
        if name not in shared and (target := symbols[name]).name.startswith("llvm.") and _is_defined(target):
            shared[name] = Shared(name, position_of(target.location))
    return tuple(shared.values())


def share(module: ir.Operation, shared: Sequence[Shared]) -> list[Shared]:
    """Make public, under their names in object files, those of `shared` that the module still has. Returns them."""
    symbols = Symbols(module)
    present = {each: op for each in shared if (op := symbols.find(each.name)) is not None}
    for each, op in present.items():
        ir.SymbolTable.replace_all_symbol_uses(each.name, each.symbol, module)
        ir.SymbolTable.set_symbol_name(op, each.symbol)
        for key in ("sym_visibility", "visibility_", "dso_local", "unnamed_addr", "comdat"):
            if key in op.attributes:
                del op.attributes[key]
        if op.name != "memref.global":
            op.attributes["linkage"] = ir.Attribute.parse("#llvm.linkage<weak>")
    return list(present)


def initialise(variable: ir.Operation, contents: bytes) -> None:
    """Make these bytes the initial value of a global that holds no addresses."""
    from enzyme_mlir.ir.cloning import attributes_of
    from enzyme_mlir.ir.sizes import alignment_of

    if variable.name == "memref.global":
        type_ = variable.attributes["type"].value
        tensor = ir.RankedTensorType.get(type_.shape, type_.element_type)
        if str(type_.element_type) == "i1":  # MLIR would take the bytes for packed bits.
            cells = [ir.BoolAttr.get(bool(byte & 1)) for byte in contents]
            variable.attributes["initial_value"] = ir.DenseElementsAttr.get(cells, tensor)
        else:
            variable.attributes["initial_value"] = ir.Attribute.parse(f'dense<"0x{contents.hex()}"> : {tensor}')
        return
    attributes = attributes_of(variable)
    alignment = ir.IntegerAttr.get(ir.IntegerType.get_signless(64), alignment_of(attributes["global_type"].value))
    as_bytes = ir.TypeAttr.get(ir.Type.parse(f"!llvm.array<{len(contents)} x i8>"))
    attributes = {"alignment": alignment, **attributes, "global_type": as_bytes, "value": ir.StringAttr.get(contents)}
    ir.Operation.create(
        variable.name, attributes=attributes, regions=1, loc=variable.location, ip=ir.InsertionPoint(variable)
    )
    variable.erase()


class Globals:
    """The global variables of one load of a program. A pickle holds their values."""

    def __init__(self, values: Mapping[Shared, bytes] = {}, *, can_rewind: bool = False) -> None:
        self._waiting = dict(values)
        self._homes: dict[str, tuple[Shared, Library]] = {}
        self._first: dict[Shared, bytes] = {}
        self._can_rewind = can_rewind
        self._libraries: list[Library] = []  # A variable may come to point into any of them.
        self._loading = threading.Lock()
        self.turn = threading.RLock()
        """For the calls that use the globals as scratch space of their own."""
        self.failures: dict[bytes, Failure] = {}
        """By message. One object may run the functions of another."""

    def load(self, code: bytes, shared: Collection[Shared], resolvers: Sequence[Resolver]) -> Library:
        """Load an object file. It uses the shared symbols that earlier ones defined, and provides the others."""
        with self._loading:
            known = [each.symbol for each in shared if each.symbol in self._homes]
            library = Library(code, resolvers, {symbol: self._homes[symbol][1].address(symbol) for symbol in known})
            self._libraries += [library] if shared else []
            for each in shared:
                if each.symbol not in self._homes and library.find(each.symbol):
                    self._homes[each.symbol] = each, library
                    if each in self._waiting:
                        addresses.write(self._address(each), self._waiting.pop(each))
                    if each.holds_addresses or (self._can_rewind and each.size):
                        self._first[each] = self._read(each)
        return library

    def _address(self, variable: Shared) -> int:
        address = self._homes[variable.symbol][1].address(variable.symbol)
        return address_in_this_thread(address) if variable.is_thread_local else address

    def _read(self, variable: Shared) -> bytes:
        return addresses.read(self._address(variable), variable.size)

    @property
    def with_new_addresses(self) -> list[Shared]:
        """The variables that hold addresses, and have changed. Their values mean nothing to another copy."""
        with self._loading:
            return [each for each, first in self._first.items() if each.holds_addresses and self._read(each) != first]

    def values(self) -> dict[Shared, bytes]:
        """The bytes of the variables that have been loaded or given, unless they hold addresses."""
        with self._loading:
            loaded = (each for each, _ in self._homes.values() if each.size and not each.holds_addresses)
            return self._waiting | {each: self._read(each) for each in loaded}

    def rewind(self) -> None:
        """If this copy `can_rewind`, give the variables their first values again, unless that would lose memory."""
        for variable, first in self._first.items() if self._can_rewind and not self.with_new_addresses else ():
            addresses.write(self._address(variable), first)

    def __reduce__(self) -> tuple[object, ...]:
        for variable in self.with_new_addresses:
            raise ArgumentError(
                variable.position,
                f"cannot pickle this program: its global '{variable.name}' holds addresses, and has changed",
                hint="pickle a program that has not run, and set it up in the other process",
            )
        return Globals, (self.values(),)
