"""Each program in `programs/` is compiled and run, and checks its own derivatives."""

import subprocess
from pathlib import Path

import pytest

from enzyme_mlir.cli.cc import run as enzyme_cc

PROGRAMS = Path(__file__).with_name("programs")
UNOPTIMISED = ("entry_points.c", "library.c", "registrations.c", "width.c")
AS_IN_A_DISTRIBUTION = ("containers.cpp", "text.cpp")


@pytest.mark.parametrize("name", sorted(path.name for path in PROGRAMS.glob("*.c*")))
def test_program(name, tmp_path, capsys):
    level = "-O0" if name in UNOPTIMISED else "-O2"
    more = ["-g", "-D_FORTIFY_SOURCE=2", "-Wno-unused-result"] if name in AS_IN_A_DISTRIBUTION else []
    assert enzyme_cc([str(PROGRAMS / name), level, *more, "-o", str(tmp_path / "program"), "-lm"]) == 0
    assert capsys.readouterr().err == ""
    done = subprocess.run([tmp_path / "program"], capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(done.stdout.split()[-2]) > 0
