"""Names and paths are any text, from loading to export."""

import ctypes
import json

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir.cli.main import run

NAME = 'größe "*/ %s\\ 名'
SYMBOL = "@" + json.dumps(NAME, ensure_ascii=False)
# The callee stays a function, so its name and its derivatives' reach the object file.
PROGRAM = f"""
memref.global "private" constant @"a b é" : memref<f64> = dense<2.0>
func.func private @"\\01 é\\0A"(%x: f64) -> f64 attributes {{no_inline}} {{
  %two = memref.get_global @"a b é" : memref<f64>
  %c = memref.load %two[] : memref<f64>
  %y = math.powf %x, %c : f64
  return %y : f64
}}
func.func {SYMBOL}(%x: f64) -> f64 {{
  %y = func.call @"\\01 é\\0A"(%x) : (f64) -> f64
  %z = arith.mulf %x, %y : f64
  return %z : f64
}}
"""


@pytest.fixture
def path(tmp_path):
    folder = tmp_path / '-a "b" é $(c) */'
    folder.mkdir()
    (folder / "my model.mlir").write_text(PROGRAM, encoding="utf-8")
    return folder / "my model.mlir"


def test_transformations(path):
    program = em.load(path)
    assert program.hessian(NAME)(2.0) == pytest.approx(12)
    assert program.batch(NAME)(np.array([1.0, 2.0])) == pytest.approx([1, 8])


def test_export(path):
    gradient = em.load(path).grad(NAME)
    gradient.export(path.with_name("a b.mlir"), name=NAME + "'")
    assert em.load(path.with_name("a b.mlir")).function(NAME + "'")(2.0) == pytest.approx(12)

    gradient.export(path.with_name("a b.so"), name="slope")
    library, slope = ctypes.CDLL(path.with_name("a b.so")), ctypes.c_double()
    library.slope(ctypes.c_double(2), ctypes.byref(slope))
    assert slope.value == pytest.approx(12) and not hasattr(library, "enzyme.allocate")


def test_the_command_line(path, capsys):
    assert run(["grad", str(path), NAME, "2.0"]) == 0
    assert "12" in capsys.readouterr().out
