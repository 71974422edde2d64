"""What the functions of the C and C++ libraries do. To teach Enzyme a function, add a line here.

    inactive("getuid")                                       it has no part in a derivative
    math_rule("pow10", lambda d, x, out: d * out * ln(10))   with `pow10f` and `pow10l`, in both modes
    allocates("valloc", size=(0,), freed_by="free")          its blocks get shadows
    prints("fputws", to=1, handle=FILE)                      numbers may leave through it...
    parses("wcstod", from_=0)                                ...and come back
    declare("lfind", defined_in="library/definitions.c")     a definition in C is differentiated in its place
    declare("tfind", model="libc:tfind")                     it has handlers of its own, in `rules/llvm`

Names are regular expressions, separated by spaces. Where lines disagree, the first wins. `callees.py` defines the
words.
"""

from __future__ import annotations

from math import log as ln
from math import pi

from enzyme_mlir.interfaces.terms import Term, cos, equal, function, libm, log, sin, where
from enzyme_mlir.libc.callees import (
    Filled,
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


def digamma(x: Term) -> Term:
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


def _bessel_slope(name: str, n: Term, x: Term) -> Term:
    below, above = (libm(name)(function("arith.addi")(n, step), x) for step in (-1, 1))
    return (below - above) * 0.5


def _chosen(d: Term, x: Term, y: Term, out: Term) -> tuple[Term, Term]:
    """For a function that gives one of its arguments. A tie goes to `x`."""
    return where(equal(out, x), d, 0), where(equal(out, x), 0, d)


math_op("sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh")
math_op("exp exp2 expm1 log log2 log10 log1p sqrt cbrt erf erfc ceil floor round roundeven trunc")
math_op("atan2 copysign", arity=2)
math_op("fma", arity=3)
math_op("fabs", "math.absf")
math_op("rsqrt")
math_op("nearbyint rint", "math.roundeven")
math_op("pow", "math.powf", arity=2)
math_op("fmax", "arith.maxnumf", arity=2)
math_op("fmin", "arith.minnumf", arity=2)
math_op("fmaximum", "arith.maximumf", arity=2)
math_op("fminimum", "arith.minimumf", arity=2)
math_op("fmaximum_num", "arith.maxnumf", arity=2)
math_op("fminimum_num", "arith.minnumf", arity=2)
math_op("fmod", "arith.remf", arity=2)
math_rule("exp10", lambda d, x, out: d * (out * ln(10)))
math_rule("fdim", lambda d, x, y, out: (where(x > y, d, 0), where(x > y, -d, 0)))
math_rule("hypot", lambda d, x, y, out: tuple(where(equal(out, 0), 0, d * (side / out)) for side in (x, y)))
math_rule("lgamma", lambda d, x, out: d * digamma(x), sets_signgam=True)
math_rule("tgamma", lambda d, x, out: d * (out * digamma(x)))
math_rule("remainder", lambda d, x, y, out: (d, -d * nearest_integer((x - out) / y)))
math_rule("j0", lambda d, x, out: -d * libm("jn")(1, x))
math_rule("y0", lambda d, x, out: -d * libm("yn")(1, x))
math_rule("j1", lambda d, x, out: d * ((libm("jn")(0, x) - libm("jn")(2, x)) * 0.5))
math_rule("y1", lambda d, x, out: d * ((libm("yn")(0, x) - libm("yn")(2, x)) * 0.5))
math_rule("jn", lambda d, n, x, out: (None, d * _bessel_slope("jn", n, x)))
math_rule("yn", lambda d, n, x, out: (None, d * _bessel_slope("yn", n, x)))
math_rule("nextafter", lambda d, x, y, out: (d, None))
math_rule("nextup", lambda d, x, out: d)
math_rule("nextdown", lambda d, x, out: d)
math_rule("fmaxmag", _chosen)
math_rule("fminmag", _chosen)
math_steps("lrint llrint lround llround logb ilogb llogb")
math_raised("ldexp scalbn", is_pure=True)
math_raised("frexp modf sincos", is_pure=False)
declare("is(nan|inf)[fl]? __(isnan|isinf|finite|signbit|fpclassify|issignaling)[fl]?", model="libc:no_flow")
inactive("nan[fl]?", only_reads=True)
inactive("fegetround")
declare("(drem|significand|scalbln|nexttoward|remquo)[fl]? lgamma[fl]?_r", defined_in="library/definitions.c")
declare("c(exp|log|log10|sqrt|pow|a?(sin|cos|tan)h?)[fl]?", defined_in="library/complex.c", only_reads=True)
declare("c(real|imag|abs|arg|onj|proj)[fl]? __(mul|div)[sdx]c3", defined_in="library/complex.c")
declare(r"_ZNSt8__detail\d+__(cyl_bessel_[ij]|sph_bessel|riemann_zeta)I[fde]E\w+", amended_in="library/special.c")
declare(
    r"_ZNSt8__detail\d+__((assoc_)?laguerre|poly_legendre_p|sph_legendre)I[fde]E\w+", amended_in="library/special.c"
)

declare("__errno_location perror err warn", reads_errno=True)
declare(r"fesetround fesetenv feupdateenv fesetmode llvm\.x86\.sse\.ldmxcsr llvm\.set\.rounding", sets_rounding=True)
declare(r"(llvm\.)?(l?l?rint|nearbyint)([fl]|\..*)?", follows_rounding=True)
declare("fetestexcept fegetexceptflag", reads_exception_flags=True)

# Memory. `_Znwm` is `new`, `_Znam` is `new[]`, `_ZdlPv` is `delete` and `_ZdaPv` is `delete[]`.

_ALIGNED, _NOTHROW = "St11align_val_t", "(RKSt9nothrow_t)?"

allocates("malloc", size=(0,), freed_by="free")
allocates("calloc", size=(0, 1), freed_by="free", clears=True)
allocates("aligned_alloc", size=(1,), freed_by="free", alignment=0)
allocates("memalign", size=(1,), freed_by="free", alignment=0)
for _new, _delete in (("_Znwm", "_ZdlPv"), ("_Znam", "_ZdaPv")):
    allocates(_new + _NOTHROW, size=(0,), freed_by=_delete)
    allocates(_new + _ALIGNED + _NOTHROW, size=(0,), freed_by=_delete + _ALIGNED, passed_back=(-1, 1), alignment=1)
frees(f"free _Zd[la]Pvm?({_ALIGNED})?{_NOTHROW}")
declare("realloc", is_raised=True, reallocates=True, keeps_pointers=True)
declare(r"memcpy memmove memset __mem(cpy|move|set)_chk __ubsan_handle_\w+", is_raised=True)
declare("posix_memalign reallocarray", defined_in="library/definitions.c")
declare("(explicit_)?bzero bcopy mempcpy", defined_in="library/definitions.c")
declare("qsort bsearch", defined_in="library/definitions.c", comparison=2)
declare("qsort_r", defined_in="library/definitions.c", comparison=3)
inactive("malloc_usable_size", model="libc:block_size")

# The containers and classes of C++.

declare(r"_ZSt\d+_Rb_tree_(..crement|insert_and_rebalance|rebalance_for_erase)\w+", defined_in="library/containers.c")
declare(r"_ZNSt8__detail15_List_node_base\w+", defined_in="library/containers.c")
declare(r"_ZNK?St\w+9_M_valptrEv", returns_payload=True)
inactive(r"_ZSt\d+_(Fnv_h|H)ash_bytes\w+ _ZNKSt4hashIeEclEe _ZNSt19_Sp_make_shared_tag5_S_eq\w+", only_reads=True)
inactive(r"_ZNKSt8__detail20_Prime_rehash_policy\w+ _ZNSaI[cw]E[CD][12]E\w+")
inactive(r"_ZNSt6gslice8_IndexerC[12]E\w+", keeps_pointers=True)
declare("__dynamic_cast", defined_in="library/definitions.c", only_reads=True)

# Text and files.

DESCRIPTOR, FILE, OSTREAM, ISTREAM, _ = Handle

prints("v?w?printf puts putw?char perror v?warnx? syslog", only_prints=True)
prints("v?fw?printf", to=0, handle=FILE, only_prints=True)
prints("fputw?s f?putw?c", to=1, handle=FILE, only_prints=True)
prints("fwrite", to=3, handle=FILE, raw=0)
prints("v?dprintf", to=0, handle=DESCRIPTOR)
prints("p?write send", to=0, handle=DESCRIPTOR, raw=1)
prints(r"v?s[nw]?printf strfrom[dfl] _ZSt8to_chars\w+", to=0)
prints("v?asprintf", to=0, allocates_text=True)
prints("gcvt", to=2)
prints("ungetc", to=1, handle=FILE)
prints(r"_ZNSo5writeE\w+", to=0, handle=OSTREAM, raw=1)
prints(r"_ZNSo(ls|9_M_insert|3put)\w+ _ZSt(ls|16__ostream_insert)\w+", to=0, handle=OSTREAM)

parses("scanf getchar")
parses("__fgets(_unlocked)?_chk", from_=3, handle=FILE)
parses("__fread(_unlocked)?_chk", from_=4, handle=FILE, raw=0)
parses("fscanf f?getc", from_=0, handle=FILE)
parses("fgets getline", from_=2, handle=FILE)
parses("getdelim", from_=3, handle=FILE)
parses("fread", from_=3, handle=FILE, raw=0)
parses("p?read recv", from_=0, handle=DESCRIPTOR, raw=1)
parses(r"sw?scanf ato(f|i|ll?) (str|wcs)to(d|f|ld|u?ll?|[iu]max)(_l)? _ZSt10from_chars\w+", from_=0)
parses(r"_ZNSi4readE\w+", from_=0, handle=ISTREAM, raw=1)
parses(r"_ZNSi(rs|10_M_extract|3get|7getline|4peek)\w+", from_=0, handle=ISTREAM)
parses(r"_ZSt(rs|7getline|17__istream_extract)\w+", from_=0, handle=ISTREAM)

moves_text("st[rp]n?cpy strn?cat strn?dup strr?chr str(case)?str strtok(_r)? strsep strpbrk memr?chr")
moves_text("(__xpg_)?basename dirname realpath getcwd (__xpg_)?strerror_r __cxa_demangle")
moves_text(r"fmemopen open_memstream _ZNSt(7__cxx11)?1[89]basic_[io]?stringstream\w+EC[12]E\w+", opens_memory=True)
moves_text(r"_ZNK?St7__cxx1112basic_stringI[cw]St11char_traitsI[cw]ESaI[cw]EE\w+", is_string_member=True)
moves_text("_ZNSt7__cxx119to_stringE[ijlmxy]", is_string_member=True)
moves_text(r"_ZNK?Ss\w+", is_string_member=True)  # With `_GLIBCXX_USE_CXX11_ABI=0`.
moves_text(r"_ZStplI[cw]St11char_traits\w+ _ZSt9has_facet\w+")
moves_text(r"_ZNK?S[oid]\w+ _ZNK?St(7__cxx11)?1[589]basic_[io]?string(stream|buf)\w+")
moves_text(r"_ZNK?St(8ios_base|9basic_ios|15basic_streambuf|13basic_filebuf|1[34]basic_[io]?fstream)\w+")
moves_text(r"_ZNK?St(12__basic_file|5ctype|6locale)\w+ _ZSt(4endl|4ends|5flush|2ws|9use_facet)\w+")
moves_text(r"_ZNK?St10filesystem\w+ _ZNK?St7__cxx11(7collate|8numpunct)\w+")
declare(r"\w*7complex\w*", moves_complex=True)

inactive("fflush", only_prints=True)
inactive("f(open|dopen|reopen|seeko?|tello?)(64)? tmpfile(64)? fclose rewind feof ferror clearerr fileno setv?buf")
inactive("open(64)? close pipe2? dup2? lseek(64)? fsync isatty mkstemp(64)? mkdir remove unlink rename")
inactive("f[gs]etpos(64)? setlinebuf f(un)?lockfile ftruncate(64)? [fl]?stat(64)? access chdir rmdir")
inactive("(str|wcs)n?(len|cmp) strn?casecmp strcoll strc?spn memcmp bcmp", only_reads=True)
inactive("to(low|upp)er is(alnum|alpha|blank|cntrl|x?digit|graph|lower|print|punct|space|upper)", only_reads=True)
inactive(r"strerror __ctype_\w+_loc setlocale localeconv")
declare("open close read write send recv getline remove dup pipe", has_common_name=True)
declare("[fl]?stat access div times v?(warn|err)x? basename dirname", has_common_name=True)
declare(r"system popen fork exec[lv]\w* posix_spawnp? mmap(64)? v\w?scanf", reads_files=True)

STANDARD_STREAMS = ("stdin", "stdout", "stderr", "_ZSt3cin", "_ZSt4cout", "_ZSt4cerr", "_ZSt4clog")
"""The globals of C and C++ that stand for the terminal."""

# Time, chance and the process.

inactive(r"time clock clock_gettime gettimeofday timespec_get difftime _ZNK?St6chrono\w+")
inactive("(local|gm)time(_r)? (asc|c)time(_r)? mktime timegm strftime times clock_getres")
inactive("u?sleep (clock_)?nanosleep sched_yield")
inactive(r"s?rand(om)? rand_r [sdelnmj]rand48 [slnmj]rand48_r seed48 arc4random(_uniform)? _ZNK?St13random_device\w+")
inactive("l?l?abs imaxabs l?l?div", only_reads=True)
inactive("getp?pid gete?[ug]id gethostname getrusage getrlimit sysconf getpagesize get_nprocs __errno_location")
inactive("(secure_)?getenv (un)?setenv _ZNSt6thread20hardware_concurrencyEv")
inactive(r"_ZNSt18condition_variable\w+ pthread_cond_\w+ _ZNSt11this_thread\w+")
inactive(r"pthread_(self|equal) pthread_(mutex|mutexattr|rwlock|spin)_\w+ mtx_(init|destroy|(try|un)?lock)")

# Leaving a function other than by a return, and entering one other than by a call.

inactive(r"__assert_fail abort exit _ZSt\d+__throw_\w+", stops_program=True)
inactive(r"_exit _Exit quick_exit _ZSt9terminatev _ZSt\d+__glibcxx_assert_\w+")
inactive(r"__cxa_(allocate_exception|free_exception|throw|rethrow|pure_virtual|guard_\w+)")
inactive(r"_ZNSt\d+\w+_(error|argument|of_range)[CD][12]E\w+")
inactive("__cxa_(bad_cast|bad_typeid|deleted_virtual|throw_bad_array_new_length)", stops_program=True)
inactive("__(stack_)?chk_fail v?errx?", stops_program=True)
inactive(r"_ZNK?St\d+(exception|bad_\w+|\w+_error)(D[012]|4what)Ev _ZSt\d+uncaught_exceptions?v")
inactive(r"_ZN?St(3_V2)?\d+\w+_categoryE?v _ZNK?St(3_V214error_category|10error_code|16nested_exception)\w+")
inactive(r"_ZNSt\d+\w+_erroraSE\w+")
inactive(r"__cxa_(begin_catch|get_exception_ptr) _ZSt\d+(current|rethrow)_exception\w+ _ZNK?St15__exception_ptr\w+")
inactive(r"_ZNKSt8ios_base7failure\w+whatEv")
inactive("(__cxa_(thread_)?)?atexit at_quick_exit", keeps_pointers=True)
declare("_?setjmp (__)?sigsetjmp getcontext vfork", returns_twice=True)
declare("pthread_(create|once) thrd_create call_once clone (make|swap|set)context raise", runs_other_code=True)
declare(r"n?ftw(64)? twalk dl\w+ _ZNSt6thread\w+ _ZNSt13__future_base\w+", runs_other_code=True)

# What a step does about these calls when it is replayed from a checkpoint.

declare(r"difftime __errno_location __ctype_\w+_loc malloc_usable_size (secure_)?getenv", is_repeatable=True)
declare(r"_ZNKSt8__detail20_Prime_rehash_policy\w+", is_repeatable=True, fills=Filled(0, 16))
declare(r"__cxa_(allocate_exception|free_exception|throw|rethrow|pure_virtual) _ZSt9terminatev", is_repeatable=True)
declare(r"_ZNSt\d+\w+_(error|argument|of_range)[CD][12]E\w+ _ZSt\d+__glibcxx_assert_\w+", is_repeatable=True)
declare(r"enzyme\.(echo\..*|defer|undefer|(watch|arrays|container)_\w+)", is_repeatable=True)
declare("f(open|seeko?|tello?)(64)? fclose rewind feof ferror clearerr fileno open(64)? mkdir", spares_arguments=True)
declare(r"remove unlink rename nanosleep __cxa_atexit pthread_mutex_\w+ _ZNSaI[cw]E[CD][12]E\w+", spares_arguments=True)
declare(r"_ZNSt8ios_base4Init\w+ _ZNK?St\d+(exception|bad_\w+|\w+_error)(D[012]|4what)Ev", spares_arguments=True)
declare(r"enzyme\.catch_\w+", catches_exceptions=True, spares_arguments=True)
declare("rand_r", fills=Filled(0, 4))
declare("[enj]rand48", fills=Filled(0, 6))
declare(r"time __cxa_guard_\w+", fills=Filled(0, 8))
declare("gettimeofday timespec_get", fills=Filled(0, 16))
declare(r"_ZNKSt7__cxx1112basic_stringIc\w+4copyE\w+", fills=Filled(1, size_argument=2))
declare("clock_gettime", fills=Filled(1, 16))
declare("(__)?v?snprintf(_chk)? strftime", fills=Filled(0, size_argument=1))

# OpenMP. Fortran's names may end in an underscore.

inactive(r"omp_get_(thread_num|num_threads|max_threads|num_procs|thread_limit|dynamic|nested|wtime|wtick)_?")
inactive(r"omp_get_((active_)?level|max_active_levels|ancestor_thread_num|team_size|schedule)_? omp_in_parallel_?")
inactive(r"omp_set_(num_threads|dynamic|nested|max_active_levels|schedule)_?")
inactive(r"omp_(init|destroy|set|unset|test)_(nest_)?lock(_with_hint)?_? enzyme\.omp_\w+", spares_arguments=True)
declare(r"enzyme\.omp_(lock|unlock|alone)", is_repeatable=True)
declare(r"enzyme\.omp_lock omp_(set|test)_(nest_)?lock_? pthread_(mutex|spin)_(try)?lock mtx_(try)?lock", locks=1)
declare(r"enzyme\.omp_unlock omp_unset_(nest_)?lock_? pthread_(mutex|spin)_unlock mtx_unlock", locks=-1)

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

declare(r"enzyme\.journal_(note|note_both|fresh)", is_of_one_thread=False)
declare(r"enzyme\.(journal|log|container|lasting|arrays|files?|catch)_\w+ enzyme_MPI_\w+", is_of_one_thread=True)
inactive(r"enzyme\.arrays_pair", model="libc:pair")
inactive(r"enzyme\.container_(pair|made|expect)", model="libc:container")
inactive(r"enzyme\.(watch|arrays|lasting|container)_\w+", model="libc:no_flow")
declare(r"enzyme\.(constant[fl]?|element)", is_raised=True)
inactive(r"enzyme\.(catch|log|files?)_\w+")
declare("enzyme_cuda_sync_warp", model="libc:sync_warp")
declare(r"enzyme\.journal_begin", model="journal:begin")
declare(r"enzyme\.journal_end", model="journal:end")
declare(r"enzyme\.journal_block", model="journal:block", keeps_pointers=True)
declare(r"enzyme\.journal_free", model="journal:free", keeps_pointers=True)
declare(r"enzyme\.journal_shadow", model="journal:shadow")
declare(r"enzyme\.journal_note", model="libc:no_flow")
declare(r"enzyme\.journal_(note_both|fresh)", model="journal:both")
declare(r"enzyme\.journal_outcome", model="journal:outcome")
declare(r"enzyme\.journal_\w+", model="journal:state")
