"""The fast-math flags of float ops."""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.ir import build


def fast_math_flags(op: ir.Operation) -> list[str]:
    text = str(op.attributes["fastmath"]) if "fastmath" in op.attributes else "<none>"
    return [flag.strip() for flag in text[text.index("<") + 1 : -1].split(",") if flag != "none"]


def has_flag(op: ir.Operation, flag: str) -> bool:
    """Whether the op has this flag, or `fast`, which includes every flag."""
    return not {flag, "fast"}.isdisjoint(fast_math_flags(op))


def fast_math(*flags: str) -> ir.Attribute:
    """The attribute that holds these flags."""
    return ir.Attribute.parse(f"#arith.fastmath<{','.join(flags)}>")


def allow(op: ir.Operation, *flags: str) -> None:
    """Add flags to those that the op has."""
    op.attributes["fastmath"] = fast_math(*fast_math_flags(op), *flags)


def add(left: ir.Value, right: ir.Value) -> ir.Value:
    """Build an addition that is part of a reorderable sum."""
    return build.value("arith.addf", [left, right], left.type, fastmath=fast_math("reassoc", "contract"))
