"""From the LLVM IR of kernels to PTX, with libdevice's math and with what a kernel does when it fails.

A failed assertion must not trap, since that would ruin the context for every other library in the process. The first
thread to fail writes its message to `enzyme_report`. It ends, and so does each thread of a later kernel, as it starts.
From `sm_70` on, barriers and shuffles do not wait for a thread that has ended. `runtime/cuda.c` reads the report.
"""

from __future__ import annotations

import functools
from collections.abc import Collection, Sequence

from enzyme_mlir.backend.device import toolkit
from enzyme_mlir.backend.failures import Failure
from enzyme_mlir.backend.writer import string_constant
from enzyme_mlir.native import codegen, llvm_ir

END_IF_FAILED = "enzyme.end_if_failed"
"""Each kernel calls this first."""
OUT_OF_MEMORY = Failure("memory", None, "a kernel allocates more than the GPU's heap for kernels holds")
_REPORT = "enzyme_report"

ALLOCATOR = f"""{string_constant("@enzyme.no_memory", str(OUT_OF_MEMORY))}
declare ptr @malloc(i64)
define ptr @_mlir_memref_to_llvm_alloc(i64 %size) alwaysinline {{
  %some = or i64 %size, 1
  %data = call ptr @malloc(i64 %some)
  %is_null = icmp eq ptr %data, null
  br i1 %is_null, label %fail, label %done
fail:
  call void @enzyme.fail(ptr @enzyme.no_memory)
  unreachable
done:
  ret ptr %data
}}"""


def _failing(longest: int) -> str:
    return f"""
@{_REPORT} = addrspace(1) global [{4 + longest + 1} x i8] zeroinitializer, align 4
define void @{END_IF_FAILED}() alwaysinline {{
  %flag = load volatile i32, ptr addrspace(1) @{_REPORT}
  %has_failed = icmp ne i32 %flag, 0
  br i1 %has_failed, label %end, label %done
end:
  call void @llvm.nvvm.exit()
  unreachable
done:
  ret void
}}
define void @enzyme.fail(ptr %message) noreturn noinline cold {{
start:
  %swap = cmpxchg ptr addrspace(1) @{_REPORT}, i32 0, i32 1 syncscope("device") monotonic monotonic
  %is_first = extractvalue {{i32, i1}} %swap, 1
  br i1 %is_first, label %copy, label %end
copy:
  %at = phi i64 [0, %start], [%next, %copy]
  %from = getelementptr i8, ptr %message, i64 %at
  %byte = load i8, ptr %from
  %text = getelementptr i8, ptr addrspace(1) @{_REPORT}, i64 4
  %to = getelementptr i8, ptr addrspace(1) %text, i64 %at
  store i8 %byte, ptr addrspace(1) %to
  %next = add i64 %at, 1
  %is_last = icmp eq i8 %byte, 0
  br i1 %is_last, label %end, label %copy
end:
  call void @llvm.nvvm.exit()
  unreachable
}}"""


@functools.cache
def libdevice_functions() -> frozenset[str]:
    """Each is called as in C, after `__nv_`."""
    with llvm_ir.Context() as context:
        module = context.parse_unverified(toolkit.libdevice().read_bytes(), "libdevice")
        return frozenset(map(llvm_ir.name_of, module.functions()))


def compile_kernels(sources: Sequence[str], kernels: Collection[str], failures: Sequence[Failure]) -> str:
    """The PTX of these kernels."""
    longest = max(len(str(each).encode(errors="replace")) for each in (*failures, OUT_OF_MEMORY))
    libraries = [toolkit.libdevice().read_bytes()] if "@__nv_" in sources[0] else []
    everything: list[str | bytes] = [*sources, _failing(longest), *libraries]
    return codegen.compile_ir(everything, exports=[*kernels, _REPORT], machine=codegen.nvidia(), assembly=True).decode()
