"""Contractions as calls of the BLAS that NumPy brings.

In `C += A * B` each loop is a row (in A and C), a column (in B and C), a depth (in A and B) or a batch (in all).
One of each of the first three kinds goes to `gemm`, or to `gemv` if there is no row or no column; the others stay
loops around the call. BLAS wants a unit stride in each matrix, so the call is guarded, with the op as its fallback:

    scf.if %strides_fit_and_work_is_large { scf.for ... { call @gemm(views) } } else { linalg.generic ... }
"""

from __future__ import annotations

import functools
from collections.abc import Sequence

from mlir import ir

from enzyme_mlir.backend import structured
from enzyme_mlir.backend.abi import is_strided
from enzyme_mlir.backend.settings import Blas
from enzyme_mlir.backend.writer import Writer
from enzyme_mlir.support import build
from enzyme_mlir.support.symbols import Symbols
from enzyme_mlir.support.traversal import body_of, ops_in

_PRECISIONS = {"f64": ("d", "double"), "f32": ("s", "float")}
_ROW_MAJOR, _COLUMN_MAJOR, _AS_IS, _TRANSPOSED = 101, 102, 111, 112
_LEAST_WORK = 4096
"""Multiplications below which a call costs more than it saves."""


def call_blas(module: ir.Operation) -> None:
    for op in structured.generics(module):
        if _is_contraction(op):
            with ir.InsertionPoint(op), op.location:
                _rewrite(module, op)


def _is_contraction(op: ir.Operation) -> bool:
    types, block = build.types_of(op.operands), body_of(op)
    if len(types) != 3 or [each.name for each in ops_in(block)] != ["arith.mulf", "arith.addf", "linalg.yield"]:
        return False
    product, total, end = ops_in(block)
    left, right, before = block.arguments
    return (
        all(isinstance(type_, ir.MemRefType) and is_strided(type_) for type_ in types)
        and str(left.type) in _PRECISIONS
        and {*product.operands} == {left, right}
        and {*total.operands} == {before, product.result}
        and list(end.operands) == [total.result]
        and all(None not in loops and len({*loops}) == len(loops) for loops in structured.loops_of(op))
    )


class _Operand:
    def __init__(self, buffer: ir.Value, loops: list[int | None]) -> None:
        self.buffer = buffer
        self.offset, sizes, strides = build.layout_of(buffer)
        self.sizes = dict(zip(loops, sizes, strict=True))
        self.strides = dict(zip(loops, strides, strict=True))

    def is_major(self, outer: int, inner: int) -> ir.Value:
        is_dense = build.compare("eq", self.strides[inner], 1)
        return build.integer("andi", is_dense, build.compare("sge", self.strides[outer], self.sizes[inner]))

    def fits(self, loops: Sequence[int]) -> list[ir.Value]:
        """Everything must be positive, and small enough for a BLAS with 32-bit integers."""
        numbers = [table[loop] for table in (self.sizes, self.strides) for loop in loops]
        conditions = [build.compare("ult", build.integer("subi", number, 1), 2**31 - 1) for number in numbers]
        if len(loops) == 2:
            conditions.append(build.integer("ori", self.is_major(*loops), self.is_major(*reversed(loops))))
        return conditions

    def view(self, loops: Sequence[int], counters: dict[int, ir.Value]) -> ir.Value:
        offset, unknown = self.offset, [build.DYNAMIC] * len(loops)
        for loop, counter in counters.items():
            if loop in self.strides:
                offset = build.integer("addi", offset, build.integer("muli", counter, self.strides[loop]))
        type_ = ir.MemRefType.get(
            unknown, self.buffer.type.element_type, ir.StridedLayoutAttr.get(build.DYNAMIC, unknown)
        )
        sizes, strides = ([table[loop] for loop in loops] for table in (self.sizes, self.strides))
        return build.reinterpret(self.buffer, type_, offset, sizes, strides)


def _innermost(first: list[int | None], second: list[int | None], absent: list[int | None]) -> int | None:
    """The loop of this kind that is likeliest to have a unit stride."""
    return next((loop for loop in reversed(first) if loop in second and loop not in absent), None)


def _rewrite(module: ir.Operation, op: ir.Operation) -> None:
    in_a, in_b, in_c = structured.loops_of(op)
    row, column, depth = _innermost(in_c, in_a, in_b), _innermost(in_c, in_b, in_a), _innermost(in_a, in_b, in_c)
    if depth is None or (row is None and column is None):
        return
    a, b, c = map(_Operand, op.operands, (in_a, in_b, in_c))
    if row is not None and column is not None:
        routine, parts = "gemm", [(a, [row, depth]), (b, [depth, column]), (c, [row, column])]
    elif row is not None:
        routine, parts = "gemv", [(a, [row, depth]), (b, [depth]), (c, [row])]
    elif column is not None:
        routine, parts = "gemv", [(b, [column, depth]), (a, [depth]), (c, [column])]

    sizes, work = a.sizes | b.sizes | c.sizes, build.index(1)
    outer = [loop for loop in sizes if loop is not None and loop not in (row, column, depth)]
    for loop in sizes:
        work = work if loop in outer else build.integer("muli", work, sizes[loop])
    conditions = [build.compare("uge", work, _LEAST_WORK), *(it for each, loops in parts for it in each.fits(loops))]
    choice = build.op("scf.if", [functools.reduce(functools.partial(build.integer, "andi"), conditions)], [], 2)
    with ir.InsertionPoint(build.add_block(choice)):
        with build.loop_nest([sizes[loop] for loop in outer]) as counters:
            operands = [each.view(loops, dict(zip(outer, counters, strict=True))) for each, loops in parts]
            operands += [each.is_major(*loops) for each, loops in parts if len(loops) == 2]
            name = f"enzyme.{routine}.{a.buffer.type.element_type}"
            callee = Symbols(module).find(name)
            if callee is None:
                with ir.InsertionPoint(body_of(module)):
                    callee = build.declare(name, build.types_of(operands), [])
            build.call(callee, operands)
        build.op("scf.yield")
    with ir.InsertionPoint(build.add_block(choice, region=1)):
        op.move_before(build.op("scf.yield"))


def adapters(module: ir.Operation, blas: Blas) -> str:
    """LLVM IR for the routines that the module calls. Each takes three views, and whether each matrix is row-major."""
    symbols = Symbols(module)
    wanted = [(routine, element) for routine in ("gemm", "gemv") for element in _PRECISIONS]
    return "\n".join(_adapter(blas, *each) for each in wanted if symbols.find("enzyme.{}.{}".format(*each)) is not None)


def _adapter(blas: Blas, routine: str, element: str) -> str:
    code, (letter, real), integer = Writer(), _PRECISIONS[element], f"i{blas.integer_bits}"
    ranks = {"a": 2, "b": 2, "c": 2} if routine == "gemm" else {"a": 2, "b": 1, "c": 1}

    def number(name: str) -> str:
        return f"{integer} {name if integer == 'i64' else code.let(f'trunc i64 {name} to {integer}')}"

    def choose(condition: str, if_true: int, if_false: int) -> str:
        return f"i32 {code.let(f'select i1 {condition}, i32 {if_true}, i32 {if_false}')}"

    def array(name: str) -> list[str]:
        start, step = code.let(f"getelementptr {real}, ptr %{name}, i64 %{name}.offset"), f"%{name}.stride0"
        if ranks[name] == 2:
            step = code.let(f"select i1 %{name}.by_rows, i64 {step}, i64 %{name}.stride1")
        return [f"ptr {start}", number(step)]

    if routine == "gemm":
        arguments = [choose("%c.by_rows", _ROW_MAJOR, _COLUMN_MAJOR)]
        arguments += [choose(code.let(f"icmp eq i1 %{x}.by_rows, %c.by_rows"), _AS_IS, _TRANSPOSED) for x in "ab"]
        arguments += map(number, ("%c.size0", "%c.size1", "%a.size1"))
    else:
        arguments = [choose("%a.by_rows", _ROW_MAJOR, _COLUMN_MAJOR), f"i32 {_AS_IS}"]
        arguments += map(number, ("%a.size0", "%a.size1"))
    arguments += [f"{real} 1.0", *array("a"), *array("b"), f"{real} 1.0", *array("c")]
    symbol = blas.spelling.format(letter + routine)
    code.do(f"call void @{symbol}({', '.join(arguments)})")
    code.do("ret void")

    parameters = []
    for name, rank in ranks.items():
        parameters += [f"ptr %{name}.base", f"ptr %{name}", f"i64 %{name}.offset"]
        parameters += [f"i64 %{name}.{field}{axis}" for field in ("size", "stride") for axis in range(rank)]
    parameters += [f"i1 %{name}.by_rows" for name, rank in ranks.items() if rank == 2]
    declaration = f"declare void @{symbol}({', '.join(argument.split()[0] for argument in arguments)})\n"
    return declaration + code.define(f"void @enzyme.{routine}.{element}({', '.join(parameters)}) alwaysinline")
