"""`check` passes what is right, and names the line of what is wrong."""

from pathlib import Path

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir.api.checking import traces

FAULTS = Path(__file__).parent / "Inputs" / "faults.mlir"
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def program():
    return em.load(FAULTS, tuned=False)


def line_of(comment):
    (number,) = (n for n, line in enumerate(FAULTS.read_text().splitlines(), 1) if line.endswith(f"// {comment}"))
    return number


def fault(program, comment, message, *arguments, **options):
    with pytest.raises(em.CheckError, match=message) as caught:
        program.check(*arguments, **options)
    error = caught.value
    assert (error.position.file, error.position.line) == (str(FAULTS), line_of(comment)), str(error)
    return error


def noted_lines(error, message):
    return [note.position.line for note in error.notes if note.message == message]


def test_sound_derivatives_agree_and_leave_the_arguments_alone(program):
    x, w = np.array([1.0, 4.0, 200.0]), np.array([0.5, 0.0, 2.0])
    agreement = program.check("weighted", x, w)
    assert agreement.conclusive and str(agreement).count("%x") == str(agreement).count("%w") == 2
    assert x.tolist() == [1, 4, 200]


def test_a_scalar_shows_its_partial_derivative(program):
    assert str(program.check("steep", 4.0)).splitlines()[2].split()[:4] == ["%x", "0.25", "0.25", "0.25"]


@pytest.mark.parametrize("x", [1e-300, 1e-12, 1e12, 1e300])
def test_steps_follow_the_size_of_the_argument(program, x):
    assert program.check("steep", x).conclusive


def test_a_kink_nearby_is_no_fault(program):
    program.check("decoys", 1.0, 2.0, 2.0 + 1e-6)


def test_chaos_is_inconclusive_and_not_wrong(program):
    assert program.check("logistic", 0.3, 5).conclusive
    assert not any(program.check("logistic", x, 200).conclusive for x in np.linspace(0.1, 0.9, 20))


def test_a_nan_is_found_in_a_callee_in_a_branch_in_a_loop(program):
    x, w = np.array([1.0, 4.0, 0.0, 9.0]), np.array([1.0, 1.0, 0.0, 1.0])
    error = fault(program, "root", "a NaN is born in the reverse of 'math.powf'", "weighted", x, w, wrt=0)
    assert "strong_zero=True" in error.hint
    assert "on its run number 3, it is given 0, 0.5" in str(error)
    assert noted_lines(error, "called from here") == [line_of("call of root")]


def test_strong_zero_is_not_advised_where_it_would_not_help(program):
    error = fault(program, "root", "an infinity is born", "weighted", np.array([1.0, 0.0]), np.ones(2), wrt=0)
    assert "strong_zero" not in error.hint


def test_a_nan_in_the_function_itself(program):
    fault(program, "root", "'math.powf' gives a NaN", "weighted", np.array([1.0, -1.0]), np.ones(2), wrt=0)


def test_a_jump_between_branches(program):
    fault(program, "limit", "outcome of 'arith.cmpf' changes", "weighted", np.array([1.0, 100.0]), np.ones(2), wrt=0)


def test_harmless_infinities_and_kinks_are_passed_over(program):
    fault(program, "cbrt", "born in the reverse of 'math.cbrt'", "decoys", -1.0, 1.0, 0.0, wrt=(2, 0))
    error = fault(program, "maximum", "has a kink", "decoys", 1.0, 2.0, 2.0)
    assert "0 from the left and 1 from the right" in str(error)


@pytest.mark.parametrize("window", [traces.WINDOW, 256])
def test_a_wrong_rule_late_in_a_loop(program, own_rules, monkeypatch, window):
    monkeypatch.setattr(traces, "WINDOW", window)
    own_rules.elementwise("@cube", lambda d, x, out: d * 3.01 * x * x)
    error = fault(program, "call of cube", "the custom rule for the call of 'cube' is wrong", "orbit", 0.5, 100)
    assert [note.position.file for note in error.notes if note.message == "its rule is here"] == [__file__]


def test_a_rule_whose_two_modes_differ(program, own_rules):
    own_rules.elementwise("@cube", lambda d, x, out: d * 3 * x * x)
    own_rules.reverse("@cube")(lambda op, sweep: sweep.accumulate(op.operands[0], sweep.take_adjoint(op.result)))
    fault(program, "call of cube", "the custom reverse rule", "orbit", 0.5, 10)


def test_a_rule_for_reverse_mode_only(program, own_rules):
    own_rules.describes("@cube")(lambda op, facts: facts.flows(op.operands, op.results))
    own_rules.reverse("@cube")(lambda op, sweep: sweep.accumulate(op.operands[0], sweep.take_adjoint(op.result)))
    error = fault(program, "call of cube", "the custom reverse rule", "orbit", 0.5, 10)
    assert "forward mode -," in str(error)


def test_a_wrong_rule_written_in_mlir(program):
    error = fault(program, "call of twice", "the custom reverse rule", "doubling", 0.5)
    assert noted_lines(error, "its rule is here") == [line_of("rule in MLIR")]


@pytest.mark.parametrize(
    ("comment", "message", "arguments"),
    [
        ("stop", "stops a derivative", ("stopped", 0.5)),
        ("floor", "'math.floor' jumps", ("stairs", 3.0)),
        ("sqrt", "infinite slope", ("steep", 0.0)),
        ("equal", "outcome of 'arith.cmpf' changes", ("special_case", 0.0)),
        ("relu", "'linalg.generic' has a kink", ("layer", np.float32([1, 0, -1]), np.zeros(3, np.float32))),
        ("abs", "'math.absf' has a kink", ("spiral", 0.3 + 1j, 0.0)),
    ],
)
def test_the_line_of_each_kind_of_fault(program, comment, message, arguments):
    fault(program, comment, message, *arguments)


def test_single_precision_buffers_and_complex_numbers_pass(program):
    assert program.check("layer", np.float32([1, 0.5, -1]), np.zeros(3, np.float32)).conclusive
    assert program.check("spiral", 0.3 + 1j, -0.7).conclusive


def test_bisection_is_told_to_use_an_implicit_function_rule():
    with pytest.raises(em.CheckError, match=r"(?s)kepler.mlir:19:.*name the residual"):
        em.load(EXAMPLES / "kepler.mlir", tuned=False).check("distance", 0.8, 0.3)


def test_a_line_of_c(tmp_path):
    """Its module names every narrow float in the data layout, and none of them may loosen the tolerance."""
    (tmp_path / "model.c").write_text("""#include <math.h>
        static double distance(double x) { return fabs(x - 1) / 1000; }
        double f(const double *x, int n) {
          double sum = 0;
          for (int i = 0; i < n; i++) sum += x[i] + distance(x[i]);
          return sum;
        }""")
    with pytest.raises(em.CheckError, match=r"model\.c:2:.* has a kink"):
        em.load(tmp_path / "model.c", tuned=False).check("f", np.array([2.0, 1.0]), 2)


def test_bad_requests(program):
    with pytest.raises(em.ArgumentError, match="takes 1 arguments"):
        program.check("steep")
    with pytest.raises(em.InputError, match="no derivative"):
        program.check("logistic", 0.3, 5, wrt=1)
    with pytest.raises(em.CheckError, match="among the arguments"):
        program.check("steep", np.nan)
