"""A function that jaxlib has read, as plain Python: calls are inlined, tuples and dead ops are gone, and
what a loop does not change is computed before it.

jaxlib has an MLIR of its own, whose objects cannot meet ours. Only this module and `jaxlib` touch them.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from enzyme_mlir.support.errors import InputError, SourcePosition

_TENSOR = re.compile(r"tensor<((?:(?:\d+|\?)x)*)(u?i(?:8|16|32|64)|i1|b?f16|f32|f64|complex<f(?:32|64)>)>")
_POSITION = re.compile(r'"((?:[^"\\]|\\.)*)":(\d+):(\d+)')
_FORWARDING = ("stablehlo.optimization_barrier", "sdy.sharding_constraint", "sdy.reshard")
_FORWARDING_CALLS = ("Sharding", "LayoutConstraint", "annotate_device_placement")
_MAY_FAIL = ("@lapack", "@enzyme.call", "stablehlo.while", "stablehlo.cholesky", "stablehlo.triangular_solve")
_CHLO_CALLS = {"mhlo.erf": "chlo.erf", "mhlo.tan": "chlo.tan", "mhlo.topk": "chlo.top_k"}
"""A portable artifact holds these ops as custom calls."""


class Value:
    """`dtype` is None for anything but a ranked tensor of numbers. An extent is None if it is dynamic."""

    lowered: Any
    """An `Array`, or an `ir.Value` if there is no dtype, once its op has been lowered."""

    def __init__(self, type_: str) -> None:
        self.type, match = type_, _TENSOR.fullmatch(type_)
        self.dtype = match[2] if match else None
        self.shape = [None if each == "?" else int(each) for each in match[1].split("x")[:-1]] if match else []
        self.op: Op | None = None
        self.users: list[Op] = []
        """In its own block: for a use in a region, the op that has the region."""


@dataclass(eq=False)
class Block:
    arguments: list[Value]
    ops: list[Op]
    end: Op


@dataclass(eq=False)
class Op:
    """A custom call has its target for a name, after an `@`. The `attributes` are still jaxlib's."""

    name: str
    operands: list[Value]
    results: list[Value]
    attributes: dict[str, Any]
    position: SourcePosition | None
    regions: list[Block | None] = field(default_factory=list)

    @property
    def is_foreign(self) -> bool:
        """Whether it is of a dialect that our own MLIR has."""
        return not self.name.startswith(("stablehlo.", "chlo.", "mhlo.", "sdy.", "@"))

    @property
    def blocks(self) -> list[Block]:
        return [block for block in self.regions if block is not None]

    @property
    def dtype(self) -> str:
        """That of the first result."""
        assert self.results[0].dtype is not None
        return self.results[0].dtype

    def walk(self) -> Iterator[Op]:
        """The op, and all those in its regions."""
        yield self
        for block in self.blocks:
            for op in (*block.ops, block.end):
                yield from op.walk()

    @property
    def uses(self) -> list[Value]:
        """Its operands, and what its regions take from outside."""
        found = list(self.operands)
        for block in self.blocks:
            own = {*block.arguments, *(result for op in block.ops for result in op.results)}
            found += [value for op in (*block.ops, block.end) for value in op.uses if value not in own]
        return found

    @functools.cached_property
    def has_effects(self) -> bool:
        inner = (op for block in self.blocks for op in block.ops)
        return self.is_foreign or not self.results or self.get("has_side_effect") or any(op.has_effects for op in inner)

    def get(self, name: str, default: Any = None) -> Any:
        """An attribute that is one number, truth or string."""
        return self.attributes[name].value if name in self.attributes else default

    def word(self, name: str) -> str:
        """An attribute that is a case of an enum, such as `LT`; "" if it is absent."""
        return re.findall(r"\w+", str(self.attributes[name]))[-1] if name in self.attributes else ""

    def numbers(self, name: str, default: Iterable[int] = ()) -> list[int]:
        """An attribute that is an array of integers, flattened."""
        return [*map(int, self.attributes.get(name, default))]

    def axes(self, name: str, kind: str) -> Any:
        """An attribute that says which axis does what. `kind` is its class in jaxlib."""
        from jaxlib.mlir.dialects import stablehlo

        return getattr(stablehlo, kind)(self.attributes[name])

    def refuse(self, complaint: str, hint: str | None = None) -> InputError:
        """`complaint` continues a sentence that starts with the op's name."""
        subject = f"the custom call '{self.name[1:]}'" if self.name.startswith("@") else f"'{self.name}'"
        return InputError(self.position, f"{subject} {complaint}", hint=hint)


def position_in(location: Any) -> SourcePosition | None:
    """The innermost place in a file that a location of jaxlib's holds."""
    match = _POSITION.search(str(location))
    if match is None:
        return None
    name = re.sub(rb"\\([0-9A-F]{2}|\\)", lambda m: bytes.fromhex(m[1].decode().replace("\\", "5C")), match[1].encode())
    return SourcePosition(name.decode(errors="surrogateescape"), int(match[2]), int(match[3]))


def _entries(attributes: Any) -> dict[str, Any]:
    return {attributes[number].name: attributes[number].attr for number in range(len(attributes))}


def _attributes_of(op: Any) -> dict[str, Any]:
    """The bindings abort on an attribute that is an array of complex numbers, so that is taken as text."""
    if op.name.endswith("hlo.constant") and "complex" in str(op.results[0].type):
        return {
            "value": op.get_asm(use_local_scope=True, assume_verified=True).partition("dense<")[2].partition(">")[0]
        }
    return _entries(op.attributes)


def _take_invariants(loop: Op) -> list[Op]:
    """Take out of a loop's body the ops that give the same in each iteration, and cannot fail."""
    _, body = loop.blocks
    passed = zip(body.arguments, body.end.operands, loop.operands, strict=True)
    outside = {argument: initial for argument, handed_on, initial in passed if argument is handed_on}
    changing, taken = set(body.arguments) - outside.keys(), []
    for op in body.ops:
        may_fail = any(each.name.startswith(_MAY_FAIL) or each.is_foreign for each in op.walk())
        if may_fail or op.has_effects or not changing.isdisjoint(op.uses):
            changing.update(op.results)
            continue
        taken.append(op)
        for each in op.walk():
            each.operands = [outside.get(value, value) for value in each.operands]
    body.ops = [op for op in body.ops if not op.results or op.results[0] in changing]
    return taken


def _tidy(block: Block) -> None:
    """Drop the dead ops, and note the users of each value."""
    own = {*block.arguments, *(result for op in block.ops for result in op.results)}
    live = []
    for op in (block.end, *reversed(block.ops)):
        if op is block.end or op.has_effects or any(result.users for result in op.results):
            live.append(op)
            for inner in op.blocks:
                _tidy(inner)
            for value in own.intersection(op.uses):
                value.users.append(op)
    block.ops = live[:0:-1]


class Graphs:
    """Reads the top-level ops of one of jaxlib's modules."""

    def __init__(self, module: Any) -> None:
        self._module = module  # Its ops do not keep it alive.
        self.ops = [op.operation for op in module.body.operations]
        self.symbols = {op.attributes["sym_name"].value: op for op in self.ops if "sym_name" in op.attributes}
        self._position_in = functools.cache(position_in)
        self._inlining: list[str] = []

    def read(self, source: Any) -> Op:
        """One of `ops`."""
        ops: list[Op] = []
        self._add(source, {}, ops, None)
        for block in ops[0].blocks:
            _tidy(block)
        return ops[0]

    def _block(self, source: Any, values: dict[Any, Any], caller: SourcePosition | None) -> Block:
        arguments = [Value(str(argument.type)) for argument in source.arguments]
        values.update(zip(source.arguments, arguments, strict=True))
        ops: list[Op] = []
        for op in source.operations:
            self._add(op.operation, values, ops, caller)
        return Block(arguments, ops[:-1], ops[-1])

    def _add(self, source: Any, values: dict[Any, Any], ops: list[Op], caller: SourcePosition | None) -> None:
        """Append what stands for an op, and note what stands for its results."""
        name, attributes = source.name, _attributes_of(source)
        operands, position = [values[each] for each in source.operands], self._position_in(source.location) or caller
        regions = list(source.regions)
        if name == "stablehlo.custom_call":
            for key in {"backend_config", "mhlo.backend_config", "mhlo.attributes"} & attributes.keys():
                attributes |= _entries(attributes[key]) if str(attributes[key]).startswith("{") else {}
            sizes = [*map(int, attributes.get("indices_of_shape_operands", ()))]  # We work out the results' own.
            operands = [each for number, each in enumerate(operands) if number not in sizes]
            regions = [self.symbols[each.value].regions[0] for each in attributes.get("called_computations", ())]
            name = _CHLO_CALLS.get(target := attributes["call_target_name"].value, f"@{target}")
        elif name == "stablehlo.return" and source.parent.name == "func.func":
            name = "func.return"
        elif name == "stablehlo.composite" and attributes["name"].value.startswith("chlo."):
            name, attributes = attributes["name"].value, _entries(attributes.get("composite_attributes", ()))
        callee = {"func.call": "callee", "stablehlo.composite": "decomposition"}.get(name)
        keeps_type = name == "stablehlo.convert" and source.operands[0].type == source.results[0].type
        if name in _FORWARDING or name[1:] in _FORWARDING_CALLS or keeps_type:
            results = operands
        elif name == "stablehlo.tuple":
            results = [tuple(operands)]
        elif name == "stablehlo.get_tuple_element" and isinstance(operands[0], tuple):
            results = [operands[0][attributes["index"].value]]
        elif callee and self._can_inline(attributes[callee].value, attributes):
            results = self._inline(attributes[callee].value, operands, ops, position)
        else:
            results = [Value(str(result.type)) for result in source.results]
            ops.append(op := Op(name, operands, results, attributes, position))
            if any(isinstance(each, tuple) for each in operands):
                raise op.refuse("takes a tuple, which is not supported", "pass its elements one by one")
            if any(len(region.blocks) > 1 for region in regions):
                raise op.refuse("has several blocks, which cannot go with StableHLO", "use stablehlo.while or scf")
            op.regions = [self._block(r.blocks[0], values, position) if len(r.blocks) else None for r in regions]
            for result in results:
                result.op = op
            if name == "stablehlo.while":
                ops[-1:-1] = _take_invariants(op)
        values.update(zip(source.results, results, strict=True))

    def _can_inline(self, name: str, attributes: dict[str, Any]) -> bool:
        """Not if it is recursive, or if an attribute of ours may give it another derivative."""
        function = self.symbols[name]
        is_marked = any(key.startswith("enzyme") for key in (*attributes, *_entries(function.attributes)))
        return len(function.regions[0].blocks) == 1 and name not in self._inlining and not is_marked

    def _inline(self, name: str, operands: Sequence[Any], ops: list[Op], caller: SourcePosition | None) -> list[Any]:
        body = self.symbols[name].regions[0].blocks[0]
        values, (*inner, end) = dict(zip(body.arguments, operands, strict=True)), body.operations
        self._inlining.append(name)
        for op in inner:
            self._add(op.operation, values, ops, caller)
        self._inlining.pop()
        return [values[each] for each in end.operands]
