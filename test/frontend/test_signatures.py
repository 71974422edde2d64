"""Random structs get through each entry point, however many registers are left."""

import subprocess
from pathlib import Path

import pytest

from enzyme_mlir.cli.cc import run as enzyme_cc
from harness.random_signatures import program

PROGRAMS = Path(__file__).with_name("programs")


@pytest.mark.parametrize(("seed", "level"), [(0, "-O0"), (22, "-O0"), (62, "-O1")])
def test_random_signatures(seed, level, tmp_path, capsys):
    (tmp_path / "structs.c").write_text(program(seed, cases=4))
    assert enzyme_cc([str(tmp_path / "structs.c"), level, f"-I{PROGRAMS}", "-o", str(tmp_path / "program")]) == 0
    assert capsys.readouterr().err == ""
    done = subprocess.run([tmp_path / "program"], capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == 0 and int(done.stdout.split()[-2]) > 40, done.stdout
