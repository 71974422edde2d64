"""What is exported runs without Python, and without this package."""

import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from mlir import ir

import enzyme_mlir as em

PENDULUM = Path(__file__).parents[2] / "examples" / "pendulum.mlir"

KINDS = """
func.func @"odd name"(%int: index, %a.b: complex<f64>, %a-b: i1, %m: memref<?x2xf32>) -> (memref<?xi32>, f64, i1) {
  %c0 = arith.constant 0 : index
  %seven = arith.constant 7 : i32
  %half = arith.constant 0.5 : f32
  cf.assert %a-b, "must be true"
  %sevens = memref.alloc(%int) : memref<?xi32>
  linalg.fill ins(%seven : i32) outs(%sevens : memref<?xi32>)
  linalg.fill ins(%half : f32) outs(%m : memref<?x2xf32>)
  %im = complex.im %a.b : complex<f64>
  return %sevens, %im, %a-b : memref<?xi32>, f64, i1
}"""


def build_c(folder, library, body):
    includes = "".join(f"#include <{name}.h>\n" for name in ("complex", "stdio", "stdlib"))
    (folder / "main.c").write_text(f'{includes}#include "f.h"\nint main(int argc, char **argv) {{ {body} }}')
    subprocess.run(["cc", "-Wall", "-Werror", "main.c", f"./{library}", "-lm", "-o", "main"], cwd=folder, check=True)
    return lambda *words: subprocess.run(["./main", *words], cwd=folder, env={}, capture_output=True, text=True)


@pytest.mark.parametrize("portable", [False, True])
def test_a_gradient_called_from_c(tmp_path, portable):
    compiled = em.load(PENDULUM).value_and_grad("misfit", wrt=(0, 1))
    compiled.export(tmp_path / "f.so", portable=portable)
    run = build_c(
        tmp_path,
        "f.so",
        """double p[] = {9.8, 0.1, 1.0}, observed[] = {1.0, 0.9}, value, dp[3], dobserved[2];
           misfit_value_and_grad(p, observed, 2, &value, dp, dobserved);
           printf("%.17g %.17g %.17g %.17g %.17g %.17g", value, dp[0], dp[1], dp[2], dobserved[0], dobserved[1]);""",
    )
    value, gradients = compiled(np.array([9.8, 0.1, 1.0]), np.array([1.0, 0.9]))
    assert list(map(float, run().stdout.split())) == pytest.approx([value, *np.concatenate(gradients)], rel=1e-10)


def test_every_kind_of_parameter_and_failure(tmp_path):
    em.parse(KINDS, filename="k.mlir").function("odd name").export(tmp_path / "f.o", name="kinds")
    run = build_c(
        tmp_path,
        "f.o",
        """double complex z = 1 + 2 * I; float m[3][2]; int32_t *sevens; int64_t shape[1]; double im; bool flag;
           kinds(atoll(argv[1]), &z, argc == 2, &m[0][0], 3, &sevens, shape, &im, &flag);
           printf("%d %d %g %d %g", sevens[4], (int)shape[0], im, flag, m[2][1]);
           free(sevens);""",
    )
    assert run("5").stdout == "7 5 2 1 0.5"
    for words, message in [(["5", "no"], "k.mlir:6:3: error: must be true"), ([str(2**50)], "cannot allocate")]:
        failed = run(*words)
        assert (failed.returncode, message in failed.stderr) == (-signal.SIGABRT, True)


def test_arrays_that_must_not_overlap_are_checked(tmp_path):
    em.parse("""
    func.func @copy(%from: memref<?xf64>, %to: memref<?xf64>) {
      linalg.copy ins(%from : memref<?xf64>) outs(%to : memref<?xf64>)
      return
    }""").function("copy").export(tmp_path / "f.o", name="move")
    run = build_c(
        tmp_path,
        "f.o",
        """double cells[] = {1, 2, 3, 4, 5, 6}; int to = atoi(argv[1]), n = atoi(argv[2]);
           move(cells + 2, n, cells + to, n);
           printf("%g", cells[to]);""",
    )
    assert [run(*words).stdout for words in (("0", "2"), ("4", "2"), ("2", "0"))] == ["3", "3", "3"]
    for failed in (run(to, "2") for to in "123"):
        assert (failed.returncode, "in_from and in_to must not overlap" in failed.stderr) == (-signal.SIGABRT, True)


def test_mlir_is_stock_and_gives_the_same_numbers(tmp_path):
    gradient, arguments = em.load(PENDULUM).grad("misfit"), (np.array([9.8, 0.1, 1.0]), np.ones(5))
    gradient.export(tmp_path / "f.mlir", name="slope")
    with ir.Context():
        assert ir.Module.parse((tmp_path / "f.mlir").read_text()).operation.verify()
    again = em.load(tmp_path / "f.mlir", tuned=False).function("slope")
    assert again(*arguments) == pytest.approx(gradient(*arguments), rel=1e-10)


def test_a_failed_export_leaves_nothing(tmp_path, monkeypatch):
    function = em.parse(KINDS).function("odd name")
    with pytest.raises(em.ArgumentError, match="not a name in C"):
        function.export(tmp_path / "f.so")
    with pytest.raises(em.ArgumentError, match="the C library has a 'free'"):
        function.export(tmp_path / "f.so", name="free")
    with pytest.raises(em.ArgumentError, match=r"end it in \.mlir"):
        function.export(tmp_path / "f.dll")
    with pytest.raises(em.EnzymeError, match="cannot write"):
        function.export(tmp_path / "missing" / "f.mlir")
    (tmp_path / "f.h").mkdir()
    with pytest.raises(em.EnzymeError, match=r"cannot write '.*f\.h'"):
        function.export(tmp_path / "f.o", name="f")
    (tmp_path / "f.h").rmdir()
    monkeypatch.setenv("CC", str(tmp_path / "no-compiler"))
    with pytest.raises(em.CompilationError, match="export an object file"):
        function.export(tmp_path / "f.so", name="f")
    assert not list(tmp_path.iterdir())
