"""Eigen with its default settings. Each source takes seconds to compile, so there are few."""

import importlib.metadata
import subprocess
from pathlib import Path

import pytest

from enzyme_mlir.cli.cc import run as enzyme_cc
from enzyme_mlir.frontend.clang.driver import toolchain

SOURCES = Path(__file__).with_name("Inputs") / "eigen"
EIGEN = f"-I{importlib.metadata.distribution('cmeel-eigen').locate_file('cmeel.prefix/include/eigen3')}"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def output_of_program():
    return subprocess.run(["./a.out"], capture_output=True, text=True, timeout=60, check=False).stdout


def test_the_plain_kernels_compute_what_eigens_do():
    kernels = ["-include", toolchain.RUNTIME_DIRECTORY / "eigen.h", "-DEIGEN_DONT_VECTORIZE", "-DEIGEN_USE_BLAS"]
    toolchain.run([*toolchain.clang(cxx=True), EIGEN, *kernels, SOURCES / "kernels.cpp"])
    assert output_of_program() == "14 checks\n"


def test_derivatives_share_objects_and_variables_with_vector_code(capsys):
    sources = [str(SOURCES / name) for name in ("main.cpp", "model.cpp")]
    assert enzyme_cc([EIGEN, "-O1", "-march=native", "-MD", "-c", *sources], cxx=True) == 0
    assert "runtime/eigen.h" not in Path("model.d").read_text()
    assert enzyme_cc(["main.o", "model.o"], cxx=True) == 0
    assert capsys.readouterr().err == ""
    assert output_of_program() == "7 checks\n"
    assert b"gebp_kernel" in Path("a.out").read_bytes()  # The program's own products are still Eigen's.
