"""Every stock dialect compiles and runs, tuned and plain."""

import ctypes
import subprocess

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir.native import codegen

PROGRAM = """
memref.global "private" constant @table : memref<3xf64> = dense<[1.0, 2.0, 3.0]>

func.func @branches(%n: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %unused = ub.poison : i32
  cf.br ^test(%n, %zero, %unused : i32, i32, i32)
^test(%left: i32, %sum: i32, %ignored: i32):
  %done = arith.cmpi sle, %left, %zero : i32
  cf.cond_br %done, ^end, ^step
^step:
  %half = arith.ceildivsi %left, %n : i32
  %more = llvm.add %sum, %half : i32
  %less = arith.subi %left, %one : i32
  cf.br ^test(%less, %more, %ignored : i32, i32, i32)
^end:
  return %sum : i32
}

func.func @views(%x: memref<4x6xf64>) -> (memref<?xf64>, memref<2x3xf64>, memref<3xf64>, memref<4x6xf64>) {
  %part = memref.subview %x[1, 0] [2, 3] [2, 2] : memref<4x6xf64> to memref<2x3xf64, strided<[12, 2], offset: 6>>
  %copy = memref.alloc() : memref<2x3xf64>
  memref.copy %part, %copy : memref<2x3xf64, strided<[12, 2], offset: 6>> to memref<2x3xf64>
  %table = memref.get_global @table : memref<3xf64>
  %short = memref.alloc() : memref<3xf64>
  memref.copy %table, %short : memref<3xf64> to memref<3xf64>
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %nine = arith.constant 9.0 : f64
  %long = memref.realloc %short(%c4) : memref<3xf64> to memref<?xf64>
  memref.store %nine, %long[%c3] : memref<?xf64>
  return %long, %copy, %table, %x : memref<?xf64>, memref<2x3xf64>, memref<3xf64>, memref<4x6xf64>
}

func.func @parallel(%x: memref<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %n = memref.dim %x, %c0 : memref<?xf64>
  scf.forall (%i) in (%n) {
    %v = memref.load %x[%i] : memref<?xf64>
    %w = arith.addf %v, %v : f64
    memref.store %w, %x[%i] : memref<?xf64>
  }
  affine.parallel (%i) = (0) to (symbol(%n)) {
    %v = affine.load %x[%i] : memref<?xf64>
    %w = arith.negf %v : f64
    affine.store %w, %x[%i] : memref<?xf64>
  }
  %sum = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%zero) -> f64 {
    %v = memref.load %x[%i] : memref<?xf64>
    scf.reduce(%v : f64) {
    ^bb0(%a: f64, %b: f64):
      %c = arith.addf %a, %b : f64
      scf.reduce.return %c : f64
    }
  }
  return %sum : f64
}

func.func @vectors(%x: memref<4x6xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  %v = vector.transfer_read %x[%c0, %c0], %zero : memref<4x6xf64>, vector<4x8xf64>
  %t = vector.transpose %v, [1, 0] : vector<4x8xf64> to vector<8x4xf64>
  %none = arith.constant dense<0.0> : vector<4x4xf64>
  %gram = vector.contract {iterator_types = ["parallel", "parallel", "reduction"], indexing_maps = [
      affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>]}
      %v, %t, %none : vector<4x8xf64>, vector<8x4xf64> into vector<4x4xf64>
  %sum = vector.multi_reduction <add>, %gram, %zero [0, 1] : vector<4x4xf64> to f64
  return %sum : f64
}

func.func @numbers(%z: complex<f64>, %w: complex<f32>, %x: f64, %n: i64) -> (complex<f64>, f32, f64, i64, f32) {
  %a = complex.exp %z : complex<f64>
  %b = complex.abs %w : complex<f32>
  %c = math.fpowi %x, %n : f64, i64
  %d = math.ipowi %n, %n : i64
  %brain = arith.truncf %x : f64 to bf16
  %square = arith.mulf %brain, %brain : bf16
  %e = arith.extf %square : bf16 to f32
  return %a, %b, %c, %d, %e : complex<f64>, f32, f64, i64, f32
}

func.func @masks(%x: tensor<?xf32>, %keep: memref<?xi1>) -> (tensor<?xi1>, i1) {
  %c0 = arith.constant 0 : index
  %negated = arith.negf %x : tensor<?xf32>
  %positive = arith.cmpf ogt, %x, %negated : tensor<?xf32>
  %first = memref.load %keep[%c0] : memref<?xi1>
  return %positive, %first : tensor<?xi1>, i1
}

func.func @tensors(%x: tensor<2x4xf64>) -> (tensor<4x6xf64>, tensor<2x4xf64>, tensor<2x4xf64>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  %room = tensor.empty() : tensor<2x4xf64>
  %soft = linalg.softmax dimension(1) ins(%x : tensor<2x4xf64>) outs(%room : tensor<2x4xf64>) -> tensor<2x4xf64>
  %changed = tensor.insert %zero into %x[%c0, %c0] : tensor<2x4xf64>
  %both = tensor.concat dim(0) %soft, %x : (tensor<2x4xf64>, tensor<2x4xf64>) -> tensor<4x4xf64>
  %padded = tensor.pad %both low[0, 1] high[0, 1] {
  ^bb0(%i: index, %j: index):
    tensor.yield %zero : f64
  } : tensor<4x4xf64> to tensor<4x6xf64>
  return %padded, %changed, %changed : tensor<4x6xf64>, tensor<2x4xf64>, tensor<2x4xf64>
}

func.func @tensor_branches(%x: tensor<?xf64>, %n: index) -> tensor<?xf64> {
  %c1 = arith.constant 1 : index
  cf.br ^test(%x, %n : tensor<?xf64>, index)
^test(%y: tensor<?xf64>, %left: index):
  %done = arith.cmpi slt, %left, %c1 : index
  cf.cond_br %done, ^end, ^step
^step:
  %twice = arith.addf %y, %y : tensor<?xf64>
  %less = arith.subi %left, %c1 : index
  cf.br ^test(%twice, %less : tensor<?xf64>, index)
^end:
  return %y : tensor<?xf64>
}

func.func @prints(%h: f16, %from: memref<2xi64>, %to: memref<2xi64>) {
  %any = memref.cast %from : memref<2xi64> to memref<*xi64>
  %other = memref.cast %to : memref<2xi64> to memref<*xi64>
  memref.copy %any, %other : memref<*xi64> to memref<*xi64>
  %c0 = arith.constant 0 : index
  %both = vector.load %to[%c0] : memref<2xi64>, vector<2xi64>
  vector.print str "h = "
  vector.print %h : f16
  vector.print %both : vector<2xi64>
  return
}

func.func @composites(%x: memref<?xf64>, %rows: index, %columns: index, %t: tensor<3xf64>) -> tensor<2xf64> {
  %grid = memref.expand_shape %x [[0, 1]] output_shape [%rows, %columns] : memref<?xf64> into memref<?x?xf64>
  linalg.softmax dimension(1) ins(%grid : memref<?x?xf64>) outs(%grid : memref<?x?xf64>)
  %where = arith.constant dense<[[2], [0]]> : tensor<2x1xindex>
  %picked = tensor.gather %t[%where] gather_dims([0]) : (tensor<3xf64>, tensor<2x1xindex>) -> tensor<2xf64>
  return %picked : tensor<2xf64>
}

func.func @rounding(%a: f64, %b: f64, %c: f64) -> f64 {
  %product = arith.mulf %a, %b : f64
  %sum = arith.addf %product, %c : f64
  return %sum : f64
}

func.func @sin(%x: f64) -> f64 attributes {no_inline} {
  %y = math.sin %x : f64
  %twice = arith.addf %y, %y : f64
  return %twice : f64
}

func.func private @nowhere(f64) -> f64
func.func private @cbrt(f64) -> f64
func.func @calls_nowhere(%x: f64) -> f64 {
  %y = func.call @nowhere(%x) : (f64) -> f64
  return %y : f64
}
func.func @calls_libm(%x: f64) -> f64 {
  %y = func.call @cbrt(%x) : (f64) -> f64
  return %y : f64
}
"""


@pytest.fixture(scope="module", params=[True, False], ids=["tuned", "plain"])
def program(request):
    return em.parse(PROGRAM, tuned=request.param)


def test_branches(program):
    assert program.function("branches")(7) == 7


def test_views_are_returned_as_arrays_of_their_own(program):
    x = np.arange(24.0).reshape(4, 6)
    grown, strided, table, same = program.function("views")(x)
    assert grown.tolist() == [1, 2, 3, 9]
    assert np.array_equal(strided, x[1::2, ::2])
    assert np.array_equal(same, x) and not np.shares_memory(same, x)
    table[0] = -1
    assert program.function("views")(x)[2].tolist() == [1, 2, 3]


def test_parallel_loops(program):
    x = np.arange(11.0)
    assert program.function("parallel")(x) == -110
    assert np.array_equal(x, -2 * np.arange(11))


def test_vectors(program):
    x = np.arange(24.0).reshape(4, 6)
    assert program.function("vectors")(x) == (x @ x.T).sum()


def test_numbers(program):
    results = program.function("numbers")(1 + 2j, np.complex64(3 + 4j), 1.5, 3)
    assert results == pytest.approx((np.exp(1 + 2j), 5, 1.5**3, 27, 2.25))
    assert [type(result) for result in results] == [np.complex128, np.float32, float, int, np.float32]


def test_arrays_of_booleans(program):
    positive, first = program.function("masks")(np.float32([1, -2, 0, 3]), np.array([True, False]))
    assert positive.view(np.uint8).tolist() == [1, 0, 0, 1]
    assert first is True


def test_tensors_are_values(program):
    x = np.arange(1.0, 9.0).reshape(2, 4)
    padded, changed, again = program.function("tensors")(x)
    np.testing.assert_allclose(padded, np.pad([*np.exp(x) / np.exp(x).sum(1, keepdims=True), *x], [(0, 0), (1, 1)]))
    assert (x[0, 0], changed[0, 0], again[0, 0]) == (1, 0, 0)
    assert not np.shares_memory(changed, again)


def test_tensors_through_branches(program):
    assert program.function("tensor_branches")(np.ones(2), 3).tolist() == [8, 8]
    assert program.jacobian("tensor_branches", mode="reverse")(np.ones(2), 3).tolist() == [[8, 0], [0, 8]]


def test_ops_that_mlir_cannot_lower(program):
    x = np.log([1, 1, 2, 1, 3, 4])
    assert program.function("composites")(x, 2, 3, np.array([5.0, 6.0, 7.0])).tolist() == [7, 5]
    np.testing.assert_allclose(x, [1 / 4, 1 / 4, 2 / 4, 1 / 8, 3 / 8, 4 / 8])


def test_printing(program, capfd):
    program.function("prints")(0.5, np.array([1, -2]), np.zeros(2, np.int64))
    ctypes.CDLL(None).fflush(None)
    assert capfd.readouterr().out == "h = 0.5\n( 1, -2 )\n"


def test_strict_rounds_the_product():
    a = 1 + 2.0**-30
    assert em.parse(PROGRAM, strict=True).function("rounding")(a, a, -(a * a)) == 0


def test_a_function_may_have_the_name_of_a_library_function(program):
    assert program.function("sin")(1.0) == 2 * np.sin(1.0)


def test_a_declaration_finds_the_c_library(program):
    assert program.function("calls_libm")(27.0) == pytest.approx(3)


def test_a_missing_definition_is_located():
    with pytest.raises(em.CompilationError, match=r"p\.mlir:\d+:1: error: no definition of 'nowhere'"):
        em.parse(PROGRAM, filename="p.mlir").function("calls_nowhere")


def test_an_op_with_no_lowering_is_located():
    text = """func.func @f(%x: f64) -> index {
      %id = async.runtime.num_worker_threads : index
      return %id : index
    }"""
    with pytest.raises(em.CompilationError, match=r":2:13: error: cannot compile 'async\.runtime"):
        em.parse(text).function("f")


def test_the_quick_code_generator_gives_the_same_results(monkeypatch):
    monkeypatch.setenv("ENZYME_MLIR_CACHE", "")
    monkeypatch.setattr(codegen, "_LONGEST_BLOCK", 1)
    x = np.arange(24.0).reshape(4, 6)
    assert em.parse(PROGRAM).function("vectors")(x) == (x @ x.T).sum()


def test_a_deep_graph_of_calls_does_not_explode():
    levels = [
        f"""func.func @f{n + 1}(%x: f64, %go: i1) -> f64 {{
              %y = scf.if %go -> f64 {{
                %a = func.call @f{n}(%x, %go) : (f64, i1) -> f64
                %b = func.call @f{n}(%a, %go) : (f64, i1) -> f64
                scf.yield %b : f64
              }} else {{
                scf.yield %x : f64
              }}
              return %y : f64
            }}"""
        for n in range(18)
    ]
    base = """func.func @f0(%x: f64, %go: i1) -> f64 {
                %one = arith.constant 1.0 : f64
                %y = arith.addf %x, %one : f64
                return %y : f64
              }"""
    assert em.parse(base + "".join(levels)).function("f18")(0.0, True) == 2**18


def test_a_library_defines_what_is_only_declared(tmp_path):
    (tmp_path / "f.c").write_text("#include <math.h>\ndouble nowhere(double x) { return exp(x); }")
    subprocess.run(["cc", "-shared", "-fPIC", "f.c", "-lm", "-o", "f.so"], cwd=tmp_path, check=True)
    assert em.parse(PROGRAM, libraries=[tmp_path / "f.so"]).function("calls_nowhere")(1.0) == np.e


@pytest.mark.skipif(not codegen.host().triple.startswith("x86"), reason="x86 only")
def test_a_processor_with_512_bits_gets_them():
    source = """define <8 x double> @f(ptr %cells) {
                  %v = load <8 x double>, ptr %cells
                  %twice = fadd <8 x double> %v, %v
                  ret <8 x double> %twice
                }"""
    target = codegen.Machine(codegen.host().triple, "skylake-avx512", "+avx512f")
    assert b"zmm" in codegen.compile_ir([source], machine=target, assembly=True)
