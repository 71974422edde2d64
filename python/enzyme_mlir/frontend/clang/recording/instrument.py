"""Twins of raised functions that record as they run. They are made from control-flow graphs, one op at a time.

    func @f(%x: f64, %n: i32) -> f64            func @f.recorded(%x: f64, %n: i32, %X: i64, %recording) -> (f64, i64)

Every float and pointer has a label, which is passed wherever the value is. An integer has one only if it lies on a path
from memory or a cast to a store, a cast or unknown code, since nothing else can carry the bits of a float.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence

from mlir import ir

from enzyme_mlir import libc
from enzyme_mlir.dialect.signatures import function_type
from enzyme_mlir.frontend.clang.markers import pairing
from enzyme_mlir.frontend.clang.recording import labels, statements
from enzyme_mlir.frontend.clang.recording.labels import BIT_OPS, FLOATS, Holds, Recording, label_type, resized
from enzyme_mlir.frontend.clang.recording.partials import Partials, is_float
from enzyme_mlir.frontend.clang.recording.statements import Terms, can_wait
from enzyme_mlir.interfaces.registry import model_of
from enzyme_mlir.ir import build, llvm, marks, queries
from enzyme_mlir.ir.cloning import create_like, replace
from enzyme_mlir.ir.control import CF_BRANCHES, passed_by
from enzyme_mlir.ir.dominance import reverse_postorder
from enzyme_mlir.ir.edges import pass_along
from enzyme_mlir.ir.sizes import access_size_of
from enzyme_mlir.ir.symbols import Symbols, name_of, retype
from enzyme_mlir.ir.traversal import blocks_in, body_of, defining_op, ops_in, terminator_of, users_of, walk
from enzyme_mlir.raising import aggregates
from enzyme_mlir.raising.functions import stop_at_unseen_function
from enzyme_mlir.raising.memory.addresses import is_declared_floats
from enzyme_mlir.raising.memory.arrays import size_of_allocation
from enzyme_mlir.raising.memory.byte_flow import in_registers, is_bits, leading_to, reached
from enzyme_mlir.raising.memory.byte_types import is_untyped_access
from enzyme_mlir.raising.memory.copies import INTRINSICS
from enzyme_mlir.rules.llvm.printing import bytes_read, filled_by
from enzyme_mlir.support.errors import position_of

_CASTS = ("arith.bitcast", "llvm.bitcast", "llvm.ptrtoint", "llvm.inttoptr")
_RESIZINGS = ("arith.extui", "arith.extsi", "arith.trunci")
_ADDRESSES = ("llvm.getelementptr", "llvm.addrspacecast", "llvm.intr.threadlocal.address", "llvm.intr.ptrmask")
_SHUFFLES = (
    *("vector.extract", "vector.insert", "vector.from_elements", "vector.broadcast"),
    *("llvm.shufflevector", "llvm.intr.bswap"),
)
_WITHOUT_DERIVATIVE = (
    *("enzyme.ignore_derivatives", "cf.assert", "llvm.fence", "llvm.insertvalue"),
    *("llvm.intr.stacksave", "llvm.intr.stackrestore", "llvm.intr.trap"),
)
_LOST = "this does arithmetic on the bits of an active float or pointer, and a derivative cannot follow that"


class Unrecordable(Exception):
    """An op that a recording cannot go through."""

    def __init__(self, op: ir.Operation) -> None:
        self.position = position_of(op.location)
        self.callee = llvm.callee_of(op) if op.name == "llvm.call" and libc.is_unknown_call(op) else None
        """The function, if all that is wrong is that it has no body."""
        what = f"'{self.callee}', which has no body" if self.callee else "this"
        self.reason = f"a recorded derivative cannot go through {what}"


def labelled_values(functions: Sequence[ir.Operation], symbols: Symbols) -> set[Hashable]:
    """The values that have a label. A function's result is there as `(name, position)`."""
    ops = [(op, name_of(function)) for function in functions for op in walk(function)]
    edges = [edge for op, name in ops for edge in in_registers(op, name, symbols)]
    casts = [op for op, _ in ops if op.name in _CASTS]
    addresses = leading_to([op.operands[0] for op in casts if op.name == "llvm.inttoptr"], edges)
    loads = [op for op, _ in ops if op.name == "llvm.load"]
    sources = [op.result for op in casts]
    sources += [op.result for op in loads if _may_hide(op) or op.result in addresses]
    sinks = [op.operands[0] for op, _ in ops if op.name in (*_CASTS, "llvm.store")]
    sinks += [operand for op, _ in ops if libc.is_unknown_call(op) for operand in op.operands]
    integers = reached(sources, edges) & leading_to(sinks, edges)

    types: dict[Hashable, ir.Type] = {value: value.type for op, _ in ops for value in op.results}
    for function in functions:
        types |= {argument: argument.type for block in blocks_in(function) for argument in block.arguments}
        types |= {(name_of(function), at): type_ for at, type_ in enumerate(function_type(function).results)}
    return {holder for holder, type_ in types.items() if _can_have_label(type_, holder in integers)}


def _may_hide(access: ir.Operation) -> bool:
    return is_untyped_access(access) or marks.HIDES_FLOATS.is_on(access)


def _can_have_label(type_: ir.Type, is_on_path: bool) -> bool:
    scalar = type_.element_type if isinstance(type_, ir.VectorType) else type_
    if isinstance(scalar, ir.IntegerType):
        return is_on_path and scalar.width % 8 == 0
    return isinstance(scalar, ir.FloatType) or llvm.is_pointer(scalar)


class Instrumenter:
    """Turns `twins`, which are fresh copies that call one another, into functions that record.

    With `has_visible_state`, code that we cannot see may reach floats of ours without being handed them.
    """

    def __init__(
        self, twins: Sequence[ir.Operation], symbols: Symbols, partials: Partials, *, has_visible_state: bool
    ) -> None:
        self._twins = {name_of(twin): twin for twin in twins}
        self._symbols, self._partials, self._has_visible_state = symbols, partials, has_visible_state
        self._labelled = labelled_values(twins, symbols)
        self._labels: dict[ir.Value, ir.Value] = {}
        self._waiting: dict[ir.Value, Terms] = {}
        self._messages: dict[str, str] = {}
        self.calls_unknown_code = False
        self.parameters: Mapping[str, list[int]] = {
            name: [at for at, argument in enumerate(body_of(twin).arguments) if argument in self._labelled]
            for name, twin in self._twins.items()
        }
        """For each twin, the positions of the parameters whose labels it takes."""
        self.results: Mapping[str, list[int]] = {
            name: [at for at in range(len(function_type(twin).results)) if (name, at) in self._labelled]
            for name, twin in self._twins.items()
        }

    def run(self) -> None:
        """If this raises `Unrecordable`, the twins are of no use."""
        carried = {block: self._add_arguments(block) for twin in self._twins.values() for block in blocks_in(twin)}
        for name, twin in self._twins.items():
            body_of(twin).add_argument(llvm.pointer(), twin.location)
            results = list(function_type(twin).results)
            retype(twin, [*results, *(label_type(results[at]) for at in self.results[name])])
            if "arg_attrs" in twin.attributes:
                del twin.attributes["arg_attrs"]
        for name, twin in self._twins.items():
            self._recording = Recording(self._symbols, list(body_of(twin).arguments)[-1])
            blocks = reverse_postorder(body_of(twin))
            for op in [op for block in blocks for op in ops_in(block)[:-1]]:
                with ir.InsertionPoint.after(op), op.location:
                    self._instrument(op)
            for terminator in map(terminator_of, blocks):
                with ir.InsertionPoint(terminator), terminator.location:
                    self._pass_labels(terminator, self.results[name], carried)

    def _add_arguments(self, block: ir.Block) -> tuple[int, list[int]]:
        """Returns how many arguments it had, and which of those have labels."""
        arguments = list(block.arguments)
        positions = [at for at, argument in enumerate(arguments) if argument in self._labelled]
        for at in positions:
            self._labels[arguments[at]] = block.add_argument(label_type(arguments[at].type), block.owner.location)
        return len(arguments), positions

    def _pass_labels(
        self, terminator: ir.Operation, results: list[int], carried: Mapping[ir.Block, tuple[int, list[int]]]
    ) -> None:
        operands = list(terminator.operands)
        if terminator.name == "func.return":
            queries.set_operands(terminator, [*operands, *(self._label(operands[at]) for at in results)])
            return
        if terminator.name not in CF_BRANCHES:
            raise Unrecordable(terminator)
        edges = [carried[successor] for successor in terminator.successors]
        passed = passed_by(terminator, [count for count, _ in edges])
        for number, ((_, positions), values) in enumerate(zip(edges, passed, strict=True)):
            if positions:
                pass_along(terminator, number, [self._label(values[at]) for at in positions])

    def _label(self, value: ir.Value) -> ir.Value:
        return self._labels[value] if value in self._labels else labels.blank(value.type)

    def _instrument(self, op: ir.Operation) -> None:
        operands, name = list(op.operands), op.name
        if name in llvm.ACCESSES:
            self._access(op)
        elif name in INTRINSICS:
            self._copy(op)
        elif name == "func.call" and llvm.callee_of(op) in self._twins:
            self._call_twin(op)
        elif name == "llvm.alloca":
            self._recording.run("allocate", op.result, _size_of(op))
        elif pairing.is_report(op):
            report = llvm.address_of(op.attributes["callee"].value)
            self._recording.run("container", *self._address(operands[0]), operands[2], report)
        elif name == "llvm.call":
            self._call_library(op)
        elif name in ("llvm.atomicrmw", "llvm.cmpxchg") and is_bits(operands[-1]) and not marks.HIDES_FLOATS.is_on(op):
            self._recording.run("fill", *self._address(operands[0]), access_size_of(operands[-1].type), Holds.INTEGER)
        elif name == "llvm.mlir.addressof":
            symbol = self._symbols[op.attributes["global_name"].value]
            if "constant" in symbol.attributes or marks.INACTIVE.is_on(symbol):
                self._make_constant(op)
        elif name in _WITHOUT_DERIVATIVE or (model_of(op).inactive and not all(map(is_bits, [*operands, *op.results]))):
            return
        elif name == "func.call" or not queries.has_no_effects(op):
            self._call_with_rule(op)
        elif name == "llvm.extractvalue" and (whole := defining_op(operands[0])) and whole.name == "llvm.insertvalue":
            raise Unrecordable(op)
        elif not any(each in self._labels or each in self._waiting for each in operands):
            return
        elif _is_arithmetic(op):
            self._operation(op, op.result, self._partials_of(op)[1])
        elif any(each in self._labelled for each in op.results):
            self._labels[op.results[0]] = self._compute(op)

    # Values.

    def _compute(self, op: ir.Operation) -> ir.Value:
        """The label of the result of an op without effects."""
        operands, name = list(op.operands), op.name
        if len(op.results) != 1:
            raise Unrecordable(op)
        type_ = label_type(op.result.type)
        if name in _ADDRESSES:
            return self._label(operands[0])
        if name == "arith.select":
            return build.select(operands[0], *map(self._label, operands[1:]))
        if name in _SHUFFLES:
            is_position = [isinstance(each.type, ir.IndexType) for each in operands]
            moved = [each if keep else self._label(each) for each, keep in zip(operands, is_position, strict=True)]
            return create_like(op, moved, [type_]).result
        if name in (*_CASTS, *_RESIZINGS):
            return _recast(self._label(operands[0]), type_, op)
        if not all(isinstance(each.type, ir.IntegerType) and each.type.width <= 64 for each in (*operands, op.result)):
            raise Unrecordable(op)
        left, right = ([resized(each, 64), resized(self._label(each), 64)] for each in (operands[0], operands[-1]))
        how, size = BIT_OPS.get(name, 0), access_size_of(type_)
        return resized(self._recording.label("combine", how, size, *left, *right, self._message(op)), type_.width)

    def _partials_of(self, op: ir.Operation) -> tuple[ir.Value, list[ir.Value]]:
        floats = [each for each in (*op.operands, *op.results) if not isinstance(each.type, ir.IntegerType)]
        has_rule = op.name == "llvm.call" or model_of(op).forward or model_of(op).reverse or model_of(op).rewrite
        is_scalar = all(is_float(each) and each.type.width in FLOATS for each in floats)
        if len(op.results) != 1 or not is_float(op.result) or len(floats) < 2 or not is_scalar or not has_rule:
            raise Unrecordable(op)
        return self._partials.of(op)

    def _operation(self, op: ir.Operation, result: ir.Value, partials: Sequence[ir.Value]) -> None:
        """Give the result of arithmetic a label, or leave its terms for the only op that uses it."""
        floats = zip(filter(is_float, op.operands), partials, strict=True)
        terms = statements.chained([(self._terms_of(operand), partial) for operand, partial in floats])
        users = set(users_of(op.result))
        if len(users) == 1 and _is_arithmetic(user := users.pop()) and user.block == op.block and can_wait(terms):
            self._waiting[result] = terms
        else:
            self._labels[result] = statements.add_node(terms, result.type, self._recording)

    def _terms_of(self, value: ir.Value) -> Terms:
        if value in self._labels:
            return statements.itself(self._labels[value], value.type)
        return self._waiting.get(value, {})

    def _message(self, op: ir.Operation) -> ir.Value:
        text = f"{position_of(op.location)}: error: {_LOST}"
        if text not in self._messages:
            self._messages[text] = llvm.string(self._symbols, text).owner.attributes["global_name"].value
        return llvm.address_of(self._messages[text])

    def _make_constant(self, op: ir.Operation) -> None:
        for result in filter(lambda result: llvm.is_pointer(result.type), op.results):
            self._labels[result] = build.constant(llvm.integer(), labels.CONSTANT << 32)

    # Memory.

    def _address(self, pointer: ir.Value) -> tuple[ir.Value, ir.Value]:
        return pointer, self._label(pointer)

    def _access(self, op: ir.Operation) -> None:
        value, pointer = llvm.moved_by(op), op.operands[-1]
        if op.name == "llvm.load" and value not in self._labelled:
            return
        if aggregates.is_aggregate(value.type):
            raise Unrecordable(op)
        bits = llvm.integer(8 * access_size_of(value.type))
        whole = build.constant(bits, 0) if op.name == "llvm.load" else _recast(self._label(value), bits, op)
        for offset, size, holds in _pieces(op):
            place = llvm.offset(pointer, offset), self._label(pointer), size, holds
            if op.name == "llvm.store":
                self._recording.run("store", *place, resized(build.integer("shrui", whole, 8 * offset), 64))
            else:
                piece = resized(self._recording.label("load", *place), bits.width)
                whole = build.integer("ori", whole, build.integer("shli", piece, 8 * offset))
        if op.name == "llvm.load":
            self._labels[value] = _recast(whole, label_type(value.type), op)

    def _copy(self, op: ir.Operation) -> None:
        target, source, size = op.operands
        is_plain = marks.ONLY_INTEGERS.is_on(op) and not marks.OVERWRITES_FLOATS.is_on(op)
        holds = Holds.INTEGER if is_plain and not marks.HIDES_FLOATS.is_on(op) else Holds.BYTES
        with ir.InsertionPoint(op):
            if op.name == "llvm.intr.memset":
                self._recording.run("fill", *self._address(target), resized(size, 64), holds)
            else:
                self._recording.run("copy", *self._address(target), resized(size, 64), holds, *self._address(source))

    def _free(self, op: ir.Operation, position: int) -> None:
        """The recording may want to make the call itself, later."""
        function, *arguments = _repeatable(op)
        if position >= len(arguments):
            raise Unrecordable(op)
        is_due = self._recording.label("release", self._label(op.operands[position]), position, function, *arguments)
        if any(map(users_of, op.results)):
            raise Unrecordable(op)
        with build.when(build.compare("ne", is_due, llvm.zero(is_due.type))):
            op.clone()
        op.erase()

    # Calls.

    def _call_twin(self, op: ir.Operation) -> None:
        name, operands = op.attributes["callee"].value, list(op.operands)
        passed = [*operands, *(self._label(operands[at]) for at in self.parameters[name]), self._recording.handle]
        returned, count = build.call(self._twins[name], passed), len(op.results)
        self._labels.update(zip([returned[at] for at in self.results[name]], returned[count:], strict=True))
        replace(op, returned[:count])

    def _call_with_rule(self, op: ir.Operation) -> None:
        """The call itself goes, so that its effects happen once."""
        if op.name == "func.call" and not marks.MATH.is_on(op):
            raise Unrecordable(op)
        value, partials = self._partials_of(op)
        self._operation(op, value, partials)
        replace(op, [value])

    def _call_library(self, op: ir.Operation) -> None:
        callee, model = libc.called_by(op), libc.called_by(op).model or ""
        is_indirect = llvm.callee_of(op) is None
        arguments = list(op.operands)[is_indirect:]
        if (
            marks.CHECKPOINTING.is_on(op)
            or marks.FIXED_POINT.is_on(op)
            or (marks.ON_TEXT_PATH.is_on(op) and self._prints_numbers(op))
        ):
            raise Unrecordable(op)
        if callee.allocator:
            self._labels[op.result] = self._recording.label("new_block", op.result, _size_of(op), *_repeatable(op))
        elif callee.frees is not None:
            self._free(op, callee.frees)
        elif callee.text:
            if (filled := filled_by(op)) is not None:
                self._recording.run("fill", *self._address(filled), bytes_read(op, lambda value: value), Holds.BYTES)
        elif marks.INACTIVE.is_on(op) or callee.is_inactive or model in ("libc:no_flow", "libc:block_size"):
            self._make_constant(op)
        elif model.startswith("math:"):
            self._call_with_rule(op)
        elif libc.is_unknown_call(op) and not self._has_visible_state and not any(map(self._may_be_active, arguments)):
            self.calls_unknown_code = True
            self._make_constant(op)
        elif is_indirect:  # The pointer may well be null, and the call never made.
            with ir.InsertionPoint(op):
                stop_at_unseen_function()
        else:
            raise Unrecordable(op)

    def _prints_numbers(self, op: ir.Operation) -> bool:
        text = libc.text_of(op)
        return text is not None and text.direction is not libc.Direction.IN

    def _may_be_active(self, value: ir.Value) -> bool:
        source = defining_op(value)
        if source is not None and source.name == "llvm.mlir.addressof":
            return "constant" not in self._symbols[source.attributes["global_name"].value].attributes
        is_literal = source is not None and source.name in ("arith.constant", "llvm.mlir.zero")
        return not is_literal and (not is_bits(value) or value in self._labelled or value in self._labels)


def _size_of(allocation: ir.Operation) -> ir.Value:
    return build.cast_index(size_of_allocation(allocation), llvm.integer())


def _repeatable(call: ir.Operation) -> list[ir.Value]:
    """Build the `Call` of `recording.h`: a function and three words. It is null if the arguments do not fit those."""

    def as_word(value: ir.Value) -> ir.Value:
        if llvm.is_pointer(value.type):
            return build.value("llvm.ptrtoint", [value], llvm.integer())
        return resized(value, 64) if isinstance(value.type, ir.IntegerType) else llvm.zero(llvm.integer())

    operands = list(call.operands)
    do_fit = len(operands) <= 3 and not any(map(is_float, operands))
    function = llvm.address_of(call.attributes["callee"].value) if do_fit else llvm.zero(llvm.pointer())
    return [function, *[*map(as_word, operands), *[llvm.zero(llvm.integer())] * 3][:3]]


def _is_arithmetic(op: ir.Operation) -> bool:
    """Whether it computes a float from floats, and does not just move one."""
    if op.name in (*_CASTS, "arith.select") or not op.name.startswith(("arith.", "math.", "llvm.intr.ldexp")):
        return False
    return len(op.results) == 1 and is_float(op.result)


def _recast(label: ir.Value, to: ir.Type, op: ir.Operation) -> ir.Value:
    if label.type == to:
        return label
    if isinstance(label.type, ir.IntegerType) and isinstance(to, ir.IntegerType):
        return resized(label, to.width)
    if access_size_of(label.type) != access_size_of(to):
        raise Unrecordable(op)
    return build.value("llvm.bitcast", [label], to)


def _pieces(access: ir.Operation) -> Iterator[tuple[int, int, Holds]]:
    """The offset, size and contents of each piece of an access. A label of the run-time system has eight bytes."""
    value = llvm.moved_by(access)
    scalar = llvm.scalar_kinds(value.type)[0]
    size, step = access_size_of(value.type), min(8, access_size_of(scalar))
    if llvm.is_pointer(scalar):
        holds = Holds.ARRAY if is_declared_floats(value) else Holds.POINTER
    elif isinstance(scalar, ir.IntegerType):
        holds = Holds.BYTES if marks.HIDES_FLOATS.is_on(access) else Holds.INTEGER
    elif scalar.width in FLOATS:
        holds = FLOATS[scalar.width]
    else:
        raise Unrecordable(access)
    for offset in range(0, size, step):
        is_tail = holds is Holds.LONG_DOUBLE and offset > 0
        yield offset, min(step, size - offset), Holds.INTEGER if is_tail else holds
