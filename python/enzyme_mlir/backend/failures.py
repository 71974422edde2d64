"""Assertions that end the call with a located message, where MLIR's own lowering would abort the process."""

from __future__ import annotations

from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.backend.writer import string_constant
from enzyme_mlir.ir import build
from enzyme_mlir.ir.traversal import body_of, find
from enzyme_mlir.support.errors import EnzymeError, SourcePosition, position_of

_KIND = "failure"
ASSUMPTION = "assumption"
"""The kind of the failure with which a function declines arguments that it was not translated for."""


@dataclass(frozen=True)
class Failure:
    """One way in which a compiled function can fail."""

    kind: str
    """`assertion`, `argument`, `memory`, or one of a front end's: it decides which exception Python raises."""
    position: SourcePosition | None
    message: str

    def __str__(self) -> str:
        return str(EnzymeError(self.position, self.message))


def require(condition: ir.Value, kind: str, message: str) -> ir.Operation:
    """Build a `cf.assert`. `kind` is that of its `Failure`."""
    return build.op("cf.assert", [condition], msg=ir.StringAttr.get(message), **{_KIND: ir.StringAttr.get(kind)})


def lower_assertions(module: ir.Operation) -> tuple[list[Failure], str]:
    """Replace each `cf.assert` by a call. Returns the ways in which the module can fail, and the callees' LLVM IR."""
    checks: dict[Failure, ir.Operation] = {}
    source = ["declare void @enzyme.fail(ptr) noreturn cold"]
    for op in find(module, "cf.assert"):
        kind = op.attributes[_KIND].value if _KIND in op.attributes else "assertion"
        failure = Failure(kind, position_of(op.location), op.attributes["msg"].value_bytes.decode(errors="replace"))
        with op.location:
            if failure not in checks:
                symbol = f"enzyme.check.{len(checks)}"
                source.append(_check(symbol, str(failure)))
                with ir.InsertionPoint(body_of(module)):
                    checks[failure] = build.declare(symbol, [op.operands[0].type], [])
            with ir.InsertionPoint(op):
                build.call(checks[failure], list(op.operands))
        op.erase()
    return list(checks), "\n".join(source)


def _check(symbol: str, message: str) -> str:
    return f"""{string_constant(f"@{symbol}.message", message)}
define void @{symbol}(i1 %holds) alwaysinline {{
  br i1 %holds, label %done, label %fail
fail:
  call void @enzyme.fail(ptr @{symbol}.message)
  unreachable
done:
  ret void
}}"""
