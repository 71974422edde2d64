"""What the functions of flang's run-time library do. Those on arrays get bodies instead, in `frontend/flang/`."""

from __future__ import annotations

from enzyme_mlir.libc.callees import Filled, Handle, allocates, declare, inactive, moves_text, parses, prints


def _named(names: str) -> str:
    return " ".join(f"_FortranA{name}" for name in names.split())


def starts_output(name: str) -> bool:
    """Whether this function begins a `print`, or a `write` to a unit."""
    return name.startswith("_FortranAioBeginExternal") and name.endswith("Output")


_KIND = "(4|8|10)"

declare(
    _named(f"(Mod(ulo)?Real|Scale|Fraction|SetExponent|Nearest|ErfcScaled){_KIND} FPow{_KIND}[ik] [cz]pow[ik]"),
    defined_in="library/fortran.c",
)
declare(_named(r"(Ceiling|Floor|Nint|Exponent|Spacing|IsFinite|IsNaN)\d\w*"), model="libc:no_flow")
inactive(_named(r"Mod(ulo)?Integer\d+ UPow\d+ Selected\w+ IsAssumedSize"), only_reads=True)
inactive(_named(r"ClassIs SameTypeAs ExtendsTypeOf (All|Any|Parity|Count) I(All|Any|Parity)\d+"), only_reads=True)
inactive(_named(r"(All|Any|Parity|Count|IAll|IAny|IParity)Dim (Max|Min|Find)loc\w* [LU]bound Shape"))
allocates("AllocateValidatedPointerPayload", size=(0,), freed_by="free", has_footer=True)

inactive(_named(r"CharacterCompareScalar\d (LenTrim|Index|Scan|Verify)\d"), only_reads=True)
moves_text(_named(r"Trim Adjust[lr] Repeat Character\w+ LenTrim Index Scan Verify"), takes_descriptors=True)

# A statement of input or output is begun, given to each transfer as its first argument, and ended.
moves_text(_named(r"ioBeginInternalArray\w+"), opens_memory=True, starts_statement=1, spares_arguments=True)
moves_text(_named(r"ioBeginInternal\w+"), opens_memory=True, starts_statement=0, spares_arguments=True)
declare(_named("io(In|Out)putDescriptor"), takes_descriptors=True)
prints(_named("ioOutputDescriptor"), to=0, handle=Handle.STATEMENT, raw=1)
prints(_named(r"ioOutput(Ascii|Character|Logical|(Integer|Real|Complex)\d+)"), to=0, handle=Handle.STATEMENT)
parses(_named(r"ioInput(Ascii|Character|Integer|Logical|(Real|Complex)\d+|Descriptor)"), 0, Handle.STATEMENT)
declare(_named(r"ioInputComplex\d+"), moves_complex=True)
inactive(_named(r"io(Begin|Set|Check)\w+ ioEnableHandlers ioEndIoStatement"), spares_arguments=True)
inactive(_named(r"io(Get|Inquire)\w+"))
declare(_named("ioGetNewUnit"), fills=Filled(1, size_argument=2))

inactive(_named("StopStatement(Text)? ReportFatalUserError Abort Exit FailImageStatement"), stops_program=True)
inactive(_named(r"CpuTime DateAndTime SystemClock\w+ Random\w+ I?[Rr]and Pause\w+ Sleep Flush Get\w+ ArgumentCount"))
inactive(_named(r"Rename Etime ExecuteCommandLine Chdir Hostnm MapException fe\w+ SupportHalting time"))

declare(
    _named(r"Assign\w* Destroy Finalize \w+Deallocate\w* MoveAlloc io\w+(DerivedType|Namelist)"), runs_other_code=True
)
