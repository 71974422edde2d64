"""Each way to get an op wrong is refused at that op, with what was expected."""

import re

import pytest
from mlir import ir

from enzyme_mlir import dialect
from enzyme_mlir.dialect.reader import read
from enzyme_mlir.support.errors import InputError

PROGRAM = """func.func private @f(f64) -> f64  func.func private @m(memref<?xf64>)  memref.global @data : memref<f64>
func.func @g(%x: f64, %i: index, %m: memref<?xf64>, %t: tensor<2xf64>, %c: !enzyme.Cache<f64>, %u: tuple<f64>) {{
{}
return }}  func.func private @u(tuple<f64>)"""

REQUESTS = {
    "enzyme.autodiff @h(%x) ACT(active; active) : (f64) -> f64": "refers to @h, which this module does not define",
    "enzyme.autodiff @data(%x) ACT(active; active) : (f64) -> f64": "'memref.global' and not a function",
    "enzyme.autodiff @f(%x) ACT(active; active) : (f64) -> f64": "must have the type (f64, f64) -> (f64, f64)",
    "enzyme.autodiff @f(%x, %x) ACT(const; const) : (f64, f64) -> f64": "must have the type (f64) -> f64",
    "enzyme.fwddiff @f(%x) ACT(dup; dupnoneed) : (f64) -> f64": "must have the type (f64, f64) -> f64",
    "enzyme.fwddiff @f(%x) ACT(; dup) : (f64) -> f64": "'activity' for each argument: expected 1, found 0",
    "enzyme.fwddiff @f(%x) ACT(dup; dup dup) : (f64) -> f64": "'ret_activity' for each result: expected 1, found 2",
    "enzyme.fwddiff @f(%x) ACT(active; const) : (f64) -> f64": "argument #0, of type f64, as enzyme_active",
    "enzyme.fwddiff @f(%x) ACT(const; activenoneed) : (f64) -> ()": "result #0, of type f64, as enzyme_activenoneed",
    "enzyme.autodiff @f(%x, %x) ACT(dup; const) : (f64, f64) -> f64": "passed by value cannot receive a gradient",
    "enzyme.autodiff @m(%m) ACT(active;) : (memref<?xf64>) -> memref<?xf64>": "use enzyme_dup and pass a shadow",
    "enzyme.autodiff @u(%u) ACT(active;) : (tuple<f64>) -> tuple<f64>": "what the derivative of this type is",
    "enzyme.fwddiff @f(%x) ACT(const; const) {width = 0} : (f64) -> f64": "a width of at least 1, not 0",
    "enzyme.fwddiff @f(%x) ACT(const; const) {width = true} : (f64) -> f64": "needs 'width' to be an integer",
    "enzyme.fwddiff @m(%m, %m) ACT(dup;) {width = 2} : (memref<?xf64>, memref<?xf64>) -> ()": "memref<2x?xf64>",
    "enzyme.fwddiff @f(%x) : (f64) -> f64": "needs the attribute 'activity'",
    "enzyme.fwddiff @f(%x) {activity = [1]} : (f64) -> f64": "needs 'activity' to be an array of #enzyme.activity",
    "enzyme.jacobian @f(%i) ACT(active; active) : (index) -> f64": "must have the type (f64) -> f64",
    "enzyme.batch @f(%t) <batch_shape = [3]> : (tensor<2xf64>) -> f64": "must have the type (tensor<3xf64>) -> f64",
    "enzyme.batch @f(%t) <batch_shape = [-2]> : (tensor<2xf64>) -> f64": "not negative",
    "enzyme.autodiff_split_mode.primal @f(%x) ACT(active; active) : (f64) -> f64": "(f64) -> (f64, !enzyme.Tape)",
    "enzyme.autodiff_split_mode.reverse @f(%x) ACT(active; active) : (f64) -> f64": "(f64, !enzyme.Tape) -> f64",
    "enzyme.fwddiff_region() {} ACT(;) : () -> ()": "needs a body that ends in 'enzyme.yield'",
    "enzyme.fwddiff_region() { enzyme.yield %x : f64 } ACT(; dup) : () -> f64": "must have the type () -> (f64, f64)",
    "impulse.sample @f(%x) <logpdf = @h> : (f64) -> f64": "refers to @h",
    "impulse.simulate @f(%i) <selection = []> : (index) -> f64": "must have the type (f64) -> f64",
    "impulse.simulate @f(%x) <selection = [1]> : (f64) -> f64": "arrays of #impulse.symbol",
}

SMALL_OPS = {
    '"enzyme.init"() : () -> f64': "must make an !enzyme.Gradient, !enzyme.Cache or !enzyme.Tape, not f64",
    '"enzyme.get"(%c) : (!enzyme.Cache<f64>) -> f64': "needs an !enzyme.Gradient",
    '"enzyme.pop"(%c) : (!enzyme.Cache<f64>) -> f32': "must have the type (!enzyme.Cache<f64>) -> f64",
    '"enzyme.push"(%c, %i) : (!enzyme.Cache<f64>, index) -> ()': "must have the type (!enzyme.Cache<f64>, f64) -> ()",
    '"enzyme.push"(%c) : (!enzyme.Cache<f64>) -> ()': "expects exactly 2 operands",
    '"enzyme.release"(%x) : (f64) -> ()': "needs an !enzyme.Cache or !enzyme.Tape",
    "enzyme.ignore_derivatives %x : f64 -> f32": "must have the type (f64) -> f64",
    '"enzyme.broadcast"(%x) {shape = array<i64: 2>} : (f64) -> f64': "must have the type (f64) -> tensor<2xf64>",
    "enzyme.concat(%x, %i) : (f64, index) -> tensor<2xf64>": "must have the type (f64, f64) -> tensor<2xf64>",
    "enzyme.extract %t[2] : (tensor<2xf64>) -> f64": "cannot take lane 2 of tensor<2xf64>",
    "enzyme.extract %t[1] : (tensor<2xf64>) -> f32": "cannot take a lane of type f32",
    "enzyme.load %m[] ([%i]) : memref<?xf64>": "must have the type (memref<?xf64>, index, index) -> f64",
    '"enzyme.load"(%m, %i) {static_sizes = array<i64: -4>} : (memref<?xf64>, index) -> f64': "not negative",
    "enzyme.fill_zero %t : tensor<2xf64>": "needs a ranked memref",
    "enzyme.atomic_rmw addi %x, %m[%i] monotonic : (f64, memref<?xf64>) -> f64": "cannot apply addi to f64",
    "enzyme.binomial_progress %x, %x : f64": "needs integers",
    "scf.execute_region { enzyme.yield }": "must end the body of an op of the enzyme dialect",
}

SYNTAX = {
    "enzyme.batch @f(%x) {batch_shape = array<index: 2>} : (f64) -> f64": "use array<i64: ...>",
    "enzyme.autodif @f(%x) : (f64) -> f64": "did you mean 'enzyme.autodiff'?",
    "enzyme.sample @f(%x) : (f64) -> f64": "it is now 'impulse.sample'",
    "impulse.mh @f(%x) : (f64) -> f64": "'impulse.mh' is not supported",
    "enzyme.get %c : f64": "'enzyme.get' has no custom syntax",
    "enzyme.autodiff (%x) : (f64) -> f64": "expected a symbol such as @f, found '('",
    "enzyme.autodiff @f(%x) <widht = 2> : (f64) -> f64": "has no attribute 'widht'\nhint: did you mean 'width'?",
    "enzyme.autodiff @f(%x) <width = 2> {width = 2} : (f64) -> f64": "given twice",
    "enzyme.autodiff @f(%x) ACT(duplicated; const) : (f64) -> f64": "expected one of enzyme_active, enzyme_dup,",
    "enzyme.atomic_rmw addf %x, %m[%i] relaxed : (f64, memref<?xf64>) -> f64": "expected one of not_atomic,",
    '"enzyme.init"() : () -> !enzyme.ShadowedGradient<f64>': "unknown type '!enzyme.ShadowedGradient'",
    '"enzyme.init"() : () -> !enzyme.Cache<1>': "expected base attribute 'builtin.type'",
}

FIRST = "enzyme.custom_reverse_rule.augmented_primal (%x: f64) -> f64 { enzyme.yield %x : f64 }"
SECOND = "enzyme.custom_reverse_rule.reverse (%dy: f64) -> f64 { enzyme.yield %dy : f64 }"
RULE = f"""func.func private @f(f64) -> f64 attributes {{enzyme.custom_rule = [@rule]}}
enzyme.custom_reverse_rule @rule {{
  {FIRST}
  {SECOND}
  enzyme.yield
}} ACT(active; active) {{function_type = (f64) -> f64}}"""


@pytest.fixture(scope="module")
def context() -> ir.Context:
    return dialect.new_context()


def spell_activities(match: re.Match[str]) -> str:
    arguments, results = (", ".join(f"#enzyme.activity<enzyme_{word}>" for word in match[i].split()) for i in (1, 2))
    return f"<activity = [{arguments}], ret_activity = [{results}]>"


def refusal(text: str, context: ir.Context) -> str:
    with pytest.raises(InputError) as caught:
        read(re.sub(r"ACT\((.*?);(.*?)\)", spell_activities, text), "in.mlir", context)
    return str(caught.value)


@pytest.mark.parametrize(("line", "expected"), (REQUESTS | SMALL_OPS | SYNTAX).items())
def test_a_wrong_op(line: str, expected: str, context: ir.Context) -> None:
    message = refusal(PROGRAM.format(line), context)
    assert message.startswith("in.mlir:3:")
    assert expected in message


@pytest.mark.parametrize(
    ("old", "new", "line", "expected"),
    [
        ("[@rule]", "@f", 1, "has no 'enzyme.custom_reverse_rule' of that name"),
        ("@f(f64)", "@f(f32)", 1, "cannot have this custom rule"),
        (SECOND, FIRST, 2, "needs exactly one 'enzyme.custom_reverse_rule.augmented_primal', found 2"),
        ("active; active", "const; active", 4, "must have the type (f64) -> ()"),
        ("{function_type", "{width, function_type", 2, "needs 'width' to be an integer"),
        ("active; active", "active; dup", 2, "an enzyme_dup result"),
        ("(%dy: f64) -> f64", "(%dy: f64) -> f32", 4, "is declared as (f64) -> f32"),
        ("enzyme.yield\n}", "enzyme.yield\n^next: enzyme.yield }", 2, "a body of one block"),
    ],
)
def test_a_wrong_custom_rule(old: str, new: str, line: int, expected: str, context: ir.Context) -> None:
    message = refusal(RULE.replace(old, new), context)
    assert message.startswith(f"in.mlir:{line}:")
    assert expected in message
