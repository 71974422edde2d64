"""What a compiled function accepts, and what it says of the rest."""

import subprocess
import sys

import numpy as np
import pytest
from mlir import ir

import enzyme_mlir as em

PROGRAM = """
func.func @axpy(%a: f32, %x: memref<?x3xf32>, %y: memref<?x3xf32>, %rows: i32) {
  %n = arith.index_cast %rows : i32 to index
  affine.for %i = 0 to %n {
    affine.for %j = 0 to 3 {
      %v = affine.load %x[%i, %j] : memref<?x3xf32>
      %w = affine.load %y[%i, %j] : memref<?x3xf32>
      %scaled = arith.mulf %a, %v : f32
      %sum = arith.addf %scaled, %w : f32
      affine.store %sum, %y[%i, %j] : memref<?x3xf32>
    }
  }
  return
}
func.func @scalars(%a: f64, %b: f16, %c: index, %d: i8, %e: i1, %f: complex<f32>)
    -> (f64, f16, index, i8, i1, complex<f32>) {
  return %a, %b, %c, %d, %e, %f : f64, f16, index, i8, i1, complex<f32>
}
!columns = memref<2x?xf64, strided<[1, ?], offset: 3>>
!any = memref<2x?xf64, strided<[?, ?], offset: ?>>
func.func @layouts(%from: !any, %to: !columns) {
  memref.copy %from, %to : !any to !columns
  return
}
!pairs = memref<?x?xi1, strided<[2, 1]>>
func.func @narrow(%m: !pairs) -> i1 {
  %v = affine.load %m[1, 0] : !pairs
  return %v : i1
}
func.func @snapshot(%t: tensor<2xf64>, %m: memref<2xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  memref.store %zero, %m[%c0] : memref<2xf64>
  %v = tensor.extract %t[%c0] : tensor<2xf64>
  return %v : f64
}
func.func @"größe \\"x\\""(%v: vector<2xf64>) { return }
func.func @"größe"(%v: f64) -> f64 { return %v : f64 }
"""


@pytest.fixture(scope="module")
def program():
    return em.parse(PROGRAM, filename="p.mlir")


def ones(*shape):
    return np.ones(shape, np.float32)


def read_only(array):
    array.flags.writeable = False
    return array


class Foreign:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_any_strides_read_only_arrays_and_dlpack(program):
    x = np.arange(12, dtype=np.float32).reshape(4, 3)
    unaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1).reshape(4, 3)
    for given in (np.asfortranarray(x), x[::-1].copy()[::-1], read_only(x.copy()), unaligned, Foreign(x)):
        whole = ones(4, 6)
        assert program.function("axpy")(2, given, whole[:, ::2], 4) is None
        assert np.array_equal(whole[:, ::2], 2 * x + 1) and np.all(whole[:, 1::2] == 1)


def test_broadcast_and_empty_arrays(program):
    y = ones(2, 3)
    program.function("axpy")(1.0, np.broadcast_to(np.float32(2), (2, 3)), Foreign(y), 2)
    program.function("axpy")(1.0, ones(0, 3), ones(0, 3), 0)
    assert np.all(y == 3)


def test_overlapping_arrays_keep_their_meaning(program):
    whole = ones(40, 3)
    program.function("axpy")(1.0, whole[:-1], whole[1:], 39)
    assert whole[:, 0].tolist() == list(range(1, 41))


def test_interleaved_arrays_do_not_overlap(program):
    whole = ones(4, 3)
    program.function("axpy")(1.0, whole[::2], whole[1::2], 2)
    assert whole[:, 0].tolist() == [1, 2, 1, 2]


def test_a_tensor_is_its_value_at_the_call(program):
    x = np.ones(2)
    assert (program.function("snapshot")(x, x), x[0]) == (1, 0)


def test_layouts(program):
    source, target = np.arange(10.0).reshape(2, 5), np.zeros((2, 5))
    program.function("layouts")(source, target)
    assert np.array_equal(target, source)


def test_static_strides_limit_the_shape_and_any_byte_but_zero_is_true(program):
    assert program.function("narrow")(np.uint8([[0, 0], [2, 0]]).view(bool)) is True
    with pytest.raises(em.ArgumentError, match="argument 0 is too large for the strides"):
        program.function("narrow")(np.zeros((2, 3), bool))


def test_subclasses_and_fields_of_records(program):
    records, y = np.ones((2, 3), [("tag", "i1"), ("x", "f4")]), ones(2, 3).view(np.recarray)
    program.function("axpy")(2.0, records["x"], y, 2)
    assert np.all(y == 3)


def test_scalars(program):
    expected = (3.0, 0.5, -(2**63), -128, True, 1j)
    assert program.function("scalars")(3, 0.5, -(2**63), -128, True, 1j) == expected
    typed = np.array(3.0), np.float16(0.5), np.longlong(-(2**63)), np.int8(-128), np.True_, np.complex64(1j)
    assert program.function("scalars")(*typed) == expected


SHARED = ones(4, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((1.0, ones(2, 3)), r"takes 4 arguments \(a, x, y, rows\), not 2"),
        ((1.0, np.ones((2, 3)), ones(2, 3), 2), r"argument 1 \(x\) .* dtype float32, not float64"),
        ((1.0, ones(2, 3).astype(">f4"), ones(2, 3), 2), r"argument 1 \(x\) .* dtype float32, not >f4"),
        ((1.0, ones(3), ones(2, 3), 2), r"argument 1 \(x\) .* rank 2"),
        ((1.0, ones(2, 3), ones(2, 4), 2), r"argument 2 \(y\) .* shape \(\?, 3\), not \(2, 4\)"),
        ((1.0, [[1.0] * 3], ones(1, 3), 1), r"argument 1 \(x\) .* not a list"),
        ((1.0, None, ones(1, 3), 1), r"argument 1 \(x\) .* not a NoneType"),
        ((1.0, np.ma.array(ones(1, 3)), ones(1, 3), 1), r"argument 1 \(x\) .* masked"),
        ((1.0, ones(2, 3), read_only(ones(2, 3)), 2), r"argument 2 \(y\) .* read-only"),
        ((1.0, SHARED[::-1], SHARED, 2), r"argument 2 \(y\) .* shares memory with argument 1"),
        ((np.float64(1), ones(2, 3), ones(2, 3), 2), r"argument 0 \(a\) .* dtype float32, not float64"),
        ((1e300, ones(2, 3), ones(2, 3), 2), r"argument 0 \(a\) .* out of the range"),
        ((2**24 + 1, ones(2, 3), ones(2, 3), 2), r"argument 0 \(a\) .* cannot hold exactly"),
        ((1j, ones(2, 3), ones(2, 3), 2), r"argument 0 \(a\) .* not a Python complex"),
        ((ones(2), ones(2, 3), ones(2, 3), 2), r"argument 0 \(a\) .* must be a scalar"),
        ((1.0, ones(2, 3), ones(2, 3), 2.0), r"argument 3 \(rows\) .* not a Python float"),
        ((1.0, ones(2, 3), ones(2, 3), 2**31), r"argument 3 \(rows\) .* out of the range"),
    ],
)
def test_a_wrong_argument_is_named(program, arguments, message):
    with pytest.raises(em.ArgumentError, match=rf"^p\.mlir:2:1: error: .*{message}") as caught:
        program.function("axpy")(*arguments)
    assert isinstance(caught.value, TypeError) and isinstance(caught.value, ValueError)


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (lambda program: program.function("axpi"), "no function 'axpi'.*\nhint: it has 'axpy'"),
        (lambda program: program.function('größe "x"'), "argument 0 .* vector<2xf64>, which has no counterpart"),
        (lambda program: program.grad("axpy", wrt=4), "must name some of the 4 arguments"),
        (lambda program: program.grad("axpy", wrt=()), "must name some of the 4 arguments"),
        (lambda program: program.grad("axpy", wrt=(1, 1)), "each argument once"),
        (lambda program: program.grad("axpy", wrt="x"), "must be an int or a sequence of ints"),
        (lambda program: program.grad("axpy", wrt=3), "type i32, so no derivative"),
        (lambda program: program.grad("axpy"), "needs one real number.*\nhint: use jacobian or vjp"),
        (lambda program: program.grad("axpy", out=0), "not a memref"),
        (lambda program: program.grad("axpy", out=()), "no output that is a float"),
        (lambda program: program.grad("axpy", max_tape="lots"), "such as '200MB'"),
        (lambda program: program.grad("axpy", strongzero=True), "no option 'strongzero'"),
        (lambda program: program.batch("axpy", wrt=7), "cannot batch"),
        (lambda program: program.jacobian("scalars"), "complex numbers"),
        (lambda program: em.load("no such file.mlir"), "cannot read 'no such file.mlir'"),
        (lambda program: em.load("/dev/zero"), "/dev/zero:1:1: error: the input is larger than"),
        (lambda program: em.load(PROGRAM), "use parse"),
        (lambda program: em.parse("func.func @f("), "<text>:1:"),
        (lambda program: em.parse("", libraries=["no such library.so"]), "cannot load a library"),
    ],
)
def test_a_wrong_request_is_explained(program, request_, message):
    with pytest.raises(em.EnzymeError, match=message):
        request_(program)


def test_a_byte_order_mark_hides_no_name_and_a_tape_may_be_of_any_size():
    program = em.parse("\ufefffunc.func @f(%x: f64) -> f64 { return %x : f64 }")
    assert repr(program.grad("f", max_tape="99999999999T")) == "<compiled f_grad(x)>"


def test_a_name_is_any_text(program):
    assert program.function("größe")(2.0) == 2


def test_a_module_is_copied_and_left_alone():
    with ir.Context():
        module = ir.Module.parse("func.func @f(%x: f64) -> f64 { %y = arith.negf %x : f64\n return %y : f64 }")
    before, program = str(module), em.load(module)
    assert program.function("f")(1.0) == -1
    assert str(module) == before
    del module
    assert program.batch("f")(np.ones(2)).tolist() == [-1, -1]


def test_the_package_imports_lazily():
    script = "import sys, enzyme_mlir; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "enzyme_mlir.backend", "enzyme_mlir.api"} & {*modules}
    assert all(getattr(em, name) for name in em.__all__)
