"""MLIR's `canonicalize` never returns from these. A child process runs them, so that a hang is a failure."""

import subprocess
import sys

PROGRAM = """
func.func @f(%x: f64, %n: index) -> f64 {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %false = arith.constant false
  {entry}
^head(%y: f64, %i: index):
  %more = arith.cmpi slt, %i, %n : index
  cf.cond_br %more, ^body, ^end(%y : f64)
^body:
  %z = arith.negf %y : f64
  %j = arith.addi %i, %c1 : index
  cf.br ^head(%z, %j : f64, index)
^end(%r: f64):
  %square = arith.mulf %r, %x : f64
  return %square : f64
}}"""
BRANCH = "cf.cond_br %{}, ^head(%x, %c0 : f64, index), ^end(%x : f64)"
SWITCH = "cf.switch %{} : i1, [default: ^head(%x, %c0 : f64, index), 0: ^end(%x : f64)]"
AFTER_A_MERGE = "cf.br ^next(%false : i1)\n^next(%passed: i1):\n"

SCRIPT = """
import sys
import enzyme_mlir as em

for text in sys.argv[1:]:
    print(*em.parse(text).value_and_grad("f")(3.0, 5))
"""


def test_a_loop_that_a_constant_cuts_off():
    entries = [text for op in (BRANCH, SWITCH) for text in (op.format("false"), AFTER_A_MERGE + op.format("passed"))]
    command = [sys.executable, "-c", SCRIPT, *(PROGRAM.format(entry=entry) for entry in entries)]
    assert subprocess.check_output(command, text=True, timeout=120).splitlines() == ["9.0 6.0"] * 4


OPT = """
import sys
from enzyme_mlir.cli.opt import run

for flags in sys.argv[2:]:
    assert run([sys.argv[1], "--split-input-file", *flags.split(";")]) == 0, flags
"""
WAYS_TO_CANONICALIZE = [
    "--canonicalize",
    "--canonicalize=top-down=true",
    "--canonicalize=top-down=false region-simplify=disabled",
    "--canonicalize=region-simplify=aggressive max-iterations=-1 test-convergence",
    "--canonicalize=disable-patterns=a,b",
    "--inline",
    "--inline=max-iterations=2",
    "--inline=default-pipeline=canonicalize,cse",
    "--inline=op-pipelines=func.func(canonicalize)",
    "--composite-fixed-point-pass=pipeline=canonicalize",
    "--pass-pipeline=builtin.module(func.func( canonicalize ))",
    "--buffer-deallocation-pipeline",
    "--sparsifier",
]


def test_every_way_to_the_canonicalizer(tmp_path):
    # The last flag is a constant only once blocks have merged and an op has folded.
    folded = AFTER_A_MERGE + "%flag = arith.andi %passed, %passed : i1\n" + SWITCH.format("flag")
    entries = [BRANCH.format("false"), SWITCH.format("false"), folded]
    (path := tmp_path / "in.mlir").write_text("\n// -----\n".join(PROGRAM.format(entry=entry) for entry in entries))
    output = subprocess.check_output([sys.executable, "-c", OPT, path, *WAYS_TO_CANONICALIZE], text=True, timeout=120)
    assert output.count(".func @f(") == len(entries) * len(WAYS_TO_CANONICALIZE)
    assert "cf.switch" not in output and "negf" not in output
