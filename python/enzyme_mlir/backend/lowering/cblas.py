"""The LLVM IR between a call of `enzyme.gemm.f64`, or its like, and the CBLAS routine.

Such a function takes views of A, B and C, then whether each matrix is row-major, and adds A B to C.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.backend.settings import Blas
from enzyme_mlir.backend.writer import Writer
from enzyme_mlir.ir.symbols import Symbols

PRECISIONS = {"f64": ("d", "double"), "f32": ("s", "float")}

_AXES: dict[str, dict[str, tuple[str, ...]]] = {
    "gemm": {"a": ("row", "depth"), "b": ("depth", "column"), "c": ("row", "column")},
    "gemv": {"a": ("row", "depth"), "b": ("depth",), "c": ("row",)},
}
_ROW_MAJOR, _COLUMN_MAJOR, _AS_IS, _TRANSPOSED = 101, 102, 111, 112


def adapter_name(routine: str, element: str) -> str:
    return f"enzyme.{routine}.{element}"


def adapters(module: ir.Operation, blas: Blas, *, threads: bool) -> str:
    """The LLVM IR of the adapters that the module calls."""
    symbols = Symbols(module)
    sources = [
        _part(blas, routine, element) + _whole(blas, routine, element, threads)
        for routine in _AXES
        for element in PRECISIONS
        if symbols.find(adapter_name(routine, element)) is not None
    ]
    if sources and blas.threads_spelling:
        sources += [
            "declare void @enzyme.divide_product(ptr, ptr, i64, i64, i64, i1, ptr, ptr)",
            f"declare i32 @{blas.threads_spelling.format('get')}()",
            f"declare void @{blas.threads_spelling.format('set')}(i32)",
        ]
    return "\n".join(sources)


def _parameters(routine: str) -> dict[str, str]:
    """The type of each parameter of an adapter, by its name."""
    parameters: dict[str, str] = {}
    for name, axes in _AXES[routine].items():
        parameters |= {f"%{name}.base": "ptr", f"%{name}": "ptr", f"%{name}.offset": "i64"}
        parameters |= {f"%{name}.{field}.{axis}": "i64" for field in ("size", "stride") for axis in axes}
    return parameters | {f"%{name}.by_rows": "i1" for name, axes in _AXES[routine].items() if len(axes) == 2}


def _field(code: Writer, routine: str, number: int) -> str:
    record = f"{{{', '.join(_parameters(routine).values())}}}"
    return code.let(f"getelementptr {record}, ptr %operands, i32 0, i32 {number}")


def _whole(blas: Blas, routine: str, element: str, threads: bool) -> str:
    """The adapter itself. It puts its parameters in a record, and has every part of C computed."""
    code, parameters, name = Writer(), _parameters(routine), adapter_name(routine, element)
    code.do(f"%operands = alloca {{{', '.join(parameters.values())}}}")
    for number, (parameter, type_) in enumerate(parameters.items()):
        code.do(f"store {type_} {parameter}, ptr {_field(code, routine, number)}")
    rows, columns = "i64 %c.size.row", "i64 %c.size.column" if routine == "gemm" else "i64 1"
    if blas.threads_spelling:
        controls = ", ".join(f"ptr @{blas.threads_spelling.format(verb)}" for verb in ("get", "set"))
        product = f"ptr @{name}.part, ptr %operands, {rows}, {columns}, i64 %a.size.depth"
        code.do(f"call void @enzyme.divide_product({product}, i1 {int(threads)}, {controls})")
    else:
        code.do(f"call void @{name}.part(ptr %operands, i64 0, {rows}, i64 0, {columns})")
    code.do("ret void")
    return code.define(f"void @{name}({', '.join(f'{type_} {each}' for each, type_ in parameters.items())})")


def _part(blas: Blas, routine: str, element: str) -> str:
    """The function that computes some rows and columns of C, in one call of the routine."""
    code, (letter, real), integer = Writer(), PRECISIONS[element], f"i{blas.integer_bits}"
    for position, (parameter, type_) in enumerate(_parameters(routine).items()):
        code.do(f"{parameter} = load {type_}, ptr {_field(code, routine, position)}")

    def number(name: str) -> str:
        return f"{integer} {name if integer == 'i64' else code.let(f'trunc i64 {name} to {integer}')}"

    def choose(condition: str, if_true: int, if_false: int) -> str:
        return f"i32 {code.let(f'select i1 {condition}, i32 {if_true}, i32 {if_false}')}"

    def array(name: str) -> list[str]:
        """Where the part starts, and the leading dimension or the increment."""
        axes, offset = _AXES[routine][name], f"%{name}.offset"
        for axis in (axis for axis in axes if axis != "depth"):
            offset = code.let(f"add i64 {offset}, {code.let(f'mul i64 %first_{axis}, %{name}.stride.{axis}')}")
        step = f"%{name}.stride.{axes[0]}"
        if len(axes) == 2:
            step = code.let(f"select i1 %{name}.by_rows, i64 {step}, i64 %{name}.stride.{axes[1]}")
        return [f"ptr {code.let(f'getelementptr {real}, ptr %{name}, i64 {offset}')}", number(step)]

    if routine == "gemm":
        arguments = [choose("%c.by_rows", _ROW_MAJOR, _COLUMN_MAJOR)]
        arguments += [choose(code.let(f"icmp eq i1 %{x}.by_rows, %c.by_rows"), _AS_IS, _TRANSPOSED) for x in "ab"]
        arguments += map(number, ("%rows", "%columns", "%a.size.depth"))
    else:
        arguments = [choose("%a.by_rows", _ROW_MAJOR, _COLUMN_MAJOR), f"i32 {_AS_IS}"]
        arguments += map(number, ("%rows", "%a.size.depth"))
    arguments += [f"{real} 1.0", *array("a"), *array("b"), f"{real} 1.0", *array("c")]
    symbol = blas.spelling.format(letter + routine)
    code.do(f"call void @{symbol}({', '.join(arguments)})")
    code.do("ret void")

    declaration = f"declare void @{symbol}({', '.join(argument.split()[0] for argument in arguments)})\n"
    parameters = "ptr %operands, i64 %first_row, i64 %rows, i64 %first_column, i64 %columns"
    return declaration + code.define(f"internal void @{adapter_name(routine, element)}.part({parameters})")
