"""A stack or a tape that is used wrongly gives an error, and one that is released carelessly does no harm."""

import pytest
from mlir import ir

import enzyme_mlir as em
from enzyme_mlir import dialect
from enzyme_mlir.passes.lowering.cleanup import convert_to_memref
from harness.counted import CountedProgram

INIT = '%t = "enzyme.init"() : () -> !enzyme.Tape'
RELEASE = '"enzyme.release"(%t) : (!enzyme.Tape) -> ()'
PUSH = '"enzyme.push"(%t, %x) : (!enzyme.Tape, f64) -> ()'
POP = '%r = "enzyme.pop"(%t) : (!enzyme.Tape) -> f64'
LOOP = "scf.for %i = %c0 to %n step %c1"


def function(body: str) -> str:
    return f"""func.func @f(%x: f64, %n: index) -> f64 {{
      %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index  %some = arith.cmpi ne, %n, %c0 : index
      {body}
      return %r : f64
    }}"""


@pytest.mark.parametrize(
    "body",
    [
        f"{INIT} {PUSH} {POP} scf.if %some {{ {RELEASE} }}",
        f"{INIT} {PUSH} {POP} {RELEASE} {RELEASE}",
        f"{INIT} {LOOP} {{ {PUSH} {RELEASE} }} {PUSH} {POP}",
        f"{INIT} {RELEASE} {PUSH} {POP}",
    ],
)
def test_a_stack_that_stays_in_its_scope_is_freed_once(body: str) -> None:
    with dialect.new_context(), ir.Location.unknown():
        module = ir.Module.parse(function(body))
        convert_to_memref(module.operation)
        run = CountedProgram(module)
    assert run("f", 2.5, 0) == run("f", 2.5, 3) == 2.5


def test_a_pop_of_another_type() -> None:
    pop = '%m = "enzyme.pop"(%t) : (!enzyme.Tape) -> memref<f64>  %r = memref.load %m[] : memref<f64>'
    with pytest.raises(em.ExecutionError, match=r":3:\d+: error: the top of this tape has another type"):
        em.parse(function(f"{INIT} {LOOP} {{ {PUSH} }} {pop}")).function("f")(1.0, 1)


@pytest.mark.parametrize(
    "loop",
    ["scf.parallel (%i) = (%c0) to (%n) step (%c1)", "scf.forall (%i) in (%n)", "affine.parallel (%i) = (0) to (%n)"],
)
def test_pushes_in_a_parallel_loop(loop: str) -> None:
    text = function(f"""{INIT}
      {loop} {{ {PUSH} }}
      %r = {LOOP} iter_args(%sum = %x) -> f64 {{
        %y = "enzyme.pop"(%t) : (!enzyme.Tape) -> f64
        %more = arith.addf %sum, %y : f64
        scf.yield %more : f64
      }}""")
    assert em.parse(text).function("f")(1.0, 3_000_000) == 3_000_001
