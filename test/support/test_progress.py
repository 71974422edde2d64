"""A long compile reports on a terminal, and nowhere else."""

import io
import re
import sys
import threading

import pytest

import enzyme_mlir as em
from enzyme_mlir.cli import cc, opt
from enzyme_mlir.support import progress

SQUARE = "func.func @square(%x: f64) -> f64 { %y = arith.mulf %x, %x : f64  return %y : f64 }"
SQUARE_IN_C = """double __enzyme_autodiff(void *, ...);
static double square(double x) { return x * x; }
double slope(double x) { return __enzyme_autodiff((void *)square, x); }"""


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.has_text = threading.Event()

    def isatty(self):
        return True

    def flush(self):
        self.has_text.set()

    def stages(self, subject):
        pattern = rf"enzyme-mlir: \d+ s into compiling {subject}: (.+)"
        return [*dict.fromkeys(re.fullmatch(pattern, line)[1] for line in self.getvalue().splitlines())]


@pytest.fixture
def attach(monkeypatch, tmp_path):
    """Every compile counts as long. Pytest sets `sys.stderr` after the fixtures, so the test must call this."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ENZYME_MLIR_CACHE", "")
    monkeypatch.delenv("ENZYME_MLIR_PROGRESS", raising=False)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0.0)
    return lambda stream: monkeypatch.setattr(sys, "stderr", stream) or stream


def test_python(attach):
    program, terminal = em.parse(SQUARE), attach(Terminal())
    assert program.grad("square")(3.0) == 6.0
    assert terminal.stages("'square'")[-3:] == ["differentiating", "optimising", "generating machine code"]


def test_commands(attach, tmp_path):
    (tmp_path / "a.c").write_text(SQUARE_IN_C)
    (tmp_path / "a.mlir").write_text(SQUARE)
    terminal = attach(Terminal())
    assert cc.run(["-c", "a.c"]) == 0
    assert terminal.stages("a.c")[-3:] == ["differentiating", "optimising", "generating machine code"]
    terminal = attach(Terminal())
    assert opt.run(["a.mlir", "--cse", "-o", "b.mlir"]) == 0
    assert terminal.stages("a.mlir")[-1] == "the pass 'cse'"


def test_a_stage_that_is_under_way_reports_too(attach):
    terminal, threads = attach(Terminal()), threading.active_count()
    with progress.of("x"):
        assert terminal.has_text.wait(60)
    assert (terminal.stages("x"), threading.active_count()) == (["parsing"], threads)


@pytest.mark.parametrize("reason", ["no terminal", "short", "turned off"])
def test_silence(attach, monkeypatch, reason):
    stream = attach(io.StringIO() if reason == "no terminal" else Terminal())
    monkeypatch.setattr(progress, "QUIET_SECONDS", 600.0 * (reason == "short"))
    monkeypatch.setenv("ENZYME_MLIR_PROGRESS", "0" if reason == "turned off" else "")
    with progress.of("x"):
        progress.begin("differentiating")
    assert stream.getvalue() == ""
