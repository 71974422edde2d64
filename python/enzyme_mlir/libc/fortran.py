"""What the functions of flang's run-time library do. Those on arrays get bodies instead, in `frontend/flang/`."""

from __future__ import annotations

from enzyme_mlir.libc.callees import Handle, allocates, declare, inactive, moves_text, parses, prints


def _named(names: str) -> str:
    return " ".join(f"_FortranA{name}" for name in names.split())


_KIND = "(4|8|10)"

declare(
    _named(f"(Mod(ulo)?Real|Scale|Fraction|SetExponent|Nearest|ErfcScaled){_KIND} FPow{_KIND}[ik] [cz]pow[ik]"),
    defined_in="library/fortran.c",
)
declare(_named(r"(Ceiling|Floor|Nint|Exponent|Spacing|IsFinite|IsNaN)\d\w*"), model="libc:no_flow")
inactive(_named(r"Mod(ulo)?Integer\d+ UPow\d+ Selected\w+ IsAssumedSize"), only_reads=True)
inactive(_named(r"ClassIs SameTypeAs ExtendsTypeOf (All|Any|Parity|Count) I(All|Any|Parity)\d+"), only_reads=True)
inactive(_named(r"(All|Any|Parity|Count|IAll|IAny|IParity)Dim (Max|Min|Find)loc\w* [LU]bound Shape"))
allocates("AllocateValidatedPointerPayload", size=(0,), freed_by="free")

inactive(_named(r"CharacterCompareScalar\d (LenTrim|Index|Scan|Verify)\d"), only_reads=True)
moves_text(_named(r"Trim Adjust[lr] Repeat Character\w+ LenTrim Index Scan Verify"))

# The first argument of a transfer is the statement that it is part of.
inactive(_named(r"ioBeginInternal\w+"))
prints(_named(r"ioOutput\w+"), to=0, handle=Handle.FILE)
parses(_named(r"ioInput(Ascii|Character|Integer|Logical|Real\d+|Complex\d+|Descriptor)"), from_=0, handle=Handle.FILE)
inactive(_named(r"io(Begin|Set|Get|Inquire|Check)\w+ ioEnableHandlers ioEndIoStatement"))

inactive(_named("StopStatement(Text)? ReportFatalUserError Abort Exit FailImageStatement"), stops_program=True)
inactive(_named(r"CpuTime DateAndTime SystemClock\w+ Random\w+ I?[Rr]and Pause\w+ Sleep Flush Get\w+ ArgumentCount"))

declare(
    _named(r"Assign\w* Destroy Finalize \w+Deallocate\w* MoveAlloc io\w+(DerivedType|Namelist)"), runs_other_code=True
)
