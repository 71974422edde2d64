"""Calls in a row that differ only in their seeds run the primal once, and only where nothing else changes."""

import re
import subprocess
from pathlib import Path

import numpy as np

from enzyme_mlir.cli.cc import run as enzyme_cc
from enzyme_mlir.frontend.clang import joining
from enzyme_mlir.native import llvm_ir

SOURCE = Path(__file__).parent / "Inputs" / "repeats.cpp"


def test_joined_calls_give_what_separate_ones_give(tmp_path, monkeypatch):
    callers, call = [], joining._call

    def noting(module, joint):
        callers.append(llvm_ir.name_of(llvm_ir.function_of(joint.calls[0])))
        call(module, joint)

    def printed(*flags: str) -> np.ndarray:
        assert enzyme_cc(["-O1", "-g", *flags, str(SOURCE), "-o", str(tmp_path / "a")], cxx=True) == 0
        return np.array(subprocess.check_output(tmp_path / "a").split(), float)

    monkeypatch.setattr(joining, "_call", noting)
    in_turn = printed("-DIN_TURN")
    assert not callers
    np.testing.assert_allclose(printed(), in_turn, rtol=1e-12)
    assert sorted(callers) == sorted({*re.findall(r"shared_\w+", SOURCE.read_text())})
