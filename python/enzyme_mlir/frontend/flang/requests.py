"""From `call enzyme_autodiff(...)` to the `__enzyme_autodiff` of C, on the flat form of the procedure.

    call enzyme_autodiff(cost, enzyme_dup, p, dp, n)
    fir.call @__enzyme_autodiff.2(@cost.flat.1, enzyme_dup, %p, %dp, enzyme_const, size(p), enzyme_const, %n)

The entry points have no interface, so they take any arguments. We work on HLFIR, which still shows the variable that
each came from. So we can check the arguments against the procedure's dummies, and recover the extents and descriptors
that those need.
"""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace

from enzyme_mlir.frontend.flang import actuals, fir, flat
from enzyme_mlir.frontend.flang.actuals import Actual, address_in
from enzyme_mlir.frontend.flang.fir import EXTENT, STRIDE, Builder, Type, Value
from enzyme_mlir.frontend.flang.flat import Dummy, Procedure
from enzyme_mlir.support.errors import InputError

_ACTIVITIES = ("enzyme_const", "enzyme_dup", "enzyme_dupnoneed")
_FLAGS = ("enzyme_strong_zero", "enzyme_runtime_activity", "enzyme_recorded")
_OPTIONS = ("enzyme_width", "enzyme_max_tape")


def translate_requests(module: fir.Module) -> None:
    """Rewrite every request for a derivative in a module of HLFIR."""
    translate_calls(module, dict.fromkeys(("enzyme_autodiff", "enzyme_fwddiff"), Request))


def translate_calls(module: fir.Module, entry_points: Mapping[str, type[Request]]) -> None:
    """Rewrite every call of these entry points, each by its class."""
    for call in module.ops(r"^\s*(%\w+ = )?fir\.call "):
        callee = call.symbol or address_in(module, Value(call.operands[0], Type(call.type))).symbol
        if callee and callee.startswith("_QP") and (name := callee.removeprefix("_QP")) in entry_points:
            given = [actuals.guard(module, Actual.of(module, each)) for each in call.inputs]
            module.lines[call.number] = "\n".join(entry_points[name](module, call, name, given).translated())


class Request:
    """One call of an entry point, whose arguments are read from left to right."""

    def __init__(self, module: fir.Module, call: fir.Op, entry_point: str, given: Sequence[Actual]) -> None:
        self._module, self._call, self._entry_point, self._given = module, call, entry_point, given
        self._build = Builder(module, call.location)
        self._unread = list(given[1:])
        self._shadows: list[tuple[Actual, Actual, str]] = []
        """Those that go as contiguous data, each after its primal and before its description."""
        self._operands: list[Value] = []
        self._width = 1
        self._sees_declarations = False
        """If not, the dummies' sizes may only be those of an earlier call's arguments."""

    def _error(self, message: str, hint: str | None = None) -> InputError:
        return InputError(self._module.position(self._call), f"{self._entry_point}: {message}", hint=hint)

    def translated(self) -> list[str]:
        """The lines that stand for the call."""
        procedure, host = self._procedure()
        self._sees_declarations = procedure.is_defined
        self._read_options()
        types: list[Type | None] = []
        for at, dummy in enumerate(procedure.dummies[: len(procedure.dummies) - len(host)]):
            what = f"argument {repr(dummy.name) if dummy.name else at + 1} of '{procedure.name}'"
            actual = self._read(dummy.type, what) if self._unread or not dummy.is_optional else None
            types.append(actual.type if actual else None)
            procedure.dummies[at] = replace(dummy, may_be_null=bool(actual and actual.may_be_null))
        for variables in host:
            self._operands += [self._marker("enzyme_const"), variables]
            types.append(variables.type)
        types += self._read_result(procedure)
        if self._unread:
            raise self._error(f"too many arguments for '{procedure.name}': {len(self._unread)} left over")
        if self._entry_point == "enzyme_autodiff":
            self._keep_gradients()
        symbol, type_ = flat.define(self._module, procedure, types, self._call.location)
        function = self._build.value(f"fir.address_of(@{symbol}) : {type_}", type_)
        self._build.call_declared(f"__{self._entry_point}.{self._module.fresh()}", [function, *self._operands])
        return self._build.lines

    def _procedure(self) -> tuple[Procedure, list[Value]]:
        """The procedure to differentiate. An internal one may also take the variables of its host."""
        first = next(iter(self._call.inputs), None)
        if " = fir.call" in self._call.text[:40]:
            raise self._error("this is a subroutine", f"write: call {self._entry_point}(...)")
        if first is None or not first.type.text.startswith("!fir.boxproc"):
            raise self._error("the first argument must be a subroutine, or a function that returns numbers")
        if not (line := self._named_procedure(first)):
            return self._passed_procedure(self._module.unconverted(first)), []
        procedure, boxed = Procedure.of(line), self._module.definition(self._module.unconverted(first).name)
        if not procedure.is_defined and not procedure.dummies:
            procedure = replace(procedure, dummies=self._implied_dummies(), has_interface=False)
        return procedure, boxed.inputs[1:]

    def _named_procedure(self, passed: Value) -> fir.Op | None:
        symbol = address_in(self._module, passed).symbol
        return self._module.function(symbol) if symbol else None

    def _passed_procedure(self, passed: Value) -> Procedure:
        """A dummy procedure goes to the flat form as a constant. HLFIR shows its interface only where it is called."""
        start = f" = fir.box_addr {passed.name} : "
        for op in self._module.function_around(self._call):
            if start in op.text and passed.name.startswith("%arg"):
                dummies, result = fir.signature(fir.signature(op.type)[1][0].text)
                self._operands += [self._marker("enzyme_const"), passed]
                return Procedure(
                    "", [Dummy(each, None) for each in dummies], next(iter(result), None), is_defined=False
                )
        hint = "name the procedure itself in this call, or call the dummy procedure here too, which shows its interface"
        raise self._error("the procedure is not known at compile time", hint)

    def _implied_dummies(self) -> list[Dummy]:
        """Those of a procedure with no interface. It is called with the arguments as they are, but for their
        shadows."""
        trial = Request(self._module, self._call, self._entry_point, self._given)
        trial._read_options()
        dummies = []
        while given := next((each for each in trial._unread if not each.marker), None):
            dummies.append(Dummy(given.passed.type, None, may_alias=False))
            trial._read(given.passed.type, f"argument {len(dummies)}")
        return dummies

    def _marker(self, name: str) -> Value:
        if not any(line.startswith(f"  fir.global @{name} ") for line in self._module.lines):
            self._module.add(f"  fir.global @{name} : i32")
        return self._build.value(f"fir.address_of(@{name}) : !fir.ref<i32>", "!fir.ref<i32>")

    def _read_options(self) -> None:
        for actual in [each for each in self._unread if each.marker in (*_FLAGS, *_OPTIONS)]:
            self._unread.pop(position := self._unread.index(actual))
            self._operands.append(actual.passed)
            if actual.marker in _OPTIONS:
                number = self._unread.pop(position).integer if position < len(self._unread) else None
                if number is None:
                    raise self._error(f"{actual.marker} must be followed by an integer constant")
                self._operands.append(self._build.constant(number, "i64"))
                self._width = number if actual.marker == "enzyme_width" else self._width

    def _read_result(self, procedure: Procedure) -> list[Type]:
        """A function's result may be given like one more argument. Without that, its adjoint is 1."""
        result, what = procedure.result, f"the result of '{procedure.name}'"
        if result is not None and (result.box or result.is_text):
            message = f"{what} is text, allocatable or a pointer"
            raise self._error(message, "differentiate a subroutine that calls the function")
        if result is not None and self._unread:
            return [self._read(Type(f"!fir.box<{result.text}>"), what).type]
        is_number = result is not None and re.fullmatch(r"f\d+", result.text)
        if result is not None and not (is_number and self._entry_point == "enzyme_autodiff"):
            raise self._error(f"{what} needs a variable and a shadow", "end the call with: enzyme_dup, result, shadow")
        return []

    def _next(self, what: str) -> Actual:
        if not self._unread:
            raise self._error(f"too few arguments: {what} is missing")
        if (actual := self._unread.pop(0)).marker == "enzyme_out":
            raise self._error("Fortran has no use for enzyme_out", "use enzyme_dup, and pass a shadow for the gradient")
        if actual.marker:
            raise self._error(f"{actual.marker} cannot stand where {what} should be")
        return actual

    def _read(self, dummy: Type, what: str) -> Actual:
        """Read one argument with its marker and shadows."""
        marker = self._unread.pop(0).marker if self._unread and self._unread[0].marker in _ACTIVITIES else None
        marker = marker or ("enzyme_dup" if dummy.is_floating or dummy.derived else "enzyme_const")
        primal = self._next(what)
        address, *sizes = self._pieces(dummy, primal, primal.type, what)
        self._operands += [self._marker(marker), address]
        for _ in range(self._width if marker != "enzyme_const" else 0):
            shadow, whose = self._next(f"the shadow of {what}"), f"the shadow of {what}"
            if shadow.type.in_fortran != primal.type.in_fortran:
                raise self._error(f"{whose} must be {primal.type.in_fortran}, not {shadow.type.in_fortran}")
            self._operands.append(self._pieces(dummy, shadow, primal.type, whose)[0])
            if dummy.box and dummy.shape:
                self._require_same_shape(primal, shadow, whose, is_whole=bool(address.type.box))
            elif not dummy.box and dummy.shape and not all(dummy.shape):
                self._require_room(primal, shadow, whose)
            if not address.type.box:
                self._shadows.append((primal, shadow, whose))
        for size in sizes:
            self._operands += [self._marker("enzyme_const"), size]
        return primal

    def _pieces(self, dummy: Type, actual: Actual, like: Type, what: str) -> list[Value]:
        """The values that the flat form takes for an argument, or for a shadow that goes `like` its primal."""
        self._check(dummy, actual, what)
        build, (first, *_) = self._build, flat.pieces(dummy, like)
        if first.box:
            if (whole := actual.variable if dummy.is_reference else actual.box) is None:
                raise self._error(f"{what} must be polymorphic, as its primal is")
            actuals.forgo_copy(self._module, actual)
            return [build.converted(whole, first.text)]
        address, sizes = actual.passed, self._extents(actual, what) if dummy.box else []
        if address.type.element.startswith("!fir.boxchar"):
            (text, _), has_length = flat.pieces(address.type, like), len(flat.pieces(dummy, like)) > len(sizes) + 1
            parts = build.value(
                f"fir.unboxchar {address.name} : ({address.type.text}) -> ({text.text}, index)", "", of=2
            )
            address = Value(f"{parts.name}#0", text)
            sizes += [Value(f"{parts.name}#1", Type("index"))] * has_length
        return [build.converted(address, first.text), *sizes]

    def _check(self, dummy: Type, actual: Actual, what: str) -> None:
        given = actual.type
        if dummy.in_fortran != given.in_fortran and not (dummy.box == "class" and given.derived):
            raise self._error(f"{what} must be {dummy.in_fortran}, not {given.in_fortran}")
        if dummy.box and not dummy.has_any_rank and len(dummy.shape) != len(given.shape):
            raise self._error(f"{what} must have rank {len(dummy.shape)}, not {len(given.shape)}")
        if dummy.box and dummy.is_reference and (actual.variable is None or given.storage != dummy.storage):
            raise self._error(f"{what} must be {'allocatable' if dummy.storage == 'heap' else 'a pointer'}")
        needed, present = (math.prod(each or 0 for each in type_.shape) for type_ in (dummy, given))
        if self._sees_declarations and given.shape and 0 < present < needed:
            raise self._error(f"{what} must have {needed} elements, not {present}")

    def _extents(self, actual: Actual, what: str) -> list[Value]:
        build, extents = self._build, []
        for dimension, extent in enumerate(actual.type.shape):
            if extent is not None:
                extents.append(build.constant(extent))
            elif actual.box is None:
                raise self._error(f"the shape of {what} is not known", "pass a section, such as a(1:n)")
            else:
                extents.append(build.of_dimension(actual.box, dimension, EXTENT))
        return extents

    def _keep_gradients(self) -> None:
        """See that all that reverse mode adds to a shadow reaches the user's variable."""
        overwriting = []
        for primal, shadow, whose in self._shadows:
            if primal.is_gathered and shadow.is_gathered:
                message = f"{whose} is an expression or has a vector subscript, so its gradient would be lost"
                raise self._error(message, "pass a variable, or give the argument enzyme_const")
            if shadow.type.is_floating and not shadow.type.has_any_rank:
                actuals.move_and_add(self._module, shadow)
            else:
                overwriting.append((shadow, whose, (shadow.whole_variable(self._module), shadow.type.element)))
        for (shadow, whose, origin), (*_, other) in itertools.permutations(overwriting, 2):
            if shadow.was_copied and origin == other:
                with self._build.when(shadow.was_copied):
                    self._stop(f"{self._entry_point}: {whose} must be contiguous, since another shadow may overlap it")

    def _require_same_shape(self, primal: Actual, shadow: Actual, whose: str, *, is_whole: bool) -> None:
        """A derivative steps through a shadow as through its primal. Only a descriptor that goes whole has strides."""
        build, message = self._build, f"{whose} must have the shape{' and the strides' * is_whole} of its primal"
        if any(a != b and None not in (a, b) for a, b in zip(primal.type.shape, shadow.type.shape, strict=True)):
            raise self._error(message)
        with ExitStack() as conditions:
            pairs = [*zip(self._extents(primal, whose), self._extents(shadow, whose), strict=True)]
            if is_whole and primal.box and shadow.box:
                for box in (primal.box, shadow.box):
                    data = build.apply("fir.box_addr", [box], f"!fir.{box.type.storage or 'ref'}<{box.type.data}>")
                    conditions.enter_context(build.when(build.is_given(data)))
                pairs += [
                    (build.of_dimension(primal.box, each, STRIDE), build.of_dimension(shadow.box, each, STRIDE))
                    for each in range(len(primal.type.shape))
                ]
            for pair in pairs:
                with build.when(build.compare("ne", *pair)):
                    self._stop(f"{self._entry_point}: {message}")

    def _require_room(self, primal: Actual, shadow: Actual, whose: str) -> None:
        """An array of explicit shape or assumed size may use all of its argument."""
        if all(each.type.shape and (each.box or all(each.type.shape)) for each in (primal, shadow)):
            sizes = [self._size(each, whose) for each in (shadow, primal)]
            with self._build.when(self._build.compare("slt", *sizes)):
                self._stop(f"{self._entry_point}: {whose} must be as large as its primal")

    def _size(self, array: Actual, what: str) -> Value:
        """Build the number of its cells. It has none if it is not allocated, whatever its descriptor says."""
        build = self._build
        count = build.select(build.is_given(array.passed), build.constant(1), build.constant(0))
        for extent in self._extents(array, what):
            count = build.value(f"arith.muli {count.name}, {extent.name} : index", "index")
        return count

    def _stop(self, message: str) -> None:
        position = self._module.position(self._call)
        texts: Sequence[str] = (message, position.file if position else "")
        line = self._build.constant(position.line if position else 0, "i32")
        self._build.call_declared("_FortranAReportFatalUserError", [*map(self._string, texts), line])

    def _string(self, text: str) -> Value:
        symbol, literal = f"enzyme.text.{self._module.fresh()}", fir.quoted(f"{text}\0")
        length = len(re.sub(r"\\..", "?", literal)) - 2
        type_ = f"!fir.char<1,{length}>"
        self._module.add(
            f"  fir.global internal @{symbol} constant : {type_} {{",
            f"    %0 = fir.string_lit {literal}({length}) : {type_}",
            f"    fir.has_value %0 : {type_}",
            "  }",
        )
        address = self._build.value(f"fir.address_of(@{symbol}) : !fir.ref<{type_}>", f"!fir.ref<{type_}>")
        return self._build.converted(address, "!fir.ref<i8>")
