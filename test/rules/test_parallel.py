"""The adjoint of a parallel loop is right, is parallel, and uses atomics only where nothing else will do."""

import numpy as np
import pytest

import enzyme_mlir as em
from harness.cases import cases_in
from harness.derivatives import activities
from harness.lanes import lowered

CASES = {case.name: case for name in ("parallel", "sharing") for case in cases_in(name)}


def gradient_of(case):
    """The function that the driver `@reverse` calls."""
    return case.check(second_order=True).text.partition("func.func private @diffef(")[2].partition("func.func")[0]


@pytest.mark.parametrize("name", ["own_cells", "one_cell_for_all", "stencil", "product_maximum_and_sum"])
def test_adjoint_is_parallel_without_atomics(name):
    text = gradient_of(CASES[name])
    assert text.count("scf.parallel") == 2
    assert "atomic_rmw" not in text


def test_an_index_that_may_repeat_is_added_to_atomically():
    text = gradient_of(CASES["gathered_on_two_axes"])
    assert "atomic_rmw addf" in text.rpartition("scf.parallel")[2]


@pytest.mark.parametrize(
    ("name", "is_atomic", "second_order"),
    [
        ("tiles_of_a_tensor", False, True),
        ("rows_times_a_whole_tensor", True, False),
        ("vectors_and_copies_of_own_rows", False, False),
        ("a_matrix_for_all", True, False),
        ("while_in_place", False, True),
        ("call_that_reads_neighbours", True, False),
        ("call_on_own_row", False, False),
    ],
)
def test_any_body_stays_parallel(name, is_atomic, second_order):
    text = CASES[name].check(second_order=second_order, plans=[True]).text
    functions = {each.partition("(")[0]: each for each in text.split("func.func private @")}
    assert (functions["fwddiffef"].count("scf.parallel"), functions["diffef"].count("scf.parallel")) == (1, 2)
    assert any("atomic_rmw" in functions.get(f"diffe{each}", "") for each in ("f", "pair", "step")) == is_atomic


def reverse_of(body, declarations=""):
    """That of a loop over `%i` in steps of 2, with no clean-up."""
    request = activities(["dup", "const"], [])
    return lowered(
        f"""{declarations}
        func.func private @f(%x: memref<?xf64>, %n: index) {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          scf.forall (%i) = (0) to (%n) step (2) {{ {body} }}
          return
        }}
        func.func @g(%x: memref<?xf64>, %dx: memref<?xf64>, %n: index) {{
          enzyme.autodiff @f(%x, %dx, %n) {request} : (memref<?xf64>, memref<?xf64>, index) -> ()
          return
        }}""",
        "enzyme,canonicalize",
    ).partition("private @diffef(")[2]


@pytest.mark.parametrize(
    ("start", "size", "way"),
    [
        ("i * 3", "6", "plain"),
        ("i * 3", "7", "phases"),
        ("99 - i", "2, n - i", "plain"),
        ("99 - i", "3, n - i", "phases"),
        ("i", "17", "atomic"),
        ("i", "n", "atomic"),
        ("i floordiv 4", "1", "atomic"),
    ],
)
def test_windows_that_overlap_take_turns(start, size, way):
    text = reverse_of(f"""
        %start = affine.apply affine_map<(i) -> ({start})>(%i)
        %size = affine.min affine_map<(i)[n] -> ({size})>(%i)[%n]
        scf.for %j = %c0 to %size step %c1 {{
          %at = arith.addi %start, %j : index
          %a = memref.load %x[%at] : memref<?xf64>
          %old = memref.atomic_rmw addf %a, %x[%n] : (f64, memref<?xf64>) -> f64
        }}""")
    before, _, after = text.rpartition("scf.parallel")
    assert "scf.parallel" in before
    is_in_phases = "scf.for" in before.rpartition("scf.reduce")[2]
    assert ("atomic" if "atomic_rmw" in after else "phases" if is_in_phases else "plain") == way


def test_a_callee_whose_atomics_have_an_order_keeps_it():
    callee = """func.func private @raise(%x: memref<?xf64>, %i: index, %n: index) attributes {no_inline} {
      %a = memref.load %x[%i] : memref<?xf64>
      %old = memref.atomic_rmw maximumf %a, %x[%n] : (f64, memref<?xf64>) -> f64
      return
    }"""
    assert "scf.parallel" not in reverse_of(
        "func.call @raise(%x, %i, %n) : (memref<?xf64>, index, index) -> ()", callee
    )


def test_a_custom_rule_may_add_to_any_cell():
    rule = """func.func private @peek(memref<?xf64>) -> f64 attributes {enzyme.custom_rule = @rule}
    enzyme.custom_reverse_rule @rule {
      enzyme.custom_reverse_rule.augmented_primal (%x: memref<?xf64>, %dx: memref<?xf64>) -> f64 {
        %r = func.call @peek(%x) : (memref<?xf64>) -> f64
        enzyme.yield %r : f64
      }
      enzyme.custom_reverse_rule.reverse (%dr: f64) { enzyme.yield }
      enzyme.yield
    } attributes {
      activity = [#enzyme.activity<enzyme_dup>], ret_activity = [#enzyme.activity<enzyme_active>],
      function_type = (memref<?xf64>) -> f64
    }"""
    body = "%a = func.call @peek(%x) : (memref<?xf64>) -> f64 memref.store %a, %x[%i] : memref<?xf64>"
    assert "@rule_reverse" in reverse_of(body, rule).partition("scf.for")[2]


def test_threads_keep_stacks_of_their_own():
    source = CASES["while_in_place"].source.replace("<3x", "<200000x").replace("in (3)", "in (200000)")
    x, k = np.random.default_rng(0).uniform(0.1, 1.5, 200000), 1.3
    steps = np.maximum(np.ceil(np.log(1.2 / x) / np.log(k)), 0)
    source += """func.func @total(%x: memref<200000xf64> {llvm.noalias}, %k: f64) -> f64 {
      %unused = func.call @f(%x, %k) : (memref<200000xf64>, f64) -> f64
      %zero = arith.constant 0.0 : f64
      %r = affine.for %i = 0 to 200000 iter_args(%s = %zero) -> f64 {
        %a = affine.load %x[%i] : memref<200000xf64>
        %t = arith.addf %s, %a : f64
        affine.yield %t : f64
      }
      return %r : f64
    }"""
    by_x, by_k = em.parse(source).grad("total", wrt=(0, 1))(x, k)
    np.testing.assert_allclose(by_x, k**steps, rtol=1e-12)
    np.testing.assert_allclose(by_k, np.sum(x * steps * k ** (steps - 1)), rtol=1e-10)
