"""Active data that leaves our sight is an error at the user's line. What must keep working is in `programs/`."""

import pytest

from enzyme_mlir.cli.cc import run as enzyme_cc

C = """#include <enzyme.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
typedef struct { double *cells; long count; } Box;
double total(const Box *), fetch(void), *same(double *), by_address(uintptr_t), shared;
void fill(Box **), advance(void), bind(double *), run(void (*)(void));
static double secret, *pointer;
static void twice(void) { secret *= 2; }
static void *worker(void *unused) { return twice(), unused; }
"""
CXX = """#include <enzyme.h>
#include <mutex>
#include <sstream>
#include <string>
static double secret;
"""
NO_BODY, AS_TEXT = "has no body", "may be read back"


def refusal(prelude, body, name, tmp_path, capsys):
    source = tmp_path / name
    request = "void user(double *x, double *dx) { __enzyme_autodiff((void *)f, x, dx); }"
    source.write_text(f"{prelude}double f(double *x) {{ {body} }}\n{request}")
    assert enzyme_cc(["-S", "-O2", "-w", str(source), "-o", str(tmp_path / "user.s")]) == 1
    printed = capsys.readouterr().err
    assert f"{name}:{prelude.count(chr(10)) + 1}:" in printed
    return printed


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("double y = *x * *x; Box box = {&y, 1}; return total(&box);", NO_BODY),
        ("double y = *x; Box box = {&y, 1}, *outer = &box; fill(&outer); return y;", NO_BODY),
        ("double y = 0; *same(&y) = *x; return y;", NO_BODY),
        ("double y; bind(&y); y = *x; return fetch();", NO_BODY),
        ("double y = *x; return by_address((uintptr_t)&y);", "pointer through an integer"),
        ("shared = *x; advance(); return shared;", "in the global 'shared'"),
        ("secret = *x; run(twice); return secret;", "in the global 'secret'"),
        ("pthread_t t; secret = *x; pthread_create(&t, 0, worker, 0); pthread_join(t, 0); return secret;", "'secret'"),
        ('char text[40]; sprintf(text, "%.17g", *x); return atof(text);', AS_TEXT),
        (
            'char a[40], b[50] = ""; sprintf(a, "%a", *x); strcat(b, a); double y; sscanf(b, "%lf", &y); return y;',
            AS_TEXT,
        ),
        ('FILE *file = fopen("in", "w"); fwrite(x, 8, 1, file); fclose(file); return fetch();', AS_TEXT),
        ("float y = *x; long word = *(long *)&y; return *(float *)&word;", "reads past the end of 'y'"),
        ("double y __attribute__((enzyme_inactive)) = *x; return y;", "not for parameters, locals or members"),
        ("struct __attribute__((enzyme_inactive)) S { double y; } s = {*x}; return s.y;", "a type cannot have"),
    ],
)
def test_in_c(body, message, tmp_path, capsys):
    assert message in refusal(C, body, "user.c", tmp_path, capsys)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("std::stringstream text; text << *x; double y; text >> y; return y;", AS_TEXT),
        ("std::ostringstream text; text << *x; return std::stod(text.str());", AS_TEXT),
        ("return std::stod(std::to_string(*x));", NO_BODY),
        ("std::once_flag once; std::call_once(once, [&] { secret = *x * *x; }); return secret;", NO_BODY),
    ],
)
def test_in_cxx(body, message, tmp_path, capsys):
    assert message in refusal(CXX, body, "user.cpp", tmp_path, capsys)
