"""The LLVM IR between the calls that `rules/algebra/` makes, and the libraries that do the work.

Code for this process uses NumPy's LAPACK and its pocketfft. Other code is linked with a LAPACK, and with FFTW.
"""

from __future__ import annotations

from mlir import ir

from enzyme_mlir.backend.settings import Settings
from enzyme_mlir.dialect.algebra import FFT, LAPACK
from enzyme_mlir.ir.symbols import name_of
from enzyme_mlir.ir.traversal import body_of, ops_in

_REALS = {"f64": ("double", 16, "fftw"), "f32": ("float", 8, "fftwf")}
"""LLVM's type, the size of a complex number, and FFTW's prefix."""


def algebra_calls(module: ir.Operation) -> list[ir.Operation]:
    """The declarations of what the module needs of these libraries."""
    return [op for op in ops_in(body_of(module)) if op.name == "func.func" and name_of(op).startswith((LAPACK, FFT))]


def algebra_adapters(module: ir.Operation, settings: Settings, *, is_this_process: bool) -> list[str]:
    """The definitions of those."""
    sources = []
    for function in algebra_calls(module):
        if (name := name_of(function)).startswith(FFT):
            sources.append((_with_numpy if is_this_process else _with_fftw)(name, name.removeprefix(FFT)))
        else:
            symbol = ("numpy.lapack.{}" if is_this_process else settings.lapack).format(name.removeprefix(LAPACK))
            types = [str(each).removeprefix("!llvm.") for each in function.attributes["function_type"].value.inputs]
            parameters = ", ".join(f"{type_} %p{number}" for number, type_ in enumerate(types))
            sources.append(f"""declare void @{symbol}({", ".join(types)})
define void @{name}({parameters}) {{
  call void @{symbol}({parameters})
  ret void
}}""")
    if not is_this_process and any(FFT in source for source in sources):
        sources += [f"declare i32 @pthread_mutex_{verb}(ptr)" for verb in ("lock", "unlock")]
    return sources


def _with_numpy(name: str, real: str) -> str:
    """The inner loop of a ufunc takes the addresses of its arrays, their extents, their strides, and its own data."""
    type_, size, _ = _REALS[real]
    fields = [
        *("ptr %in", "ptr %scale", "ptr %out"),
        *("i64 %rows", "i64 %length", "i64 %length"),
        *("i64 %row", "i64 0", "i64 %row", f"i64 {size}", f"i64 {size}"),
        *(f"{type_} 1.0", "i8 %direction"),
    ]
    names = {3: "%extents", 6: "%strides", 11: "%scale", 12: "%data"}
    cells = [names.get(number, f"%cell{number}") for number in range(len(fields))]
    places = (f"{cell} = getelementptr i64, ptr %arrays, i64 {number}" for number, cell in enumerate(cells))
    lines = "\n  ".join([*places, *(f"store {field}, ptr {cell}" for field, cell in zip(fields, cells, strict=True))])
    return f"""declare void @numpy.fft.{real}(ptr, ptr, ptr, ptr)
define void @{name}(ptr %in, ptr %out, i64 %rows, i64 %length, i64 %sign) {{
  %arrays = alloca [{len(fields)} x i64]
  %row = mul i64 %length, {size}
  %is_forward = icmp slt i64 %sign, 0
  %direction = zext i1 %is_forward to i8
  {lines}
  call void @numpy.fft.{real}(ptr %arrays, ptr %extents, ptr %strides, ptr %data)
  ret void
}}"""


def _with_fftw(name: str, real: str) -> str:
    """FFTW's planner serves one thread at a time. The flags ask it to estimate, and to leave the input as it is."""
    fftw = _REALS[real][2]
    return f"""@{name}.lock = internal global [8 x i64] zeroinitializer
declare ptr @{fftw}_plan_guru64_dft(i32, ptr, i32, ptr, ptr, ptr, i32, i32)
declare void @{fftw}_execute(ptr)
declare void @{fftw}_destroy_plan(ptr)
define void @{name}(ptr %in, ptr %out, i64 %rows, i64 %length, i64 %sign) {{
  %along = alloca [3 x i64]
  %down = alloca [3 x i64]
  %line = insertvalue [3 x i64] [i64 0, i64 1, i64 1], i64 %length, 0
  store [3 x i64] %line, ptr %along
  %count = insertvalue [3 x i64] poison, i64 %rows, 0
  %from = insertvalue [3 x i64] %count, i64 %length, 1
  %lines = insertvalue [3 x i64] %from, i64 %length, 2
  store [3 x i64] %lines, ptr %down
  %direction = trunc i64 %sign to i32
  call i32 @pthread_mutex_lock(ptr @{name}.lock)
  %plan = call ptr @{fftw}_plan_guru64_dft(
    i32 1, ptr %along, i32 1, ptr %down, ptr %in, ptr %out, i32 %direction, i32 80)
  call void @{fftw}_execute(ptr %plan)
  call void @{fftw}_destroy_plan(ptr %plan)
  call i32 @pthread_mutex_unlock(ptr @{name}.lock)
  ret void
}}"""
