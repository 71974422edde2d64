"""Checks an op that names a function, or has a body, against that function's type."""

from __future__ import annotations

from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.dialect import ops, types
from enzyme_mlir.dialect.activity import Activity
from enzyme_mlir.dialect.requests import Request, derivative_type, split_types
from enzyme_mlir.ir import marks
from enzyme_mlir.ir.build import types_of
from enzyme_mlir.ir.traversal import ancestors, blocks_in, body_of, ops_in, terminator_of
from enzyme_mlir.native.mlir_library import from_llvm_function_type
from enzyme_mlir.support.errors import InputError, Note, position_of

RULE = "enzyme.custom_reverse_rule"
HALVES = (f"{RULE}.augmented_primal", f"{RULE}.reverse")
"""The ops inside a custom rule that hold its two sweeps."""


def refuse(op: ir.Operation, complaint: str, *notes: Note | str, hint: str | None = None) -> InputError:
    """The error for an op that is not valid. `complaint` continues a sentence that starts with the op's name."""
    return InputError(op.location, f"'{op.name}' {complaint}", notes=notes, hint=hint)


def is_text(attribute: ir.Attribute) -> bool:
    """Escapes let a string or a symbol hold any bytes, and the bindings can hand over only UTF-8."""
    try:
        return isinstance(attribute.value, str)
    except (UnicodeDecodeError, RuntimeError):
        return False


def is_symbol(attribute: ir.Attribute) -> bool:
    return isinstance(attribute, ir.FlatSymbolRefAttr) and is_text(attribute)


def type_of_op(op: ir.Operation) -> ir.FunctionType:
    return ir.FunctionType.get(types_of(op.operands), types_of(op.results))


def expect_type(op: ir.Operation, expected: ir.FunctionType, *notes: Note, found: ir.Type | None = None) -> None:
    """Refuse an op unless its operands and results, or else `found`, have this type."""
    found = type_of_op(op) if found is None else found
    if found != expected:
        raise refuse(op, f"must have the type {expected}", f"it has the type {found}", *notes)


def function_type(function: ir.Operation) -> ir.FunctionType:
    """The type of a `func.func` or an `llvm.func`."""
    type_ = function.attributes["function_type"].value
    return type_ if isinstance(type_, ir.FunctionType) else from_llvm_function_type(type_)


class Lookup:
    """Resolves symbols as MLIR does, in the nearest module."""

    def __init__(self) -> None:
        self._tables: dict[ir.Operation, ir.SymbolTable] = {}

    def find(self, user: ir.Operation, symbol: ir.FlatSymbolRefAttr) -> ir.Operation | None:
        module = next((op for op in ancestors(user) if op.name in ("builtin.module", "gpu.module")), None)
        if module is None:
            return None
        if module not in self._tables:
            self._tables[module] = ir.SymbolTable(module)
        table = self._tables[module]
        return table[symbol.value].operation if symbol.value in table else None

    def function(self, user: ir.Operation, key: str = "fn") -> ir.Operation:
        """The function that the attribute `key` of `user` names. Anything else is refused."""
        symbol = user.attributes[key]
        found = self.find(user, symbol)
        if found is None:
            raise refuse(user, f"refers to {symbol}, which this module does not define")
        if found.name not in ("func.func", "llvm.func"):
            raise refuse(user, f"refers to {symbol}, which is a '{found.name}' and not a function")
        return found


def _declared(function: ir.Operation) -> Note:
    symbol = ir.FlatSymbolRefAttr.get(function.attributes["sym_name"].value)
    return Note(f"{symbol} has the type {function_type(function)}", position_of(function.location))


def _checked_request(op: ir.Operation, primal: ir.FunctionType, *notes: Note) -> Request:
    request = Request.of(op)
    if request.width < 1:
        raise refuse(op, f"needs a width of at least 1, not {request.width}")
    for key, role, activities, primals in (
        ("activity", "argument", request.arguments, primal.inputs),
        ("ret_activity", "result", request.results, primal.results),
    ):
        if len(activities) != len(primals):
            complaint = f"needs one entry in '{key}' for each {role}: expected {len(primals)}, found {len(activities)}"
            raise refuse(op, complaint, *notes)
        if op.name != "enzyme.jacobian":
            for number, (activity, type_) in enumerate(zip(activities, primals, strict=True)):
                _check_activity(op, request.reverse, role, number, activity, type_)
    return request


def _check_activity(op: ir.Operation, reverse: bool, role: str, number: int, activity: Activity, of: ir.Type) -> None:
    complaint = f"cannot take {role} #{number}, of type {of}, as {activity.value}"
    if activity.is_active and not reverse:
        raise refuse(op, complaint, "in forward mode every tangent goes with its primal", hint="use enzyme_dup")
    if activity.is_active and types.is_memory(of):
        hint = (
            "use enzyme_dup and pass a shadow" if role == "argument" else "write the result to an enzyme_dup argument"
        )
        raise refuse(op, complaint, "the adjoint of memory lives in a shadow, and is not passed by value", hint=hint)
    element = of
    while isinstance(element, ir.ShapedType) and not types.is_memory(element):
        element = element.element_type
    is_continuous = isinstance(element, ir.FloatType | ir.ComplexType)
    if not (activity.is_constant or is_continuous or _has_known_derivative(element)):
        raise refuse(op, complaint, "nothing says what the derivative of this type is", hint="use enzyme_const")
    if activity.is_duplicated and reverse and role == "argument" and is_continuous:
        reason = "a shadow that is passed by value cannot receive a gradient"
        raise refuse(op, complaint, reason, hint="use enzyme_active, which returns the gradient")


def _has_known_derivative(type_: ir.Type) -> bool:
    """Besides floats: integers have zero, memory and stacks have shadows, and aggregates are taken apart."""
    is_integer = isinstance(type_, ir.IntegerType | ir.IndexType)
    return is_integer or types.is_memory(type_) or str(type_).startswith(("!llvm.", "!enzyme."))


def check_derivative(op: ir.Operation, lookup: Lookup) -> None:
    """Check an `enzyme.autodiff` or `enzyme.fwddiff` against the calling convention."""
    function = lookup.function(op)
    primal, note = function_type(function), _declared(function)
    expected = derivative_type(_checked_request(op, primal, note), primal)
    if function.name == "llvm.func" and len(expected.results) > 1 and len(op.results) == 1:
        packed = ir.Type.parse(f"!llvm.struct<({', '.join(map(str, expected.results))})>")
        expected = ir.FunctionType.get(expected.inputs, [packed])
    expect_type(op, expected, note)


def check_split_mode(op: ir.Operation, lookup: Lookup) -> None:
    function = lookup.function(op)
    primal, note = function_type(function), _declared(function)
    first, second = split_types(_checked_request(op, primal, note), primal, types.tape())
    expect_type(op, first if op.name.endswith(".primal") else second, note)


def check_jacobian(op: ir.Operation, lookup: Lookup) -> None:
    """The pass that lowers it knows the shapes of the results, and checks them."""
    function = lookup.function(op)
    primal, note = function_type(function), _declared(function)
    _checked_request(op, primal, note)
    expect_type(op, ir.FunctionType.get(primal.inputs, types_of(op.results)), note)


def check_batch(op: ir.Operation, lookup: Lookup) -> None:
    """Check that each operand and result of an `enzyme.batch` has the callee's type, with or without lanes."""
    function = lookup.function(op)
    lanes = list(op.attributes["batch_shape"])

    def batched(primals: Sequence[ir.Type], given: Sequence[ir.Value]) -> list[ir.Type]:
        """A value that keeps the callee's type is shared by all lanes."""
        shared = {
            number for number, (type_, value) in enumerate(zip(primals, given, strict=False)) if value.type == type_
        }
        return [type_ if number in shared else types.with_lanes(type_, lanes) for number, type_ in enumerate(primals)]

    primal = function_type(function)
    expected = ir.FunctionType.get(batched(primal.inputs, op.operands), batched(primal.results, op.results))
    expect_type(op, expected, _declared(function))


def check_model_call(op: ir.Operation, lookup: Lookup) -> None:
    """What the op adds to the model's results, a trace and a weight, is checked by the pass that expands it."""
    function = lookup.function(op)
    if "logpdf" in op.attributes:
        lookup.function(op, "logpdf")
    model = function_type(function)
    if op.name == "impulse.generate" and not op.operands:
        raise refuse(op, "must be given a tensor of constraints")
    given = types_of(op.operands)[-1:] if op.name == "impulse.generate" else []
    results = model.results if op.name == "impulse.sample" else types_of(op.results)
    expect_type(op, ir.FunctionType.get([*model.inputs, *given], results), _declared(function))


def _type_of_body(op: ir.Operation) -> ir.FunctionType:
    exits = [block for block in blocks_in(op) if not terminator_of(block).successors]
    yields = [ops.yield_of(block) for block in exits]
    if not yields or any(yield_ is None for yield_ in yields):
        raise refuse(op, "needs a body that ends in 'enzyme.yield'")
    first, *others = [yield_ for yield_ in yields if yield_ is not None]
    for other in others:
        expect_type(other, type_of_op(first), Note("so does this one", position_of(first.location)))
    return ir.FunctionType.get(types_of(body_of(op).arguments), types_of(first.operands))


def check_region(op: ir.Operation, lookup: Lookup) -> None:
    primal = _type_of_body(op)
    note = Note(f"its body has the type {primal}")
    expect_type(op, derivative_type(_checked_request(op, primal, note), primal), note)


def check_rule(op: ir.Operation, lookup: Lookup) -> None:
    if _type_of_body(op) != ir.FunctionType.get([], []) or len(blocks_in(op)) != 1:
        raise refuse(op, "needs a body of one block that takes and yields nothing")
    primal = op.attributes["function_type"].value
    request = _checked_request(op, primal)
    if request.width != 1 or any(activity.is_duplicated for activity in request.results):
        raise refuse(op, "can have neither a width nor an enzyme_dup result")
    first, second = split_types(request, primal, types.tape())
    expected = (
        ir.FunctionType.get(first.inputs, primal.results),
        ir.FunctionType.get(second.inputs[:-1], second.results),
    )
    for name, type_ in zip(HALVES, expected, strict=True):
        halves = [inner for inner in ops_in(body_of(op)) if inner.name == name]
        if len(halves) != 1:
            raise refuse(op, f"needs exactly one '{name}', found {len(halves)}")
        note = Note(f"the rule is for a function of type {primal}", position_of(op.location))
        expect_type(halves[0], type_, note, found=_type_of_body(halves[0]))


def check_half(op: ir.Operation, lookup: Lookup) -> None:
    if op.parent is None or op.parent.name != RULE:
        raise refuse(op, f"must be directly inside an '{RULE}'")
    declared, body = op.attributes["function_type"].value, _type_of_body(op)
    if declared != body:
        raise refuse(op, f"is declared as {declared}, but its body has the type {body}")


def check_rules_of(op: ir.Operation, lookup: Lookup) -> None:
    """The attribute `enzyme.custom_rule` of a function or a call names one rule, or holds an array of them."""
    named = marks.CUSTOM_RULE.of(op)
    type_ = function_type(lookup.find(op, op.attributes["callee"]) if op.name == "func.call" else op)
    for symbol in named if isinstance(named, ir.ArrayAttr) else [named]:
        rule = lookup.find(op, symbol) if is_symbol(symbol) else None
        if rule is None or rule.name != RULE:
            raise refuse(op, f"has the custom rule {symbol}, but this module has no '{RULE}' of that name")
        if function_type(rule) != type_:
            raise refuse(op, f"of type {type_} cannot have this custom rule", _declared(rule))


def check_derivatives_of(op: ir.Operation, lookup: Lookup) -> None:
    """The attribute `enzyme.derivatives` of a function or a call. `rules/given.py` has the signatures."""
    given, roles = marks.DERIVATIVES.of(op), ("forward", "augment", "reverse")
    if not isinstance(given, ir.DictAttr) or len(given) != len(roles) or not all(role in given for role in roles):
        raise refuse(op, f"needs '{marks.DERIVATIVES}' to be {{forward = @f, augment = @g, reverse = @h}}")
    type_ = function_type(lookup.find(op, op.attributes["callee"]) if op.name == "func.call" else op)
    inputs, results = list(type_.inputs), list(type_.results)
    if any(map(types.is_memory, inputs + results)):
        raise refuse(op, f"cannot have '{marks.DERIVATIVES}', since it takes or gives memory", hint="pass tensors")
    found = {}
    for role in roles:
        function = lookup.find(op, given[role]) if is_symbol(given[role]) else None
        if function is not None and function.name == "func.func":
            found[role] = function
        elif not (isinstance(given[role], ir.StringAttr) and is_text(given[role])):
            raise refuse(op, f"needs its '{role}' to be a function of this module, or the reason why it has none")
    varying, varied = ([*filter(_has_floats, each)] for each in (inputs, results))
    residuals = list(function_type(found["augment"]).results)[len(results) :] if "augment" in found else []
    expected = {
        "forward": (inputs + varying, results + varied),
        "augment": (inputs, results + residuals),
        "reverse": (residuals + varied, varying),
    }
    for role, function in found.items():
        if function_type(function) != (wanted := ir.FunctionType.get(*expected[role])):
            raise refuse(op, f"needs its '{role}' to have the type {wanted}", _declared(function))


def _has_floats(type_: ir.Type) -> bool:
    return isinstance(type_.element_type if isinstance(type_, ir.ShapedType) else type_, ir.FloatType | ir.ComplexType)
