"""A program's source survives a pickle, whatever it was loaded from."""

import pickle
import subprocess
from pathlib import Path

import pytest
from mlir import ir

import enzyme_mlir as em
from enzyme_mlir import dialect

TEXT = "func.func @f(%x: f64) -> f64 {\n  %y = arith.mulf %x, %x : f64\n  return %y : f64\n}"


def through_pickle(program: em.Program) -> em.Program:
    copy = pickle.loads(pickle.dumps(program))
    assert copy._source.key == program._source.key
    return copy


def test_text() -> None:
    assert through_pickle(em.parse(TEXT)).grad("f")(3.0) == 6


def test_bytecode(tmp_path: Path) -> None:
    module = ir.Module.parse(TEXT, dialect.new_context())
    with (tmp_path / "f.mlirbc").open("wb") as file:
        module.operation.write_bytecode(file)
    program = em.load(tmp_path / "f.mlirbc")
    (tmp_path / "f.mlirbc").unlink()
    assert through_pickle(program).grad("f")(3.0) == 6


def test_module_with_an_unregistered_attribute() -> None:
    context = ir.Context()
    context.allow_unregistered_dialects = True
    module = ir.Module.parse(f"module attributes {{their.mark = #their.mark<1>}} {{ {TEXT} }}", context)
    assert through_pickle(em.load(module)).grad("f")(3.0) == 6


def test_c_with_a_library_named_from_another_directory(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    Path("five.c").write_text("double five(void) { return 5; }")
    Path("f.c").write_text("double five(void);\ndouble f(double x) { return x * five(); }")
    subprocess.run(["cc", "-shared", "-fPIC", "five.c", "-o", "five.so"], check=True)
    program = em.load("f.c", libraries=["five.so"])
    monkeypatch.chdir("/")
    assert through_pickle(program).grad("f")(3.0) == 5
