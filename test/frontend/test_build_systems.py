"""The command lines that build systems give a compiler, and what debuggers see of a derivative."""

import subprocess
from pathlib import Path

import pytest

from enzyme_mlir.cli.cc import run as enzyme_cc
from enzyme_mlir.frontend.clang.driver import toolchain

SOURCES = {
    "square.h": "static inline double square(double x) {\n  return x * x;\n}",
    "model.c": """#include <math.h>
#include <string.h>
#include "square.h"
double model(const double *x, int n) {
  double own[8], sum = 0;
  memset(own, 0, n * sizeof *x);
  memcpy(own, x, n * sizeof *x);
  for (int i = 0; i < n; i++)
    sum += own[i] > 0 ? square(own[i]) * (i + 1) / (float)n : fabs(own[i]) + sqrt(-own[i]);
  return sum;
}""",
    "main.c": """#include <enzyme.h>
double model(const double *, int);
int main(int count, char **words) {
  double x[] = {3, -0.25, 5}, dx[2] = {0, 0};
  __enzyme_autodiff(model, x, dx, count + 1);
  return dx[0] != 3 || dx[1] != -2;
}""",
    "empty.c": "#ifdef __OPTIMIZE__\n#error\n#endif\nint main(void) { return 0; }",
    "greeting.c": '#include <stdio.h>\n__attribute__((constructor)) static void greet(void) { puts("hello"); }',
}


@pytest.fixture(autouse=True)
def sources(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in SOURCES.items():
        Path(name).write_text(text + "\n")


def cc(line):
    assert enzyme_cc(line.split()) == 0


def tool(name, line):
    return toolchain.run([toolchain.installed("llvm", f"bin/llvm-{name}"), *line.split()]).decode()


def output_of(*command):
    return subprocess.run(command or ["./a.out"], check=True, timeout=60, capture_output=True, text=True).stdout


@pytest.mark.parametrize(
    "options",
    [
        "-O2 -D_FORTIFY_SOURCE=3 -fstack-protector-strong -flto=auto -mllvm -force-vector-width=4",
        "-O2 -frounding-math -ftrapping-math -fno-math-errno -Xclang -fno-pch-timestamp",
        "-O1 -ftrapv -fsanitize=bounds,alignment,null,pointer-overflow -fsanitize-trap=all",
    ],
)
def test_options_that_change_the_code(options):
    cc(f"{options} main.c model.c -lm")
    output_of()


def has_library(name):
    return toolchain.run([*toolchain.clang(), f"-print-file-name={name}"]).startswith(b"/")


@pytest.mark.skipif(not has_library("libasan.so"), reason="needs GCC's sanitizers")
def test_a_sanitizer_sees_a_shadow_that_is_too_short():
    cc("-g -fsanitize=address,undefined main.c model.c -lm")
    output_of()
    done = subprocess.run(["./a.out", "one more cell"], capture_output=True, text=True, check=False)
    assert "stack-buffer-overflow" in done.stderr and "'dx'" in done.stderr


@pytest.mark.skipif(not has_library("libc.a"), reason="needs a static C library")
def test_a_static_program():
    cc("-static empty.c")
    output_of()


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("rc", "-Wl,--whole-archive -L. -lmodel -Wl,--no-whole-archive"),
        ("rcT", "-Wl,--push-state,--whole-archive,libmodel.a,--pop-state"),
    ],
)
def test_a_whole_archive_keeps_the_members_of_other_compilers(kind, words):
    cc("-c main.c model.c")
    toolchain.run([*toolchain.clang(), "-c", "greeting.c"])
    tool("ar", f"{kind} libmodel.a model.o greeting.o")
    cc(f"main.o {words} -lm -Wl,--dependency-file=link.d")
    assert output_of() == "hello\n"
    assert (
        (listed := Path("link.d").read_text()).startswith("a.out:")
        and "main.o" in listed
        and "enzyme-cc." not in listed
    )


def test_a_shared_library():
    cc("-shared -fPIC main.c model.c -Wl,--no-undefined -lm -o libwhole.so")
    cc("-L. -lwhole -Wl,-rpath,$ORIGIN")
    output_of()


def test_response_files_may_nest_but_not_in_a_circle(capsys):
    Path("outer").write_text("@inner --output='a name.o'")
    Path("inner").write_text("-c\nempty.c")
    cc("@outer")
    assert Path("a name.o").exists()
    Path("inner").write_text("@outer")
    assert enzyme_cc(["@outer"]) == 1 and "includes itself" in capsys.readouterr().err


def test_files_beside_the_object_are_named_after_it():
    Path("out").mkdir()
    cc("-g -gsplit-dwarf -fstack-usage -Wp,-MD,out/listed -c empty.c -o out/e.c.o")
    assert {each.name for each in Path("out").iterdir()} == {"e.c.o", "e.c.dwo", "e.c.su", "listed"}
    assert Path("out/listed").read_text().startswith("out/e.c.o:")
    assert '"out/e.c.dwo"' in tool("dwarfdump", "out/e.c.o")


@pytest.mark.parametrize("using", ["-include-pch s.pch", "-Xclang -include-pch -Xclang s.pch"])
@pytest.mark.parametrize("attribute", ["", "__attribute__((enzyme_inactive))"])
def test_a_precompiled_header(using, attribute):
    Path("user.c").write_text(f"{attribute} double f(double x) {{ return square(x); }}")
    cc("square.h -o s.pch")
    cc(f"-Werror {using} -c user.c")
    cc(f"{using} -fsyntax-only user.c")


def test_probes_make_no_output(capfd):
    cc("--version empty.c")
    cc("-Wl,--version empty.c")
    assert (printed := capfd.readouterr().out).count("clang version") == 1 and "GNU" in printed
    assert not Path("a.out").exists()


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_derivative_has_the_lines_of_its_function(level):
    cc(f"-g {level} -c main.c model.c")
    Path("elsewhere").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir("elsewhere")
        cc("../main.o ../model.o -lm -o ../a.out")
    output_of()
    rows = (line.split() for line in tool("dwarfdump", "--debug-line a.out").splitlines())
    addresses = " ".join(row[0] for row in rows if row and row[0].startswith("0x"))
    stacks = [each.splitlines() for each in tool("symbolizer", f"--obj=a.out {addresses}").split("\n\n")]
    in_derivative = {(stack[0], stack[1].rpartition(":")[0]) for stack in stacks if "model.derivative" in stack}
    assert {("model", f"{Path.cwd()}/model.c:9"), ("square", f"{Path.cwd()}/./square.h:2")} <= in_derivative


def test_without_g_there_is_no_debug_information():
    cc("-gsplit-dwarf -gz main.c model.c -lm")
    assert "DW_TAG" not in tool("dwarfdump", "a.out")
