"""Compiled code neither leaks, nor overflows the stack, nor takes the process down with it."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from mlir import ir

import enzyme_mlir as em
from enzyme_mlir import dialect
from enzyme_mlir.backend.lowering.tensors import bufferize
from enzyme_mlir.backend.lowering.whole_cells import widen_narrow_cells
from enzyme_mlir.backend.settings import Settings
from harness.counted import CountedProgram

PROGRAM = """
func.func private @fill_and_sum(%buffer: memref<?xf64>, %x: f64) -> f64 attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %n = memref.dim %buffer, %c0 : memref<?xf64>
  linalg.fill ins(%x : f64) outs(%buffer : memref<?xf64>)
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%s = %zero) -> f64 {
    %mirrored = affine.apply affine_map<(i)[n] -> (n - 1 - i)>(%i)[%n]
    %v = memref.load %buffer[%mirrored] : memref<?xf64>
    %next = arith.addf %s, %v : f64
    scf.yield %next : f64
  }
  return %sum : f64
}

func.func @leaks(%n: index, %x: f64, %ok: i1) -> (f64, index) {
  %buffer = memref.alloc(%n) : memref<?xf64>
  %sum = func.call @fill_and_sum(%buffer, %x) : (memref<?xf64>, f64) -> f64
  cf.assert %ok, "not \\"ok\\": 100%s \\C3\\A9"
  %address = memref.extract_aligned_pointer_as_index %buffer : memref<?xf64> -> index
  return %sum, %address : f64, index
}

func.func @allocas(%trips: index, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f64
  %huge = memref.alloca() : memref<4000000xf64>
  %whole = memref.cast %huge : memref<4000000xf64> to memref<?xf64>
  %start = func.call @fill_and_sum(%whole, %one) : (memref<?xf64>, f64) -> f64
  %end:2 = scf.while (%i = %c0, %s = %start) : (index, f64) -> (index, f64) {
    %more = arith.cmpi slt, %i, %trips : index
    scf.condition(%more) %i, %s : index, f64
  } do {
  ^bb0(%i: index, %s: f64):
    %small = memref.alloca() : memref<100xf64>
    %view = memref.cast %small : memref<100xf64> to memref<?xf64>
    %sized = memref.alloca(%n) : memref<?xf64>
    %a = func.call @fill_and_sum(%view, %one) : (memref<?xf64>, f64) -> f64
    %b = func.call @fill_and_sum(%sized, %one) : (memref<?xf64>, f64) -> f64
    %both = arith.addf %a, %b : f64
    %next = arith.addf %s, %both : f64
    %j = arith.addi %i, %c1 : index
    scf.yield %j, %next : index, f64
  }
  return %end#1 : f64
}

// Each iteration's alloca is read in the next, so they cannot share their memory.
func.func @chain(%trips: i64) -> i64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %first = memref.alloca() : memref<i64>
  memref.store %zero, %first[] : memref<i64>
  cf.br ^step(%first : memref<i64>)
^step(%old: memref<i64>):
  %new = memref.alloca() : memref<i64>
  memref.store %trips, %new[] : memref<i64>
  %count = memref.load %old[] : memref<i64>
  %more = arith.addi %count, %one : i64
  memref.store %more, %new[] : memref<i64>
  %go = arith.cmpi slt, %more, %trips : i64
  cf.cond_br %go, ^step(%new : memref<i64>), ^end
^end:
  return %more : i64
}

func.func @iterate(%x: tensor<?xf64>, %trips: index) -> tensor<?xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : tensor<?xf64>
  %end = scf.for %t = %c0 to %trips step %c1 iter_args(%u = %x) -> tensor<?xf64> {
    %mirrored = tensor.generate %n {
    ^bb0(%i: index):
      %j = affine.apply affine_map<(i)[n] -> (n - 1 - i)>(%i)[%n]
      %v = tensor.extract %u[%j] : tensor<?xf64>
      tensor.yield %v : f64
    } : tensor<?xf64>
    scf.yield %mirrored : tensor<?xf64>
  }
  return %end : tensor<?xf64>
}

func.func @elementwise(%x: tensor<1000xf64>) -> tensor<1000xf64> {
  %a = math.absf %x : tensor<1000xf64>
  %b = math.sqrt %a : tensor<1000xf64>
  %c = arith.mulf %b, %x : tensor<1000xf64>
  return %c : tensor<1000xf64>
}

!square = tensor<9x9xf64>
// A result takes the place of a dying operand, unless that operand is also read across.
func.func @in_place(%x: !square) -> (!square, !square) {
  %zero = arith.constant 0.0 : f64
  %blank = tensor.empty() : !square
  %zeros = linalg.fill ins(%zero : f64) outs(%blank : !square) -> !square
  %square = linalg.matmul ins(%x, %x : !square, !square) outs(%zeros : !square) -> !square
  %across = linalg.transpose ins(%square : !square) outs(%blank : !square) permutation = [1, 0]
  %skew = arith.subf %square, %across : !square
  %cube = linalg.matmul ins(%skew, %x : !square, !square) outs(%zeros : !square) -> !square
  %negated = linalg.negf ins(%cube : !square) outs(%blank : !square) -> !square
  return %skew, %negated : !square, !square
}

// The buffer is last named before a tensor of its size is made, and is read through %cell after that.
func.func @held(%x: tensor<?xf64>, %v: f64) -> (tensor<?xf64>, f64) {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xf64>
  %cell = memref.alloc() : memref<memref<?xf64>>
  %buffer = memref.alloc(%n) : memref<?xf64>
  %sum = func.call @fill_and_sum(%buffer, %v) : (memref<?xf64>, f64) -> f64
  memref.store %buffer, %cell[] : memref<memref<?xf64>>
  %y = arith.negf %x : tensor<?xf64>
  %again = memref.load %cell[] : memref<memref<?xf64>>
  %first = memref.load %again[%c0] : memref<?xf64>
  memref.dealloc %buffer : memref<?xf64>
  memref.dealloc %cell : memref<memref<?xf64>>
  return %y, %first : tensor<?xf64>, f64
}

memref.global "private" @kept : memref<memref<?xf64>>
func.func @keeps(%first: i1, %x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c9 = arith.constant 9 : index
  %cell = memref.get_global @kept : memref<memref<?xf64>>
  %new = memref.alloc(%c9) : memref<?xf64>
  %unused = func.call @fill_and_sum(%new, %x) : (memref<?xf64>, f64) -> f64
  scf.if %first {
    memref.store %new, %cell[] : memref<memref<?xf64>>
  }
  %old = memref.load %cell[] : memref<memref<?xf64>>
  %v = memref.load %old[%c0] : memref<?xf64>
  return %v : f64
}

func.func @descends(%n: i64, %divisor: i64) -> i64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %deeper = arith.cmpi sgt, %n, %zero : i64
  %r = scf.if %deeper -> i64 {
    %less = arith.subi %n, %one : i64
    %inner = func.call @descends(%less, %divisor) : (i64, i64) -> i64
    %quotient = arith.divsi %inner, %divisor : i64
    scf.yield %quotient : i64
  } else {
    %least = arith.constant -9223372036854775808 : i64
    scf.yield %least : i64
  }
  return %r : i64
}

func.func @waits(%flags: memref<2xi64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %patience = arith.constant 2000000000 : i64
  %old = memref.atomic_rmw addi %one, %flags[%c0] : (i64, memref<2xi64>) -> i64
  scf.while (%i = %zero) : (i64) -> i64 {
    %seen = memref.atomic_rmw addi %zero, %flags[%c0] : (i64, memref<2xi64>) -> i64
    %alone = arith.cmpi eq, %seen, %one : i64
    %patient = arith.cmpi slt, %i, %patience : i64
    %wait = arith.andi %alone, %patient : i1
    memref.store %seen, %flags[%c1] : memref<2xi64>
    scf.condition(%wait) %i : i64
  } do {
  ^bb0(%i: i64):
    %j = arith.addi %i, %one : i64
    scf.yield %j : i64
  }
  return
}
"""


@pytest.fixture(scope="module")
def program():
    return em.parse(PROGRAM, filename="memory.mlir")


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def test_memory_is_aligned_counted_and_reused(program):
    leaks = program.function("leaks")
    (total, address), (_, again) = leaks(100_000, 1.0, True), leaks(100_000, 1.0, True)
    assert (total, address % 64, again, leaks.peak_bytes) == (100_000, 0, address, 800_000)


def test_a_failed_assertion_raises_and_frees(program):
    leaks = program.function("leaks")
    _, address = leaks(1000, 1.0, True)
    with pytest.raises(em.ExecutionError, match=r'memory\.mlir:20:3: error: not "ok": 100%s é'):
        leaks(1000, 1.0, False)
    assert leaks(1000, 2.0, True) == (2000, address)


@pytest.mark.parametrize("size", [2**50, 2**61, 2**61 + 1, -1])
def test_an_impossible_allocation_raises(program, size):
    with pytest.raises(MemoryError, match="cannot allocate"):
        program.function("leaks")(size, 1.0, True)


def test_traps_become_exceptions(program):
    descends = program.function("descends")
    for divisor in (0, -1):
        with pytest.raises(em.ExecutionError, match="division is by zero, or overflows"):
            descends(1, divisor)
    with ThreadPoolExecutor(1) as pool:
        for call in (descends, lambda *arguments: pool.submit(descends, *arguments).result()):
            with pytest.raises(em.ExecutionError, match="recursion is too deep"):
                call(10**9, 2)
    assert descends(10_000, 2) == 0


def test_divisions_of_indices_and_vectors_are_guarded():
    divide = em.parse("""func.func @f(%a: index, %b: i32) -> (index, i32) {
      %q = index.divs %a, %a
      %twos = arith.constant dense<2> : vector<2x2xi32>
      %divisors = vector.insert %b, %twos[1, 0] : i32 into vector<2x2xi32>
      %quotients = arith.divsi %twos, %divisors : vector<2x2xi32>
      %r = vector.extract %quotients[1, 0] : i32 from vector<2x2xi32>
      return %q, %r : index, i32
    }""").function("f")
    assert divide(5, -1) == (1, -2)
    for arguments in [(0, 1), (1, 0)]:
        with pytest.raises(em.ExecutionError, match="division is by zero"):
            divide(*arguments)


def test_allocas_do_not_overflow_the_stack(program):
    allocas = program.function("allocas")
    assert allocas(50_000, 100) == 4_000_000 + 50_000 * 200
    assert allocas.peak_bytes < 33_000_000


def test_allocas_that_are_live_together_stay_apart(program):
    assert program.function("chain")(10) == 10


def test_tensors_in_a_loop_are_freed_as_it_goes(program):
    iterate, x = program.function("iterate"), np.arange(1000.0)
    assert np.array_equal(iterate(x, 101), x[::-1])
    assert iterate.peak_bytes <= 3 * x.nbytes


def test_elementwise_ops_need_no_temporaries(program):
    elementwise, x = program.function("elementwise"), np.linspace(-4, 4, 1000)
    assert np.array_equal(elementwise(x), np.sqrt(abs(x)) * x)
    assert elementwise.peak_bytes == 0


def test_results_reuse_the_memory_of_operands(program):
    in_place, x = program.function("in_place"), np.arange(81.0).reshape(9, 9)
    skew = x @ x - (x @ x).T
    assert np.array_equal(in_place(x), [skew, -skew @ x])
    assert in_place.peak_bytes < x.nbytes  # The vectoriser may pack a few columns.


def test_a_buffer_held_in_memory_is_not_freed_early(program):
    assert program.function("held")(np.ones(100), 7.0)[1] == 7


def test_memory_kept_in_a_global_outlives_the_call(program):
    assert [program.function("keeps")(*call) for call in [(True, 1.0), (False, 2.0), (False, 3.0)]] == [1, 1, 1]


def test_many_calls_leak_nothing(program):
    iterate, x = program.function("iterate"), np.arange(100.0)
    iterate(x, 3)
    before = resident_bytes()
    for _ in range(100_000):
        iterate(x, 3)
    assert resident_bytes() - before < 1_000_000


def test_calls_that_convert_or_fail_leak_nothing(program):
    iterate, leaks, x = program.function("iterate"), program.function("leaks"), np.arange(2000.0)[::2]

    def call_both(times):
        for _ in range(times):
            iterate(x, 3)
            with pytest.raises(em.ExecutionError):
                leaks(1000, 1.0, False)

    call_both(100)
    before = resident_bytes()
    call_both(2000)
    assert resident_bytes() - before < 4_000_000  # An array lost by each call would make 16 MB.


def test_results_outlive_their_function():
    result = em.parse(PROGRAM).function("elementwise")(np.full(1000, 4.0))
    other = em.parse(PROGRAM).function("elementwise")(np.full(1000, 9.0))
    assert (set(result), set(other)) == ({8}, {27})


def test_threads_call_at_once(program):
    leaks = program.function("leaks")
    with ThreadPoolExecutor(4) as pool:
        totals = list(pool.map(lambda x: leaks(20_000 + x, float(x), True)[0], range(400)))
    assert totals == [(20_000 + x) * x for x in range(400)]


def test_the_interpreter_lock_is_released(program):
    waits, flags = program.function("waits"), np.zeros(2, np.int64)
    waiter = threading.Thread(target=waits, args=[flags])
    waiter.start()
    while not flags[0]:
        pass
    flags[0] = 5
    waiter.join()
    assert flags[1] == 5


def test_a_tensor_is_freed_although_it_has_the_address_of_a_freed_buffer():
    source = """
    func.func private @either(%a: memref<9xf64>, %b: memref<9xf64>, %first: i1) -> memref<9xf64> {
      %buffer = arith.select %first, %a, %b : memref<9xf64>
      return %buffer : memref<9xf64>
    }
    func.func @f(%x: f64, %i: index) -> f64 {
      %own = memref.alloc() {alignment = 64} : memref<9xf64>
      %yes = arith.constant true
      %taken = func.call @either(%own, %own, %yes) : (memref<9xf64>, memref<9xf64>, i1) -> memref<9xf64>
      memref.dealloc %taken : memref<9xf64>
      %zeros = arith.constant dense<0.0> : tensor<9xf64>
      %c1 = arith.constant 1 : index
      %tensor = tensor.insert %x into %zeros[%c1] : tensor<9xf64>
      %y = tensor.extract %tensor[%i] : tensor<9xf64>
      return %y : f64
    }"""
    with dialect.new_context(), ir.Location.unknown():
        module = ir.Module.parse(source)
        bufferize(module.operation, Settings(tuned=False))
        widen_narrow_cells(module.operation)
        program = CountedProgram(module)
    assert [program("f", 2.0, 1) for _ in range(20)] == [2.0] * 20


@pytest.mark.parametrize("extent", ["?", "20000"])
def test_idle_lanes_have_no_scratch_buffer(extent):
    scratch = f"memref<{extent}xf64>"
    total = em.parse(f"""func.func @f(%x: memref<?xf64>, %n: index) -> f64 {{
      %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index  %zero = arith.constant 0.0 : f64
      %cells = memref.dim %x, %c0 : memref<?xf64>
      %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> f64 {{
        %start = memref.load %x[%i] : memref<?xf64>
        %scratch = memref.alloc({"%cells" if extent == "?" else ""}) : {scratch}
        scf.for %j = %c0 to %cells step %c1 iter_args(%p = %start) -> f64 {{
          %s = math.sin %p : f64
          memref.store %s, %scratch[%j] : {scratch}
          scf.yield %s : f64
        }}
        %v = memref.load %scratch[%c1] : {scratch}
        memref.dealloc %scratch : {scratch}
        %next = arith.addf %v, %sum : f64
        scf.yield %next : f64
      }}
      return %r : f64
    }}""").function("f")
    x, peaks = np.linspace(1, 2, 20_000), {}
    for trips in (0, 1, 2, 3, 5, 9, 40):
        assert total(x, trips) == pytest.approx(np.sin(np.sin(x[:trips])).sum())
        peaks[trips] = total.peak_bytes // x.nbytes
    assert all(buffers <= 2 * trips for trips, buffers in peaks.items())
    assert peaks[40] > 2  # The loop is vectorised.
