"""A call under `max_tape` holds no more than that, or fails and says so."""

import re

import numpy as np
import pytest

import enzyme_mlir as em

CONSTANTS = "%c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index"
INNER_LOOPS = {
    "in an array": """%u = scf.for %j = %c0 to %m step %c1 iter_args(%a = %s) -> f64 {
        %b = math.sin %a : f64
        scf.yield %b : f64
      }""",
    "on the stack": """%u, %end = scf.while (%a = %s, %j = %c0) : (f64, index) -> (f64, index) {
        %square = arith.muli %j, %j : index  %limit = arith.muli %m, %m : index
        %go = arith.cmpi slt, %square, %limit : index
        scf.condition(%go) %a, %j : f64, index
      } do {
      ^bb0(%a: f64, %j: index):
        %b = math.sin %a : f64  %k = arith.addi %j, %c1 : index
        scf.yield %b, %k : f64, index
      }""",
    "in a callee": "%u = func.call @sines(%s, %m) : (f64, index) -> f64",
}


def with_costs(inner: str) -> em.Program:
    """Step i takes costs[i] sines."""
    return em.parse(f"""
    func.func private @sines(%s: f64, %m: index) -> f64 attributes {{no_inline}} {{
      {CONSTANTS} {INNER_LOOPS["in an array"]}
      return %u : f64
    }}
    func.func @f(%x: f64, %costs: memref<?xindex>) -> f64 {{
      {CONSTANTS}
      %n = memref.dim %costs, %c0 : memref<?xindex>
      %r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %x) -> f64 {{
        %m = memref.load %costs[%i] : memref<?xindex>
        {inner}
        %t = arith.addf %u, %s : f64
        %next = arith.addf %t, %x : f64
        %bounded = math.atan %next : f64
        scf.yield %bounded : f64
      }}
      return %r : f64
    }}""")


def patterns(costly: int) -> list[np.ndarray]:
    steps = np.arange(400)
    chosen = [steps < 100, steps >= 390, steps == 0, abs(steps - 200) < 5, steps % 50 < 3]
    return [np.where(each, costly, 1) for each in chosen] + [np.random.default_rng(0).integers(0, costly, 400)]


@pytest.mark.parametrize(
    ("inner", "costly"), [("in an array", 11_000), ("on the stack", 4000), ("in a callee", 11_000)]
)
def test_any_pattern_of_costs(inner: str, costly: int) -> None:
    """A costly step takes nearly the whole budget."""
    program = with_costs(INNER_LOOPS[inner])
    frugal, plain = program.grad("f", max_tape=100_000), program.grad("f")
    for costs in patterns(costly):
        assert frugal(0.5, costs) == pytest.approx(plain(0.5, costs), rel=1e-9)
        assert frugal.peak_bytes <= 100_000


@pytest.mark.parametrize("inner", ["in an array", "on the stack"])
def test_a_step_that_does_not_fit(inner: str) -> None:
    program = with_costs(INNER_LOOPS[inner])
    frugal, costs = program.grad("f", max_tape=100_000), np.array([1, 20_000, 1, 1])
    with pytest.raises(em.AllocationError, match="the least possible is") as error:
        frugal(0.5, costs)
    enough = program.grad("f", max_tape=(least := int(re.search(r"(\d+) bytes", str(error.value))[1])))
    enough(0.5, costs)
    assert least / 2 < enough.peak_bytes <= least
    with pytest.raises(em.AllocationError, match="the least possible is more than"):
        frugal(0.5, np.array([10**9]))  # It stops long before it has the 8 GB.


def in_place(step: str, declarations: str = "") -> em.Program:
    return em.parse(f"""{declarations}
    func.func @f(%x: memref<16xf64>, %n: index) -> f64 {{
      {CONSTANTS}
      %u = memref.alloca() : memref<16xf64>
      memref.copy %x, %u : memref<16xf64> to memref<16xf64>
      scf.for %t = %c0 to %n step %c1 {{
        {step}
        affine.for %i = 0 to 16 {{
          %a = affine.load %u[%i] : memref<16xf64>
          %b = math.sin %a : f64
          affine.store %b, %u[%i] : memref<16xf64>
        }}
      }}
      %r = memref.load %u[%c0] : memref<16xf64>
      return %r : f64
    }}""")


def test_the_shadows_and_lanes_of_a_second_derivative_count() -> None:
    program, x = in_place(""), np.ones(16)
    product, hessian = program.hvp("f", max_tape=40_000), program.hessian("f", max_tape=40_000)
    assert product(x, 3000, x)[0] == pytest.approx(hessian(x, 3000)[0, 0], rel=1e-9)
    assert max(product.peak_bytes, hessian.peak_bytes) <= 40_000


def test_freeing_what_a_callee_made_makes_no_room() -> None:
    made = """
    func.func private @make() -> memref<9999xi64> attributes {no_inline} {
      %m = memref.alloc() : memref<9999xi64>
      return %m : memref<9999xi64>
    }"""
    step = """%m = func.call @make() : () -> memref<9999xi64>  memref.dealloc %m : memref<9999xi64>
      %seen = enzyme.dump %t <label = "t"> : (index) -> index"""  # So the whole loop is taped.
    with pytest.raises(em.AllocationError, match="max_tape is too small"):
        in_place(step, made).grad("f", max_tape=90_000)(np.ones(16), 200)


def test_carried_tensors_count() -> None:
    program = em.parse(f"""
    func.func @f(%x: tensor<?xf64>, %n: index) -> f64 {{
      {CONSTANTS}
      %r = scf.for %t = %c0 to %n step %c1 iter_args(%s = %x) -> tensor<?xf64> {{
        %a = math.sin %s : tensor<?xf64>
        %b = arith.mulf %a, %s : tensor<?xf64>
        %c = math.cos %b : tensor<?xf64>
        scf.yield %c : tensor<?xf64>
      }}
      %e = tensor.extract %r[%c0] : tensor<?xf64>
      return %e : f64
    }}""")
    gradient = program.grad("f", max_tape=100_000)
    for size in range(100, 900, 100):
        gradient(np.ones(size), 300)
        assert gradient.peak_bytes <= 100_000, size
    with pytest.raises(em.AllocationError, match="max_tape is too small"):
        gradient(np.ones(2000), 30)
