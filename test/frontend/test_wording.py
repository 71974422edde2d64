"""What a C or C++ programmer reads is in their own words, and starts at their own line."""

import ast
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir.cli.cc import run as enzyme_cc
from enzyme_mlir.frontend.clang.wording.names import source_name
from enzyme_mlir.frontend.clang.wording.phrases import in_c_words
from harness.wording import foreign_words

PACKAGE = Path(em.__file__).parent
REACHED_FROM_C = ("autodiff", "guards", "raising", "rules/llvm", "rules/checkpointing", "frontend/clang/markers")


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("step.raised", "step"),
        ("_ZL4rootd.caught.raised", "root"),
        ("_ZNKSt6vectorIdSaIdEE2atEm", "std::vector::at"),
        ("_ZSt3maxIdERKT_S2_S2_", "std::max"),
        ("_ZN12_GLOBAL__N_14MeshltERKS0_", "Mesh::operator<"),
        ("_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEixEm", "std::string::operator[]"),
        ("_ZZ4mainENK3$_0clEd", "main::lambda"),
        ("_ZNKSt8functionIFddEEclEd", "std::function::operator()"),
        ("_Znwm", "operator new"),
        ("_Zonk", "_Zonk"),
    ],
)
def test_names(symbol, name):
    assert source_name(symbol) == name


def texts_of_refusals(path):
    """The strings in each call that makes an error, and in each message or hint that is set up for one."""
    for node in ast.walk(ast.parse(path.read_text())):
        made = node.func if isinstance(node, ast.Call) else node.targets[0] if isinstance(node, ast.Assign) else None
        if made and re.search(
            r"(Error|error|Note|refus\w+|message|hint|what|unsupported|no_shadow)$", ast.unparse(made)
        ):
            strings = (each.value for each in ast.walk(node) if isinstance(each, ast.Constant))
            yield from (text for text in strings if isinstance(text, str) and " " in text)


def test_every_refusal_that_c_can_reach_is_restated():
    paths = [path for folder in REACHED_FROM_C for path in (PACKAGE / folder).rglob("*.py")]
    texts = {text for path in paths for text in texts_of_refusals(path)}
    assert len(texts) > 100
    assert not {text: found for text in texts if (found := foreign_words(in_c_words(text)))}


def refusal(source, tmp_path, capsys):
    (tmp_path / "user.cpp").write_text(source)
    assert enzyme_cc(["-O1", "-S", str(tmp_path / "user.cpp"), "-o", str(tmp_path / "user.s")]) == 1
    printed = capsys.readouterr().err
    assert not foreign_words(printed)
    return printed.splitlines()


def test_the_users_line_comes_first_and_then_the_library(tmp_path, capsys):
    source = """#include <enzyme.h>
        #include <numeric>
        namespace geo { struct Length { double metres; }; Length operator+(Length, Length); }
        double total(int n, geo::Length *parts) {
          return std::accumulate(parts, parts + n, geo::Length{0}).metres;
        }
        void user(geo::Length *x, geo::Length *dx) { __enzyme_autodiff<void>((void *)total, 3, x, dx); }"""
    first, call, cause, why, *rest = refusal(source, tmp_path, capsys)
    assert "user.cpp:5:" in first and "'geo::operator+' has no body" in first
    assert "user.cpp:5:" in call and "this calls 'std::accumulate'" in call
    assert "stl_numeric.h" in cause and "argument 'parts' of 'total'" in why
    assert "user.cpp:7:" in rest[-2] and "__attribute__((enzyme_inactive))" in rest[-1]


def test_a_static_local(tmp_path, capsys):
    source = """#include <enzyme.h>
        void flush();
        double step(double x) { static double work; work = x; flush(); return work; }
        double (*elsewhere)(double) = step;
        double user(double x) { return __enzyme_autodiff<double>((void *)step, x); }"""
    first, *_ = refusal(source, tmp_path, capsys)
    assert "'flush' has no body" in first and "the static variable 'work' of 'step'" in first


def test_a_stop_at_run_time_names_the_argument(tmp_path):
    (tmp_path / "user.c").write_text(
        """#include <enzyme.h>
        typedef struct { double a, b; } Pair;
        double f(Pair p, double *x) { return p.a * *x; }
        double x[2];
        int main(int n, char **_) { __enzyme_autodiff(f, enzyme_const, (Pair){1, 2}, x + 1, x + n); }"""
    )
    assert enzyme_cc([str(tmp_path / "user.c"), "-w", "-o", str(tmp_path / "user")]) == 0
    done = subprocess.run([tmp_path / "user"], capture_output=True, text=True, timeout=60, check=False)
    assert "the shadow of argument 'x' is the memory of argument 'x'" in done.stderr


def test_from_python(tmp_path):
    (tmp_path / "user.c").write_text(
        """int calls;
        double f(const double *x, int n) { calls++; return x[0] * x[1] * calls; }
        double g(double x) { return __builtin_sqrt(x); }"""
    )
    program = em.load(tmp_path / "user.c")
    for attempt, words in [
        (lambda: program.hessian("f"), "user.c:2:1: error: a Jacobian or a Hessian runs 'f' several times"),
        (lambda: program.grad("f", wrt=1), "argument 'n' of 'f' has type int32_t"),
        (lambda: program.grad("f", out=1), "out names argument 'n', which is not a pointer"),
        (lambda: program.grad("f")(np.ones(2, np.float32), 2), "argument 'x' of 'f_grad' must have dtype float64"),
        (lambda: program.check("g", -1.0), "this call of sqrt gives a NaN"),
    ]:
        with pytest.raises(em.EnzymeError) as caught:
            attempt()
        assert words in str(caught.value) and not foreign_words(str(caught.value))


def test_a_handler_from_python(tmp_path):
    (tmp_path / "user.cpp").write_text('extern "C" double f(double x) { try { throw 1; } catch (int) { return x; } }')
    with pytest.raises(em.DifferentiationError, match=r"user\.cpp:1:.*'f' catches exceptions"):
        em.load(tmp_path / "user.cpp")
