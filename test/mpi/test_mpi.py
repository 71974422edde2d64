"""Derivatives across the ranks of a real MPICH and a real Open MPI, all on this machine."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from enzyme_mlir.cli.cc import run as enzyme_cc
from enzyme_mlir.frontend.clang.driver import openmp
from enzyme_mlir.rules.llvm import mpi_abi

MPICH = Path(sys.prefix)  # The wheel installs there.
OPEN_MPI = MPICH / "open-mpi"  # Its files have the same names, so `tools/test` installs it apart.
PROGRAMS = Path(__file__).with_name("programs")
HEAT = Path(__file__).parents[2] / "examples" / "heat_mpi.c"
# Shared memory only, and no spinning: there may be more ranks than cores.
SETTINGS = {"UCX_TLS": "self,sm", "MPIR_CVAR_ENABLE_HEAVY_YIELD": "1", "MPIEXEC_TIMEOUT": "60"}
SETTINGS |= {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,sm", "OMPI_MCA_mpi_yield_when_idle": "1"}
LAUNCHERS = {MPICH: ["-hosts", "localhost"], OPEN_MPI: ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]}


@pytest.fixture(params=[MPICH, OPEN_MPI], ids=["mpich", "open_mpi"])
def prefix(request):
    if not request.param.exists():
        pytest.skip("tools/test installs Open MPI")
    return request.param


def build(prefix, source, directory, *options):
    libraries = [f"-L{prefix / 'lib'}", f"-Wl,-rpath,{prefix / 'lib'}", "-lmpi", "-lm"]
    assert enzyme_cc([str(source), *options, f"-I{prefix}/include", "-o", str(directory / "program"), *libraries]) == 0
    return directory / "program"


def launch(prefix, ranks, *command):
    command = [prefix / "bin" / "mpiexec", *LAUNCHERS[prefix], "-n", str(ranks), *command]
    return subprocess.run(command, env=os.environ | SETTINGS, capture_output=True, text=True, timeout=120, check=False)


def test_every_call_in_both_modes(prefix, tmp_path):
    program = build(prefix, PROGRAMS / "calls.c", tmp_path, "-O1")
    for ranks in (2, 4):
        done = launch(prefix, ranks, program)
        assert done.returncode == 0, done.stdout + done.stderr
        assert len(re.findall(r"\d{3} checks", done.stdout)) == ranks


def test_the_heat_equation_has_the_serial_gradient(prefix, tmp_path):
    program, slopes = build(prefix, HEAT, tmp_path, "-O2"), []
    for ranks in (1, 2, 4):
        done = launch(prefix, ranks, program, "200", "6")
        assert done.returncode == 0, done.stderr
        slope, error = map(float, done.stdout.split()[1::2])
        assert error < 1e-13
        slopes.append(slope)
    assert slopes[0] != 0 and slopes == pytest.approx(slopes[:1] * 3, rel=1e-10)


@pytest.mark.skipif(not openmp.for_compiling(), reason="needs LLVM's OpenMP")
def test_openmp_inside_ranks(prefix, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")
    done = launch(prefix, 2, build(prefix, PROGRAMS / "threads.c", tmp_path, "-fopenmp"))
    assert (done.returncode, done.stdout.count("6 checks")) == (0, 2), done.stdout + done.stderr


def test_what_shows_only_at_run_time_ends_the_program(prefix, tmp_path):
    program = build(prefix, PROGRAMS / "misuse.c", tmp_path, "-O0")
    assert launch(prefix, 1, program, "0").returncode == 0
    messages = [
        ":10:3: error: active data can travel only as MPI_DOUBLE or MPI_FLOAT",
        ":9:3: error: active data can be reduced only with MPI_SUM",
        ":10:3: error: MPI_ANY_SOURCE with MPI_ANY_TAG",
        ":10:3: error: this request must be waited for",
        ":10:3: error: the sender of this message is not differentiated",
        ":13:15: error: cannot tell whether the data at MPI_BOTTOM is active",
        ":18:3: error: a message of floats must be received as floats",
    ]
    for misuse, message in enumerate(messages, start=1):
        done = launch(prefix, 1, program, str(misuse))
        assert done.returncode != 0 and f"misuse.c{message}" in done.stderr


def compile_function(prefix, body, directory, request="__enzyme_autodiff(f, x, dx)"):
    lines = [
        "#include <enzyme.h>\n#include <mpi.h>\n#define W MPI_COMM_WORLD\nvoid *__enzyme_augmentfwd(void *, ...);",
        f"void f(double *x) {{\ndouble y = *x * 2, c = 1, d; MPI_Request r; int i;\n{body};\n}}",
        f"void g(double *x, double *dx) {{ {request}; }}",
    ]
    (directory / "f.c").write_text("\n".join(lines))
    return enzyme_cc(["-S", "-emit-llvm", str(directory / "f.c"), f"-I{prefix}/include", "-o", str(directory / "f.ll")])


SEND = "MPI_Send(&y, 1, MPI_DOUBLE, 0, 0, W)"
REFUSED = {
    # Nothing comes of `y` on this rank, but it may on another.
    "MPI_Alltoall(&y, 1, MPI_DOUBLE, &d, 1, MPI_DOUBLE, W)": "no derivative rule for 'MPI_Alltoall'",
    "MPI_Ssend(&c, 1, MPI_DOUBLE, 0, 0, W)": "it may meet a message or a request that has a derivative",
    "MPI_Isend(x, 1, MPI_DOUBLE, 0, 0, W, &r), MPI_Test(&r, &i, MPI_STATUS_IGNORE)": "rule for 'MPI_Test'",
    "MPI_Send(&y, 8, MPI_BYTE, 0, 0, W)": "only for MPI_DOUBLE and MPI_FLOAT",
    "MPI_Allreduce(&y, x, 1, MPI_DOUBLE, MPI_MAX, W)": "only with MPI_SUM",
    "MPI_Recv(x, 1, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, W, MPI_STATUS_IGNORE)": "name the source or the tag",
    "MPI_Comm_free(&(MPI_Comm){W})": "ends a communicator that the reverse sweep may need",
    f"for (i = 0; i < *x; i++) __enzyme_set_checkpointing(1, 2), {SEND}": "must happen only once",
}
REFUSED_REQUESTS = {
    "__enzyme_augmentfwd(f, x, dx, enzyme_nofree)": "cannot go through an MPI call",
    "__enzyme_fwddiff(f, enzyme_width, 2, x, dx, dx + 1)": "only one lane",
    "__enzyme_autodiff(f, enzyme_width, 2, x, dx, dx + 1)": "only one lane",
    "}\nvoid h(double *x, double *dx) { __enzyme_autodiff(f, x, dx); }\nvoid k(double *x) { "
    "__enzyme_fwddiff(h, x, x + 1, x + 2, x + 3)": "cannot differentiate the derivative of an MPI call",
}


@pytest.mark.parametrize("body", REFUSED)
def test_a_call_without_a_derivative_is_refused(body, prefix, tmp_path, capsys):
    assert compile_function(prefix, body, tmp_path) == 1
    message = capsys.readouterr().err
    assert re.search(r"f\.c:7:\d+: error: ", message) and REFUSED[body] in message


@pytest.mark.parametrize("request_", REFUSED_REQUESTS)
def test_a_request_that_would_repeat_communication_is_refused(request_, prefix, tmp_path, capsys):
    assert compile_function(prefix, SEND, tmp_path, request_) == 1
    message = capsys.readouterr().err
    assert re.search(r"f\.c:7:\d+: error: ", message) and REFUSED_REQUESTS[request_] in message


def test_floats_cannot_arrive_where_there_is_no_shadow(prefix, tmp_path, capsys):
    body = "MPI_Bcast(x, 1, MPI_DOUBLE, 0, W)"
    assert compile_function(prefix, body, tmp_path, "__enzyme_autodiff(f, enzyme_const, x)") == 1
    assert re.search(r"f\.c:7:1: error: .* needs a shadow .*enzyme_dup", capsys.readouterr().err, re.DOTALL)


def test_other_calls_may_move_what_is_not_active(prefix, tmp_path):
    body = "MPI_Scan(&c, &d, 1, MPI_DOUBLE, MPI_SUM, W), MPI_Ssend(&i, 1, MPI_INT, 0, 0, W), *x = y * d"
    assert compile_function(prefix, body, tmp_path) == 0
    # Once in `f`, and once in its derivative: `d` is needed in the reverse sweep, but not computed again.
    assert len(re.findall(r"call .*@MPI_Scan", (tmp_path / "f.ll").read_text())) == 2


def test_the_datatypes_are_those_of_the_header():
    header = (MPICH / "include" / "mpi.h").read_text()
    handles = {name: int(handle, 16) for name, handle in re.findall(r"MPI_(\w+) +\(\(MPI_Datatype\)(0x\w+)\)", header)}
    integers = r"(UNSIGNED_?)?(SHORT|LONG|LONG_LONG)?(_INT)??|U?INT(16|32|64)_T|2?INT|C_BOOL"
    pairs = ("SHORT_INT", "LONG_INT")
    assert {handles["FLOAT"], handles["DOUBLE"]} == mpi_abi.MPICH.floats
    assert {
        handles[name] for name in handles if re.fullmatch(integers, name) and name not in pairs
    } == mpi_abi.MPICH.integers
    runtime = (Path(mpi_abi.__file__).parents[2] / "frontend/clang/runtime/mpi/mpich.c").read_text()
    assert hex(sum(1 << (handle & 0xFF) for handle in mpi_abi.MPICH.integers)) in runtime


def test_an_mpi_with_other_handles_is_refused(tmp_path, capsys):
    (tmp_path / "include").mkdir()
    declarations = "typedef int MPI_Request;\n#define MPI_COMM_WORLD ((void *)0x101)\nint MPI_Barrier(void *);"
    (tmp_path / "include" / "mpi.h").write_text(declarations)
    assert compile_function(tmp_path, "MPI_Barrier(W), *x = y", tmp_path) == 1
    assert re.search(r"f\.c:7:1: error: .*neither as in MPICH nor as in Open MPI", capsys.readouterr().err)
