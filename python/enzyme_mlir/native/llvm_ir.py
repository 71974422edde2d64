"""The binding to LLVM's C interface, and helpers on top of it that read a program and move its parts about.

`llvm.GetOperand(call, 0)` calls `LLVMGetOperand`. Every reference is a plain address, and null is None. A function
that returns anything but a reference or nothing must be listed in `_RESULTS`.
"""

from __future__ import annotations

import ctypes
import functools
import platform
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from typing import Any

from enzyme_mlir.native.isolation import llvm_library
from enzyme_mlir.support.errors import CompilationError, InputError, SourcePosition

Reference = int
"""The address of an LLVM value, type, block or other object."""

FUNCTION_INDEX = 2**32 - 1
"""Where a function's own attributes are. Those of its result are at 0, and those of its parameters follow."""

EQUAL = 32
"""`LLVMIntEQ`."""

_CHOICES = [
    f"llvm.{name}.f{bits}" for name in ("maxnum", "minnum", "maximum", "minimum") for bits in (16, 32, 64, 80, 128)
]

_RESULTS: dict[Any, str] = {
    ctypes.c_int: """GetNumOperands GetNumArgOperands GetDebugLocLine GetDebugLocColumn GetLinkage GetTypeKind
        GetEnumAttributeKindForName IsDeclaration IsConstantString IsGlobalConstant IsNull ParseIRInContext2
        LinkModules2 VerifyModule GetIntrinsicID GetIntTypeWidth CountParams GetDiagInfoSeverity CountIncoming
        IsFunctionVarArg GetMDNodeNumOperands GetMDKindIDInContext GetNumContainedTypes GetVectorSize IsPackedStruct
        GetAlignment GetNumSuccessors GetAttributeCountAtIndex TargetMachineEmitToMemoryBuffer GetNumClauses
        ABIAlignmentOfType ObjectFileIsSymbolIteratorAtEnd ObjectFileIsSectionIteratorAtEnd
        DITypeGetAlignInBits DITypeGetFlags
        HasPersonalityFn LookupIntrinsicID GetInstructionOpcode GetInlineAsmDialect
        GetFunctionCallConv
        IsThreadLocal GetVolatile GetOrdering GetAtomicRMWBinOp GetICmpPredicate
        GetFCmpPredicate GetNSW GetExact GetNumIndices""",
    ctypes.c_double: "ConstRealGetDouble",
    ctypes.c_uint16: "GetDINodeTag",
    ctypes.c_int64: """ABISizeOfType ConstIntGetSExtValue GetBufferSize GetArrayLength2 DITypeGetSizeInBits
        DITypeGetOffsetInBits
        OffsetOfElement""",
    ctypes.c_char_p: """GetErrorMessage GetDiagInfoDescription GetDataLayoutStr GetTarget GetStructName
        PrintTypeToString GetDefaultTargetTriple GetHostCPUName GetHostCPUFeatures GetSymbolName""",
}
_ARCHITECTURES = {"x86_64": "X86", "aarch64": "AArch64", "arm64": "AArch64"}


class Linkage(IntEnum):
    """The values of `LLVMLinkage` that we use."""

    EXTERNAL = 0
    AVAILABLE_EXTERNALLY = 1
    LINK_ONCE = 2
    LINK_ONCE_ODR = 3
    WEAK = 5
    WEAK_ODR = 6
    APPENDING = 7
    INTERNAL = 8
    PRIVATE = 9


class Kind(IntEnum):
    """The values of `LLVMTypeKind` that we use."""

    VOID = 0
    HALF = 1
    FLOAT = 2
    DOUBLE = 3
    X87 = 4
    QUAD = 5
    INTEGER = 8
    STRUCT = 10
    ARRAY = 11
    POINTER = 12
    VECTOR = 13
    METADATA = 14
    BFLOAT = 18


class Opcode(IntEnum):
    """The values of `LLVMOpcode` that we read."""

    ADD = 8
    FADD = 9
    SUB = 10
    FSUB = 11
    MUL = 12
    SDIV = 15
    SHL = 20
    ASHR = 22
    AND = 23
    OR = 24
    XOR = 25
    SEXT = 32
    BITCAST = 41
    ICMP = 42
    SELECT = 46


class Predicate(IntEnum):
    """The values of `LLVMRealPredicate` and `LLVMIntPredicate` that we use."""

    OEQ = 1
    OGT = 2
    OGE = 3
    OLT = 4
    OLE = 5
    UNE = 14
    ULT = 36
    SGT = 38
    SLT = 40


class _Library:
    @functools.cached_property
    def _handle(self) -> ctypes.CDLL:
        # Its functions keep the interpreter lock, so that no fork can happen while LLVM holds a lock of its own.
        library = llvm_library()
        for part in ("TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser"):
            library[f"LLVMInitialize{_ARCHITECTURES[platform.machine()]}{part}"]()
        return library

    def __getattr__(self, name: str) -> Callable[..., Any]:
        function = self._handle[f"LLVM{name}"]
        function.restype = next((type_ for type_, names in _RESULTS.items() if name in names.split()), ctypes.c_void_p)

        def first_call(*arguments: Any) -> Any:
            """Learn the signature. Later calls go straight to ctypes, which is several times faster."""
            if function.argtypes is None:
                function.argtypes = [
                    ctypes.c_double if isinstance(each, float | ctypes.c_double) else ctypes.c_void_p
                    for each in arguments
                ]
                setattr(self, name, function)
            return function(*arguments)

        return first_call


llvm = _Library()
"""LLVM's C functions, as attributes without the prefix `LLVM`."""


def array(references: Sequence[Reference]) -> tuple[Any, int]:
    """The two arguments that pass a list."""
    return (ctypes.c_void_p * len(references))(*references), len(references)


def text(getter: Callable[..., Any], owner: Reference) -> str:
    """Read a string that comes with its length."""
    length = ctypes.c_size_t()
    start = getter(owner, ctypes.byref(length))
    return ctypes.string_at(start, length.value).decode(errors="surrogateescape") if start else ""


def listed(count: Callable[..., int], fill: Callable[..., Any], *owner: Reference) -> list[Reference]:
    """Read a list that LLVM counts with one function, and copies out with another."""
    references = (ctypes.c_void_p * count(*owner))()
    fill(*owner, references)
    return list(references)


def node_parts(node: Reference) -> list[Reference]:
    """The operands of a metadata node."""
    return listed(llvm.GetMDNodeNumOperands, llvm.GetMDNodeOperands, node)


def encode(name: str) -> bytes:
    """A name as LLVM takes it. It need not be UTF-8."""
    return name.encode(errors="surrogateescape")


def decode(message: ctypes.c_char_p) -> str:
    """The complaint that a function has stored through a pointer."""
    return (message.value or b"").decode(errors="replace").strip()


def check(error: Reference | None) -> None:
    """Raise an `LLVMErrorRef`, unless it is null."""
    if error:
        raise CompilationError(None, f"LLVM: {llvm.GetErrorMessage(error).decode(errors='replace')}")


def memory_buffer(contents: bytes, name: str = "") -> Reference:
    return llvm.CreateMemoryBufferWithMemoryRangeCopy(contents, len(contents), encode(name))


def take_contents(buffer: Reference | None) -> bytes:
    """Read a memory buffer, and free it."""
    contents = ctypes.string_at(llvm.GetBufferStart(buffer), llvm.GetBufferSize(buffer))
    llvm.DisposeMemoryBuffer(buffer)
    return contents


def _chain(first: Reference | None, following: Callable[[Reference], Reference | None]) -> Iterator[Reference]:
    while first:
        yield first
        first = following(first)


def name_of(value: Reference) -> str:
    """The name of a value, or "" if it has none."""
    return text(llvm.GetValueName2, value)


def rename(value: Reference, name: str) -> None:
    """LLVM adds a number to a name that is taken."""
    llvm.SetValueName2(value, encode(name), len(encode(name)))


def operands_of(user: Reference) -> list[Reference]:
    """The operands of an instruction or a constant."""
    return [llvm.GetOperand(user, position) for position in range(llvm.GetNumOperands(user))]


def operands_if(value: Reference, opcode: Opcode) -> list[Reference]:
    """The operands of a value that is such an instruction. Any other value has none."""
    return operands_of(value) if llvm.IsAInstruction(value) and llvm.GetInstructionOpcode(value) == opcode else []


def indices_of(instruction: Reference) -> tuple[int, ...]:
    """The path of an `insertvalue` or an `extractvalue`."""
    return tuple((ctypes.c_uint * llvm.GetNumIndices(instruction)).from_address(llvm.GetIndices(instruction)))


def part_of(constant: Reference, *path: int) -> Reference:
    """A member or an element of a constant, at any depth."""
    return functools.reduce(llvm.GetAggregateElement, path, constant)


def users_of(value: Reference) -> list[Reference]:
    """Each user once, the latest first."""
    return list(dict.fromkeys(llvm.GetUser(use) for use in _chain(llvm.GetFirstUse(value), llvm.GetNextUse)))


def blocks_of(function: Reference) -> Iterator[Reference]:
    """The basic blocks of a function, the entry first."""
    return _chain(llvm.GetFirstBasicBlock(function), llvm.GetNextBasicBlock)


def instructions_of(function: Reference) -> list[Reference]:
    """All instructions of a function, in the order of the text."""
    return [each for block in blocks_of(function) for each in instructions_from(llvm.GetFirstInstruction(block))]


def first_instructions_of(function: Reference) -> Iterator[Reference]:
    """The instructions of a function's entry block."""
    return instructions_from(llvm.GetFirstInstruction(llvm.GetFirstBasicBlock(function)))


def instructions_from(first: Reference) -> Iterator[Reference]:
    """An instruction, and those that follow it in its block."""
    return _chain(first, llvm.GetNextInstruction)


def replace(instruction: Reference, value: Reference) -> None:
    """Make the users of an instruction use `value`, and erase the instruction."""
    llvm.ReplaceAllUsesWith(instruction, value)
    llvm.InstructionEraseFromParent(instruction)


def spelling(type_: Reference) -> str:
    """A type as LLVM prints it."""
    return llvm.PrintTypeToString(type_).decode()


def parameters_of(function: Reference) -> list[Reference]:
    """The values of a function's parameters."""
    return [llvm.GetParam(function, position) for position in range(llvm.CountParams(function))]


def function_of(instruction: Reference) -> Reference:
    """The function that holds an instruction."""
    return llvm.GetBasicBlockParent(llvm.GetInstructionParent(instruction))


def is_call(value: Reference) -> bool:
    """Whether a value is a `call` or an `invoke`."""
    return bool(llvm.IsACallInst(value) or llvm.IsAInvokeInst(value))


def is_plain(access: Reference) -> bool:
    """Whether a load or store is neither volatile nor atomic."""
    return not llvm.GetVolatile(access) and not llvm.GetOrdering(access)


def callee_of(call: Reference) -> Reference:
    """What a call calls, seen through an alias."""
    callee = llvm.GetCalledValue(call)
    return llvm.AliasGetAliasee(callee) if llvm.IsAGlobalAlias(callee) else callee


def calls_of(function: Reference) -> list[Reference]:
    """The direct calls of a function, in the order of the text."""
    return [user for user in reversed(users_of(function)) if is_call(user) and llvm.GetCalledValue(user) == function]


def arguments_of(call: Reference) -> list[Reference]:
    """The operands of a call, without its callee."""
    return operands_of(call)[: llvm.GetNumArgOperands(call)]


def is_integer(type_: Reference) -> bool:
    """Whether a type is an integer of any width."""
    return llvm.GetTypeKind(type_) == Kind.INTEGER


def is_pointer(type_: Reference) -> bool:
    """Whether a type is a pointer."""
    return llvm.GetTypeKind(type_) == Kind.POINTER


def is_number_or_void(type_: Reference) -> bool:
    """Whether a type is `void`, `float`, `double` or an integer."""
    return llvm.GetTypeKind(type_) in (Kind.VOID, Kind.FLOAT, Kind.DOUBLE, Kind.INTEGER)


def is_metadata(value: Reference) -> bool:
    """Whether a value wraps metadata, as some operands of intrinsics do."""
    return llvm.GetTypeKind(llvm.TypeOf(value)) == Kind.METADATA


def integer_in(value: Reference) -> int | None:
    """A constant integer, also when it is cast to a pointer."""
    if llvm.IsAConstantPointerNull(value):
        return 0
    if llvm.IsAConstantExpr(value) and llvm.GetNumOperands(value) == 1:
        value = llvm.GetOperand(value, 0)
    fits = llvm.IsAConstantInt(value) and llvm.GetIntTypeWidth(llvm.TypeOf(value)) <= 64
    return llvm.ConstIntGetSExtValue(value) if fits else None


def real_in(value: Reference) -> float | None:
    """A constant float, rounded to a `double`."""
    return llvm.ConstRealGetDouble(value, ctypes.byref(ctypes.c_int())) if llvm.IsAConstantFP(value) else None


def string_in(value: Reference) -> str | None:
    """The constant string that a pointer points to."""
    contents = llvm.IsAGlobalVariable(value) and llvm.IsGlobalConstant(value) and llvm.GetInitializer(value)
    if contents and llvm.IsAConstantDataArray(contents) and llvm.IsConstantString(contents):
        return text(llvm.GetAsString, contents).removesuffix("\0")
    return None


def position_of(value: Reference) -> SourcePosition | None:
    """Where the source has an instruction, a function or a global variable, if the debug information says."""
    if not (line := llvm.GetDebugLocLine(value)):
        return None
    column = llvm.GetDebugLocColumn(value) if llvm.IsAInstruction(value) else 1
    return SourcePosition(text(llvm.GetDebugLocFilename, value), line, column)


def attribute_kind(name: str) -> int:
    """LLVM's number for a built-in attribute, such as `noinline`."""
    return llvm.GetEnumAttributeKindForName(name.encode(), len(name))


def has_attribute(function: Reference, name: str) -> bool:
    """Whether a function has a built-in attribute."""
    return bool(llvm.GetEnumAttributeAtIndex(function, FUNCTION_INDEX, attribute_kind(name)))


def set_attribute(function: Reference, name: str, *, replacing: Sequence[str] = ()) -> None:
    """Give a function a built-in attribute, and take away those in `replacing`."""
    for other in replacing:
        llvm.RemoveEnumAttributeAtIndex(function, FUNCTION_INDEX, attribute_kind(other))
    attribute = llvm.CreateEnumAttribute(llvm.GetValueContext(function), attribute_kind(name), 0)
    llvm.AddAttributeAtIndex(function, FUNCTION_INDEX, attribute)


def copy_attributes(source: Reference, index: int, target: Reference, target_index: int) -> None:
    """Copy the attributes at one index of a function to an index of another. See `FUNCTION_INDEX`."""
    for attribute in listed(llvm.GetAttributeCountAtIndex, llvm.GetAttributesAtIndex, source, index):
        llvm.AddAttributeAtIndex(target, target_index, attribute)


def set_string_attribute(function: Reference, name: str, value: str) -> None:
    """Give a function the attribute `"name"="value"`."""
    context = llvm.GetValueContext(function)
    attribute = llvm.CreateStringAttribute(context, name.encode(), len(name), value.encode(), len(value))
    llvm.AddAttributeAtIndex(function, FUNCTION_INDEX, attribute)


def string_attribute(function: Reference, name: str) -> Reference | None:
    """A function's attribute `"name"="..."`, if it has one."""
    return llvm.GetStringAttributeAtIndex(function, FUNCTION_INDEX, name.encode(), len(name))


@contextmanager
def builder_before(instruction: Reference) -> Iterator[Reference]:
    """A builder that inserts before an instruction, with that instruction's source position."""
    builder = llvm.CreateBuilderInContext(llvm.GetValueContext(instruction))
    llvm.PositionBuilderBefore(builder, instruction)
    llvm.SetCurrentDebugLocation2(builder, llvm.InstructionGetDebugLoc(instruction))
    yield builder
    llvm.DisposeBuilder(builder)


@contextmanager
def builder_of_body(function: Reference) -> Iterator[Reference]:
    """A builder that inserts into a new block at the end of a function."""
    context = llvm.GetValueContext(function)
    builder = llvm.CreateBuilderInContext(context)
    llvm.PositionBuilderAtEnd(builder, llvm.AppendBasicBlockInContext(context, function, b""))
    yield builder
    llvm.DisposeBuilder(builder)


def build_call(builder: Reference, function: Reference, arguments: Sequence[Reference] = ()) -> Reference:
    """Call a function, and pass the arguments as its attributes say."""
    call = llvm.BuildCall2(builder, llvm.GlobalGetValueType(function), function, *array(arguments), b"")
    for index in range(1, len(arguments) + 1):
        for attribute in listed(llvm.GetAttributeCountAtIndex, llvm.GetAttributesAtIndex, function, index):
            llvm.AddCallSiteAttribute(call, index, attribute)
    return call


def build_return(builder: Reference, value: Reference) -> None:
    """Return `value`, which may be a call that returns nothing."""
    if llvm.GetTypeKind(llvm.TypeOf(value)) == Kind.VOID:
        llvm.BuildRetVoid(builder)
    else:
        llvm.BuildRet(builder, value)


class Context:
    """Owns modules, which die with it. It also collects errors, since LLVM would otherwise end the process."""

    def __init__(self) -> None:
        self.reference = llvm.ContextCreate()
        self.errors: list[str] = []
        self._handler = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(self._collect)
        llvm.ContextSetDiagnosticHandler(self.reference, self._handler, None)

    def _collect(self, diagnostic: Reference, _: None) -> None:
        if llvm.GetDiagInfoSeverity(diagnostic) == 0:
            self.errors.append(llvm.GetDiagInfoDescription(diagnostic).decode(errors="replace"))

    def __enter__(self) -> Context:
        return self

    def __exit__(self, *_: object) -> None:
        llvm.ContextDispose(self.reference)

    def parse(self, contents: bytes, name: str) -> Module:
        """Read text or bitcode."""
        return self.parse_unverified(contents, name).verified()

    def parse_unverified(self, contents: bytes, name: str) -> Module:
        buffer = memory_buffer(contents, name)
        module, message = ctypes.c_void_p(), ctypes.c_char_p()
        failed = llvm.ParseIRInContext2(self.reference, buffer, ctypes.byref(module), ctypes.byref(message))
        llvm.DisposeMemoryBuffer(buffer)
        if failed or not module.value:
            raise InputError(None, decode(message))
        return Module(self, module.value)


class Module:
    """A module of LLVM IR. It lives as long as its context, unless another module absorbs it."""

    def __init__(self, context: Context, reference: Reference) -> None:
        self.context = context
        self.reference = reference

    @property
    def position(self) -> SourcePosition:
        """The start of the source file, for an error that has no line."""
        return SourcePosition(text(llvm.GetSourceFileName, self.reference), 1, 1)

    def verified(self) -> Module:
        message = ctypes.c_char_p()
        if llvm.VerifyModule(self.reference, 2, ctypes.byref(message)):  # 2: return the status.
            raise InputError(None, f"invalid LLVM IR: {decode(message)}")
        return self

    def functions(self) -> list[Reference]:
        return list(_chain(llvm.GetFirstFunction(self.reference), llvm.GetNextFunction))

    def variables(self) -> list[Reference]:
        return list(_chain(llvm.GetFirstGlobal(self.reference), llvm.GetNextGlobal))

    def aliases(self) -> list[Reference]:
        return list(_chain(llvm.GetFirstGlobalAlias(self.reference), llvm.GetNextGlobalAlias))

    def function(self, name: str) -> Reference | None:
        return llvm.GetNamedFunction(self.reference, encode(name))

    def get(self, name: str) -> Reference:
        """A function that is known to be there."""
        function = self.function(name)
        assert function is not None
        return function

    def declare(self, name: str, result: Reference, parameters: Sequence[Reference]) -> Reference:
        """The function of this name, which is declared if it is not yet."""
        signature = llvm.FunctionType(result, *array(parameters), 0)
        return self.function(name) or llvm.AddFunction(self.reference, encode(name), signature)

    def procedure(self, name: str, parameters: Sequence[Reference]) -> Reference:
        """The same, for a function that returns nothing."""
        return self.declare(name, llvm.VoidTypeInContext(self.context.reference), parameters)

    def variable(self, name: str) -> Reference | None:
        return llvm.GetNamedGlobal(self.reference, encode(name))

    def clone(self) -> Module:
        return Module(self.context, llvm.CloneModule(self.reference))

    def parse_part(self, contents: bytes, name: str) -> Module:
        """Read a module that is to be linked with this one, and give it this one's target."""
        part = self.context.parse(contents, name)
        llvm.SetTarget(part.reference, llvm.GetTarget(self.reference))
        llvm.SetDataLayout(part.reference, llvm.GetDataLayoutStr(self.reference))
        return part

    def absorb(self, other: Module) -> None:
        """Link `other` in, which destroys it. References to our declarations of what it defines dangle afterwards."""
        if llvm.LinkModules2(self.reference, other.reference):
            raise CompilationError(None, "; ".join(self.context.errors))

    def absorb_weakly(self, other: Module) -> None:
        """Link in the functions of `other` that we call and do not define."""
        for function in other.functions():
            if not llvm.IsDeclaration(function) and llvm.GetLinkage(function) == Linkage.EXTERNAL:
                llvm.SetLinkage(function, Linkage.LINK_ONCE)
        self.absorb(other)

    def run_passes(self, pipeline: str, function: Reference | None = None) -> None:
        options = llvm.CreatePassBuilderOptions()
        run = llvm.RunPassesOnFunction if function else llvm.RunPasses
        with self._keeping_ties():
            error = run(function or self.reference, pipeline.encode(), None, options)
        llvm.DisposePassBuilderOptions(options)
        check(error)

    @contextmanager
    def _keeping_ties(self) -> Iterator[None]:
        """Hide maxima and minima from passes by renaming them.

        LLVM may swap their operands, but the derivative of a tie goes to the first one.
        """
        hidden = [name for name in _CHOICES if self.function(name)]
        for name in hidden:
            self._rename(name, f"enzyme.{name}")
        yield
        for name in hidden:
            self._rename(f"enzyme.{name}", name)

    def _rename(self, old: str, new: str) -> None:
        """A pass may have deleted the old function, or declared the new one."""
        function, namesake = self.function(old), self.function(new)
        if function and namesake:
            llvm.ReplaceAllUsesWith(function, namesake)
            llvm.DeleteFunction(function)
        elif function:
            rename(function, new)

    def bitcode(self) -> bytes:
        return take_contents(llvm.WriteBitcodeToMemoryBuffer(self.reference))
