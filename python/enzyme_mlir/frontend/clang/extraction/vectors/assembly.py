"""The inline assembly that numerical code uses to steer the compiler: barriers, comments, and single instructions.

    asm("" : "+x"(a))                               nothing
    asm("maxpd %1, %0" : "+x"(a) : "x"(b))          a = _mm_max_pd(a, b)

Any other assembly stays, and is an error only if it is handed active data.
"""

from __future__ import annotations

import re

from enzyme_mlir.frontend.clang.extraction.vectors import intrinsics
from enzyme_mlir.frontend.clang.extraction.vectors.scalars import Lanes, Scalars, scalar_of
from enzyme_mlir.native import llvm_ir
from enzyme_mlir.native.llvm_ir import Kind, Reference, llvm

_NOTHING = re.compile(r"(?:\s|#.*|/\*.*?\*/)*")
_INSTRUCTION = re.compile(
    r"\s*v?(max|min|add|sub|mul|div|sqrt|fmadd231)([ps])([sd])\s+(\$\d(?:\s*,\s*\$\d){1,2})[\s;]*"
)
_AT_AND_T = 0


def expand_assembly(function: Reference) -> None:
    """Replace each statement that we can read with what it does."""
    for call in filter(llvm.IsACallInst, llvm_ir.instructions_of(function)):
        if llvm.IsAInlineAsm(assembly := llvm.GetCalledValue(call)):
            text = llvm_ir.text(llvm.GetInlineAsmAsmString, assembly)
            if _NOTHING.fullmatch(text):
                _Statement(call).pass_through()
            elif (found := _INSTRUCTION.fullmatch(text)) and llvm.GetInlineAsmDialect(assembly) == _AT_AND_T:
                _Statement(call).compute(*found.groups())


class _Statement:
    """Its operands are numbered as in its text: first the outputs, then the inputs."""

    def __init__(self, call: Reference) -> None:
        self._call = call
        listed = llvm_ir.text(llvm.GetInlineAsmConstraintString, llvm.GetCalledValue(call)).split(",")
        self._constraints = [each for each in listed if each and not each.startswith("~")]
        self._results = [n for n, each in enumerate(self._constraints) if each.startswith("=") and "*" not in each]
        passed = (n for n in range(len(self._constraints)) if n not in self._results)
        self._arguments = dict(zip(passed, llvm_ir.arguments_of(call), strict=True))
        ties = ((re.match(r"\d+", each), n) for n, each in enumerate(self._constraints))
        self._tied = {int(output[0]): self._arguments[n] for output, n in ties if output}
        """What each output holds beforehand, if it is also an input."""

    def pass_through(self) -> None:
        call, type_ = self._call, llvm.TypeOf(self._call)
        types = (
            [type_] if len(self._results) == 1 else llvm_ir.listed(llvm.GetNumContainedTypes, llvm.GetSubtypes, type_)
        )
        if [llvm.TypeOf(self._tied[n]) for n in self._results if n in self._tied] != types:
            return
        with llvm_ir.builder_before(call) as builder:
            for output in (n for n in self._tied if n not in self._results):
                llvm.BuildStore(builder, self._tied[output], self._arguments[output])
            if not self._results:
                llvm.InstructionEraseFromParent(call)
            elif len(self._results) == 1:
                llvm_ir.replace(call, self._tied[self._results[0]])
            else:
                results = llvm.GetPoison(type_)
                for position, output in enumerate(self._results):
                    results = llvm.BuildInsertValue(builder, results, self._tied[output], position, b"")
                llvm_ir.replace(call, results)

    def compute(self, operation: str, form: str, precision: str, written: str) -> None:
        """The last operand is the destination. Where there are only two, it is also the first source."""
        *sources, destination = (int(each) for each in re.findall(r"\d", written))
        if operation == "fmadd231":
            sources = [*sources, destination]
        elif operation == "sqrt":
            sources = sources[:1]
        else:
            sources = [*sources, destination][1::-1]
        is_in_registers = not any("*" in each for each in self._constraints)
        operands = [found for n in sources if (found := self._tied.get(n) or self._arguments.get(n))]
        type_ = llvm.TypeOf(self._call)
        is_vector, element = llvm.GetTypeKind(type_) == Kind.VECTOR, llvm.GetTypeKind(scalar_of(type_))
        fits = is_vector == (form == "p") and element == (Kind.FLOAT if precision == "s" else Kind.DOUBLE)
        has_operands = [*map(llvm.TypeOf, operands)] == [type_] * len(sources)
        if not (is_in_registers and fits and has_operands and self._results == [destination]):
            return
        if operation == "fmadd231":
            intrinsics.expand(self._call, intrinsics.fused, [None], operands)
        elif operation == "sqrt":
            intrinsics.expand(self._call, _roots, [], operands)
        else:
            intrinsics.expand(self._call, intrinsics.arithmetic, [operation, form], operands)


def _roots(s: Scalars, a: Lanes) -> Lanes:
    return [s.math("llvm.sqrt", x) for x in a]
