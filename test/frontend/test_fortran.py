"""`enzyme-fc`, and Fortran from Python. The programs in `fortran/` check themselves."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir.cli import cc
from harness.fortran import needs_flang

pytestmark = needs_flang

PROGRAMS = Path(__file__).with_name("fortran")
TOOLS = Path(__file__).parents[2] / "tools"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fc(*words):
    return cc.run([*map(str, words)], fortran=True)


def ran(program="./a.out"):
    return subprocess.run([program], timeout=60, capture_output=True, text=True, check=False)


def write(name, *lines):
    Path(name).write_text("\n".join([*lines, ""]))
    return name


@pytest.mark.parametrize(
    ("source", "level", "printed"),
    [
        ("intrinsics.F90", "-O0", []),
        ("types.F90", "-O0", []),
        ("arguments.f90", "-O2", ["halfway", "1."]),
        ("implicit.f90", "-O0", ["1"]),
    ],
)
def test_program(source, level, printed, capfd):
    assert fc(level, PROGRAMS / "checks.f90", PROGRAMS / source) == 0
    assert "recorded" not in capfd.readouterr().err
    done = ran()
    assert (done.returncode, done.stdout.split()) == (0, printed), done.stderr


def test_fixed_form_in_an_object_of_its_own_with_c_and_a_blas():
    others = "double cube_(double *x) { return *x * *x * *x; }", "#ifdef BLAS", "void dgemv_() {}", "#endif"
    subprocess.run(["cc", "-c", "-DBLAS", "-Dcube_=unused", write("others.c", *others), "-o", "blas.o"], check=True)
    assert cc.run(["-c", "others.c"]) == fc("-c", "-ffixed-line-length=72", PROGRAMS / "legacy.f") == 0
    request = "call enzyme_autodiff(total, 2, x, dx)", "if (any(dx /= [6, 36])) stop 1", "end"
    main = write(
        "main.f90", "use enzyme", "real(8), external :: total", "real(8) :: x(2) = [1, 2], dx(2) = 0", *request
    )
    assert fc("-g", main, "legacy.o", "others.o", "blas.o") == 0
    assert ran().returncode == 0


@pytest.mark.skipif(not shutil.which("cmake") or not shutil.which("make"), reason="needs cmake and make")
def test_cmake():
    write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.24)",
        "project(slope Fortran)",
        "add_executable(slope a.f90 b.F90)",
    )
    write("b.F90", "module b", "contains", "real function f(x)", "f = __ENZYME_FC__*x**2", "end", "end")
    write("a.f90", "use enzyme", "use b", "dx = 0", "call enzyme_autodiff(f, 3., dx)", "if (dx /= 6) stop 1", "end")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for command in (
        ["cmake", "-B", "build", f"-DCMAKE_Fortran_COMPILER={TOOLS}/enzyme-fc"],
        ["cmake", "--build", "build"],
    ):
        subprocess.run(command, check=True, env=os.environ | {"PATH": path})
    assert ran("build/slope").returncode == 0


def with_request(request, *body):
    """The request is at line 5, and the body starts at line 10."""
    main = "use enzyme", "real(8) :: x(4) = 1, dx(4) = 0, y, dy = 1", "real :: single(4)", "n = 3", request, "contains"
    head = "subroutine cost(p, total)", "real(8) :: p(:), total", "character(40) :: line"
    return write("wrong.f90", *main, *head, *body, "end subroutine", "end")


@pytest.mark.parametrize(
    ("request_", "body", "message"),
    [
        (
            "x, single, y, dy",
            [],
            r"5:1: error: .* the shadow of argument 'p' of 'cost' must be real\(8\), not real\(4\)",
        ),
        ("x(1), dx(1), y, dy", [], "5:1: error: .* argument 'p' of 'cost' must have rank 1, not 0"),
        ("x([1, n]), dx([1, n]), y, dy", [], "5:1: error: .* has a vector subscript, so its gradient would be lost"),
        ("x, dx, y", [], "5:1: error: .* too few arguments: the shadow of argument 'total' of 'cost' is missing"),
        ("x, dx, y, dy", ["call solve(p, total)"], "10:1: error: .* 'solve' has no body.*\n(.*\n)*hint: compile the"),
        (
            "x, dx, y, dy",
            ["write (line, *) p", "read (line, *) total"],
            "10:1: error: this writes out active data.*\n.*argument 'p'",
        ),
    ],
)
def test_errors_name_the_line_in_the_words_of_fortran(request_, body, message, capfd):
    assert fc(with_request(f"call enzyme_autodiff(cost, {request_})", *body)) == 1
    printed = capfd.readouterr().err
    assert re.match(f"wrong.f90:{message}", printed) and not re.search("__|_Q|_Fortran|double|flat", printed)


def test_what_only_the_run_can_tell():
    request = "call enzyme_autodiff(cost, x, dx(:4 - command_argument_count()), y, dy)"
    body = "open (9, file='kept', form='unformatted')", "write (9) p**2", "close (9)"
    assert fc(with_request(request, *body, body[0].replace("9", "8"), "read (8) total")) == 0
    assert "reads a file that the procedure has written active data to" in ran().stderr
    shorter = subprocess.run(["./a.out", "shorter"], capture_output=True, text=True, check=False)
    assert "(wrong.f90:5): enzyme_autodiff: the shadow of argument 'p' of 'cost' must have the shape" in shorter.stderr


def test_a_pointer_and_its_shadow_must_have_the_same_strides():
    main = "use enzyme", "real, target :: x(4) = 1", "real, pointer :: p(:), dp(:)", "p => x(::2)", "dp => x(:2)"
    cost = "real function cost(p)", "real, pointer :: p(:)", "cost = p(2)", "end"
    assert fc(write("strides.f90", *main, "call enzyme_autodiff(cost, p, dp)", "contains", *cost, "end")) == 0
    assert "must have the shape and the strides of its primal" in ran().stderr


def test_an_array_whose_size_the_dummy_does_not_tell(capfd):
    main = "use enzyme", "real :: x(3) = 1", "real, allocatable :: dx(:)", "call enzyme_autodiff(cost, x, dx)"
    cost = "real function cost(p)", "real :: p(*)", "cost = p(3)", "end"
    assert fc(write("sizes.f90", *main, "contains", *cost, "end")) == 0
    assert "the shadow of argument 'p' of 'cost' must be as large as its primal" in ran().stderr
    cost = cost[0], "real :: p(:)", *cost[2:]
    assert (
        fc("-c", write("sizes.f90", "subroutine s(x, dx)", "real x(*), dx(*)", main[3], "contains", *cost, "end")) == 1
    )
    assert "sizes.f90:3:1: error: enzyme_autodiff: the shape of argument 'p'" in capfd.readouterr().err


def test_copies_of_a_derived_type_must_not_overwrite_each_other():
    main = "use enzyme", "type t; real :: x = 1; end type", "type(t) :: a(2, 2), da(2, 2)"
    request = "call enzyme_autodiff(cost, a(1, :), da(1, :), a(:, 1), da(:, 1))"
    cost = "real function cost(p, q)", "type(t) :: p(2), q(2)", "cost = p(1)%x*q(1)%x", "end"
    assert fc(write("crossing.f90", *main, request, "contains", *cost, "end")) == 0
    assert "argument 'p' of 'cost' must be contiguous, since another shadow may overlap it" in ran().stderr


@pytest.mark.parametrize(
    ("script", "reason"), [(None, "which is not a program"), ("echo flang-new version 19.1.7", "is version 19")]
)
def test_a_missing_or_mismatched_flang(script, reason, monkeypatch, capfd):
    if script:
        Path(write("flang", "#!/bin/sh", script)).chmod(0o755)
    monkeypatch.setenv("ENZYME_FLANG", os.path.abspath("flang"))
    assert fc("-c", write("empty.f90", "end")) == 1
    error, hint = capfd.readouterr().err.splitlines()
    assert error.startswith("error: compiling Fortran needs flang 22") and error.endswith(reason) and "apt" in hint


def test_from_python():
    program, x, a = em.load(PROGRAMS / "library.f90"), np.array([3.0, 4.0]), np.arange(6.0).reshape(3, 2)
    assert program.function("reserve")(2, 0) == 1
    value, (of_a, of_x) = program.value_and_grad("cost", wrt=(0, 1))(a, x)
    assert value == np.sum((a @ x**2) ** 2)
    np.testing.assert_allclose(of_a, 2 * np.outer(a @ x**2, x**2))
    np.testing.assert_allclose(of_x, 4 * x * (a.T @ a @ x**2))
    program.function("square_first_row")(a)
    assert a.tolist() == [[4, 9], [2, 3], [4, 5]]
