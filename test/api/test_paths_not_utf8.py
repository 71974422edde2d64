"""Files in a folder whose name is Latin-1."""

import os
import subprocess
from pathlib import Path

import pytest

import enzyme_mlir as em
from enzyme_mlir.cli import opt

TEXT = """func.func private @two() -> f64
func.func @f(%x: f64) -> f64 {
  %two = func.call @two() : () -> f64
  %s = math.tan %x : f64
  %y = arith.mulf %s, %two : f64
  return %y : f64
}"""


@pytest.fixture
def folder(tmp_path: Path) -> Path:
    (folder := tmp_path / os.fsdecode(b"caf\xe9")).mkdir()
    return folder


def test_a_program_and_its_library(folder: Path) -> None:
    (folder / "f.mlir").write_text(TEXT)
    (folder / "two.c").write_text("double two(void) { return 2; }")
    subprocess.run(["cc", "-shared", "-fPIC", "two.c", "-o", "two.so"], cwd=folder, check=True)
    gradient = em.load(folder / "f.mlir", libraries=[folder / "two.so"]).grad("f")
    assert gradient(0.0) == 2
    with pytest.raises(em.ArgumentError, match=r"caf\\xe9/f.mlir:2:1: .* \(x\)"):
        gradient()


def test_a_c_file(folder: Path) -> None:
    (folder / "f.c").write_text("double f(double x) { return x * x; }")
    assert em.load(folder / "f.c").grad("f")(3.0) == 6


def test_files_that_are_missing(folder: Path) -> None:
    with pytest.raises(em.InputError, match=r"cannot read .*caf\\xe9/f.mlir"):
        em.load(folder / "f.mlir")
    with pytest.raises(em.InputError, match=r"cannot load a library: .*caf\\xe9/two.so"):
        em.parse(TEXT, libraries=[folder / "two.so"])


def test_a_location_that_another_tool_wrote() -> None:
    text = r'func.func @f(%x: f64) -> f64 { return %x : f64 } loc("caf\E9.mlir":7:1)'
    with pytest.raises(em.ArgumentError, match=r"caf\\xe9.mlir:7:1: "):
        em.parse(text).grad("f")()


def test_enzyme_opt_shows_the_line(folder: Path, capsys: pytest.CaptureFixture[str]) -> None:
    (folder / "f.mlir").write_text("func.func @f() { bad }")
    assert opt.run([str(folder / "f.mlir")]) == 1
    assert "func.func @f() { bad }\n" in capsys.readouterr().err
