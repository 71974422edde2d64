"""Loops that may become threads, and near misses that may not. The mock driver fails a kernel that has a race."""

from pathlib import Path

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir import dialect
from enzyme_mlir.backend.device.mapping.pipeline import map_loops
from enzyme_mlir.backend.kernels.host import run_kernels_on_host
from enzyme_mlir.dialect.reader import read
from harness import on_device
from harness.loop_language import Integers, Matrix, Vector, empty, maximum, sin
from harness.on_device import Twins, assert_close, translated

RNG = np.random.default_rng(0)


def near_misses(x: Vector, w: Matrix, at: Integers, n: int):
    for i in range(1, n):  # A recurrence through memory.
        x[i] = x[i] + 0.5 * x[i - 1]
    for i in range(n):  # The last writer wins.
        x[at[i]] = x[i + n]
    for i in range(n):  # Two iterations of the outer loop meet.
        for j in range(3):
            x[i + j] = w[i, j]
    for i in range(n):  # The load may not be repeated for each `j`.
        first = w[i, 0]
        for j in range(3):
            w[i, j] = w[i, j] + first
    s = 0.0
    for i in range(n):  # The partial sums are seen.
        s = s + x[i]
        w[i, 1] = s
    return s


def contended(x: Vector, w: Matrix, at: Integers, n: int):
    for i in range(n):
        x[at[i]] += w[i, 0]
    for i in range(n):  # Its loops trade places.
        for j in range(3):
            x[j + n] += sin(w[i, j])
    s, top = 1.0, -9.0
    for i in range(n):
        row = empty(i + 1)
        for j in range(i + 1):
            row[j] = x[j] * w[i, 1]
        s, top = s + row[i] * row[0], maximum(top, row[i // 2])
    return s + top


@pytest.mark.parametrize("function", [near_misses, contended])
def test_nests_agree_with_the_host(function):
    twins = Twins(translated(function))
    for n in (0, 1, 300):
        arguments = RNG.normal(size=2 * n + 3), RNG.normal(size=(n, 3)), RNG.integers(0, 3, n), n
        twins.check("function", function.__name__, *arguments)


def test_the_mapped_module_also_runs_on_the_host_in_lockstep():
    """That order loses the updates that should have been atomic."""
    with dialect.new_context() as context:
        module = read(translated(contended), "<text>", context)
        map_loops(module.operation, strict=False)
        assert "gpu.launch" in str(module)
        run_kernels_on_host(module.operation, order="lockstep")
        mapped = em.load(module, tuned=False).function("contended")
    x, w, at = RNG.normal(size=303), RNG.normal(size=(300, 3)), RNG.integers(0, 3, 300)
    ours, theirs = x.copy(), x.copy()
    assert_close((mapped(ours, w, at, 300), ours), (float(contended(theirs, w, at, 300)), theirs))


def peak(x: Vector):
    top = -1.0
    for i in range(len(x)):
        top = maximum(top, x[i])
    return top


def test_the_winner_of_a_maximum_is_the_first_of_equals_and_is_found_in_parallel():
    twins = Twins(translated(peak))
    for x in ([], [-2.0], RNG.integers(0, 9, 500), [-0.0] * 70 + [0.0] * 70, [1.0] * 40 + [np.nan, 2.0] * 40):
        twins.check("grad", "peak", np.array(x, float))
    assert twins.device.grad("peak").assembly().count(".maxntid 256") >= 3


def relaxing(u: Vector, steps: int):
    energy = 0.0
    for _ in range(steps):
        total = 0.0
        for i in range(len(u)):
            total = total + u[i] * u[i]
        for i in range(len(u)):
            u[i] = sin(u[i]) / (1.0 + total)
        energy = 0.5 * energy + total
    return energy


def test_scalars_of_a_time_loop_stay_on_the_device(mock):
    twins, u, waits = Twins(translated(relaxing)), RNG.normal(size=40), []
    for steps in (1, 3):
        before = mock["waits"]
        twins.check("value_and_grad", "relaxing", u, steps)
        waits.append(mock["waits"] - before)
    assert waits[0] == waits[1]


NETWORK = """
memref.global "private" constant @weights : memref<3xf32> = dense<[1.0, 2.0, 3.0]>
func.func @f(%x: tensor<?x?xf32>, %w: tensor<?x3xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %n = tensor.dim %x, %c0 : tensor<?x?xf32>
  %room = tensor.empty(%n) : tensor<?x3xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%room : tensor<?x3xf32>) -> tensor<?x3xf32>
  %y = linalg.matmul ins(%x, %w : tensor<?x?xf32>, tensor<?x3xf32>) outs(%zeros : tensor<?x3xf32>) -> tensor<?x3xf32>
  %start = arith.constant dense<0.0> : tensor<f32>
  %weights = memref.get_global @weights : memref<3xf32>
  %sum = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> ()>],
                         iterator_types = ["reduction", "reduction"]}
      ins(%y : tensor<?x3xf32>) outs(%start : tensor<f32>) {
  ^bb0(%a: f32, %s: f32):
    %j = linalg.index 1 : index
    %weight = memref.load %weights[%j] : memref<3xf32>
    %t = math.tanh %a : f32
    %term = arith.mulf %t, %weight : f32
    %next = arith.addf %s, %term : f32
    linalg.yield %next : f32
  } -> tensor<f32>
  %r = tensor.extract %sum[] : tensor<f32>
  return %r : f32
}"""


def test_linalg_in_single_precision_with_a_global():
    arguments = (RNG.normal(size=shape).astype(np.float32) for shape in ((70, 20), (20, 3)))
    Twins(NETWORK).check("value_and_grad", "f", *arguments, wrt=(0, 1), tolerance=1e-5)


LARGEST = """
func.func @f(%x: tensor<?x?xf64>) -> f64 {
  %lowest = arith.constant dense<0xFFF0000000000000> : tensor<f64>
  %top = linalg.reduce { arith.maximumf } ins(%x : tensor<?x?xf64>) outs(%lowest : tensor<f64>) dimensions = [0, 1]
  %r = tensor.extract %top[] : tensor<f64>
  return %r : f64
}"""


def test_a_linalg_maximum_runs_in_parallel():
    twins = Twins(LARGEST)
    for shape in ((0, 3), (3, 0), (7, 90)):
        twins.check("function", "f", RNG.normal(size=shape))
    assert "shfl" in twins.device.function("f").assembly()


REDUCING = """
func.func @f(%x: memref<96xf64>, %y: memref<96xf64>, %threads: index) {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %a = memref.load %x[%t] : memref<96xf64>
    %sum = gpu.all_reduce add %a uniform {} : (f64) -> f64
    %share = arith.divf %a, %sum : f64
    %top = gpu.all_reduce maximumf %share uniform {} : (f64) -> f64
    %near = gpu.subgroup_reduce add %a uniform cluster(size = 4, stride = 2) : (f64) -> f64
    %one = arith.constant 1 : i32
    %lanes = arith.index_cast %threads : index to i32
    %warp = arith.constant 32 : i32
    %width = arith.minui %lanes, %warp : i32
    %left, %has_left = gpu.shuffle up %near, %one, %width : f64
    %b = arith.addf %top, %left : f64
    memref.store %b, %y[%t] : memref<96xf64>
    gpu.terminator
  }
  return
}"""


def test_reductions_in_blocks_of_any_size():
    twins = Twins(REDUCING)
    for threads in (0, 1, 20, 37, 96):
        twins.check("function", "f", RNG.uniform(1, 2, 96), np.zeros(96), threads)
    with pytest.raises(em.ExecutionError, match=r"cannot launch the kernel at <text>:4:3"):
        em.parse(REDUCING.replace("96", "2048"), device="cuda").function("f")(np.ones(2048), np.ones(2048), 2000)


def test_shadows_beyond_the_limit_of_fixed_workgroup_memory():
    stencil = (Path(__file__).parents[2] / "examples" / "gpu" / "stencil.mlir").read_text()
    twins, (u, weights) = Twins(stencil.replace("66xf64", "4096xf64")), RNG.uniform(1, 2, (2, 70))
    got, wanted = (each.vjp("stencil")(u, 0.1, np.zeros(70))[1](weights) for each in (twins.device, twins.host))
    assert_close(got, wanted)


def test_the_mock_notices_a_race(mock, capfd):
    racy = em.parse(REDUCING.replace("%y[%t]", "%y[%c1]"), device="cuda").function("f")
    with pytest.raises(em.ExecutionError, match="cannot finish the kernels"):
        racy(np.ones(96), np.ones(96), 2)
    assert "a race at" in capfd.readouterr().err


def test_a_random_nest_and_a_random_kernel():
    on_device.try_loops(1)
    on_device.try_kernels(1)


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("func.call @outside(%x) : (memref<?xf64>) -> ()", "cannot pass an array on the GPU to 'outside'"),
        ("%b = arith.extf %a : f64 to f80\n%c = math.exp %b : f80\n%d = arith.truncf %c : f80 to f64\n"
         "memref.store %d, %x[%i] : memref<?xf64>", "a GPU cannot compute in f80"),
    ],
)  # fmt: skip
def test_refusals(body, complaint):
    text = f"""func.func private @outside(memref<?xf64>)
    func.func @f(%x: memref<?xf64>, %i: index) {{
      %a = memref.load %x[%i] : memref<?xf64>
      {body}
      return
    }}"""
    with pytest.raises(em.CompilationError, match=rf"<text>:4:\d+: error: {complaint}"):
        em.parse(text, device="cuda").function("f")
