"""`enzyme-cc` as a C compiler: its flags, several sources, build systems."""

import ctypes
import errno
import json
import os
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

import pytest

from enzyme_mlir.cli.cc import run as enzyme_cc
from enzyme_mlir.frontend.clang.driver import toolchain, units

ROOT = Path(__file__).parents[2]
ENZYME_CC = f"{sys.executable} {ROOT / 'tools' / 'enzyme-cc'}"

MAIN = """
#include <enzyme.h>
double model(double);
int main(void) { return __enzyme_autodiff(model, 2.0); }
"""
MODEL = "static int calls; double model(double x) { return ++calls * FACTOR * x * x; }"
RULE = """
typedef struct { void *tape; double y; } Aug;
double model(double);
static Aug augment(double x) { return (Aug){0, model(x)}; }
static double reverse(double x, double dy, void *tape) { return 42 * dy; }
void *__enzyme_register_gradient_model[] = {model, augment, reverse};
"""


@pytest.fixture(autouse=True)
def sources(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"main.c": MAIN, "model.c": MODEL, "rule.c": RULE, "flags": "main.c '"}.items():
        Path(name).write_text(text)


def cc(line):
    assert enzyme_cc(line.split()) == 0


def status_of(program="./a.out"):
    return subprocess.run([program], check=False, timeout=60).returncode


def test_the_options_of_upstreams_plug_in():
    Path("sum.c").write_text("int main(int count, char **words) { return 1e9 + count - 1e9; }")
    cc("sum.c -fplugin=/nowhere/ClangEnzyme-18.so -mllvm -enzyme-inline=1 -mllvm --enzyme-truncate-all=")
    assert status_of() == 1
    cc("sum.c -O2 -mllvm --enzyme-truncate-all=64to32")
    assert status_of() == 0


def test_several_sources_in_one_command():
    cc("main.c model.c -D FACTOR=3 -g")
    assert status_of() == 12
    assert b"enzyme-cc unit" not in Path("a.out").read_bytes()


def test_objects_and_archives_are_differentiated_at_the_link():
    cc("-c main.c model.c rule.c -DFACTOR=5 -O2 -MD")
    assert Path("main.d").read_text().startswith("main.o: main.c")
    subprocess.run([toolchain.installed("llvm", "bin/llvm-ar"), "rc", "libmodel.a", "model.o"], check=True)
    cc("main.o -L. -lmodel")
    assert status_of() == 20
    cc("main.o model.o rule.o")
    assert status_of() == 42


def test_objects_of_format_1_are_differentiated_at_the_link(monkeypatch):
    def embed_in_format_1(unit, object_file):
        names = ("options", "is_cxx", "debugs", "registers", "requests", "is_open", "is_deferred")
        header = json.dumps({"bitcode": None} | {name: getattr(unit, name) for name in names})
        payload = zlib.compress(header.encode() + b"\n" + unit.bitcode)
        Path("unit").write_bytes(b"\0enzyme-cc unit 1\0" + len(payload).to_bytes(8, "little") + payload)
        toolchain.run(
            [toolchain.installed("llvm", "bin/llvm-objcopy"), "--add-section=.enzyme.units=unit", object_file]
        )

    monkeypatch.setattr(units, "embed", embed_in_format_1)
    cc("-c main.c model.c -DFACTOR=5 -O2")
    assert Path("unit").exists()
    monkeypatch.setattr(units, "embed", None)
    cc("main.o model.o")
    assert status_of() == 20


def test_structs_go_to_functions_of_other_sources():
    shared = "typedef struct { double *cells; long at; } Span; double both(Span, Span), last(int, int, int, int, Span);"
    Path("both.c").write_text(shared + "double both(Span a, Span b) { return a.cells[a.at] * b.cells[b.at]; }")
    Path("last.c").write_text(shared + "double last(int a, int b, int c, int d, Span s) { return s.cells[s.at]; }")
    Path("main.c").write_text(f"""#include <enzyme.h>\n{shared} double __enzyme_batch(void *, ...);
        int main(void) {{
          double x[] = {{2, 3}}, dx[] = {{0, 0}};
          Span first = {{x, 0}}, second = {{x, 1}};
          __enzyme_autodiff(both, enzyme_dup, first, (Span){{dx}}, enzyme_const, second);
          double lane = __enzyme_batch(both, enzyme_width, 2, enzyme_vector, first, second, enzyme_scalar, second);
          return dx[0] + 10 * lane + 50 * __enzyme_call_inactive(last, 0, 0, 0, 0, first);
        }}""")
    Path("batch.c").write_text(Path("main.c").read_text().replace("__enzyme_autodiff(", "(void)("))
    toolchain.run([*toolchain.clang(), "-c", "last.c"])
    cc("-w -c main.c batch.c both.c")
    cc("main.o both.o last.o")
    assert status_of() == 163


def test_a_weak_function_gives_way():
    Path("main.c").write_text(MAIN + "__attribute__((weak)) double model(double x) { return x; }")
    cc("-c main.c model.c -DFACTOR=5")
    cc("main.o model.o")
    assert status_of() == 20


def test_llvm_ir_as_input():
    cc("-S -emit-llvm model.c -DFACTOR=1")
    cc("-c -emit-llvm rule.c")
    Path("main.ll").write_text("""
        declare double @__enzyme_fwddiff(ptr, ...)
        declare double @model(double)
        define i32 @main() {
          %slope = call double (ptr, ...) @__enzyme_fwddiff(ptr @model, metadata !"enzyme_dup", double 3.0, double 1.0)
          %status = fptosi double %slope to i32
          ret i32 %status
        }""")
    cc("main.ll model.ll rule.bc")
    assert status_of() == 6


def test_a_whole_source_gives_an_ordinary_object():
    Path("library.c").write_text(
        f"#include <enzyme.h>\n{MODEL} double slope(double x) {{ return __enzyme_autodiff(model, x); }}"
    )
    cc("-c -fPIC library.c -DFACTOR=2")
    toolchain.run([*toolchain.clang(), "-shared", "library.o", "-o", "library.so"])
    slope = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(("slope", ctypes.CDLL("./library.so")))
    assert (slope(1), slope(1)) == (4, 8)


def test_the_adjoint_of_gemm_calls_the_programs_blas():
    Path("blas.c").write_text("""
        int calls;
        void cblas_dgemm(int order, int ta, int tb, int m, int n, int k, double alpha, double *a, int lda, double *b,
                         int ldb, double beta, double *c, int ldc) {
          int rows = order == 101, a_rows = rows == (ta == 111), b_rows = rows == (tb == 111);
          for (int i = 0; i < m * n; i++) {
            double sum = 0, *cell = c + (rows ? i / n * ldc + i % n : i % n * ldc + i / n);
            for (int l = 0; l < k; l++)
              sum += a[a_rows ? i / n * lda + l : l * lda + i / n] * b[b_rows ? l * ldb + i % n : i % n * ldb + l];
            *cell = alpha * sum + beta * *cell;
          }
          calls++;
        }""")
    Path("main.c").write_text("""
        #include <enzyme.h>
        extern int calls;
        void cblas_dgemm(int, int, int, int, int, int, double, double *, int, double *, int, double, double *, int);
        double a[20 * 30], da[20 * 30], b[40 * 30];
        static double corner(double *a, double *b) {
          double c[20 * 40] = {0};
          cblas_dgemm(101, 111, 112, 20, 40, 30, 2, a, 30, b, 30, 0, c, 40);
          return c[1 * 40 + 3] * c[1 * 40 + 3];
        }
        int main(void) {
          a[1 * 30 + 5] = 3, b[3 * 30 + 5] = 2, b[3 * 30 + 7] = 1;
          __enzyme_autodiff(corner, a, da, enzyme_const, b);
          return calls == 2 && da[0] == 0 ? da[1 * 30 + 7] : 1;
        }""")
    toolchain.run([*toolchain.clang(), "-c", "blas.c"])
    cc("-O1 main.c blas.o")
    assert status_of() == 48


def test_what_makes_no_code_is_left_to_clang(capfd):
    cc("-E model.c -DFACTOR=7")
    cc("--version")
    assert "++calls * 7 * x" in (printed := capfd.readouterr().out) and "clang version" in printed


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("main.c", "main.c:4:25: error: __enzyme_autodiff: cannot differentiate 'model', which has no body"),
        ("model.c", "model.c:1:61: error: use of undeclared identifier 'FACTOR'"),
        ("model.c -DFACTOR=1", "undefined reference to `main'"),
        ("absent.c", "no such file or directory: 'absent.c'"),
        ("absent.ll", "absent.ll: No such file or directory"),
        ("-x ir main.c", "main.c:2:1: error: expected top-level entity"),
        ("-c main.c rule.c -o a.out", "cannot give -o with -c and several sources"),
        ("main.c -I", "argument to '-I' is missing"),
        ("@flags", "cannot read the response file 'flags'"),
    ],
)
def test_a_failure_leaves_no_output(line, message, capsys):
    assert enzyme_cc(line.split()) == 1
    assert message in capsys.readouterr().err
    assert not Path("a.out").exists()


@pytest.mark.parametrize(("fault", "message"), [("os.abort()", "crashed"), ("1 / 0", "internal error")])
def test_a_bug_of_ours_is_a_message(fault, message):
    script = f"import os; from enzyme_mlir.cli import cc; cc.drive = lambda *_, **__: {fault}; exit(cc.main())"
    done = subprocess.run([sys.executable, "-c", script, "main.c"], capture_output=True, text=True)
    assert (done.returncode, message in done.stderr, "Traceback" in done.stderr) == (1, True, False)


def test_without_the_extra(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ziglang", None)
    assert enzyme_cc(["main.c"]) == 1
    assert "'c' extra" in capsys.readouterr().err


def test_without_the_mpi_extra(capsys):
    Path("ranks.c").write_text("#include <mpi.h>")
    assert enzyme_cc(["-nostdinc", "ranks.c"]) == 1
    assert 'pip install "enzyme-mlir[mpi]"' in capsys.readouterr().err


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_the_example_builds_with_make():
    shutil.copytree(ROOT / "examples" / "orbit", "orbit")
    subprocess.run(["make", "-C", "orbit", "--always-make", f"CC={ENZYME_CC}"], check=True)
    assert status_of("orbit/orbit") == 0


@pytest.mark.skipif(not shutil.which("cmake") or not shutil.which("make"), reason="needs cmake and make")
def test_cmake():
    Path("CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.20)
        project(slope C)
        add_compile_definitions(FACTOR=2)
        add_library(model STATIC model.c)
        add_executable(slope main.c)
        target_link_libraries(slope model)""")
    subprocess.run(["cmake", "-B", "build", f"-DCMAKE_C_COMPILER={ENZYME_CC.replace(' ', ';')}"], check=True)
    subprocess.run(["cmake", "--build", "build"], check=True)
    assert status_of("build/slope") == 8


@pytest.mark.parametrize(
    "line", ["main.c -o main.c", "-c model.c -o link.c", "-S -emit-llvm model.ll", "model.o -o model.o"]
)
def test_an_input_is_never_the_output(line, capsys):
    cc("-S -emit-llvm model.c -DFACTOR=1")
    cc("-c model.c -DFACTOR=1")
    Path("link.c").symlink_to("model.c")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert enzyme_cc(line.split()) == 1 and "is also an input" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_failed_write_keeps_the_old_output(monkeypatch, capsys):
    def stop_halfway(source, directory):
        Path(directory, "half").write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    Path("model.o").write_text("old")
    before = set(Path().iterdir())
    monkeypatch.setattr(shutil, "move", stop_halfway)
    assert enzyme_cc(["-c", "model.c", "-DFACTOR=1"]) == 1 and "cannot write 'model.o'" in capsys.readouterr().err
    assert Path("model.o").read_text() == "old" and set(Path().iterdir()) == before


def test_names_that_are_not_utf8():
    folder = Path(os.fsdecode(b"caf\xe9"))
    folder.mkdir()
    (folder / f"{folder}.c").write_text(MAIN)
    cc(f"-c {folder}/{folder}.c -g -MD -o {folder}/main.o")
    cc(f"{folder}/main.o model.c -DFACTOR=3 -o {folder}/{folder}")
    assert status_of(folder / folder) == 12
