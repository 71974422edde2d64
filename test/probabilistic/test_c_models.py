"""Models in C. Each program checks its own numbers."""

import subprocess
from pathlib import Path

import pytest

from enzyme_mlir.cli.cc import run as enzyme_cc

PROGRAMS = Path(__file__).with_name("programs")


def run(program):
    return subprocess.run([program], capture_output=True, text=True, timeout=60, check=False)


def write(path, body):
    path.write_text(f'#include "{PROGRAMS / "normal.h"}"\n{body}\n')
    return str(path)


@pytest.mark.parametrize(("name", "level"), [("protocol.c", "-O2"), ("default_runtime.c", "-O0")])
def test_program(name, level, tmp_path, capsys):
    assert enzyme_cc([str(PROGRAMS / name), level, "-o", str(tmp_path / "program"), "-lm"]) == 0
    assert capsys.readouterr().err == ""
    done = run(tmp_path / "program")
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(done.stdout.split()[-2]) > 50


def test_models_in_two_sources_and_two_languages(tmp_path):
    part = write(tmp_path / "part.c", "double part(double m) { return model(m); }")
    whole = """extern "C" double part(double);
    static double twice(double m) { return __enzyme_sample(draw, logpdf, "z", m) + model(m) + part(m); }
    static double again(double m) { return __enzyme_sample(draw, logpdf, "z", __enzyme_sample(draw, logpdf, "z", m)); }
    int main() {
      void *trace = __enzyme_newtrace();
      printf("%g ", __enzyme_trace(twice, enzyme_const_return, 1.0, enzyme_duptrace, trace));
      printf("%g", enzyme_read_score(trace, nullptr));
      __enzyme_trace(again, 1.0, enzyme_trace, trace);
    }"""
    assert enzyme_cc([part, write(tmp_path / "whole.cpp", whole), "-o", str(tmp_path / "program")]) == 0
    done = run(tmp_path / "program")
    assert done.stdout == "2 -28.375"
    assert done.returncode == 1 and "'z' is chosen twice in one run" in done.stderr


def test_a_partial_runtime_is_refused_with_what_it_lacks(tmp_path, capsys):
    body = (
        'void *__enzyme_newtrace(void) { return 0; }\nint main(void) { __enzyme_trace(model, 1.0, enzyme_trace, ""); }'
    )
    assert enzyme_cc([write(tmp_path / "partial.c", body), "-o", str(tmp_path / "program")]) == 1
    message = capsys.readouterr().err
    assert "partial.c:3:18: error: the trace runtime lacks __enzyme_get_trace, __enzyme_get_choice," in message
    assert message.count("__enzyme_") == 12 and "__enzyme_newtrace" not in message
    assert not (tmp_path / "program").exists()


REFUSED = {
    "__enzyme_trace(model, x)": "it needs enzyme_trace",
    "__enzyme_condition(model, x, enzyme_trace, p)": "it needs enzyme_observations",
    "__enzyme_trace(model, x, enzyme_duptrace, p, enzyme_active_rand_var, p)": "must be a constant string",
    '__enzyme_sample(draw, logpdf, "z")': "argument 1 of 'draw' is missing",
    '__enzyme_sample(draw, draw, "z", x)': "must take the parameters of 'draw' and then its result",
    '__enzyme_observe(x, p, "z", x)': "the log density is not known at compile time",
}


@pytest.mark.parametrize("call", REFUSED)
def test_a_wrong_call_is_refused(call, tmp_path, capsys):
    source = write(tmp_path / "wrong.c", f"double f(double x, char *p) {{ return {call}; }}")
    assert enzyme_cc(["-c", source, "-o", str(tmp_path / "wrong.o")]) == 1
    message = capsys.readouterr().err
    assert "wrong.c:2:38: error: " in message and REFUSED[call] in message
