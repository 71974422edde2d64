"""Models in MLIR text: `--expand-impulse`, and log densities. A draw is the mean plus the state, which then grows."""

import re

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir import dialect
from enzyme_mlir.dialect.reader import read
from enzyme_mlir.passes.pipeline import run_pipeline

DISTRIBUTIONS = """
func.func private @draw(%state: i64, %mean: f64) -> (i64, f64) {
  %one = arith.constant 1 : i64
  %next = arith.addi %state, %one : i64
  %noise = arith.sitofp %state : i64 to f64
  %x = arith.addf %mean, %noise : f64
  return %next, %x : i64, f64
}
func.func private @score(%x: f64, %mean: f64) -> f64 {
  %miss = arith.subf %x, %mean : f64
  %square = arith.mulf %miss, %miss : f64
  %score = arith.negf %square : f64
  return %score : f64
}
func.func private @draw_block(%state: i64, %mean: f64) -> (i64, tensor<2x2xf64>) {
  %block = tensor.splat %mean : tensor<2x2xf64>
  return %state, %block : i64, tensor<2x2xf64>
}
func.func private @score_block(%block: tensor<2x2xf64>, %mean: f64) -> tensor<f64> {
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %corner = tensor.extract %block[%1, %0] : tensor<2x2xf64>
  %product = arith.mulf %corner, %mean : f64
  %score = tensor.from_elements %product : tensor<f64>
  return %score : tensor<f64>
}
"""


def text(body):
    """Spell out `normal(state, mean) <...>`, `block(..) <..>`, `T` for a model's type and `[[1, 2]]` for addresses."""
    body = re.sub(r"normal(\(.*?\)) <(.*)>$", r"impulse.sample @draw\1 <logpdf = @score, \2> : T", body, flags=re.M)
    block = r"impulse.sample @draw_block\1 <logpdf = @score_block, \2> : (i64, f64) -> (i64, tensor<2x2xf64>)"
    body = re.sub(r"= block(\(.*?\)) <(.*)>$", f"= {block}", body, flags=re.M)
    body = re.sub(r"\[\[.*?\]\]", lambda found: re.sub(r"\d+", r"#impulse.symbol<\g<0>>", found[0]), body)
    return re.sub(r"\bT\b", "(i64, f64) -> (i64, f64)", body) + DISTRIBUTIONS


MODELS = text("""
func.func private @inner(%s0: i64, %m: f64) -> (i64, f64) {
  %s1, %x = normal(%s0, %m) <symbol = <1>, name = "x">
  return %s1, %x : i64, f64
}
func.func private @either(%s0: i64, %m: f64) -> (i64, f64) {
  %zero = arith.constant 0.0 : f64
  %positive = arith.cmpf ogt, %m, %zero : f64
  cf.cond_br %positive, ^near, ^far
^near:
  %s1, %near = normal(%s0, %m) <symbol = <4>, name = "c">
  return %s1, %near : i64, f64
^far:
  %s2, %far = normal(%s0, %zero) <symbol = <4>, name = "c">
  return %s2, %far : i64, f64
}
func.func @model(%s0: i64, %m: f64) -> (i64, f64) {
  %s1, %a = normal(%s0, %m) <symbol = <1>, name = "a">
  %s2, %b = block(%s1, %a) <symbol = <2>, name = "b">
  %s3, %x = impulse.sample @inner(%s2, %a) <symbol = <3>, name = "in"> : T
  %s4, %c = call @either(%s3, %x) : T
  return %s4, %c : i64, f64
}
func.func @walk(%s0: i64, %n: index) -> i64 {
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %end:2 = scf.for %i = %0 to %n step %1 iter_args(%s1 = %s0, %m = %zero) -> (i64, f64) {
    %s2, %x = impulse.sample @inner(%s1, %m) <name = "step"> : T
    %s3, %b = block(%s2, %x) <symbol = <7>>
    scf.yield %s3, %x : i64, f64
  }
  return %end#0 : i64
}
func.func @simulate(%s: i64, %m: f64) -> (tensor<1x7xf64>, tensor<f64>, i64, f64) {
  %r:4 = impulse.simulate @model(%s, %m) <selection = [[4], [2], [1], [3, 1]]>
    : (i64, f64) -> (tensor<1x7xf64>, tensor<f64>, i64, f64)
  return %r#0, %r#1, %r#2, %r#3 : tensor<1x7xf64>, tensor<f64>, i64, f64
}
func.func @generate(%s: i64, %m: f64, %given: tensor<1x5xf64>) -> (tensor<1x3xf64>, f64, i64, f64) {
  %r:4 = impulse.generate @model(%s, %m) given %given
    <selection = [[1], [3, 1], [4]], constrained_addresses = [[3, 1], [2]]>
    : (i64, f64, tensor<1x5xf64>) -> (tensor<1x3xf64>, f64, i64, f64)
  return %r#0, %r#1, %r#2, %r#3 : tensor<1x3xf64>, f64, i64, f64
}
func.func @narrow(%s: i64, %m: f64) -> tensor<1x2xf64> {
  %r:4 = impulse.simulate @model(%s, %m) <selection = [[1], [4]]> : (i64, f64) -> (tensor<1x2xf64>, f64, i64, f64)
  %t:4 = impulse.simulate @model(%s, %m) <selection = [[1]]> : (i64, f64) -> (tensor<1x1xf64>, f64, i64, f64)
  return %r#0 : tensor<1x2xf64>
}
func.func @weight(%s: i64, %m: f64, %given: tensor<1x5xf64>) -> f64 {
  %r:4 = call @generate(%s, %m, %given) : (i64, f64, tensor<1x5xf64>) -> (tensor<1x3xf64>, f64, i64, f64)
  return %r#1 : f64
}
""")
GIVEN = np.array([[-2.0, 5, 6, 7, 8]])


@pytest.fixture(scope="module")
def program():
    return em.parse(MODELS)


def test_the_pass_leaves_calls_of_functions_named_after_the_model():
    module = read(MODELS, "models.mlir", dialect.new_context())
    run_pipeline(module.operation, "expand-impulse")
    assert "impulse." not in str(module) and "enzyme.get" not in str(module)
    assert "call @model.simulate(" in str(module) and "call @model.generate(" in str(module)


def test_a_model_that_is_just_called_draws(program):
    assert program.function("model")(1, 2.0) == (4, 8.0)


def test_simulate_records_the_selection_and_sums_every_score(program):
    trace, weight, *results = program.function("simulate")(1, 2.0)
    assert trace.tolist() == [[8, 3, 3, 3, 3, 3, 5]]
    assert (weight, *results) == (-1 + 9 - 4 - 9, 4, 8)


def test_traces_of_two_widths_may_pass_through_one_inner_model(program):
    assert program.function("narrow")(1, 2.0).tolist() == [[3, 8]]


def test_generate_draws_only_what_it_is_not_given(program):
    trace, weight, *results = program.function("generate")(1, 2.0, GIVEN)
    assert trace.tolist() == [[3, -2, 2]]
    assert (weight, *results) == (-1 + 21 - 25 - 4, 3, 2)
    assert program.grad("weight", wrt=2)(1, 2.0, GIVEN).tolist() == [[10, 0, 0, 3, 0]]


def test_a_density_has_a_gradient_for_each_named_choice(program):
    density = program.log_density("model")
    assert density.choices == ("a", "b", "in/x", "c")
    choices = {"c": 4.0, "a": 3.0, "b": np.array([[5.0, 6], [7, 8]]), "in/x": 1.0}
    value, gradient = density.value_and_grad(choices, 2.0)
    assert density(choices, 2.0) == value == -1 + 21 - 4 - 9
    assert gradient.pop("b").tolist() == [[0, 0], [3, 0]]
    assert gradient == {"a": -2 + 7 - 4, "in/x": 4 + 6, "c": -6}
    assert density(choices | {"in/x": -1.0}, 2.0) == -1 + 21 - 16 - 16

    with pytest.raises(em.ArgumentError, match="no value is given for 'b', 'in/x'"):
        density({"a": 1.0, "c": 1.0}, 2.0)
    with pytest.raises(em.ArgumentError, match="no choice 'z'"):
        density(choices | {"z": 1.0}, 2.0)
    with pytest.raises(em.ArgumentError, match="no choice 'z'"):
        density.value_and_grad(choices, 2.0, wrt=["z"])


def test_a_choice_in_a_loop_has_one_entry_for_each_visit(program):
    density = program.log_density("walk")
    x, blocks = np.array([1.0, 3, 2]), np.arange(12.0).reshape(3, 2, 2)
    value, gradient = density.value_and_grad({"step/x": x, "7": blocks}, 3)
    assert value == -6 + x @ blocks[:, 1, 0]
    assert gradient["step/x"].tolist() == [-2 + 4 + 2, -4 - 2 + 6, 2 + 10]
    assert gradient["7"].reshape(3, 4).tolist() == [[0, 0, each, 0] for each in x]
    for visits, complaint in ((2, "more"), (4, "fewer")):
        with pytest.raises(em.ExecutionError, match=f":3:.*'step/x' is given {complaint} values"):
            density.value_and_grad({"step/x": x, "7": blocks}, visits)


def model(body):
    return f"func.func @m(%s: i64, %x: f64) -> (i64, f64) {{\n{body}\nreturn %s, %x : i64, f64\n}}\n"


def simulation(selection, results="tensor<1x1xf64>, f64, i64, f64"):
    run = f"%r:{results.count(',') + 1} = impulse.simulate @m(%s, %x) <selection = {selection}>"
    return f"func.func @f(%s: i64, %x: f64) {{\n{run} : (i64, f64) -> ({results})\nreturn\n}}"


ONE = "%t, %y = normal(%s, %x) <symbol = <1>>"
REFUSED_RUNS = {
    r"\[1\] twice": model(ONE) + simulation("[[1], [1]]"),
    "one run may visit": model(f"{ONE}\n%r:2 = func.call @m(%s, %x) : T") + simulation("[[1]]"),
}
REFUSED_DENSITIES = {
    "makes no choice": "",
    "needs a name or a symbol": "%t, %y = impulse.sample @draw(%s, %x) <logpdf = @score> : T",
    "samples itself": f"{ONE}\n%r:2 = impulse.sample @m(%s, %x) <symbol = <2>> : T",
    "'func.call' uses the random state": f"{ONE}\n%r:2 = func.call @draw(%t, %x) : T",
}


@pytest.mark.parametrize("message", REFUSED_RUNS)
def test_a_run_that_makes_no_sense_is_refused(message):
    module = read(text(REFUSED_RUNS[message]), "m.mlir", dialect.new_context())
    with pytest.raises(em.InputError, match=rf"^m.mlir:\d+:\d+: .*{message}"):
        run_pipeline(module.operation, "expand-impulse")


@pytest.mark.parametrize("message", REFUSED_DENSITIES)
def test_a_model_without_a_density_is_refused(message):
    with pytest.raises(em.InputError, match=rf"^<text>:\d+:\d+: .*{message}"):
        em.parse(text(model(REFUSED_DENSITIES[message]))).log_density("m")
