"""OpenMP in C, C++ and Fortran. The programs in `Inputs/openmp/` check their derivatives; ThreadSanitizer watches."""

import os
import subprocess
from pathlib import Path

import pytest

from enzyme_mlir.cli.cc import run as enzyme_cc
from enzyme_mlir.frontend.clang.driver import openmp
from enzyme_mlir.rules.parallel import sharing
from harness.fortran import needs_flang

pytestmark = pytest.mark.skipif(not openmp.for_compiling(), reason="needs LLVM's OpenMP")

PROGRAMS = Path(__file__).with_name("Inputs") / "openmp"
WATCHED = {"ONLY_DERIVATIVES": "1", "TSAN_OPTIONS": "ignore_noninstrumented_modules=1"}
UNWATCHED = {"TSAN_OPTIONS": "report_bugs=0"}


def build(source, *options, beside):
    program = beside / "program"
    assert enzyme_cc([str(source), "-fopenmp", *options, "-lm", "-o", str(program)]) == 0
    return program


def run(program, threads, **variables):
    variables = os.environ | {"OMP_NUM_THREADS": str(threads), "OMP_WAIT_POLICY": "passive"} | variables
    return subprocess.run([program], env=variables, capture_output=True, text=True, timeout=120, check=False)


def assert_right(done):
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(done.stdout.split()[-2]) > 0


@pytest.mark.parametrize(
    ("name", "level"), [("loops.c", "-O2"), ("regions.c", "-O0"), ("objects.cpp", "-O1"), ("requests.c", "-O1")]
)
def test_derivatives_are_right_and_free_of_races(name, level, tmp_path, capsys):
    program = build(PROGRAMS / name, level, "-fsanitize=thread", beside=tmp_path)
    assert capsys.readouterr().err == ""
    for threads in (1, 2, 5):
        assert_right(run(program, threads, **UNWATCHED))
    assert_right(run(program, 5, **WATCHED))


@needs_flang
def test_fortran(tmp_path, capsys):
    driver, program = str(tmp_path / "model.o"), tmp_path / "program"
    assert enzyme_cc([str(PROGRAMS / "model.c"), "-fopenmp", "-c", "-o", driver]) == 0
    assert enzyme_cc([str(PROGRAMS / "model.f90"), driver, "-fopenmp", "-O1", "-o", str(program)], fortran=True) == 0
    assert capsys.readouterr().err == ""
    for threads in (1, 2, 5):
        assert_right(run(program, threads))


def test_a_team_keeps_its_callers_checkpoints_and_checks(tmp_path):
    program = build(PROGRAMS / "state.c", "-O1", "-fsanitize=thread", beside=tmp_path)
    assert_right(run(program, 3, **WATCHED))
    assert "state.c:17" in run(program, 3, OVERLAP="1", **WATCHED).stderr


def test_an_exception_after_a_region_frees_what_its_threads_allocated(tmp_path):
    assert_right(run(build(PROGRAMS / "throwing.cpp", "-fsanitize=address", beside=tmp_path), 3))


def source_with(body, tmp_path, before="", main="CHECK(f) return report();"):
    """The body starts on line 4."""
    source = tmp_path / "user.c"
    lines = [f'#include "{PROGRAMS / "compare.h"}"', before, "void f(const double *x, double *y, int n) {"]
    source.write_text("\n".join([*lines, body.replace("# ", "#pragma omp "), "}", f"int main(void) {{ {main} }}"]))
    return source


def test_a_planted_race_in_the_reverse_sweep_is_caught(tmp_path, monkeypatch):
    monkeypatch.setattr(sharing, "separation_within", lambda footprints, loop: 1)
    source = source_with("# parallel for\nfor (int i = 0; i < n; i++) y[i] = x[i] * x[i % 3];", tmp_path)
    assert "data race" in run(build(source, "-fsanitize=thread", beside=tmp_path), 5, **WATCHED).stderr


@pytest.mark.parametrize(
    ("before", "body", "line", "words"),
    [
        ("", "# task\ny[0] = x[0];", 4, "OpenMP's tasks"),
        (
            '__attribute__((enzyme_inactive)) void once(int *n) { _Pragma("omp single") ++*n; }',
            "# parallel\nonce(&n);",
            4,
            "an inactive function",
        ),
        ("", "# teams\ny[0] = x[0];", 4, "'teams'"),
        ("", "# parallel\n{\n# cancel parallel\ny[0] = x[0]; }", 6, "cancellation"),
        ("_Thread_local double t;", "# parallel\n{ t += x[0]; y[omp_get_thread_num()] = t; }", 5, "thread-local"),
        ("int go;", "# parallel\nfor (int seen = 0; !seen;)\n# atomic read\nseen = go;", 5, "waits for"),
        (
            "int me(int n) { return n ? me(n - 1) / 2 + me(n - 2) : omp_get_thread_num(); }",
            "# parallel\ny[me(n)] = x[0];",
            2,
            "which thread",
        ),
    ],
)
def test_refusals_name_the_construct(before, body, line, words, tmp_path, capsys):
    assert enzyme_cc([str(source_with(body, tmp_path, before)), "-fopenmp", "-S", "-o", os.devnull]) == 1
    printed = capsys.readouterr().err
    assert f"user.c:{line}:" in printed and words in printed and "hint: " in printed


def test_a_shared_loop_outside_any_region_has_one_thread_or_stops(tmp_path):
    main = 'CHECK(f) report();\n_Pragma("omp parallel") __enzyme_fwddiff((void *)f, x, dx, y, dy, 9);'
    source = source_with("# for\nfor (int i = 0; i < n; i++) y[i] = x[i] * x[i];", tmp_path, main=main)
    program = build(source, beside=tmp_path)
    assert run(program, 1).stdout == "12 checks\n"
    assert "move the 'parallel' directive" in run(program, 2).stderr


def test_a_missing_library_says_what_to_install(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(openmp, "_prefixes", list)
    monkeypatch.delenv("LIBRARY_PATH", raising=False)
    (source := tmp_path / "empty.c").write_text("int main(void) {}")
    assert enzyme_cc([str(source), "-fopenmp", "-o", str(tmp_path / "program")]) == 1
    assert "apt install libomp-dev" in capsys.readouterr().err
