"""Checkpointed loops have the right derivatives, in the memory that their schedule or budget allows."""

import re
from dataclasses import replace

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir.support.errors import DifferentiationError
from harness.cases import cases_in
from harness.derivatives import Derivatives

ON = "enzyme.enable_checkpointing = true"
PERIODIC = f"{ON}, enzyme.checkpoint_period = 3"
BINOMIAL = f"{PERIODIC}, enzyme.binomial_checkpointing"
ONLINE = f"{PERIODIC}, enzyme.online_checkpointing"
CASES = {case.name: case for case in cases_in("checkpoints")}


def marked(source, marks):
    return source.replace("{marks}", f"{{{marks}}}")


@pytest.mark.parametrize(
    ("name", "marks", "options"),
    [
        # The binomial schedule takes every path that the others do.
        *((name, BINOMIAL, {}) for name in CASES),
        ("scalars_with_an_uneven_step", ON, {"second_order": True}),
        ("a_new_buffer_at_every_step", BINOMIAL, {"second_order": True}),
        ("affine_in_place_with_inputs_and_outputs", PERIODIC, {"plans": [False]}),
        ("while_with_work_on_both_sides", f"{ONLINE}, enzyme.disable_mincut = true", {}),
        ("swapped_buffers_freed_in_a_callee", "", {"max_tape": 16000}),
    ],
)
def test_derivatives(name, marks, options):
    case = CASES[name]
    replace(case, source=marked(case.source, marks)).check(**{"plans": [True]} | options)


STEP = """
    affine.for %i = 0 to 64 {
      %a = affine.load %u[%i] : memref<64xf64>
      %b = affine.load %u[63 - %i] : memref<64xf64>
      %c = math.fma %a, %b, %x : f64
      %d = math.cos %c : f64
      affine.store %d, %u[%i] : memref<64xf64>
    }"""
LOOPS = {
    "scf.for": f"scf.for %t = %c0 to %n step %c1 {{ {STEP} }} {{marks}}",
    # Lifting the branch lowers this loop.
    "affine.for": f"""%some = arith.cmpi ne, %n, %c0 : index  cf.cond_br %some, ^run, ^done
      ^run: affine.for %t = 0 to %n {{ {STEP} }} {{marks}}  cf.br ^done  ^done:""",
    # Its unused result makes `canonicalize` rebuild it, and the square keeps it from being counted.
    "scf.while": f"""%end = scf.while (%t = %c0, %unused = %x) : (index, f64) -> index {{
        %square = arith.muli %t, %t : index  %limit = arith.muli %n, %n : index
        %go = arith.cmpi ult, %square, %limit : index  scf.condition(%go) %t : index
      }} do {{ ^bb0(%t: index): {STEP}  %next = arith.addi %t, %c1 : index  scf.yield %next, %x : index, f64
      }} attributes {{marks}}""",
}
STATE_BYTES = 64 * 8


def simulation(loop, marks=""):
    return marked(
        f"""func.func @f(%x: f64, %n: index) -> f64 {{
          %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index
          %u = memref.alloca() : memref<64xf64>
          affine.for %i = 0 to 64 {{ affine.store %x, %u[%i] : memref<64xf64> }}
          {loop}
          %r = affine.load %u[5] : memref<64xf64>
          return %r : f64
        }}""",
        marks,
    )


def gradient_and_peak(f, steps):
    return f.gradient(np.array([0.3, steps]))[0], f.program.peak


@pytest.fixture(scope="module")
def taped():
    f = Derivatives(simulation(LOOPS["scf.for"]), 0.3, 1)
    return {steps: gradient_and_peak(f, steps)[0] for steps in (*range(12), 400)}


@pytest.mark.parametrize(
    ("loop", "marks", "options", "most_states"),
    [
        ("scf.for", ON, {}, 80),
        ("scf.for", "enzyme.checkpoint_period = 20", {}, 90),
        ("affine.for", BINOMIAL, {}, 10),
        ("scf.while", ONLINE, {}, 12),
        ("scf.while", ON, {}, 80),
        ("scf.for", "", {"max_tape": 30 * STATE_BYTES}, 30),
        ("scf.while", ON, {"max_tape": 30 * STATE_BYTES}, 30),
    ],
)
def test_any_trip_count_in_little_memory(taped, loop, marks, options, most_states):
    """A tape of 400 steps would be as large as 800 states."""
    f = Derivatives(simulation(LOOPS[loop], marks), 0.3, 1, **options)
    for steps, wanted in taped.items():
        gradient, peak = gradient_and_peak(f, steps)
        assert gradient == pytest.approx(wanted, rel=1e-12), steps
        assert peak <= most_states * STATE_BYTES, steps


def test_a_budget_follows_steps_that_cost_more_the_earlier_they_come():
    source = simulation("""%y = scf.for %t = %c0 to %n step %c1 iter_args(%a = %x) -> f64 {
      %c = scf.for %i = %t to %n step %c1 iter_args(%b = %a) -> f64 { %s = math.sin %b : f64  scf.yield %s : f64 }
      %d = arith.addf %c, %x : f64
      scf.yield %d : f64
    }
    affine.store %y, %u[5] : memref<64xf64>""")
    wanted, whole = gradient_and_peak(Derivatives(source, 0.3, 1), 500)
    gradient, peak = gradient_and_peak(Derivatives(source, 0.3, 1, max_tape=40_000), 500)
    assert gradient == pytest.approx(wanted, rel=1e-12)
    assert peak <= 40_000 < whole / 20


def test_a_budget_that_is_too_small_names_one_that_is_enough(taped):
    program = em.parse(simulation(LOOPS["scf.for"]))
    with pytest.raises(em.EnzymeError, match=r":5:11: error: max_tape is too small: the least possible is") as error:
        program.grad("f", max_tape=1000)(0.3, 400)
    least = int(re.search(r"(\d+) bytes", str(error.value))[1])
    assert least < 10 * STATE_BYTES
    assert program.grad("f", max_tape=least)(0.3, 400) == pytest.approx(taped[400], rel=1e-9)


PRINTS = '%seen = enzyme.dump %t <label = "t"> : (index) -> index'


def test_a_loop_that_cannot_be_run_again_is_taped_if_that_fits(taped):
    gradient = em.parse(simulation(LOOPS["scf.for"].replace(STEP, STEP + PRINTS))).grad("f", max_tape=8000)
    assert gradient(0.3, 2) == pytest.approx(taped[2], rel=1e-9)
    with pytest.raises(em.EnzymeError, match="max_tape is too small"):
        gradient(0.3, 11)


def loop_with(body, marks=ON, before=""):
    return simulation(f"{before} scf.for %t = %c0 to %n step %c1 {{ {body} {STEP} }} {{marks}}", marks)


ROW, WINDOW = "memref<64xf64>", "memref<2xf64, strided<[1], offset: 3>>"
REFUSED = {
    "must be a positive integer, not 0": loop_with("", f"{ON}, enzyme.checkpoint_period = 0"),
    "must be a positive integer, not 2.5": loop_with("", f"{ON}, enzyme.checkpoint_period = 2.5"),
    "must be true or false": loop_with("", 'enzyme.enable_checkpointing = "yes"'),
    "binomial_checkpointing' needs at least 2": loop_with("", f"{ON}, enzyme.binomial_checkpointing"),
    "cannot checkpoint 'scf.execute_region'": simulation("scf.execute_region { scf.yield } {marks}", ON),
    "'enzyme.dump' may have effects that must happen only once": loop_with(PRINTS),
    "frees memory from outside": loop_with(
        f"%first = arith.cmpi eq, %t, %c0 : index  scf.if %first {{ memref.copy %m, %u : {ROW} to {ROW}"
        f" memref.dealloc %m : {ROW} }}",
        before=f"%m = memref.alloc() : {ROW}",
    ),
    "makes memory that outlives its step": loop_with(
        f"%m = memref.alloc() : {ROW}  memref.store %m, %rows[%t] : memref<?x{ROW}>"
        f" %first = memref.load %rows[%c0] : memref<?x{ROW}>  memref.copy %u, %first : {ROW} to {ROW}",
        before=f"%rows = memref.alloca(%n) : memref<?x{ROW}>",
    ),
    "uses references kept in other memory": loop_with(
        f"%m = memref.load %rows[%t] : memref<?x{ROW}>  affine.store %x, %m[0] : {ROW}",
        before=f"%rows = memref.alloca(%n) : memref<?x{ROW}>  memref.store %u, %rows[%c0] : memref<?x{ROW}>",
    ),
    "may reach beyond the view": loop_with(
        f"%m = memref.reinterpret_cast %part to offset: [%t], sizes: [], strides: [] : {WINDOW} to"
        " memref<f64, strided<[], offset: ?>>  memref.store %x, %m[] : memref<f64, strided<[], offset: ?>>",
        before=f"%one = memref.subview %u[3] [2] [1] : {ROW} to {WINDOW}"
        f" %other = memref.alloca() : {ROW}"
        f" %three = memref.subview %other[3] [2] [1] : {ROW} to {WINDOW}"
        f" %some = arith.cmpi ne, %n, %c1 : index  %part = arith.select %some, %one, %three : {WINDOW}",
    ),
}


@pytest.mark.parametrize("complaint", REFUSED)
def test_what_cannot_be_honoured_is_a_located_error(complaint):
    with pytest.raises(DifferentiationError, match=re.escape(complaint)) as error:
        Derivatives(REFUSED[complaint], 0.3, 1)
    assert error.value.position.line == 5


def test_a_step_may_call_an_inactive_function_of_the_math_library():
    text = """func.func private @logb(f64) -> f64 attributes {enzyme.inactive}
    func.func @f(%x: f64) -> f64 {
      %r = affine.for %i = 0 to 2 iter_args(%p = %x) -> f64 {
        %exponent = func.call @logb(%p) : (f64) -> f64
        %q = arith.mulf %p, %exponent : f64
        affine.yield %q : f64
      } {enzyme.enable_checkpointing = true}
      return %r : f64
    }"""
    assert em.parse(text).grad("f")(9.0) == 3 * 4
