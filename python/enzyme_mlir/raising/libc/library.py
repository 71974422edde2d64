"""What we know of the C and C++ libraries by name, and the calls that are simply ops."""

from __future__ import annotations

import ctypes
import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from mlir import ir

from enzyme_mlir.ir import build, llvm, marks
from enzyme_mlir.raising.libc import math_calls
from enzyme_mlir.raising.libc.text_calls import text_call

RETURN_TWICE = {"setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "getcontext", "vfork"}

_INACTIVE = re.compile(
    r"""f(open|dopen|reopen|seeko?|tello?)(64)? | tmpfile(64)? | fflush | fclose | rewind | feof | ferror | clearerr
    | fileno | setv?buf | open(64)? | close | pipe2? | dup2? | lseek(64)? | fsync | isatty | mkstemp(64)? | mkdir
    | remove | unlink | rename | getp?pid | getrusage | sysconf | strerror | (local|gm)time(_r)? | strftime
    | __ctype_\w+_loc | to(low|upp)er | pthread_(self|mutex_(try|un)?lock)
    | time | clock | clock_gettime | gettimeofday | timespec_get | difftime | omp_get_wtime | u?sleep | nanosleep
    | MPI_(Comm_(rank|size)|Cart_(shift|coords|rank|get)|Get_(count|processor_name)|Type_size|Wtime|Wtick|Abort)
    | __assert_fail | abort | _?exit | _Exit | quick_exit | __errno_location | getenv
    | malloc_usable_size | enzyme\.(log|files?|watch)_\w+
    | s?rand(om)? | rand_r | [sdlm]rand48 | strlen | strn?cmp | memcmp | bcmp | l?l?abs
    | __cxa_(allocate_exception|free_exception|throw|rethrow|pure_virtual|guard_\w+|atexit) | _ZSt9terminatev
    | _ZSt\d+__(throw|glibcxx_assert)_\w+ | _ZNSt\d+\w+_(error|argument|of_range)[CD][12]E\w+
    | _ZNK?St6chrono\w+""",
    re.VERBOSE,
)

_RUNS_OTHER_CODE = re.compile(
    r"""pthread_(create|once) | thrd_create | call_once | clone | (make|swap|set)context | raise | n?ftw(64)? | twalk
    | dl\w+ | _ZNSt6thread\w+ | _ZNSt13__future_base\w+""",
    re.VERBOSE,
)
_READS_FILES = re.compile(r"system | popen | fork | exec[lv]\w* | posix_spawnp? | mmap(64)? | v\w?scanf", re.VERBOSE)
_EVERYDAY_WORDS = ("open", "close", "read", "write", "send", "recv", "getline", "remove", "dup", "pipe")
"""A program may well have a function of its own by such a name, in another source."""


@dataclass(frozen=True)
class Allocator:
    size: tuple[int, ...]
    """The arguments whose product is the number of bytes."""
    deallocator: str
    passed_back: tuple[int, ...] = (-1,)
    """The deallocator's arguments, as positions among the allocator's; -1 is the block."""


ALLOCATORS = {
    "malloc": Allocator((0,), "free"),
    "calloc": Allocator((0, 1), "free"),
    "aligned_alloc": Allocator((1,), "free"),
    "_Znwm": Allocator((0,), "_ZdlPv"),  # operator new
    "_Znam": Allocator((0,), "_ZdaPv"),
    "_ZnwmSt11align_val_t": Allocator((0,), "_ZdlPvSt11align_val_t", (-1, 1)),
    "_ZnamSt11align_val_t": Allocator((0,), "_ZdaPvSt11align_val_t", (-1, 1)),
}
FREES = {"free", "_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm", "_ZdlPvSt11align_val_t", "_ZdlPvmSt11align_val_t"}
FREES |= {"_ZdaPvSt11align_val_t", "_ZdaPvmSt11align_val_t"}


def mark_allocation(call: ir.Operation, allocator: Allocator) -> None:
    """For an allocator of the program's own."""
    parts = ir.DenseI32ArrayAttr.get(allocator.size), ir.FlatSymbolRefAttr.get(allocator.deallocator)
    marks.ALLOCATES.put(call, ir.ArrayAttr.get([*parts, ir.DenseI32ArrayAttr.get(allocator.passed_back)]))


def mark_free(call: ir.Operation, position: int) -> None:
    marks.FREES.put(call, ir.IntegerAttr.get(llvm.integer(), position))


def allocator_of(call: ir.Operation) -> Allocator | None:
    if not marks.ALLOCATES.is_on(call):
        return ALLOCATORS.get(llvm.callee_of(call) or "")
    size, deallocator, passed_back = marks.ALLOCATES.of(call)
    return Allocator(tuple(size), deallocator.value, tuple(passed_back))


def freed_by(call: ir.Operation) -> ir.Value | None:
    if marks.FREES.is_on(call):
        return call.operands[marks.FREES.of(call).value]
    return call.operands[0] if llvm.callee_of(call) in FREES else None


def is_inactive(name: str) -> bool:
    """Printing, reading, timing, failing and the like: they have no derivative."""
    return bool(_INACTIVE.fullmatch(name)) or text_call(name) is not None


@functools.cache
def is_foreign(name: str) -> bool:
    """Whether this undefined function may know the program's globals, as those of the C and C++ libraries do not."""
    return not hasattr(ctypes.CDLL("libstdc++.so.6"), name) or bool(_RUNS_OTHER_CODE.fullmatch(name))


def is_unknown_call(op: ir.Operation) -> bool:
    """Whether this is a call that raising has left, of a function that we know nothing about."""
    if op.name != "llvm.call" or any(mark in op.attributes for mark in (marks.INACTIVE, marks.ALLOCATES, marks.FREES)):
        return False
    name = llvm.callee_of(op) or ""
    return not (is_known(name) or is_inactive(name) or name.startswith("enzyme."))


def may_read_files(name: str) -> bool:
    """Of a function that we have no model of."""
    return is_foreign(name) or bool(_READS_FILES.fullmatch(name))


def is_known(name: str) -> bool:
    handles_memory = name in ALLOCATORS or name in FREES or name in ("realloc", "memcpy", "memmove", "memset")
    has_model = name.startswith("MPI_") or is_inactive(name) or math_calls.math_name(name) is not None
    return handles_memory or (has_model and name not in _EVERYDAY_WORDS)


def raise_call(name: str, operands: Sequence[ir.Value], results: Sequence[ir.Type]) -> list[ir.Value] | None:
    """Build what stands for a call of the undefined function `name`. None if it is no such op."""
    if name in ("memcpy", "memmove", "memset") and len(operands) == 3:
        destination, source, size = operands
        source = build.value("arith.trunci", [source], llvm.integer(8)) if name == "memset" else source
        llvm.memory_intrinsic(name, destination, source, size)
        return [destination][: len(results)]
    return math_calls.raise_call(name, operands, results)
