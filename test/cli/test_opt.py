"""`enzyme-opt` as a command. Most tests run it in this process, which saves starting MLIR each time."""

import io
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import pytest

from enzyme_mlir.cli import opt
from enzyme_mlir.passes.registry import PASSES

TOOL = Path(__file__).parents[2] / "tools" / "enzyme-opt"
PROGRAM = """func.func @f(%x: f64) -> f64 {
  %zero = arith.constant 0.0 : f64
  %sum = arith.addf %zero, %x : f64
  %y = enzyme.dump %sum <label = "y"> : (f64) -> f64
  return %y : f64
}
"""
BROKEN = PROGRAM.replace("%sum <", "%total <")

Run = Callable[..., tuple[int, str, str]]


@pytest.fixture
def run(capsys: pytest.CaptureFixture[str], monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> Run:
    monkeypatch.chdir(tmp_path)

    def run(*arguments: str, stdin: str = PROGRAM) -> tuple[int, str, str]:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        return opt.run(arguments), *capsys.readouterr()

    return run


def spawn(*arguments: str, stdin: str = PROGRAM, **environment: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, str(TOOL), *arguments]
    return subprocess.run(command, input=stdin, text=True, capture_output=True, env=os.environ | environment)


def test_passes_run_in_the_order_of_their_flags(run: Run) -> None:
    assert "arith.constant" not in run("-enzyme-simplify-math", "--cse")[1]
    assert "arith.constant" in run("--cse", "-enzyme-simplify-math")[1]
    assert run("--pass-pipeline", "builtin.module(enzyme-simplify-math,cse)") == run("--enzyme-simplify-math", "--cse")


def test_a_stock_pass_is_nested_and_takes_options(run: Run) -> None:
    loop = """func.func @f(%m: memref<8xf64>, %x: f64) {
      affine.for %i = 0 to 8 { affine.store %x, %m[%i] : memref<8xf64> }
      return
    }"""
    assert "0 to 8 step 4" in run("--affine-loop-tile=tile-size=4", stdin=loop)[1]


def test_files_with_spaces_and_bytecode(run: Run) -> None:
    Path("my model.mlir").write_text(PROGRAM)
    assert run("my model.mlir", "--emit-bytecode", "-o", "my model.bc") == (0, "", "")
    assert Path("my model.bc").read_bytes().startswith(b"ML\xefR")
    assert run("my model.bc") == run()
    printed = run("my model.bc", "--mlir-print-debuginfo", "--mlir-print-local-scope")[1]
    assert '<label = "y"> : (f64) -> f64 loc("my model.mlir":4:8)' in printed


def test_printing_flags(run: Run) -> None:
    assert '"enzyme.dump"(%1) <{label = "y"}> : (f64) -> f64' in run("--mlir-print-op-generic")[1]
    assert run("--mlir-print-op-generic=false") == run()
    _, output, dumps = run("--enzyme-simplify-math", "--cse", "--mlir-print-ir-after-all")
    assert dumps.startswith("// -----// IR Dump After enzyme-simplify-math //----- //\nmodule {")
    assert dumps.endswith(f"// -----// IR Dump After cse //----- //\n{output}\n")


def test_an_error_shows_its_line(run: Run) -> None:
    message = "<stdin>:4:20: error: use of undeclared SSA value name"
    assert run(stdin=BROKEN) == (1, "", f"{message}\n{BROKEN.splitlines()[3]}\n{' ' * 19}^\n")


def test_output_is_replaced_whole_or_not_at_all(run: Run, tmp_path: Path) -> None:
    output = Path("out.mlir")
    output.write_text("precious")
    output.chmod(0o640)
    Path("link").symlink_to(output)
    assert run("-o", "link", stdin=BROKEN)[0] == 1
    assert run("-o", "link", "--split-input-file", stdin=f"{PROGRAM}// -----\n{BROKEN}")[0] == 1
    assert output.read_text() == "precious"
    assert run("-o=link")[0] == 0
    assert (output.read_text(), output.stat().st_mode & 0o777) == (run()[1], 0o640)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link", "out.mlir"]


def test_each_part_of_a_split_file_stands_alone(run: Run) -> None:
    status, output, errors = run("--split-input-file", stdin="// -----\n".join([PROGRAM, BROKEN, PROGRAM]))
    assert (status, output) == (1, "// -----\n".join([run()[1], "", run()[1]]))
    assert errors.startswith("<stdin>:11:20: error: ")


@pytest.mark.parametrize(
    ("before", "after", "complaint"),
    [
        ("// expected-error @+4 {{undeclared SSA}}\n", "", ""),
        ("", "// expected-error-re@-3 {{of {{u[a-z]+}} SSA}}", ""),
        ("", "", "<stdin>:4:20: error: unexpected error: use of undeclared"),
        ("// expected-error @below {{undeclared}}\n", "", '<stdin>:1:4: error: expected error "undeclared" was not'),
        ("// expected-warning @+4 {{undeclared}}\n", "", "was not produced"),
        ("// expected-error-re @+4 {{a {{(}} b}}\n", "", "invalid regular expression"),
    ],
)
def test_verify_diagnostics(before: str, after: str, complaint: str, run: Run) -> None:
    status, _, errors = run("--verify-diagnostics", stdin=before + BROKEN + after)
    assert status == bool(complaint) == bool(errors)
    assert complaint in errors


def test_remarks_of_stock_passes_are_shown(run: Run) -> None:
    script = """module attributes {transform.with_named_sequence} {
      transform.named_sequence @__transform_main(%root: !transform.any_op) {
        transform.debug.emit_remark_at %root, "here" : !transform.any_op
        transform.yield
      }
    }"""
    status, _, errors = run("--transform-interpreter", stdin=script)
    assert (status, errors.splitlines()[0]) == (0, "<stdin>:1:1: remark: here")


def test_unregistered_dialects(run: Run) -> None:
    assert run(stdin='"toy.op"() : () -> ()')[0] == 1
    assert '"toy.op"' in run("--allow-unregistered-dialect", stdin='"toy.op"() : () -> ()')[1]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["missing.mlir"], "cannot read 'missing.mlir': No such file"),
        (["."], "cannot read '.': Is a directory"),
        (["a", "b"], "expected one input file"),
        (["-o"], "-o needs a value"),
        (["-o", "no/folder/out"], "cannot write 'no/folder/out': No such file"),
        (["--emit-bytecode=perhaps"], "must be true or false"),
        (["--cse", "--pass-pipeline=builtin.module(cse)"], "cannot be combined"),
        (["--no-such-thing"], "unknown pass or option 'no-such-thing'"),
        (["---"], "expected the name of a pass"),
        (["--hoist-loop-allocations"], "--buffer-loop-hoisting"),
        (["--load", "missing.py"], "cannot load 'missing.py'"),
    ],
)
def test_bad_command_lines(arguments: list[str], expected: str, run: Run) -> None:
    status, output, errors = run(*arguments)
    assert (status, output) == (1, "")
    assert errors.startswith("error: ") and expected in errors


def test_output_to_a_full_disk_is_an_error() -> None:
    with open("/dev/full", "w") as full:
        done = subprocess.run([sys.executable, TOOL], input=PROGRAM, text=True, stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (1, "error: [Errno 28] No space left on device\n")


def test_help_and_version(run: Run) -> None:
    text = run("--help")[1]
    assert all(f"--{name} " in text for name in PASSES)
    assert "MLIR 22." in run("--version")[1]
    assert "--canonicalize" in spawn("--list-passes").stdout


def test_a_mistake_in_a_loaded_file_is_located(run: Run) -> None:
    Path("rules.py").write_text("import math\nmath.sqrt(-1)\n")
    status, _, errors = run("--load", "rules.py")
    assert status == 1
    assert errors.startswith("rules.py:2:1: error: cannot load 'rules.py': ValueError")


def test_files_and_installed_packages_add_dialects(tmp_path: Path) -> None:
    definition = "import enzyme_mlir.dialect as d\nd.add_dialect('irdl.dialect @{} {{ irdl.operation @op {{}} }}')"
    (tmp_path / "loaded.py").write_text(definition.format("loaded"))
    (tmp_path / "installed.py").write_text(definition.format("installed"))
    metadata = tmp_path / "installed-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: installed\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[enzyme_mlir.rules]\ntoy = installed\n")
    text = '"loaded.op"() : () -> ()\n"installed.op"() : () -> ()'
    done = spawn("--load", str(tmp_path / "loaded.py"), stdin=text, PYTHONPATH=str(tmp_path))
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count('.op"()') == 2


def test_an_abort_inside_mlir_becomes_an_error(tmp_path: Path) -> None:
    """The wrapper hides `remove-dead-values` from the check that would refuse it."""
    text = """func.func private @f(%x: f64) { return }
      func.func @g(%x: f64) { enzyme.batch @f(%x) <batch_shape = [2]> : (f64) -> () return }"""
    done = spawn("--composite-fixed-point-pass=pipeline=remove-dead-values", "-o", str(tmp_path / "out"), stdin=text)
    assert done.returncode == 1
    assert done.stderr.endswith("<stdin>:1:1: error: MLIR crashed in the pass 'composite-fixed-point-pass' (SIGABRT)\n")
    assert not list(tmp_path.iterdir())
