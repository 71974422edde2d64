"""A shadow container that cannot be made to fit stops the program. `programs/` has those that can."""

import re
import subprocess
from pathlib import Path

import pytest

from enzyme_mlir.cli.cc import run as enzyme_cc

FAULTS = {
    "tree": "an enzyme_dup argument holds a map or set of size 0, where the primal has one of size 2",
    "keys": "holds a map or set with other keys",
    "table": "holds a hash table of size 3",
    "list": "holds a list of size 0",
    "chain": "holds a list of size 0",
    "deque": "holds a deque of size 1, where the primal has one of size 2",
    "front": "holds a deque that starts elsewhere",
    "rows": "argument 2 .* holds a vector of size 0, where the primal has one of size 1",
    "row": "argument 2 .* holds a vector of size 0, where the primal has one of size 2",
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    program = tmp_path_factory.mktemp("misfits") / "program"
    assert enzyme_cc([str(Path(__file__).with_name("Inputs") / "misfits.cpp"), "-o", str(program)]) == 0
    return lambda *words: subprocess.run([program, *words], capture_output=True, text=True, timeout=60, check=False)


def assert_stops(done, message):
    assert done.returncode != 0
    assert re.search(rf"misfits\.cpp:4\d:\d+: error: the shadow of .*{message}.*\nhint: ", done.stderr), done.stderr


@pytest.mark.parametrize("how", ["compiled", "recorded"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_misfit_stops_the_program(how, fault, run):
    assert_stops(run(how, fault), FAULTS[fault])


@pytest.mark.parametrize("fault", ["tree", "shape", "table"])
def test_a_log_compares_shapes(fault, run):
    assert_stops(run("logged", fault), "whose nodes do not match")


@pytest.mark.parametrize("case", ["compiled none", "recorded none", "logged none", "compiled shape", "recorded shape"])
def test_shadows_that_fit(case, run):
    assert run(*case.split()).returncode == 0
