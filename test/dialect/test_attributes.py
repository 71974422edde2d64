"""Our own attributes, in a program that we are given."""

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir.ir.marks import FORMS, Form

SOURCE = """
func.func private @wave(%x: f64) -> f64 {{
  %s = math.sin %x : f64
  return %s : f64
}}
func.func @f(%x: memref<40xf64>) -> f64 {{
  %c1 = arith.constant 1 : index
  %last = arith.constant 39 : index
  %n = arith.constant 40 : index
  scf.for %i = %c1 to %n step %c1 {{
    %j = arith.subi %i, %c1 : index
    %a = memref.load %x[%j] : memref<40xf64>
    %b = memref.load %x[%i] : memref<40xf64>
    %s = func.call @wave(%a) {{{on_call}}} : (f64) -> f64
    %q = arith.addf %s, %b : f64
    memref.store %q, %x[%i] : memref<40xf64>
  }} {{{on_loop}}}
  %r = memref.load %x[%last] : memref<40xf64>
  return %r : f64
}}"""


def results(on_call="", on_loop=""):
    program = em.parse(SOURCE.format(on_call=on_call, on_loop=on_loop))
    x = np.linspace(0.1, 0.3, 40)
    return np.hstack([*program.value_and_grad("f")(x), program.function("f")(x)]).tolist()


@pytest.mark.parametrize("mark", ["enzyme.parallel", "enzyme.parallel = 0", "enzyme.parallel = 1, enzyme.tail"])
def test_a_licence_to_optimise_is_not_taken_from_the_input(mark):
    assert results(on_loop=mark) == results()


def test_a_false_flag_is_not_set():
    assert results("enzyme.inactive = false") == results() != results("enzyme.inactive = true")


@pytest.mark.parametrize("name", [name for name, form in FORMS.items() if form not in (Form.ANY, Form.INTERNAL)])
def test_an_attribute_of_the_wrong_form_is_refused(name):
    with pytest.raises(em.InputError, match=f":14:10: error: 'func.call' needs '{name}' to be"):
        results(f"{name} = 2.5")


@pytest.mark.parametrize("mark", ["enzyme.frees = 1", "enzyme.forward_rule = @nowhere"])
def test_an_attribute_that_names_nothing_is_refused(mark):
    with pytest.raises(em.InputError, match=":14:10:"):
        results(mark)
