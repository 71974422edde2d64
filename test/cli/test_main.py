"""The `enzyme-mlir` command."""

import ast
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir.cli.main import run

ROOT = Path(__file__).parents[2]
TEXT = """func.func @f(%x: memref<?xf32>, %i: index, %scale: f32) -> f32 {
  %xi = memref.load %x[%i] : memref<?xf32>
  %size = math.absf %xi : f32
  %y = arith.mulf %size, %scale : f32
  return %y : f32
}"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("f.mlir").write_text(TEXT)
    np.save("x.npy", np.float32([1, -2]))
    np.save("wide.npy", np.float64([1, -2]))
    Path("broken.npy").write_bytes(Path("x.npy").read_bytes()[:-3])
    Path("unclosed.npy").write_bytes(Path("x.npy").read_bytes().replace(b"}", b" "))


def test_grad_prints_literals(capsys):
    assert run(["grad", "f.mlir", "f", "[1, -2]", "--wrt", "x,2", "1", "-5e-1"]) == 0
    printed = dict(line.split(" = ") for line in capsys.readouterr().out.splitlines())
    assert {name: ast.literal_eval(text) for name, text in printed.items()} == {
        "value": -1,
        "d_x": [0, 0.5],
        "d_scale": 2,
    }


def test_grad_reads_and_writes_numpy_files():
    assert run(["grad", "f.mlir", "f", "x.npy", "1", "3", "-o", "out.npz"]) == 0
    with np.load("out.npz") as saved:
        assert saved["value"] == 6 and saved["d_x"].tolist() == [0, -3]


def test_check_explain_and_export(capsys):
    assert run(["check", "f.mlir", "f", "x.npy", "1", "3"]) == 0
    assert "the derivatives of 'f' agree" in capsys.readouterr().out
    assert run(["explain", str(ROOT / "examples" / "pendulum.mlir"), "misfit"]) == 0
    assert "in all, 16 bytes per iteration" in capsys.readouterr().out
    assert (
        run(["export", "f.mlir", "f", "--of", "value_and_grad", "--wrt", "scale", "--name", "g", "-o", "g.mlir"]) == 0
    )
    assert em.load("g.mlir").function("g")(np.float32([1, -2]), 1, 3.0) == (6, 2)


def test_rules_are_loaded_and_their_exceptions_located(own_rules, capsys):
    toy = ROOT / "examples" / "toy"
    assert run(["grad", f"{toy}.mlir", "neuron", "0", "1", "--load", f"{toy}.py"]) == 0
    assert capsys.readouterr().out == "value = 0.5\nd_weight = 0.5\n"
    Path("rules.py").write_text('from enzyme_mlir import extend\nextend.reverse("math.absf")(lambda op, sweep: 1 / 0)')
    assert run(["explain", "f.mlir", "f", "--load", "rules.py"]) == 1
    assert capsys.readouterr().err.startswith("rules.py:2:47: error: a rule failed: ZeroDivisionError")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("check f.mlir f [0,1] 0 1", "f.mlir:3:11: error: 'math.absf' has a kink"),
        ("grad f.mlir f x.npy 1", "f.mlir:1:1: error: 'f' takes 3 arguments (x, i, scale), not 2"),
        ("grad f.mlir f wide.npy 1 1", "must have dtype float32, not float64"),
        ("grad f.mlir f broken.npy 1 1", "argument 'x': cannot read 'broken.npy'"),
        ("grad f.mlir f unclosed.npy 1 1", "argument 'x': cannot read 'unclosed.npy'"),
        ("grad f.mlir f absent.npy 1 1", "No such file"),
        ("grad f.mlir f [1,[2]] 1 1", "evenly nested list"),
        ("grad f.mlir f [1,2] 1.5 1", "does not hold values of type int64"),
        ("grad f.mlir f [1,2] 1 1e99", "out of the range of float32"),
        ("grad f.mlir f [1,2] 1 one", "is not a .npy file"),
        ("grad f.mlir f x.npy 1 1 --wrt y", "--wrt names no argument 'y'"),
        ("grad f.mlir f x.npy 1 1 -o absent/out.npz", "cannot write"),
        ("grad f.mlir g", "no function 'g'"),
        ("explain absent.mlir f", "cannot read 'absent.mlir'"),
        ("explain x.npy f", "x.npy:1:1: error"),
        ("explain f.mlir f --max-tape lots", "max_tape must be"),
        ("export f.mlir f -o f.txt", "cannot tell what to export"),
        ("export f.mlir f", "required: -o"),
        ("differentiate", "invalid choice"),
        ("", "required: COMMAND"),
    ],
)
def test_errors(command, message, capsys):
    assert run(command.split()) == 1
    output = capsys.readouterr()
    assert message in output.err and not output.out


def test_the_script_reports_a_crash_of_the_compiled_code():
    command = [sys.executable, ROOT / "tools" / "enzyme-mlir", "grad", "f.mlir", "f", "x.npy", str(2**50), "1"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1 and "error: " in done.stderr and "Traceback" not in done.stderr
