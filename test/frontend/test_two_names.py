"""Where only the run can tell that a derivative is lost under another name, the program stops. Elsewhere it goes on."""

import signal
import subprocess
from pathlib import Path

from enzyme_mlir.cli.cc import run as enzyme_cc

SOURCE = Path(__file__).with_name("Inputs") / "two_names.cpp"

SLOPES = {
    "read_beside": 0,
    "in_place": 4,
    "guarded_beside": 5,
    "only_read": 1,
    "named_before": 3,
    "named_member": 2,
    "held_beside": 6,
    "rows_between": 4,
    # These start at one address, and so are recorded.
    "guarded_in_place": 12,
    "overwritten": 0,
    "held": 2,
    "member_in_place": 4,
}
STOPS = {
    "read_after_write": "through a constant argument",
    "in_place_behind": "through a constant argument",
    "rows": "through a constant argument",
    "overwritten_further_on": "under a name that has no shadow",
    "held_further_on": "through a global",
    "own_shadow": "is the memory of argument",
    "constant_member": "stores active data in memory that has no shadow",
    "two_shadows": "their shadows do not",
    "named": "pass the whole array",
    "named_behind_a_pointer": "the global 'state'",
    "through_a_file": "reads a file that the function has written",
    "through_a_pipe": "reads a file that the function has written",
    "through_streams": "reads a file that the function has written",
}


def test_every_case(tmp_path):
    """One test, since compiling takes all of its time."""
    assert enzyme_cc([str(SOURCE), "-O2", "-o", str(tmp_path / "two_names")]) == 0

    def run(case):
        return subprocess.run(["./two_names", case], cwd=tmp_path, capture_output=True, text=True, check=False)

    assert {case: run(case).stdout for case in SLOPES} == {case: f"{slope}\n" for case, slope in SLOPES.items()}
    for case, message in STOPS.items():
        done = run(case)
        assert (done.returncode, message in done.stderr, "two_names.cpp:" in done.stderr) == (-signal.SIGABRT, 1, 1), (
            case
        )
