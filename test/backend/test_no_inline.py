"""Large programs compile in linear time only if some functions stay out of line to the end."""

import math

import pytest
from mlir import ir

import enzyme_mlir as em
from enzyme_mlir import dialect
from enzyme_mlir.backend.lowering.inlining import inline, keep_large_parts_apart
from enzyme_mlir.ir.traversal import find


def test_the_halves_of_a_marked_callee_are_not_inlined():
    gradient = em.parse("""
      func.func private @inner(%x: f64) -> f64 attributes {no_inline} { %y = math.sin %x : f64  return %y : f64 }
      func.func @outer(%x: f64) -> f64 {
        %y = call @inner(%x) : (f64) -> f64  %z = arith.mulf %y, %y : f64  return %z : f64
      }""").grad("outer")
    assert gradient(0.3) == pytest.approx(math.sin(0.6))
    assert "augmented_inner" in gradient.assembly()


@pytest.mark.parametrize(
    ("sizes", "apart"),
    [((5000, 10, 4000), [0, 2]), ((9000, 10), []), ((1000, 1000), [])],
    ids=["huge", "one", "modest"],
)
def test_large_callees_do_not_become_one_huge_function(sizes, apart):
    callees = [f"func.func private @f{at}() {{ {'arith.constant true ' * n} return }}" for at, n in enumerate(sizes)]
    calls = [f"call @f{at}() : () -> ()" for at in range(len(sizes))]
    with dialect.new_context():
        module = ir.Module.parse("\n".join([*callees, "func.func @whole() {", *calls, "return }"]))
        keep_large_parts_apart(module.operation)
        functions = find(module.operation, "func.func")
        assert [at for at, function in enumerate(functions) if "no_inline" in function.attributes] == apart


def test_llvm_may_inline_only_the_pushes_that_run_most_often():
    push = "func.call @__enzyme_push_f64(%x) : (f64) -> ()\n"
    with dialect.new_context():
        module = ir.Module.parse(f"""func.func private @__enzyme_push_f64(f64)
          func.func @f(%x: f64, %c: i1, %from: index, %n: index) {{
            scf.if %c {{ {push * 60} }}
            scf.for %i = %from to %n step %n {{ {push * 10} }}
            return
          }}""")
        inline(module.operation)
        kept = [call.parent.name for call in find(module.operation, "func.call") if "no_inline" in call.attributes]
        assert kept == ["scf.if"] * 22
