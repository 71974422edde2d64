"""`--enzyme-wrap` and the options of the standard pipeline, checked by running what they emit."""

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir import dialect
from enzyme_mlir.dialect.printer import print_module
from enzyme_mlir.dialect.reader import read
from enzyme_mlir.passes.pipeline import run_pipeline
from enzyme_mlir.support.errors import InputError

PRIMAL = """func.func @f(%x: f64, %y: f64) -> f64 {
  %square = arith.mulf %x, %x : f64
  %product = arith.mulf %square, %y : f64
  return %product : f64
}
"""
CALLER = """func.func @caller(%x: f64) -> f64 {
  %cube = func.call @f(%x, %x) : (f64, f64) -> f64
  return %cube : f64
}
"""
REQUEST = """func.func @slope(%x: f64, %y: f64, %seed: f64) -> f64 {
  %dx = enzyme.autodiff @f(%x, %y, %seed) {activity = [#enzyme<activity enzyme_out>, #enzyme<activity enzyme_const>]}
      : (f64, f64, f64) -> f64
  return %dx : f64
}
"""
REVERSE = "mode=ReverseModeCombined argTys=enzyme_active,enzyme_const retTys=enzyme_active"


def transformed(text: str, pipeline: str, **flags: bool) -> str:
    module = read(text, "in.mlir", dialect.new_context())
    run_pipeline(module.operation, pipeline)
    return print_module(module.operation, **flags)


@pytest.mark.parametrize(
    ("options", "arguments", "expected"),
    [
        (REVERSE, (3.0, 5.0, 2.0), 60.0),
        ("argTys=enzyme_dup,enzyme_const retTys=enzyme_dup", (3.0, 2.0, 5.0), (45.0, 60.0)),
        ("mode=ForwardMode argTys=enzyme_const,enzyme_dup retTys=enzyme_dupnoneed", (3.0, 5.0, 2.0), 18.0),
        (f"{REVERSE} strongZero plan=false", (3.0, np.inf, 0.0), 0.0),
    ],
)
def test_the_derivative_gets_the_name_asked_for(options: str, arguments: tuple[float, ...], expected: object) -> None:
    text = transformed(PRIMAL, f"enzyme-wrap{{infn=f outfn=g {options}}}")
    assert "func.func private @g(" in text and "func.func @f(" in text and "diffef" not in text
    assert em.parse(text).function("g")(*arguments) == expected


def test_without_a_name_the_derivative_replaces_the_function() -> None:
    assert transformed(PRIMAL, f"enzyme-wrap{{infn=f outfn= {REVERSE}}}").count("func.func") == 1
    program = em.parse(transformed(PRIMAL + CALLER + REQUEST, f"enzyme-wrap{{infn=f {REVERSE}}}"))
    assert program.function("f")(3.0, 5.0, 1.0) == program.function("slope")(3.0, 5.0, 1.0) == 30.0
    assert program.function("caller")(2.0) == 8.0


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("infn=f mode=ReverseModePrimal", "'mode' must be ForwardMode or ReverseModeCombined"),
        ("infn=f retTys=dup", "unknown activity 'dup' in 'retTys'"),
        ("infn=f argTys=enzyme_active,enzyme_const retTys=enzyme_dup", "cannot take argument #0"),
    ],
)
def test_bad_options(options: str, expected: str) -> None:
    with pytest.raises(InputError, match=expected):
        transformed(PRIMAL + CALLER, f"enzyme-wrap{{{options}}}")


def test_the_standard_pipeline_leaves_stock_mlir_with_the_users_locations() -> None:
    text = transformed(PRIMAL + REQUEST, "enzyme-pipeline", debug_info=True, use_local_scope=True)
    derivative = text[text.index("func.func private @diffef") :]
    assert "enzyme." not in text and 'loc("in.mlir":2:13)' in derivative and "fastmath<" in derivative
    assert em.parse(text).function("slope")(3.0, 5.0, 1.0) == 30.0


def test_upstreams_options() -> None:
    options = 'postpasses="remove-unnecessary-enzyme-ops,canonicalize" verifyPostPasses=false dataflow markReadonly'
    text = transformed(PRIMAL + REQUEST, f"enzyme{{{options} fast-math=false}}")
    assert "enzyme." not in text and "fastmath" not in text
    assert em.parse(text).function("slope")(3.0, 5.0, 1.0) == 30.0
