"""Misuse is an error at the user's line, and a dropped gradient is a warning."""

import re
import subprocess
from pathlib import Path

import pytest

from enzyme_mlir.cli.cc import run as enzyme_cc

PRELUDE = """
typedef struct { double a, b; } Pair;
extern int enzyme_dup, enzyme_out, enzyme_const, enzyme_active, enzyme_width, enzyme_dupv, enzyme_byref;
extern int enzyme_allocated, enzyme_tape, enzyme_primal_return, enzyme_dup_return, enzyme_noret;
double __enzyme_autodiff(void *, ...), __enzyme_fwddiff(void *, ...), __enzyme_reverse(void *, ...);
double __enzyme_augmentfwd(void *, ...), __enzyme_batch(void *, ...), __enzyme_error_estimate(void *, ...);
void __enzyme_autodiff_void(void *, ...), __enzyme_set_checkpointing(long, long), *__enzyme_todense(void *, ...);
double (*__enzyme_truncate_op_func(void *, ...))(double), __enzyme_truncate_mem_value(int, ...);
void *memcpy(void *, const void *, unsigned long);
int __enzyme_autodiff_int(void *, ...);
double elsewhere(double), x, dx, *kept; int n;
static double sq(double x) { return x * x; }
typedef struct { double a, b, c; } Triple;
typedef struct {} Empty;
typedef union { double weight; long count; } Either;
static double weight(Either e) { return e.weight; }
static Either either(double x) { return (Either){x}; }
static double first(Pair p) { return p.a; }
static double after(Empty nothing, double x) { return x; }
static double mul(double x, double y) { return x * y; }
static float sqf(float x) { return x * x; }
static double step(double *x) { return *x *= *x; }
typedef union { double d; long l; } Word;
__attribute__((noinline)) static long bits(double x) { return (Word){.d = x}.l; }
__attribute__((noinline)) static double real(long l) { return (Word){.l = l}.d; }
"""
LINE = PRELUDE.count("\n") + 1


def compile_line(text, tmp_path, capsys, name="user.c", quiet=True):
    (tmp_path / name).write_text(PRELUDE + text)
    status = enzyme_cc(
        ["-S", "-w" if quiet else "-Wno-everything", str(tmp_path / name), "-o", str(tmp_path / "user.s")]
    )
    first, *rest = capsys.readouterr().err.splitlines() or [""]
    assert Path(tmp_path, "user.s").exists() == (status == 0)
    assert f"{name}:{LINE}:" in first
    return status, "\n".join([first, *rest])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("__enzyme_autodiff(elsewhere, x)", "'elsewhere', which has no body"),
        ("__enzyme_autodiff(kept, x)", "the function is not known at compile time"),
        ("__enzyme_autodiff(sq, enzyme_active, x)", "unknown marker 'enzyme_active'"),
        ("__enzyme_autodiff(mul, x)", "too few arguments: argument 2 of 'mul' is missing"),
        ("__enzyme_autodiff(sq, x, 1.0)", "too many arguments"),
        ("__enzyme_autodiff(step, &x)", "the shadow of argument 1 of 'step' is missing"),
        ("__enzyme_fwddiff(mul, enzyme_dup, x, enzyme_const, x)", "enzyme_const cannot stand where the shadow"),
        ("__enzyme_autodiff(sq, 3)", "argument 1 of 'sq' must be double, not int"),
        ("__enzyme_autodiff(sqf, 3.0f)", "declare an exact prototype"),
        ("__enzyme_fwddiff(step, &x, dx)", "the shadow of argument 1 of 'step' must be a pointer, not double"),
        ("__enzyme_reverse(sq, x, 1, kept)", "the cotangent must be double, not int"),
        ("__enzyme_autodiff_int(sq, x)", "it yields {double}, but is declared to return int"),
        ("__enzyme_fwddiff(sq, enzyme_width, 1, enzyme_width, 1, x, dx)", "enzyme_width is given more than once"),
        ("__enzyme_fwddiff(sq, enzyme_width, n, x, dx)", "must be an integer constant"),
        ("__enzyme_fwddiff(sq, enzyme_width, 0, x)", "the width must be from 1"),
        ("__enzyme_fwddiff(sq, enzyme_out, x)", "cannot be enzyme_out in forward mode"),
        ("__enzyme_autodiff(step, enzyme_out, &x)", "is a pointer, and cannot be enzyme_out"),
        ("__enzyme_augmentfwd(sq, enzyme_allocated, 4, enzyme_tape, kept, x)", "the tape needs 8 bytes"),
        ("__enzyme_augmentfwd(sq, enzyme_primal_return, x)", "not for split mode"),
        ("__enzyme_fwddiff(step, enzyme_dupv, 8.0, &x, &dx)", "the stride of argument 1 of 'step' must be an integer"),
        ("__enzyme_fwddiff(sq, enzyme_dupv, 8, x, &dx)", "so it must be a pointer"),
        ("__enzyme_autodiff(sq, enzyme_byref, 4, &x)", "enzyme_byref says 4 bytes"),
        ("__enzyme_autodiff(weight, (Either){1})", "argument 1 of 'weight' has a float in the bits of an integer"),
        ("__enzyme_autodiff(either, x)", "the result has a float in the bits of an integer"),
        ("__enzyme_autodiff(step, &x, (float[2]){0})", "points to float, but its primal to double"),
        (
            "__enzyme_fwddiff(first, (Pair){1, 2}, (Triple){1})",
            "must be {double, double}, not {double, double, double}",
        ),
        ("__enzyme_autodiff(first, (Either){1}, x)", "must be {double, double}, not {long, double}"),
        ("__enzyme_autodiff(after, enzyme_const, (Empty){}, x)", "or for the empty struct before it"),
        ("__enzyme_autodiff(sq, enzyme_noret, enzyme_primal_return, x)", "the value that enzyme_noret leaves out"),
        ("__enzyme_batch(sq, enzyme_dup, x)", "enzyme_dup cannot stand"),
        ("__enzyme_truncate_op_func(sq, 32, 64)(x)", "cannot truncate between these formats"),
        ("__enzyme_truncate_op_func(sq, 64, n)(x)", "two or three integer constants"),
        ("__enzyme_truncate_op_func(elsewhere, 64, 32)(x)", "defined in this source"),
        ("__enzyme_truncate_mem_value(n, 64, 32)", "take and return a float of 64 bits"),
        ("*(double *)__enzyme_todense(sq, sq)", "'sq' must have the type value (long offset, extra...)"),
        ("(long)__enzyme_autodiff + __enzyme_autodiff(sq, x)", "'__enzyme_autodiff' has no address"),
    ],
)
def test_a_wrong_call(call, message, tmp_path, capsys):
    status, printed = compile_line(f"double user(void) {{ return {call}; }}", tmp_path, capsys)
    assert status == 1 and message in printed


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return elsewhere(*a);", "'elsewhere' has no body, and may touch active data"),
        ("x = *a; return elsewhere(0);", "'elsewhere' has no body, and may touch active data"),
        ("static _Atomic double t; t = 1; t *= *a; return t;", "no derivative rule"),
        ("extern int signgam; return signgam * *a;", "uses 'signgam'"),
        ("int fesetround(int); fesetround(0x800); return *a;", "changes the rounding mode"),
        ("int fetestexcept(int); return fetestexcept(1) * *a;", "reads the floating-point exception flags"),
        ("static void *to[] = {&&y, &&z}; goto *to[n]; y: return *a; z: return 0;", "use a switch"),
        ("Pair twist(Pair); return twist((Pair){*a, 1}).b;", "passes active data in a struct"),
        ("int setjmp(void *); return setjmp(b) ? 0 : *a;", "returns twice"),
        ("*kept = *a; elsewhere(0); return *kept;", "'elsewhere' has no body"),
        ("__enzyme_set_checkpointing(1, 4); return *a;", "must be in the body of a loop"),
        ("return __enzyme_autodiff(f, a, a, b, b, v, v, w, w);", "leads back to this request"),
    ],
)
def test_what_has_no_derivative(body, message, tmp_path, capsys):
    status, printed = compile_body(body, tmp_path, capsys)
    assert status == 1 and message in printed


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("memcpy(v, w, n); return 0;", "cannot tell what"),
        ("for (int i = 0; i < n; i++) ((char *)v)[i] = ((char *)w)[i]; return 0;", "as an integer"),
        ("union { double d; long l; } u = {*a}; u.l >>= 1; return u.d;", "no derivative rule"),
        ("long bits; memcpy(&bits, v, 8); bits++; double y; memcpy(&y, &bits, 8); return y;", "no derivative rule"),
        ("long bits = *(long *)a + 1; memcpy(b, &bits, 8); return *a + *b;", "no derivative rule"),
        ("static long t[4], u[4]; t[n] = bits(*a); u[n] = t[1]; return real(u[2]);", "as an integer"),
        ("static double s[2], *const rows[] = {s, s + 1}; *s = *a; return *rows[n];", "'rows' of 'f' needs a shadow"),
        ("*b = *a; elsewhere(0); return *b;", "whose size is unknown"),
        ("return *(double *)*(long *)v;", "made from an integer"),
    ],
)
def test_what_must_be_recorded_draws_a_remark(body, message, tmp_path, capsys):
    status, printed = compile_body(body, tmp_path, capsys)
    assert status == 0 and "remark: the derivative of 'f' is recorded" in printed and message in printed


def compile_body(body, tmp_path, capsys):
    function = f"double f(double *a, double *b, void *v, void *w) {{ {body} }}"
    request = (
        "void user(void **p) { __enzyme_autodiff_void(f, p[0], p[1], enzyme_const, p[2], p[3], p[4], p[5], p[6]); }"
    )
    return compile_line(function + request, tmp_path, capsys, quiet=False)


def test_a_gradient_rule_must_return_the_value_of_a_function_that_writes(tmp_path, capsys):
    text = "void first_half(double *x, double *dx) {} void second_half(double *x, double *dx, double seed) {}"
    text += "void *__enzyme_register_gradient[] = {step, first_half, second_half};"
    text += "double f(double *x) { return step(x); } void user(void) { __enzyme_autodiff_void(f, &x, &dx); }"
    status, printed = compile_line(text, tmp_path, capsys)
    assert status == 1 and "returns no value, and the function writes memory" in printed


def test_no_error_estimate_through_a_rule(tmp_path, capsys):
    text = "Pair rule(double x, double dx) { return (Pair){x, dx}; } void *__enzyme_register_derivative[] = {sq, rule};"
    text += "double f(double x) { return sq(x); } double user(void) { return __enzyme_error_estimate(f, x, dx); }"
    status, printed = compile_line(text, tmp_path, capsys)
    assert status == 1 and "cannot estimate the rounding error of a function that has a registered rule" in printed


@pytest.mark.parametrize(
    ("registration", "message"),
    [
        ("__enzyme_register_derivative[] = {sq}", "must be initialised with {function, function}"),
        ("__enzyme_register_derivative[] = {sq, mul}", "must take (double, double) and return {double, double}"),
        ('__enzyme_function_like[] = {sq, "lug"}', "'lug' is not a math function"),
        ('__enzyme_function_like[] = {sq, "pow"}', "does not have the type of 'pow'"),
        ('__enzyme_allocation_like[] = {sq, (void *)3, "-1", step}', "no such argument"),
    ],
)
def test_a_wrong_registration(registration, message, tmp_path, capsys):
    text = f"void *{registration};\ndouble user(void) {{ return __enzyme_fwddiff(sq, x, dx); }}"
    status, printed = compile_line(text, tmp_path, capsys)
    assert status == 1 and message in printed


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("__enzyme_autodiff(sq, enzyme_dup, x, dx)", "its gradient is lost"),
        ("__enzyme_autodiff(step, &x, &n)", "points to int, but its primal to double"),
        ("__enzyme_autodiff(mul, x, dx)", "the rest is dropped"),
        ("__enzyme_autodiff_void(sq, x)", "are dropped"),
        ("__enzyme_autodiff(sq, enzyme_dup_return, x)", "has no cotangent"),
    ],
)
def test_a_dropped_gradient(call, message, tmp_path, capsys):
    status, printed = compile_line(f"void user(void) {{ {call}; }}", tmp_path, capsys)
    assert status == 0 and "warning" in printed and message in printed


@pytest.mark.parametrize(
    ("subject", "arguments", "message"),
    [
        ("sq", "x, dx, kept", "must take (double) and return {a pointer, double}"),
        ("step", "&x, &dx, kept", "must take numbers"),
    ],
)
def test_a_split_rule_is_checked(subject, arguments, message, tmp_path, capsys):
    rule = f"void *__enzyme_register_splitderivative[] = {{{subject}, mul, mul}};"
    user = f"double __enzyme_fwdsplit(void *, ...); void user() {{ x = __enzyme_fwdsplit({subject}, {arguments}); }}"
    status, messages = compile_line(rule + user, tmp_path, capsys)
    assert status == 1
    assert message in messages


def test_a_list_of_arguments_that_goes_out_of_sight(tmp_path, capsys):
    text = "double hidden(__builtin_va_list); "
    text += "double sum(int n, ...) { __builtin_va_list list; __builtin_va_start(list, n); return hidden(list); } "
    text += "double f(double x) { return sum(1, x); } double user(void) { return __enzyme_autodiff(f, x); }"
    status, printed = compile_line(text, tmp_path, capsys)
    assert status == 1 and "its va_list goes into a library" in printed


def test_a_shadow_table_with_other_keys_stops_the_program(tmp_path):
    (tmp_path / "f.cpp").write_text("""#include <enzyme.h>
        #include <unordered_map>
        using Table = std::unordered_map<int, double>;
        double first(Table &table) { return table.begin()->second; }
        int main() { Table a{{1, 2}}, b{{2, 0}}; __enzyme_autodiff<void>((void *)first, &a, &b); }""")
    assert enzyme_cc([str(tmp_path / "f.cpp"), "-o", str(tmp_path / "f")]) == 0
    done = subprocess.run([tmp_path / "f"], capture_output=True, text=True, check=False)
    assert done.returncode != 0
    assert re.search(r"f\.cpp:5:\d+: error: the shadow of .* holds a hash table whose nodes do not match", done.stderr)
