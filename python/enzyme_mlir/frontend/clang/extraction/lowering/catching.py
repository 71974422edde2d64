"""`try` and `catch` as plain branches, which the rest of the compiler can reverse like any others.

    try { y = root(x); }               y = root.caught(x, &thrown);
    catch (Negative &) { y = 0; }      if (thrown) { if (matches(thrown, Negative)) y = 0; else resume(thrown); }

    double root(double x)              double root.caught(double x, Exception **thrown)
      if (x < 0) throw Negative();       if (x < 0) { open(); throw Negative(); *thrown = take(); return 0; }

A function that is called in a `try`, and that may throw, gets a twin that hands the exception back. Other callers keep
the original, and so pay nothing. After each call that may throw, a test leads to the code of the landing pad, which
runs destructors and picks the handler as clang wrote it.

The exceptions are real ones, and it is always a function with no body that raises them: `__cxa_throw`, or any other of
a library. Such a call stays as it is, so that the table of library functions still describes it. It is only put between
`open` and `take`. After differentiation, the calls between those two get a wrapper that stops the exception.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from enzyme_mlir import libc
from enzyme_mlir.frontend.clang.extraction.lowering import inlining
from enzyme_mlir.frontend.clang.extraction.types.signatures import Signature, Signatures
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import FUNCTION_INDEX, Linkage, Module, Reference, llvm
from enzyme_mlir.support.errors import DifferentiationError, is_in_library

PREFIX = "enzyme.catch_"
"""Of the symbols of `runtime/catching.cpp`."""
END, RESUME = f"{PREFIX}end", f"{PREFIX}resume"
_OPEN, _STOP, _TAKE, _MATCHES, _OBJECTS = (PREFIX + name for name in ("try", "stop", "take", "matches", "objects"))
_BEGIN = "__cxa_begin_catch"
_TERMINATE = "__clang_call_terminate"
_TWIN = ".caught"

_STANDARD_EXCEPTIONS = (
    *("St9exception", "St11logic_error", "St13runtime_error", "St9bad_alloc", "St8bad_cast", "St10bad_typeid"),
    *("St17bad_function_call", "St20bad_array_new_length", "St12bad_weak_ptr", "St12future_error"),
    "St8ios_base7failureB5cxx11",
)


def _name_called(instruction: Reference) -> str:
    return llvm_ir.name_of(llvm_ir.callee_of(instruction)) if llvm_ir.is_call(instruction) else ""


def _handlers_in(function: Reference) -> list[Reference]:
    """The start of each. Clang's helper that ends the program starts one too, but it has no personality routine."""
    begin = llvm.GetNamedFunction(llvm.GetGlobalParent(function), _BEGIN.encode())
    calls = llvm_ir.calls_of(begin) if begin and llvm.HasPersonalityFn(function) else []
    return [call for call in calls if llvm_ir.function_of(call) == function]


def _following(first: Reference, *, until: Collection[str] = ()) -> Iterator[Reference]:
    """The instructions that may run from this one on, if nothing throws. A call of one of `until` ends a path."""
    starts = [first]
    for start in starts:
        for instruction in llvm_ir.instructions_from(start):
            yield instruction
            if _name_called(instruction) in until:
                break
        else:
            count = 1 if llvm.IsAInvokeInst(instruction) else llvm.GetNumSuccessors(instruction)
            heads = dict.fromkeys(llvm.GetFirstInstruction(llvm.GetSuccessor(instruction, at)) for at in range(count))
            starts += [head for head in heads if head not in starts]


def catches(function: Reference) -> bool:
    """Whether it has a handler that must run.

    Libraries of templates are full of `catch (...) { tidy up; throw; }`. That is left to `unwinding.py`, like a
    destructor, so that a program with no `try` of its own is compiled with none.
    """
    position = llvm_ir.position_of(function)
    is_template = llvm.GetLinkage(function) == Linkage.LINK_ONCE_ODR or bool(position and is_in_library(position))

    def only_rethrows(begin: Reference) -> bool:
        called = {*map(_name_called, _following(begin))}
        return "__cxa_rethrow" in called and called.isdisjoint(("__cxa_end_catch", "__cxa_throw"))

    return any(not (is_template and only_rethrows(begin)) for begin in _handlers_in(function))


def refuse_in_python(catcher: Reference) -> None:
    """Code that Python calls has no exceptions: a `throw` ends the call."""
    raise DifferentiationError(
        llvm_ir.position_of(_handlers_in(catcher)[0]) or llvm_ir.position_of(catcher),
        f"'{llvm_ir.name_of(catcher)}' catches exceptions, which a file that is loaded from Python cannot",
        hint="test for the failure before the call that throws, or compile the program with enzyme-c++",
    )


def show_standard_messages(program: Module) -> None:
    """Take the address of `what()` of each standard exception. A virtual call is only followed to such functions."""
    pointer = llvm.PointerTypeInContext(program.context.reference, 0)
    names = [f"_ZNK{name}4whatEv" for name in _STANDARD_EXCEPTIONS]
    functions = [program.declare(name, pointer, [pointer]) for name in names]
    table = llvm.ConstArray2(pointer, *llvm_ir.array(functions))
    holder = llvm.AddGlobal(program.reference, llvm.TypeOf(table), b"enzyme.catch_messages")
    llvm.SetInitializer(holder, table)
    llvm.SetLinkage(holder, Linkage.PRIVATE)


# Before differentiation.


def lower_handlers(
    module: Module,
    functions: Sequence[Reference],
    ruled: Collection[str],
    targets: Sequence[str],
    signatures: Signatures,
) -> bool:
    """Turn the handlers of these functions into branches. Return whether there are any.

    Calls of the `ruled` functions go to custom rules, so no exception is followed out of them.
    A call through a pointer goes to one of the `targets`.
    """
    if not (catchers := [*filter(catches, functions)]):
        return False
    # A variadic function that is left, such as the one behind `std::to_string`, is called as a library's would be.
    fixed = [each for each in functions if not llvm.IsFunctionVarArg(llvm.GlobalGetValueType(each))]
    followed = [each for each in fixed if llvm_ir.name_of(each) not in ruled]
    lowering = _Lowering(module, followed, ruled, [*filter(None, map(module.function, targets))])
    lowering.add_twins([each for catcher in catchers for each in _invokes_near_handlers(catcher)])
    for original, twin in lowering.twins.items():
        signatures[llvm_ir.name_of(twin)] = signatures.get(llvm_ir.name_of(original), Signature())
    lowering.link_objects([*functions, *lowering.twins.values()])
    for function in (*catchers, *lowering.twins.values()):
        module.run_passes("reg2mem", function)  # Without phis, edges can be added freely.
        chosen = _invokes_near_handlers(function) if function in catchers else _invokes_that_unwind(function)
        _Branches(lowering, function).lower(chosen)
    return True


def _invokes_that_unwind(function: Reference) -> list[Reference]:
    """All but those that end the program, as in a function that is `noexcept`."""
    invokes = filter(llvm.IsAInvokeInst, llvm_ir.instructions_of(function))
    return [each for each in invokes if not _pad_calls(each, _TERMINATE, at_once=True)]


def _invokes_near_handlers(function: Reference) -> list[Reference]:
    """Those in a `try` or in a handler."""
    invokes = _invokes_that_unwind(function)
    return [each for each in invokes if _pad_calls(each, _BEGIN, "__cxa_end_catch", END)]


def _pad_calls(invoke: Reference, *names: str, at_once: bool = False) -> bool:
    walk = llvm_ir.instructions_from if at_once else _following
    return any(_name_called(each) in names for each in walk(llvm.GetFirstInstruction(llvm.GetUnwindDest(invoke))))


def _can_be_stopped(callee: Reference) -> bool:
    """Whether an exception of this function with no body can come back to the derivative.

    One of `new` cannot: the shadow of a block is allocated together with the block.
    """
    name = llvm_ir.name_of(callee)
    known = libc.lookup(name)
    is_plain_c = known.is_known and not name.startswith(("_Z", "__cxa_"))
    is_ours = name.startswith(("llvm.", "enzyme.")) or "__enzyme_" in name
    is_silent = llvm_ir.has_attribute(callee, "nounwind") or name == "__cxa_end_catch"
    return not (is_plain_c or is_ours or is_silent or known.manages_memory)


class _Lowering:
    """Which functions may throw, and their twins."""

    def __init__(
        self, module: Module, functions: Sequence[Reference], ruled: Collection[str], targets: Sequence[Reference]
    ) -> None:
        self.module, self._targets, self._not_library = module, targets, {*functions, *map(module.function, ruled)}
        self.pointer = llvm.PointerTypeInContext(module.context.reference, 0)
        self.integer = llvm.Int32TypeInContext(module.context.reference)
        self.twins: dict[Reference, Reference] = {}
        self._throwers: set[Reference] = set()
        calls = {
            function: [*filter(llvm_ir.is_call, llvm_ir.instructions_of(function))]
            for function in functions
            if not llvm_ir.has_attribute(function, "nounwind")
        }
        while more := [each for each in calls.keys() - self._throwers if any(map(self.throwing_callees, calls[each]))]:
            self._throwers.update(more)

    def throwing_callees(self, call: Reference) -> list[Reference]:
        if llvm.GetCallSiteEnumAttribute(call, FUNCTION_INDEX, llvm_ir.attribute_kind("nounwind")):
            return []
        callee, type_ = llvm_ir.callee_of(call), llvm.GetCalledFunctionType(call)
        alike = (each for each in self._targets if llvm.GlobalGetValueType(each) == type_)
        callees = [callee] if llvm.IsAFunction(callee) else [] if llvm.IsAInlineAsm(callee) else alike
        return [each for each in callees if each in self._throwers or self._is_throwing_library(each)]

    def _is_throwing_library(self, function: Reference) -> bool:
        return function not in self._not_library and function not in self.twins.values() and _can_be_stopped(function)

    def add_twins(self, calls: list[Reference]) -> None:
        """Make the twins that these calls lead to. Each starts as a `try` around a copy of the original's body."""
        invokes = []
        for call in calls:
            for callee in self.throwing_callees(call):
                if callee in self._throwers and callee not in self.twins:
                    self.twins[callee] = twin = inlining.add_like(self.module, callee, _TWIN, [self.pointer])
                    invokes.append(self._define_twin(twin, callee))
                    calls += filter(llvm_ir.is_call, llvm_ir.instructions_of(callee))
        inlining.inline(self.module, invokes)
        for original, twin in self.twins.items():
            first = llvm.GetBasicBlockTerminator(llvm.GetFirstBasicBlock(twin))
            if _name_called(first) and llvm.GetCallSiteEnumAttribute(first, FUNCTION_INDEX, _kind("alwaysinline")):
                message = f"cannot follow an exception out of '{llvm_ir.name_of(original)}'"
                note = "it uses setjmp or a computed goto"
                raise DifferentiationError(llvm_ir.position_of(original), message, notes=[note], hint="catch it inside")

    def _define_twin(self, twin: Reference, original: Reference) -> Reference:
        *parameters, thrown = llvm_ir.parameters_of(twin)
        llvm.RemoveEnumAttributeAtIndex(twin, FUNCTION_INDEX, _kind("noreturn"))
        llvm.RemoveEnumAttributeAtIndex(twin, FUNCTION_INDEX, _kind("memory"))
        llvm.SetPersonalityFn(twin, _personality(self.module))
        with llvm_ir.builder_of_body(twin) as builder:
            returned, failed = _add_block(twin), _add_block(twin)
            invoke = inlining.build_invoke(builder, original, parameters, returned, failed)
            llvm.RemoveCallSiteEnumAttribute(invoke, FUNCTION_INDEX, _kind("noreturn"))
            llvm.PositionBuilderAtEnd(builder, returned)
            llvm.BuildStore(builder, llvm.ConstNull(self.pointer), thrown)
            llvm_ir.build_return(builder, invoke)
            llvm.PositionBuilderAtEnd(builder, failed)
            llvm.BuildStore(builder, llvm.BuildExtractValue(builder, _build_pad(builder, self.module), 0, b""), thrown)
            _return_nothing_of_use(builder, invoke)
        return invoke

    def link_objects(self, functions: Collection[Reference]) -> None:
        """Show the analyses that a handler's object may be any that is thrown, so that no derivative is lost between.

        Both pointers get a second source that is never taken: one variable, which stands for all thrown objects.
        """
        module = self.module
        objects = llvm.AddGlobal(module.reference, llvm.ArrayType2(self.pointer, 2), _OBJECTS.encode())
        never = llvm.ConstIntToPtr(llvm.ConstAllOnes(llvm.Int64TypeInContext(module.context.reference)), self.pointer)
        calls = [each for function in functions for each in llvm_ir.instructions_of(function) if _name_called(each)]
        thrown = [llvm.GetOperand(call, 1) for call in calls if _name_called(call) == "__cxa_throw"]
        throws_pointers = any(llvm_ir.name_of(type_).startswith("_ZTIP") for type_ in thrown)
        for call in calls:
            name = _name_called(call)
            if name == "__cxa_end_catch":
                inlining.call_instead(call, module.procedure(END, [self.pointer]), [objects])
            elif name in ("__cxa_allocate_exception", "__cxa_get_exception_ptr", _BEGIN) and llvm.GetFirstUse(call):
                users = llvm_ir.users_of(call)
                with llvm_ir.builder_before(llvm.GetNextInstruction(call)) as builder:
                    is_never, linked = llvm.BuildICmp(builder, llvm_ir.EQUAL, call, never, b""), call
                    if name == _BEGIN and throws_pointers:  # A handler gets a pointer itself, and not its address.
                        held = llvm.BuildLoad2(builder, self.pointer, objects, b"")
                        is_itself = llvm.BuildICmp(builder, llvm_ir.EQUAL, call, objects, b"")
                        linked = llvm.BuildSelect(builder, is_itself, held, call, b"")
                    linked = llvm.BuildSelect(builder, is_never, objects, linked, b"")
                for user in users:
                    for position, operand in enumerate(llvm_ir.operands_of(user)):
                        llvm.SetOperand(user, position, linked if operand == call else operand)


class _Branches:
    """Rewrites one function. Its invokes stay invokes, for the exceptions that cannot be stopped."""

    def __init__(self, lowering: _Lowering, function: Reference) -> None:
        self._lowering, self._module, self._function = lowering, lowering.module, function
        with llvm_ir.builder_before(next(llvm_ir.first_instructions_of(function))) as builder:
            self._thrown = llvm.BuildAlloca(builder, lowering.pointer, b"thrown")
        self._types: list[Reference] = []
        self._ways_in: dict[Reference, Reference] = {}

    def lower(self, invokes: Sequence[Reference]) -> None:
        for invoke in invokes:
            if callees := self._lowering.throwing_callees(invoke):
                self._lower_invoke(invoke, callees)
        for instruction in llvm_ir.instructions_of(self._function):
            if _name_called(instruction).startswith("llvm.eh.typeid.for"):
                llvm_ir.replace(instruction, self._number_of(llvm.GetOperand(instruction, 0)))
            elif llvm.IsAResumeInst(instruction):
                with llvm_ir.builder_before(instruction) as builder:
                    exception = llvm.BuildExtractValue(builder, llvm.GetOperand(instruction, 0), 0, b"")
                    llvm_ir.build_call(builder, self._module.procedure(RESUME, [self._lowering.pointer]), [exception])
                    llvm.BuildUnreachable(builder)
                llvm.InstructionEraseFromParent(instruction)

    def _number_of(self, type_: Reference) -> Reference:
        self._types += [type_] * (type_ not in self._types)
        return llvm.ConstInt(self._lowering.integer, self._types.index(type_) + 1, 0)

    def _lower_invoke(self, invoke: Reference, callees: Sequence[Reference]) -> None:
        """Put a direct call of each callee before it. A call through a pointer stays, for the other targets."""
        handler, pointer = self._way_into(llvm.GetUnwindDest(invoke)), llvm.GetCalledValue(invoke)
        normal, pad, arguments = llvm.GetNormalDest(invoke), llvm.GetUnwindDest(invoke), llvm_ir.arguments_of(invoke)
        results = []
        with llvm_ir.builder_before(invoke) as builder:
            if llvm.IsAFunction(pointer):
                if pointer in self._lowering.twins:
                    invoke = inlining.call_instead(invoke, self._lowering.twins[pointer], [*arguments, self._thrown])
                else:
                    llvm_ir.build_call(builder, self._module.procedure(_OPEN, []))
                self._test_after(builder, invoke, pointer, handler)
                return
            last, joined = _add_block(self._function), _add_block(self._function)
            for callee in callees:
                direct, others = (
                    _add_block(self._function),
                    last if callee == callees[-1] else _add_block(self._function),
                )
                llvm.BuildCondBr(builder, llvm.BuildICmp(builder, llvm_ir.EQUAL, pointer, callee, b""), direct, others)
                llvm.PositionBuilderAtEnd(builder, direct)
                if twin := self._lowering.twins.get(callee):
                    call = inlining.build_invoke(builder, twin, [*arguments, self._thrown], joined, pad)
                else:
                    llvm_ir.build_call(builder, self._module.procedure(_OPEN, []))
                    call = inlining.build_invoke(builder, callee, arguments, joined, pad)
                if self._test_after(builder, call, callee, handler):
                    results.append((call, llvm.GetNormalDest(call)))
                llvm.PositionBuilderAtEnd(builder, others)
            llvm.InstructionRemoveFromParent(invoke)
            llvm.InsertIntoBuilder(builder, invoke)
            llvm.SetNormalDest(invoke, joined)
            llvm.PositionBuilderAtEnd(builder, joined)
            if llvm.GetFirstUse(invoke):
                result = llvm.BuildPhi(builder, llvm.TypeOf(invoke), b"")
                llvm.ReplaceAllUsesWith(invoke, result)
                _add_incoming(result, [*results, (invoke, last)])
            llvm.BuildBr(builder, normal)

    def _test_after(self, builder: Reference, invoke: Reference, callee: Reference, handler: Reference) -> bool:
        """Go to the handler if the call has thrown. Return whether it may not have."""
        pointer, normal, test = self._lowering.pointer, llvm.GetNormalDest(invoke), _add_block(self._function)
        llvm.SetNormalDest(invoke, test)
        llvm.PositionBuilderAtEnd(builder, test)
        if callee not in self._lowering.twins:
            llvm.BuildStore(
                builder, llvm_ir.build_call(builder, self._module.declare(_TAKE, pointer, [])), self._thrown
            )
            llvm.RemoveCallSiteEnumAttribute(invoke, FUNCTION_INDEX, _kind("noreturn"))
            llvm.RemoveEnumAttributeAtIndex(callee, FUNCTION_INDEX, _kind("noreturn"))
        if llvm.IsAUnreachableInst(llvm.GetFirstInstruction(normal)):
            llvm.BuildBr(builder, handler)
            return False
        is_fine = llvm.BuildIsNull(builder, llvm.BuildLoad2(builder, pointer, self._thrown, b""), b"")
        llvm.BuildCondBr(builder, is_fine, normal, handler)
        return True

    def _way_into(self, block: Reference) -> Reference:
        """A block that does what the personality routine would, and goes on with the code of this landing pad."""
        if block in self._ways_in:
            return self._ways_in[block]
        pad, (pointer, integer) = llvm.GetFirstInstruction(block), (self._lowering.pointer, self._lowering.integer)
        clauses = [llvm.GetClause(pad, at) for at in range(llvm.GetNumClauses(pad))]
        real, explicit = _add_block(self._function), _add_block(self._function)
        for invoke in llvm_ir.users_of(llvm.BasicBlockAsValue(block)):
            llvm.SetUnwindDest(invoke, real)
        with llvm_ir.builder_before(pad) as builder:
            merged = llvm.BuildPhi(builder, llvm.TypeOf(pad), b"")
            llvm.PositionBuilderAtEnd(builder, real)
            landed = _build_pad(builder, self._module)
            llvm.BuildBr(builder, block)
            llvm.PositionBuilderAtEnd(builder, explicit)
            exception, selector = llvm.BuildLoad2(builder, pointer, self._thrown, b""), llvm.ConstNull(integer)
            matches = self._module.declare(_MATCHES, integer, [pointer, pointer])
            # Last to first, since each match also adjusts the pointer that the handler will get.
            for type_ in filter(llvm.IsAGlobalVariable, reversed(clauses)):
                fits = llvm.BuildIsNotNull(builder, llvm_ir.build_call(builder, matches, [exception, type_]), b"")
                selector = llvm.BuildSelect(builder, fits, self._number_of(type_), selector, b"")
            pair = llvm.BuildInsertValue(builder, llvm.GetPoison(llvm.TypeOf(pad)), exception, 0, b"")
            _add_incoming(merged, [(landed, real), (llvm.BuildInsertValue(builder, pair, selector, 1, b""), explicit)])
            llvm.BuildBr(builder, block)
        llvm_ir.replace(pad, merged)
        self._ways_in[real] = explicit
        return explicit


def _kind(name: str) -> int:
    return llvm_ir.attribute_kind(name)


def _add_block(function: Reference) -> Reference:
    return llvm.AppendBasicBlockInContext(llvm.GetValueContext(function), function, b"")


def _add_incoming(phi: Reference, incoming: Sequence[tuple[Reference, Reference]]) -> None:
    values, blocks = zip(*incoming, strict=True)
    llvm.AddIncoming(phi, llvm_ir.array(values)[0], *llvm_ir.array(blocks))


def _personality(module: Module) -> Reference:
    return module.declare("__gxx_personality_v0", llvm.Int32TypeInContext(module.context.reference), [])


def _build_pad(builder: Reference, module: Module) -> Reference:
    """A landing pad for any exception."""
    context = module.context.reference
    pointer = llvm.PointerTypeInContext(context, 0)
    pair = llvm.StructTypeInContext(context, *llvm_ir.array([pointer, llvm.Int32TypeInContext(context)]), 0)
    pad = llvm.BuildLandingPad(builder, pair, None, 1, b"")
    llvm.AddClause(pad, llvm.ConstNull(pointer))
    return pad


def _return_nothing_of_use(builder: Reference, call: Reference) -> None:
    is_void = llvm.GetTypeKind(llvm.TypeOf(call)) == llvm_ir.Kind.VOID
    llvm_ir.build_return(builder, call if is_void else llvm.ConstNull(llvm.TypeOf(call)))


# After it.


def stop_exceptions(derivatives: Module) -> None:
    """Wrap the calls between `open` and `take`. Do this before linking the run-time system."""
    opener = derivatives.function(_OPEN)
    for opening in llvm_ir.calls_of(opener) if opener else ():
        for call in [each for each in _following(opening, until=[_TAKE]) if _name_called(each)]:
            callee = llvm.GetCalledValue(call)
            if llvm.IsAFunction(callee) and llvm.IsDeclaration(callee) and _can_be_stopped(callee):
                inlining.call_instead(call, _add_stopper(derivatives, call), llvm_ir.arguments_of(call))


def _add_stopper(module: Module, call: Reference) -> Reference:
    callee, arguments = llvm.GetCalledValue(call), llvm_ir.arguments_of(call)
    stopper = inlining.add_like(module, callee, ".stopped", [*map(llvm.TypeOf, arguments[llvm.CountParams(callee) :])])
    llvm.RemoveEnumAttributeAtIndex(stopper, FUNCTION_INDEX, _kind("noreturn"))
    llvm.SetPersonalityFn(stopper, _personality(module))
    with llvm_ir.builder_of_body(stopper) as builder:
        returned, failed = _add_block(stopper), _add_block(stopper)
        invoke = inlining.build_invoke(builder, callee, llvm_ir.parameters_of(stopper), returned, failed)
        llvm.PositionBuilderAtEnd(builder, returned)
        llvm_ir.build_return(builder, invoke)
        llvm.PositionBuilderAtEnd(builder, failed)
        exception = llvm.BuildExtractValue(builder, _build_pad(builder, module), 0, b"")
        llvm_ir.build_call(builder, module.procedure(_STOP, [llvm.TypeOf(exception)]), [exception])
        _return_nothing_of_use(builder, invoke)
    return stopper
