"""Users' rules, through `enzyme_mlir.extend`."""

import math
import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from mlir.dialects import arith, memref

import enzyme_mlir as em

EXAMPLES = Path(__file__).parents[2] / "examples"
CALLS = """
func.func private @g(%x: f64) -> f64 {
  %y = math.sin %x : f64
  return %y : f64
}
func.func private @slope(%x: f64) -> f64 {
  %y = math.cos %x : f64
  return %y : f64
}
func.func @f(%x: f64) -> f64 {
  %y = func.call @g(%x) : (f64) -> f64
  return %y : f64
}
func.func @asks(%x: f64, %dx: f64) -> f64 {
  %dy = enzyme.fwddiff @g(%x, %dx) {activity = [#enzyme<activity enzyme_dup>],
                                    ret_activity = [#enzyme<activity enzyme_dupnoneed>]} : (f64, f64) -> f64
  return %dy : f64
}
func.func @splits(%x: f64, %dy: f64) -> f64 {
  %tape = enzyme.autodiff_split_mode.primal @g(%x) {activity = [#enzyme<activity enzyme_active>],
      ret_activity = [#enzyme<activity enzyme_activenoneed>]} : (f64) -> !enzyme.Tape
  %dx = enzyme.autodiff_split_mode.reverse @g(%dy, %tape) {activity = [#enzyme<activity enzyme_active>],
      ret_activity = [#enzyme<activity enzyme_activenoneed>]} : (f64, !enzyme.Tape) -> f64
  return %dx : f64
}
func.func @batches(%x: tensor<1xf64>) -> tensor<1xf64> {
  %y = enzyme.batch @g(%x) {batch_shape = array<i64: 1>} : (tensor<1xf64>) -> tensor<1xf64>
  return %y : tensor<1xf64>
}"""
DIALECT = """
irdl.dialect @mine {
  irdl.operation @scale {
    %any = irdl.any
    irdl.operands(x: %any)
    irdl.results(y: %any)
  }
}"""
SCALES = 'func.func @f(%x: f64) -> f64 {\n  %y = "mine.scale"(%x) : (f64) -> f64\n  return %y : f64\n}'


def test_the_toy_dialect_runs_and_differentiates_twice(own_rules):
    runpy.run_path(str(EXAMPLES / "toy.py"), run_name="__main__")
    program, y = em.load(EXAMPLES / "toy.mlir"), 1 / (1 + math.exp(-1.5))
    assert program.function("neuron")(0.5, 1.5) == pytest.approx(y)
    assert program.grad("neuron", (0, 1))(0.5, 1.5) == pytest.approx((3 * y * (1 - y), y * (1 - y)))
    assert program.hessian("neuron", 1)(0.5, 1.5) == pytest.approx(y * (1 - y) * (1 - 2 * y))
    assert "toy." not in program.grad("neuron").mlir


def test_the_implicit_function_rule_holds_in_callers_and_for_the_solver_itself(own_rules):
    runpy.run_path(str(EXAMPLES / "kepler.py"), run_name="__main__")
    program = em.load(EXAMPLES / "kepler.mlir")
    x, gradient = program.value_and_grad("anomaly", (0, 1))(0.8, 0.3)
    assert x - 0.3 * math.sin(x) == pytest.approx(0.8)
    assert gradient == pytest.approx(np.array([1, math.sin(x)]) / (1 - 0.3 * math.cos(x)))
    assert str(program.grad("distance").explain()) == "nothing is stored"


def test_a_rule_for_an_external_function_may_call_another(own_rules):
    own_rules.elementwise("@j0", lambda d, x, out: -d * own_rules.function("@j1")(x))
    assert "-0.557936508" in str(own_rules.check_rule("@j0", 1.5))
    own_rules.elementwise("@j0", lambda d, x, out: d * own_rules.function("@j1")(x))
    with pytest.raises(em.CheckError, match="the custom rule for the call of 'j0' is wrong") as caught:
        own_rules.check_rule("@j0", 1.5)
    assert caught.value.position.file == __file__


def test_a_rule_holds_for_every_kind_of_request_and_may_call_what_nothing_else_does(own_rules):
    own_rules.elementwise("@g", lambda d, x, out: 2 * d * own_rules.function("@slope")(x))
    program = em.parse(CALLS, tuned=False)
    slopes = [program.function(name)(0.5, 1.0) for name in ("asks", "splits")]
    slopes += [program.grad("f")(0.5), *program.grad("batches")(np.array([0.5]))]
    assert slopes == pytest.approx([2 * math.cos(0.5)] * 4)


def test_an_op_with_only_a_lowering_is_differentiated_through_it(own_rules):
    own_rules.add_dialect(DIALECT)
    with pytest.raises(em.DifferentiationError, match=r"<text>:2:8: error: no derivative rule for 'mine\.scale'"):
        em.parse(SCALES).grad("f")
    own_rules.lowers("mine.scale")(lambda op, symbols: arith.mulf(op.operands[0], op.operands[0]))
    assert em.parse(SCALES).value_and_grad("f")(3.0) == (9, 6)


def test_a_linear_op_on_tensors(own_rules):
    own_rules.add_dialect(DIALECT)
    own_rules.lowers("mine.scale")(lambda op, symbols: arith.addf(op.operands[0], op.operands[0]))
    own_rules.linear("mine.scale", lambda op, d, sweep: [arith.addf(d, d)])
    assert own_rules.check_rule("mine.scale", np.arange(6.0).reshape(2, 3)).conclusive


@pytest.mark.parametrize("is_right", [True, False])
def test_handlers_for_a_function_that_writes_memory(own_rules, is_right):
    program = """
    func.func @put(%x: f64, %cell: memref<f64>) {
      %y = arith.negf %x : f64
      memref.store %y, %cell[] : memref<f64>
      return
    }"""
    own_rules.describes("@put")(lambda op, facts: facts.writes(op.operands[1], [op.operands[0]]))

    @own_rules.forward("@put")
    def forward(op, sweep):
        sweep.copy(op)
        sweep.mirror(op, [op.operands[0]])

    @own_rules.reverse("@put")
    def reverse(op, sweep):
        shadow = sweep.shadow(op.operands[1])
        sweep.accumulate(op.operands[0], arith.negf(memref.load(shadow, [])))
        if is_right:
            memref.store(sweep.zero(op.operands[0]), shadow, [])

    if is_right:
        assert em.parse(program).check("put", 2.0, np.ones(())).conclusive
    else:
        with pytest.raises(em.CheckError, match="the custom reverse rule for the call of 'put' is wrong"):
            em.parse(program).check("put", 2.0, np.ones(()))


def test_a_handler_saves_a_cell_that_its_op_overwrites_in_a_loop(own_rules):
    program = em.parse("""
    func.func private @square(%cell: memref<f64>) {
      %x = memref.load %cell[] : memref<f64>
      %y = arith.mulf %x, %x : f64
      memref.store %y, %cell[] : memref<f64>
      return
    }
    func.func @f(%cell: memref<f64>) {
      affine.for %i = 0 to 3 {
        func.call @square(%cell) : (memref<f64>) -> ()
      }
      return
    }""")
    own_rules.describes("@square")(lambda op, facts: facts.copies(op.operands[0], op.operands[0]))

    @own_rules.augment("@square")
    def augment(op, sweep):
        sweep.notes[op] = memref.load(sweep.primal(op.operands[0]), [])
        sweep.copy(op)

    @own_rules.reverse("@square")
    def reverse(op, sweep):
        shadow, x = sweep.shadow(op.operands[0]), sweep.recall(sweep.first.notes[op])
        memref.store(arith.mulf(memref.load(shadow, []), arith.addf(x, x)), shadow, [])

    assert program.grad("f")(np.array(2.0)) == 8 * 2**7
    assert "note: forward mode was left out" in str(program.check("f", np.array(1.1)))


def test_a_rule_is_tested_with_a_signature_and_attributes(own_rules):
    own_rules.add_dialect(DIALECT)

    def scaled(op, value):
        return arith.mulf(value, arith.ConstantOp(value.type, op.attributes["by"]))

    own_rules.lowers("mine.scale")(lambda op, symbols: scaled(op, op.operands[0]))
    own_rules.linear("mine.scale", lambda op, d, sweep: [scaled(op, d)])
    agreement = own_rules.check_rule("mine.scale", 1.0, signature="(f32) -> f32", attributes={"by": "2.5 : f32"})
    assert str(agreement).splitlines()[2].split()[1:3] == ["2.5", "2.5"]


def test_mistakes_in_rules_are_explained(own_rules):
    own_rules.add_dialect(DIALECT)
    with pytest.raises(TypeError, match="a term or None for each operand"):
        own_rules.elementwise("mine.scale", lambda d, x, y, out: d)
    own_rules.elementwise("mine.scale", lambda d, x, y, out: (d, d))
    with pytest.raises(em.DifferentiationError, match=r"(?s)<text>:2:8.*takes 2 values.*test_extend\.py"):
        em.parse(SCALES).grad("f")
    own_rules.elementwise("mine.scale", lambda d, x, out: d * out)
    with pytest.raises(em.CompilationError, match=r"(?s)<text>:2:8.*no lowering.*extend\.lowers"):
        em.parse(SCALES).grad("f")
    own_rules.lowers("mine.scale")(lambda op, symbols: None)
    with pytest.raises(em.CompilationError, match=r"must return values of the types \(f64\)"):
        em.parse(SCALES).function("f")
    own_rules.lowers("mine.scale")(lambda op, symbols: op.clone().result)
    with pytest.raises(em.CompilationError, match="never ends"):
        em.parse(SCALES).function("f")
    for name, options in [
        ("mine.other", {}),
        ("mine.scale", {"signature": "(f64"}),
        ("mine.scale", {"signature": "f64"}),
    ]:
        with pytest.raises(em.ArgumentError):
            own_rules.check_rule(name, 1.0, **options)


def test_installed_rules_are_loaded_and_key_the_disk_cache(tmp_path):
    """The rule's text never changes, only what it reads."""
    (tmp_path / "mine-1.dist-info").mkdir()
    (tmp_path / "mine-1.dist-info" / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (tmp_path / "mine-1.dist-info" / "entry_points.txt").write_text("[enzyme_mlir.rules]\nmine = mine\n")
    (tmp_path / "mine.py").write_text(
        "import os\nfrom enzyme_mlir import extend\n"
        "extend.elementwise('@g', lambda d, x, out: d * float(os.environ['SLOPE']))"
    )
    assert em.parse(CALLS).grad("f")(0.0) == 1
    script = "import sys, enzyme_mlir as em; print(em.parse(sys.argv[1]).grad('f')(0.0))"
    for slope in ("2.0", "3.0"):
        environment = os.environ | {"SLOPE": slope, "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
        assert (
            subprocess.check_output([sys.executable, "-c", script, CALLS], env=environment, text=True).strip() == slope
        )
