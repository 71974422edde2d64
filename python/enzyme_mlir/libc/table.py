"""What the functions of the C and C++ libraries do. To teach Enzyme a function, add a line here.

    inactive("getuid")                                       it has no part in a derivative
    math_rule("pow10", lambda d, x, out: d * out * ln(10))   with `pow10f` and `pow10l`, in both modes
    allocates("valloc", size=(0,), freed_by="free")          its blocks get shadows
    prints("fputws", to=1, handle=FILE)                      numbers may leave through it...
    parses("wcstod", from_=0)                                ...and come back
    declare("cpow", defined_in="definitions.c")              a definition in C is differentiated in its place
    declare("qsort", model="libc:qsort")                     it has handlers of its own, in `rules/llvm`

Names are regular expressions, separated by spaces. Where lines disagree, the first wins. `callees.py` defines the
words.
"""

from __future__ import annotations

from math import log as ln
from math import pi

from enzyme_mlir.interfaces.terms import Term, cos, equal, function, log, sin, where
from enzyme_mlir.libc.callees import (
    Handle,
    allocates,
    declare,
    exchanges,
    frees,
    inactive,
    math_op,
    math_raised,
    math_rule,
    math_steps,
    moves_text,
    parses,
    prints,
)

# Mathematics.

nearest_integer = function("math.round")


def _digamma(x: Term) -> Term:
    """By reflection to x >= 1/2, ten steps of the recurrence, and then the asymptotic series."""
    is_left = x < 0.5
    near = where(is_left, 1 - x, x)
    far = near + 10
    series = (inverse_square := 1 / (far * far)) * (1 / 12)
    for coefficient in (691 / 32760, 1 / 132, 1 / 240, 1 / 252, 1 / 120, 1 / 12):
        series = (coefficient - series) * inverse_square
    right = log(far) - 0.5 / far - series - sum((1 / (near + step) for step in range(1, 10)), 1 / near)
    angle = pi * where(is_left, x - nearest_integer(x), 0.5)
    return where(is_left, right - pi * (cos(angle) / sin(angle)), right)


math_op("sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh")
math_op("exp exp2 expm1 log log2 log10 log1p sqrt cbrt erf erfc ceil floor round roundeven trunc")
math_op("atan2 copysign", arity=2)
math_op("fma", arity=3)
math_op("fabs", "math.absf")
math_op("nearbyint rint", "math.roundeven")
math_op("pow", "math.powf", arity=2)
math_op("fmax", "arith.maxnumf", arity=2)
math_op("fmin", "arith.minnumf", arity=2)
math_op("fmod", "arith.remf", arity=2)
math_rule("exp10", lambda d, x, out: d * (out * ln(10)))
math_rule("fdim", lambda d, x, y, out: (where(x > y, d, 0), where(x > y, -d, 0)))
math_rule("hypot", lambda d, x, y, out: tuple(where(equal(out, 0), 0, d * (side / out)) for side in (x, y)))
math_rule("lgamma", lambda d, x, out: d * _digamma(x), sets_signgam=True)
math_rule("tgamma", lambda d, x, out: d * (out * _digamma(x)))
math_rule("remainder", lambda d, x, y, out: (d, -d * nearest_integer((x - out) / y)))
math_steps("lrint llrint lround llround logb ilogb")
math_raised("ldexp scalbn", is_pure=True)
math_raised("frexp modf sincos", is_pure=False)
declare("c(abs|arg|exp|log)[fl]? __(mul|div)[sdx]c3", defined_in="definitions.c")
declare("cblas_[sd](dot|axpy|scal|gemv|gemm)", defined_in="blas.c")

declare("__errno_location perror err warn", reads_errno=True)
declare(r"fesetround fesetenv feupdateenv fesetmode llvm\.x86\.sse\.ldmxcsr llvm\.set\.rounding", sets_rounding=True)
declare(r"(llvm\.)?(l?l?rint|nearbyint)([fl]|\..*)?", follows_rounding=True)
declare("fetestexcept fegetexceptflag", reads_exception_flags=True)

# Memory. `_Znwm` is `new`, `_Znam` is `new[]`, `_ZdlPv` is `delete` and `_ZdaPv` is `delete[]`.

allocates("malloc", size=(0,), freed_by="free")
allocates("calloc", size=(0, 1), freed_by="free", clears=True)
allocates("aligned_alloc", size=(1,), freed_by="free", alignment=0)
allocates("_Znwm", size=(0,), freed_by="_ZdlPv")
allocates("_Znam", size=(0,), freed_by="_ZdaPv")
allocates("_ZnwmSt11align_val_t", size=(0,), freed_by="_ZdlPvSt11align_val_t", passed_back=(-1, 1), alignment=1)
allocates("_ZnamSt11align_val_t", size=(0,), freed_by="_ZdaPvSt11align_val_t", passed_back=(-1, 1), alignment=1)
frees("free _Zd[la]Pvm?(St11align_val_t)?")
declare("realloc", is_raised=True, reallocates=True, keeps_pointers=True)
declare("memcpy memmove memset", is_raised=True)
declare("posix_memalign", defined_in="definitions.c")
inactive("malloc_usable_size", model="libc:block_size")

# Text and files.

DESCRIPTOR, FILE, OSTREAM, ISTREAM = Handle

prints("v?printf puts putchar perror", only_prints=True)
prints("v?fprintf", to=0, handle=FILE, only_prints=True)
prints("fputs f?putc", to=1, handle=FILE, only_prints=True)
prints("fwrite", to=3, handle=FILE, raw=0)
prints("v?dprintf", to=0, handle=DESCRIPTOR)
prints("p?write send", to=0, handle=DESCRIPTOR, raw=1)
prints(r"v?sn?printf strfrom[dfl] _ZSt8to_chars\w+", to=0)
prints("v?asprintf", to=0, allocates_text=True)
prints("gcvt", to=2)
prints(r"_ZNSo5writeE\w+", to=0, handle=OSTREAM, raw=1)
prints(r"_ZNSo(ls|9_M_insert|3put)\w+ _ZSt(ls|16__ostream_insert)\w+", to=0, handle=OSTREAM)

parses("scanf getchar")
parses("fscanf f?getc", from_=0, handle=FILE)
parses("fgets getline", from_=2, handle=FILE)
parses("getdelim", from_=3, handle=FILE)
parses("fread", from_=3, handle=FILE, raw=0)
parses("p?read recv", from_=0, handle=DESCRIPTOR, raw=1)
parses(r"sscanf ato(f|i|ll?) strto(d|f|ld|u?ll?) _ZSt10from_chars\w+", from_=0)
parses(r"_ZNSi4readE\w+", from_=0, handle=ISTREAM, raw=1)
parses(r"_ZNSi(rs|10_M_extract|3get|7getline|4peek)\w+", from_=0, handle=ISTREAM)
parses(r"_ZSt(rs|7getline|17__istream_extract)\w+", from_=0, handle=ISTREAM)

moves_text("st[rp]n?cpy strn?cat strn?dup strr?chr strstr strtok(_r)?")
moves_text(r"fmemopen open_memstream _ZNSt7__cxx111[89]basic_[io]?stringstream\w+EC[12]E\w+", opens_memory=True)
moves_text(r"_ZNK?St7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE\w+", is_string_member=True)
moves_text(r"_ZNK?S[oid]\w+ _ZNK?St7__cxx111[589]basic_[io]?string(stream|buf)\w+")
moves_text(r"_ZNK?St(8ios_base|9basic_ios|15basic_streambuf|13basic_filebuf|1[34]basic_[io]?fstream)\w+")
moves_text(r"_ZNK?St(12__basic_file|5ctype|6locale)\w+ _ZSt(4endl|4ends|5flush|2ws|9use_facet)\w+")
declare(r"\w*7complex\w*", moves_complex=True)

inactive("fflush", only_prints=True)
inactive("f(open|dopen|reopen|seeko?|tello?)(64)? tmpfile(64)? fclose rewind feof ferror clearerr fileno setv?buf")
inactive("open(64)? close pipe2? dup2? lseek(64)? fsync isatty mkstemp(64)? mkdir remove unlink rename")
inactive(r"strlen strn?cmp memcmp bcmp strerror __ctype_\w+_loc to(low|upp)er")
declare("open close read write send recv getline remove dup pipe", has_common_name=True)
declare(r"system popen fork exec[lv]\w* posix_spawnp? mmap(64)? v\w?scanf", reads_files=True)

STANDARD_STREAMS = ("stdin", "stdout", "stderr", "_ZSt3cin", "_ZSt4cout", "_ZSt4cerr", "_ZSt4clog")

# Time, chance and the process.

inactive(r"time clock clock_gettime gettimeofday timespec_get difftime omp_get_wtime _ZNK?St6chrono\w+")
inactive("(local|gm)time(_r)? strftime u?sleep nanosleep")
inactive("s?rand(om)? rand_r [sdlm]rand48 l?l?abs")
inactive("getp?pid getrusage sysconf getenv __errno_location pthread_(self|mutex_(try|un)?lock)")

# Leaving a function other than by a return, and entering one other than by a call.

inactive(r"__assert_fail abort exit _ZSt\d+__throw_\w+", stops_program=True)
inactive(r"_exit _Exit quick_exit _ZSt9terminatev _ZSt\d+__glibcxx_assert_\w+")
inactive(r"__cxa_(allocate_exception|free_exception|throw|rethrow|pure_virtual|guard_\w+)")
inactive(r"_ZNSt\d+\w+_(error|argument|of_range)[CD][12]E\w+")
inactive("__cxa_atexit", keeps_pointers=True)
declare("_?setjmp (__)?sigsetjmp getcontext vfork", returns_twice=True)
declare("pthread_(create|once) thrd_create call_once clone (make|swap|set)context raise", runs_other_code=True)
declare(r"n?ftw(64)? twalk dl\w+ _ZNSt6thread\w+ _ZNSt13__future_base\w+", runs_other_code=True)

# MPI.

exchanges("MPI_Send", "sent count type peer tag comm")
exchanges("MPI_Isend", "sent count type peer tag comm handle")
exchanges("MPI_Recv", "received count type source tag comm handle")
exchanges("MPI_Irecv", "received count type source tag comm handle")
exchanges("MPI_Sendrecv", "sent count type peer tag received count type source tag comm handle")
exchanges("MPI_Wait", "handle handle")
exchanges("MPI_Waitall", "count handle handle")
exchanges("MPI_Barrier", "comm")
exchanges("MPI_Bcast", "both count type root comm")
exchanges("MPI_Reduce", "sent? received count type op root comm")
exchanges("MPI_Allreduce", "sent? received count type op comm")
exchanges("MPI_Gather", "sent? count type received count type root comm")
exchanges("MPI_Scatter", "sent count type received count type root comm")
exchanges("MPI_Allgather", "sent? count type received count type comm")
inactive("MPI_(Comm_(rank|size)|Cart_(shift|coords|rank|get)|Get_(count|processor_name)|Type_size|Wtime|Wtick|Abort)")
declare(r"(MPI|PMPI|MPIX|enzyme_MPI)_\w+", model="libc:mpi_other")

# Our own run-time system.

inactive(r"enzyme\.(watch|arrays)_\w+", model="libc:no_flow")
inactive(r"enzyme\.(log|files?)_\w+")
