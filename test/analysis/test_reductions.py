"""Which carried values are running totals."""

import pytest

from enzyme_mlir.analysis.reductions import is_sum, total_at
from harness.analysed import analysed, nest


@pytest.mark.parametrize(
    ("body", "combiner"),
    [
        (["s += x[i]"], "arith.addf"),
        (["s = y[i] + s - x[i]"], "arith.addf"),
        (["if x[i] > 0.0:", "s += x[i]"], "arith.addf"),
        (["for j in range(m):", "s += a[i, j]"], "arith.addf"),
        (["s = s + x[i] if x[i] > 0.0 else s"], "arith.addf"),
        (["s = s + x[i] if x[i] > 0.0 else x[i]"], None),
        (["s *= x[i]"], "arith.mulf"),
        (["s = maximum(s, x[i])"], "arith.maximumf"),
        (["s = x[i] - s"], None),
        (["s = s + s"], None),
        (["s = s * x[i] + y[i]"], None),
        (["s += x[i]", "y[i] = s"], None),
        (["if s > 0.0:", "s += x[i]"], None),
        (["if x[i] > 0.0:", "s = x[i]"], None),
        (["for j in range(m):", "s = a[i, j]"], None),
    ],
)
def test_combiner(body, combiner):
    with nest("for i in range(n):", *body) as f:
        total = total_at(f.loops[0], 0)
        assert (total and total.combiner) == combiner
        assert is_sum(f.loops[0], 0) == (combiner == "arith.addf")


@pytest.mark.parametrize(("update", "is_plain"), [("s + x[i]", True), ("(s + 1e16) - 1e16", False)])
def test_rounding_by_a_large_constant_is_no_plain_sum(update, is_plain):
    with nest("for i in range(n):", f"s = {update}") as f:
        total = total_at(f.loops[0], 0)
        assert total.is_plain_sum == is_plain
        assert not total.is_reorderable


def carrying(body, type_="f64"):
    return analysed(f"""func.func @f(%n: index, %x: {type_}, %go: i1) {{
      %r = scf.for %i = %n to %n step %n iter_args(%s = %x) -> {type_} {{
        {body}
        scf.yield %next : {type_}
      }}
      return
    }}""")


@pytest.mark.parametrize(("test", "expected"), [("%x", True), ("%t", False)])
def test_a_sum_passes_through_a_while_loop_that_does_not_look_at_it(test, expected):
    with carrying(f"""%next = scf.while (%t = %s) : (f64) -> f64 {{
      %more = arith.cmpf olt, {test}, %x : f64
      scf.condition(%more) %t : f64
    }} do {{
    ^body(%u: f64):
      %v = arith.addf %u, %x : f64
      scf.yield %v : f64
    }}""") as f:
        assert is_sum(f.loops[0], 0) == expected


@pytest.mark.parametrize(
    ("body", "type_"),
    [
        ("%next = complex.sub %s, %x : complex<f64>", "complex<f64>"),
        ("%next = math.fma %x, %x, %s : f64", "f64"),
        ("%next = scf.execute_region -> f64 { scf.yield %s : f64 }", "f64"),
        (
            """%next = affine.for %j = 0 to 3 iter_args(%t = %s) -> f64 {
              %u = arith.addf %t, %x : f64
              affine.yield %u : f64
            }""",
            "f64",
        ),
        (
            """%next = scf.index_switch %i -> f64
            case 0 { scf.yield %s : f64 }
            default {
              %t = arith.addf %s, %x : f64
              scf.yield %t : f64
            }""",
            "f64",
        ),
    ],
)
def test_other_sums(body, type_):
    with carrying(body, type_) as f:
        assert is_sum(f.loops[0], 0)
