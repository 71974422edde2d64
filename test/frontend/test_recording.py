"""The slow and general way. The random C functions try it too."""

import os
import signal
import subprocess
from pathlib import Path

from enzyme_mlir.cli.cc import run as enzyme_cc

SOURCE = Path(__file__).with_name("Inputs") / "recorded.cpp"

STOPS = {
    "bits": "arithmetic on the bits of an active float",
    "half": "read as another type",
    "moves": "nothing tells what they hold",
    "inside": "pass the whole array",
}


def test_every_case(tmp_path, capsys):
    """One test, since compiling takes all of its time."""
    assert enzyme_cc([str(SOURCE), "-std=c++17", "-O1", "-o", str(tmp_path / "recorded"), "-lstdc++", "-lm"]) == 0
    remarks = [line for line in capsys.readouterr().err.splitlines() if "remark: " in line]
    assert len(remarks) == 2 and "recorded.cpp:" in remarks[0] and "halved_bits" in remarks[0]

    def run(*case):
        heap = os.environ | {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0", "MALLOC_PERTURB_": "1"}
        return subprocess.run([tmp_path / "recorded", *case], env=heap, capture_output=True, text=True, check=False)

    assert run().stdout == "80 checks\n"
    for case, message in STOPS.items():
        done = run(case)
        assert done.returncode == -signal.SIGABRT, case
        assert message in done.stderr and "recorded.cpp:" in done.stderr, case
