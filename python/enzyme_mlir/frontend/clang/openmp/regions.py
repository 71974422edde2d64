"""Each parallel region as a function of a thread's number and the size of its team.

`lower` runs before the program is simplified, and `settle` after its calls are inlined. A region is never inlined here:
LLVM would take a barrier for a call that leaves the caller's variables alone. But whatever asks for the thread's
number, shares out work or waits at a barrier is inlined into its regions, where that number is a parameter. Outside any
region, such directives have a team of one.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from enzyme_mlir.frontend.clang.driver import toolchain
from enzyme_mlir.frontend.clang.extraction.lowering import inlining
from enzyme_mlir.frontend.clang.openmp import atomics, captures, counters, refusals
from enzyme_mlir.libc import openmp as calls
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Kind, Module, Reference, llvm
from enzyme_mlir.support.errors import DifferentiationError

_LIBRARY = ("__kmpc_", "__tgt_")
_THREAD, _THREADS, _MAILBOX = (f"enzyme.omp_{name}" for name in ("thread", "threads", "mailbox"))
_USERS_THREAD, _USERS_THREADS, _IN_PARALLEL = (
    (f"omp_{name}", f"omp_{name}_") for name in ("get_thread_num", "get_num_threads", "in_parallel")
)
_OF_THE_TEAM = (_THREAD, _THREADS, _MAILBOX, calls.BARRIER, calls.CUT, *_USERS_THREAD, *_USERS_THREADS, *_IN_PARALLEL)
_SHARE_WORK = (
    "__kmpc_for_static_init",
    "__kmpc_dispatch_init",
    "__kmpc_single",
    "__kmpc_master",
    "__kmpc_masked",
    "__kmpc_barrier",
)
_DEAL_WORDS = 5
_DEEPEST_INLINING = 32


def functions_given_to(call: Reference) -> list[str]:
    """The functions that a call hands to the run-time library, for it to call."""
    is_of_library = llvm_ir.name_of(llvm_ir.callee_of(call)).startswith(_LIBRARY)
    return [*map(llvm_ir.name_of, filter(llvm.IsAFunction, llvm_ir.arguments_of(call)))] if is_of_library else []


def _calls_in(function: Reference) -> Iterator[tuple[Reference, str]]:
    for call in filter(llvm_ir.is_call, llvm_ir.instructions_of(function)):
        if llvm.IsAFunction(callee := llvm_ir.callee_of(call)):
            yield call, llvm_ir.name_of(callee)


def _regions(module: Module) -> list[Reference]:
    return [each for each in module.functions() if calls.is_region(llvm_ir.name_of(each))]


def lower(module: Module, functions: Sequence[Reference], spared: Collection[str]) -> bool:
    """Rid these functions of calls of the run-time library. Return whether they had any.

    The `spared` functions keep their callers.
    """
    if not any(llvm_ir.name_of(each).startswith(_LIBRARY) for each in module.functions()):
        return False
    users = [each for each in functions if any(name.startswith(_LIBRARY) for _, name in _calls_in(each))]
    if not users:
        return False
    module.absorb_weakly(module.parse_part(_definitions(module), "openmp.c"))
    for function in users:
        counters.widen_counters(function)
        _Forks(module, function).replace()
    of_library = [(call, name) for each in users for call, name in _calls_in(each) if name.startswith(_LIBRARY)]
    for call, name in of_library:
        if llvm.IsDeclaration(module.get(name)):
            refusals.refuse_construct(call, name)
    inlining.inline(module, [call for call, _ in of_library])
    _inline_into_regions(module, spared)
    _refuse_unseen_directives(module, functions, spared)
    return True


def _refuse_unseen_directives(module: Module, seen: Collection[Reference], spared: Collection[str]) -> None:
    """An inactive function is called as it is, so its directives would bind to whatever threads run the region."""
    directives = [name for name in map(llvm_ir.name_of, module.functions()) if name.startswith(_SHARE_WORK)]
    unseen = [each for each in _callers_of(module, directives, ()) if llvm_ir.name_of(each) in spared]
    for function in sorted({*unseen} - {*seen}, key=llvm_ir.name_of):
        leading = _callers_of(module, [llvm_ir.name_of(function)], ())
        for call in (call for region in _regions(module) for call, _ in _calls_in(region)):
            if llvm_ir.callee_of(call) in leading:
                message = "this call leads to an inactive function that shares its work among the region's threads"
                raise DifferentiationError(llvm_ir.position_of(call), message, hint="do not declare it inactive")


def _definitions(module: Module) -> bytes:
    """They have no lines of their own, so that what they become has the line of its directive."""
    part = module.context.parse(toolchain.compile_own("library/openmp.c"), "openmp.c")
    llvm.StripModuleDebugInfo(part.reference)
    part.run_passes("function(sroa)")
    return part.bitcode()


class _Forks:
    """Replaces the calls that start regions in one function, and gives its dynamic schedules their state."""

    def __init__(self, module: Module, function: Reference) -> None:
        self._module, self._function = module, function
        self._int, self._word = (llvm.IntTypeInContext(module.context.reference, bits) for bits in (32, 64))
        self._pointer = llvm.PointerTypeInContext(module.context.reference, 0)
        self._wanted = self._variable(self._int)
        self._deal = self._variable(llvm.ArrayType2(self._word, _DEAL_WORDS))

    def _variable(self, type_: Reference) -> Reference:
        with llvm_ir.builder_before(next(llvm_ir.first_instructions_of(self._function))) as builder:
            variable = llvm.BuildAlloca(builder, type_, b"")
            llvm.BuildStore(builder, llvm.ConstNull(type_), variable)
        return variable

    def replace(self) -> None:
        serial = []
        for call, name in list(_calls_in(self._function)):
            arguments, one = llvm_ir.arguments_of(call), llvm.ConstInt(self._int, 1, 0)
            with llvm_ir.builder_before(call) as builder:
                match name:
                    case "__kmpc_push_num_threads" | "__kmpc_push_num_threads_strict":
                        llvm.BuildStore(builder, arguments[2], self._wanted)
                    case "__kmpc_fork_call":
                        self._fork(builder, self._team_size(builder), arguments[2], arguments[3:])
                    case "__kmpc_fork_call_if":
                        is_serial = llvm.BuildIsNull(builder, arguments[3], b"")
                        size = llvm.BuildSelect(builder, is_serial, one, self._team_size(builder), b"")
                        self._fork(builder, size, arguments[2], arguments[4:][: llvm.CountParams(arguments[2]) - 2])
                    case "__kmpc_serialized_parallel":  # Clang calls the region itself, when an `if` clause is false.
                        llvm.BuildStore(builder, llvm.ConstNull(self._int), self._wanted)
                        serial.append(call)
                    case "__kmpc_end_serialized_parallel":
                        pass
                    case _ if serial and not name.startswith(("llvm.", *_LIBRARY)):
                        serial.clear()
                        self._fork(builder, one, llvm_ir.callee_of(call), arguments[2:])
                    case _:
                        if name.startswith(("__kmpc_dispatch_init", "__kmpc_dispatch_next")):
                            llvm.SetOperand(call, 0, self._deal)
                        continue
            llvm.InstructionEraseFromParent(call)

    def _team_size(self, builder: Reference) -> Reference:
        ask = self._module.declare(calls.TEAM_SIZE, self._int, [self._int])
        llvm_ir.set_attribute(ask, "nounwind")
        size = llvm_ir.build_call(builder, ask, [llvm.BuildLoad2(builder, self._int, self._wanted, b"")])
        llvm.BuildStore(builder, llvm.ConstNull(self._int), self._wanted)
        return size

    def _fork(self, builder: Reference, size: Reference, outlined: Reference, captured: Sequence[Reference]) -> None:
        """Call a new region, which calls `outlined` as the library would. Its threads share the mailbox."""
        given = [_before_packing(builder, each) for each in captured]
        arguments = [llvm.ConstNull(self._int), size, self._variable(self._pointer), *given]
        signature = llvm.FunctionType(
            llvm.VoidTypeInContext(self._module.context.reference), *llvm_ir.array([*map(llvm.TypeOf, arguments)]), 0
        )
        name = calls.REGION + llvm_ir.name_of(self._function)
        region = llvm.AddFunction(self._module.reference, llvm_ir.encode(name), signature)
        llvm_ir.copy_attributes(outlined, llvm_ir.FUNCTION_INDEX, region, llvm_ir.FUNCTION_INDEX)
        llvm_ir.set_attribute(region, "noinline", replacing=["alwaysinline", "inlinehint"])
        llvm_ir.build_call(builder, region, arguments)
        with llvm_ir.builder_of_body(region) as inside:
            no_name = llvm.BuildAlloca(inside, self._int, b"")
            llvm.BuildStore(inside, llvm.ConstNull(self._int), no_name)
            passed = zip(llvm_ir.parameters_of(region)[3:], captured, strict=True)
            packed = [_packed(inside, each, llvm.TypeOf(original)) for each, original in passed]
            llvm_ir.build_call(inside, outlined, [no_name, no_name, *packed])
            llvm.BuildRetVoid(inside)


def _before_packing(builder: Reference, argument: Reference) -> Reference:
    """Clang passes a `firstprivate` number in a word, by way of a variable. A float must be passed as a float."""
    variable = llvm.IsALoadInst(argument) and llvm.IsAAllocaInst(llvm.GetOperand(argument, 0))
    if variable and llvm_ir.is_integer(llvm.TypeOf(argument)):
        stores = [each for each in llvm_ir.users_of(variable) if llvm.IsAStoreInst(each)]
        type_ = llvm.TypeOf(llvm.GetOperand(stores[0], 0)) if len(stores) == 1 else None
        if type_ and llvm.GetTypeKind(type_) in (Kind.INTEGER, Kind.FLOAT, Kind.DOUBLE):
            return llvm.BuildLoad2(builder, type_, variable, b"")
    return argument


def _packed(builder: Reference, value: Reference, word: Reference) -> Reference:
    if llvm.TypeOf(value) == word:
        return value
    variable = llvm.BuildAlloca(builder, word, b"")
    llvm.BuildStore(builder, llvm.ConstNull(word), variable)
    llvm.BuildStore(builder, value, variable)
    return llvm.BuildLoad2(builder, word, variable, b"")


def _callers_of(module: Module, names: Sequence[str], spared: Collection[str]) -> set[Reference]:
    """The functions that lead to one of these other than through a region."""
    found = [*filter(None, map(module.function, names))]
    for function in found:
        for caller in dict.fromkeys(map(llvm_ir.function_of, llvm_ir.calls_of(function))):
            name = llvm_ir.name_of(caller)
            if caller not in found and name not in spared and not calls.is_region(name):
                found.append(caller)
    return {each for each in found if not llvm.IsDeclaration(each)}


def _inline_into_regions(module: Module, spared: Collection[str]) -> None:
    """The outlined function comes first, and then all that has to do with the team. Recursion is left over."""
    regions = _regions(module)
    inlining.inline(module, [call for region in regions for call, _ in _calls_in(region)])
    of_team = _callers_of(module, _OF_THE_TEAM, spared)
    forking = _callers_of(module, [calls.TEAM_SIZE], spared)
    for depth in range(_DEEPEST_INLINING):
        wanted = of_team | forking if depth < 2 else of_team
        found = [call for each in regions for call, _ in _calls_in(each) if llvm_ir.callee_of(call) in wanted]
        found = [call for call in found if not _is_recursive(llvm_ir.callee_of(call), wanted)]
        if not found:
            return
        inlining.inline(module, found)


def _is_recursive(function: Reference, among: Collection[Reference]) -> bool:
    reached = [function]
    for each in reached:
        callees = [llvm_ir.callee_of(call) for call, _ in _calls_in(each)]
        if function in callees:
            return True
        reached += [callee for callee in dict.fromkeys(callees) if callee in among and callee not in reached]
    return False


def settle(module: Module, functions: Sequence[Reference], targets: Sequence[str]) -> None:
    """Finish what `lower` began. `targets` are the functions that a call through a pointer may go to."""
    regions = [each for each in functions if calls.is_region(llvm_ir.name_of(each))]
    for region in regions:
        _check_callees(module, region, targets)
        _answer_in_region(region)
    for function in functions:
        if function not in regions:
            _answer_alone(module, function)
        atomics.lower_updates(module, function)
    captures.pass_by_value(module, regions)


def _check_callees(module: Module, region: Reference, targets: Sequence[str]) -> None:
    reached = [region]
    for function in reached:
        for instruction in llvm_ir.instructions_of(function):
            refusals.refuse_in_region(instruction)
            if not llvm_ir.is_call(instruction):
                continue
            callee = llvm_ir.callee_of(instruction)
            if function != region and llvm_ir.name_of(callee) in _OF_THE_TEAM:
                raise DifferentiationError(
                    llvm_ir.position_of(instruction),
                    "cannot tell which thread this is: its region comes here by recursion or through a pointer",
                    hint="call the function directly, or pass it the thread's number",
                )
            alike = (each for each in map(module.function, targets) if each and _may_call(instruction, each))
            callees = [callee] if llvm.IsAFunction(callee) else alike
            reached += [e for e in callees if e not in reached and not calls.is_region(llvm_ir.name_of(e))]


def _may_call(call: Reference, function: Reference) -> bool:
    return llvm.GlobalGetValueType(function) == llvm.GetCalledFunctionType(call)


def _answer_in_region(region: Reference) -> None:
    thread, threads, mailbox, *_ = llvm_ir.parameters_of(region)
    answers = dict.fromkeys([_THREAD, *_USERS_THREAD], thread) | dict.fromkeys([_THREADS, *_USERS_THREADS], threads)
    answers[_MAILBOX] = mailbox
    for call, name in list(_calls_in(region)):
        with llvm_ir.builder_before(call) as builder:
            if name in answers:
                llvm_ir.replace(call, llvm.BuildBitCast(builder, answers[name], llvm.TypeOf(call), b""))
            elif name in (*_IN_PARALLEL, calls.TEAM_SIZE):  # A region inside a team has one thread.
                one = llvm.ConstInt(llvm.TypeOf(threads), 1, 0)
                is_alone = llvm.BuildICmp(builder, llvm_ir.EQUAL, threads, one, b"")
                asked = llvm_ir.build_call(builder, llvm_ir.callee_of(call), llvm_ir.arguments_of(call))
                llvm_ir.replace(
                    call, llvm.BuildSelect(builder, is_alone, asked, llvm.ConstInt(llvm.TypeOf(call), 1, 0), b"")
                )


def _answer_alone(module: Module, function: Reference) -> None:
    """Here a team could only be the caller's. Its threads would each do all the work, so the derivative stops."""
    for call, name in list(_calls_in(function)):
        if name not in (_THREAD, _THREADS, _MAILBOX, calls.BARRIER, calls.CUT):
            continue
        with llvm_ir.builder_before(call) as builder:
            llvm_ir.build_call(builder, module.procedure(calls.ALONE, []))
        if name in (_THREAD, _THREADS):
            llvm.ReplaceAllUsesWith(call, llvm.ConstInt(llvm.TypeOf(call), name == _THREADS, 0))
        elif name == _MAILBOX:
            with llvm_ir.builder_before(next(llvm_ir.first_instructions_of(function))) as builder:
                llvm.ReplaceAllUsesWith(call, llvm.BuildAlloca(builder, llvm.TypeOf(call), b""))
        llvm.InstructionEraseFromParent(call)
