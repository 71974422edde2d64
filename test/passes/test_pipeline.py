"""Textual pipelines, and how our passes mix with MLIR's."""

import random
import re
from collections.abc import Iterator
from pathlib import Path

import pytest
from mlir import ir

from enzyme_mlir import dialect
from enzyme_mlir.backend.loops.passes import ORDER, STEPS
from enzyme_mlir.dialect.reader import read
from enzyme_mlir.ir.traversal import ops_in, walk
from enzyme_mlir.passes.pipeline import MODULE, run_pipeline, schedule, steps_for
from enzyme_mlir.passes.registry import PASSES, REPLACED
from enzyme_mlir.support.errors import InputError
from enzyme_mlir.support.pipeline_text import Step, parse_options, parse_pipeline

SLOT = """
func.func @f(%x: f64) -> f64 {
  %zero = arith.constant 0.0 : f64
  %slot = "enzyme.init"() : () -> !enzyme.Gradient<f64>
  "enzyme.set"(%slot, %zero) : (!enzyme.Gradient<f64>, f64) -> ()
  %held = "enzyme.get"(%slot) : (!enzyme.Gradient<f64>) -> f64
  %sum = arith.addf %held, %x : f64
  return %sum : f64
}"""
PIPELINE = """builtin.module(cse, enzyme{postpasses="canonicalize{top-down=false},cse" plan=false},
  func.func( affine-loop-tile{tile-size=4} , enzyme-simplify-math), enzyme-wrap{infn=f argTys={a, b}})"""


@pytest.fixture(scope="module")
def context() -> Iterator[ir.Context]:
    with dialect.new_context() as context:
        yield context


def test_a_pipeline_is_cut_into_steps() -> None:
    assert steps_for(MODULE, PIPELINE) == [
        Step("cse"),
        Step("enzyme", 'postpasses="canonicalize{top-down=false},cse" plan=false'),
        Step("affine-loop-tile", "tile-size=4", ("func.func",)),
        Step("enzyme-simplify-math", "", ("func.func",)),
        Step("enzyme-wrap", "infn=f argTys={a, b}"),
    ]
    assert parse_pipeline("") == parse_pipeline("builtin.module( )") == []


def test_options() -> None:
    options = parse_options("""a=1 b="x y" c={p{q=1 r=2},s} d e= f='}' g=x,y""")
    assert options == {"a": "1", "b": "x y", "c": "p{q=1 r=2},s", "d": None, "e": "", "f": "}", "g": "x,y"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cse,", "expected the name of a pass at column 5"),
        ("cse canonicalize", "expected ',' at column 5"),
        ("func.func(cse", "expected ',' or ')' at column 14"),
        ("cse)", "expected ',' at column 4"),
        ("enzyme{plan", "this '{' to be closed at column 7"),
        ('enzyme{postpasses="cse}', "this quote to be closed"),
        ("enzyme{postpasses=cse(}", "expected ',' or ')'"),
        ("any(" * 10_000, "at most 32 levels"),
        ("enzyme{plans}", "has no option 'plans'\nhint: did you mean 'plan'?"),
        ("enzyme{plan=maybe}", "must be true or false"),
        ("enzime", "unknown pass or option 'enzime'\nhint: did you mean 'enzyme'?"),
        ("cse{x=1}", "no such option x"),
        ("func.func(enzyme)", "runs on 'builtin.module', not on 'func.func'"),
        ("affine-scalrep", "hint: write func.func(affine-scalrep)"),
        ("probprog", "hint: use --expand-impulse"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_pipeline_is_refused_before_any_pass_runs(text: str, expected: str, context: ir.Context) -> None:
    module = read(SLOT, "in.mlir", context)
    with pytest.raises(InputError) as caught:
        steps_for(MODULE, text)
        run_pipeline(module.operation, f"remove-unnecessary-enzyme-ops,{text}")
    assert expected in str(caught.value)
    assert "enzyme.init" in str(module)


@pytest.mark.parametrize("form", ["{}", "builtin.module({})", "func.func({})", "any({})"])
def test_our_passes_mix_with_stock_ones(form: str, context: ir.Context) -> None:
    module = read(SLOT, "in.mlir", context)
    run_pipeline(module.operation, form.format("cse,remove-unnecessary-enzyme-ops,enzyme-simplify-math,canonicalize"))
    assert [op.name for op in walk(module.operation)] == [MODULE, "func.func", "func.return"]


def test_a_pipeline_on_one_function_leaves_the_others(context: ir.Context) -> None:
    module = read(SLOT + SLOT.replace("@f", "@g"), "in.mlir", context)
    run_pipeline(ops_in(module.body)[0], "remove-unnecessary-enzyme-ops,cse")
    assert ["enzyme.init" in str(function) for function in ops_in(module.body)] == [False, True]


def test_a_pass_that_would_abort_on_our_ops_is_refused(context: ir.Context) -> None:
    text = "func.func private @f() { return }\nfunc.func @g() { enzyme.fwddiff @f() {activity = []} : () -> () return }"
    module = read(text, "in.mlir", context)
    with pytest.raises(InputError, match=r"in.mlir:2:18: error: 'remove-dead-values' cannot run"):
        run_pipeline(module.operation, "remove-dead-values")


def test_every_pass_of_the_table_exists() -> None:
    assert all(callable(pass_.function) for pass_ in PASSES.values())
    assert not set(PASSES) & set(REPLACED)
    assert set(ORDER) == set(STEPS)


def test_every_pass_has_a_lit_test() -> None:
    files = Path(__file__).parents[1].rglob("*.mlir")
    commands = " ".join(line for file in files for line in file.read_text().splitlines() if "// RUN:" in line)
    assert set(PASSES) - set(re.findall(r"--([\w-]+)", commands)) == set()


def test_mutated_pipelines_are_scheduled_or_refused(context: ir.Context) -> None:
    chance, accepted = random.Random(1), 0
    for _ in range(2000):
        tokens = re.findall(r"[\w.-]+|.", PIPELINE, re.DOTALL)
        for _ in range(chance.randrange(1, 4)):
            at = chance.randrange(len(tokens))
            tokens[at : at + chance.randrange(2)] = [chance.choice([*"(){}\"',= \0é\udcff", "", chance.choice(tokens)])]
        try:
            stages = [schedule(step, MODULE) for step in steps_for(MODULE, "".join(tokens))]
        except InputError:
            continue
        assert all(parse_pipeline(str(stage.step)) == [stage.step] for stage in stages)
        accepted += 1
    assert 0 < accepted < 1000
