"""Contractions agree with NumPy in every layout, whether BLAS or the loops take them."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir.backend.numpy_symbols import numpy_blas, numpy_function

SIZES = {"b": 3, "i": 70, "j": 33, "k": 61, "l": 2}


def contraction(equation, element="f64", kind="tensor", **options):
    operands = equation.replace("->", ",").split(",")
    loops = sorted({*"".join(operands)})
    maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(each)})>" for each in operands)
    a, b, c = (f"{kind}<{'?x' * len(each)}{element}>" for each in operands)
    op = f"linalg.contract indexing_maps = [{maps}] ins(%a, %b : {a}, {b}) outs(%c : {c})"
    body = f"-> {c} {{ %r = {op} -> {c}\n return %r : {c} }}" if kind == "tensor" else f"{{ {op}\n return }}"
    return em.parse(f"func.func @f(%a: {a}, %b: {b}, %c: {c}) {body}", **options).function("f"), operands


def calls_blas(function):
    return b"cblas_" in function.assembly().encode()


@pytest.mark.parametrize(
    ("equation", "element"),
    [
        ("ik,kj->ij", "f32"),
        ("ki,kj->ij", "f64"),
        ("ik,jk->ji", "f64"),
        ("bik,bkj->bij", "f64"),
        ("ikb,bkj->bij", "f64"),  # No unit stride in the first matrix.
        ("lik,lkj->ij", "f64"),
        ("ik,k->i", "f64"),
        ("k,ki->i", "f32"),
    ],
)
def test_contraction(equation, element):
    function, operands = contraction(equation, element)
    random, dtype = np.random.default_rng(0), {"f32": np.float32, "f64": np.float64}[element]
    for sizes in (SIZES, SIZES | {"j": 1}, SIZES | {"k": 1, "i": 200}, SIZES | {"k": 0}, dict.fromkeys(SIZES, 2)):
        a, b, c = (random.integers(-5, 5, [sizes[loop] for loop in each]).astype(dtype) for each in operands)
        assert np.array_equal(function(a, b, c), c + np.einsum(equation, a, b))


@pytest.mark.skipif(numpy_blas() is None, reason="this NumPy has no BLAS")
def test_blas_is_called_unless_strict():
    assert calls_blas(contraction("ik,kj->ij", kind="memref")[0])
    assert not calls_blas(contraction("ik,kj->ij", kind="memref", strict=True)[0])


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("ki,kj->ij", [{"i": 301, "j": 50, "k": 220}, {"i": 50, "j": 301, "k": 220}]),
        ("k,ki->i", [{"i": 2003, "k": 1600}]),
    ],
)
def test_a_large_product_is_divided_and_leaves_numpy_its_threads(equation, shapes):
    spelling = numpy_blas() and numpy_blas().threads_spelling
    if not spelling:
        pytest.skip("this NumPy has no OpenBLAS")
    get = ctypes.CFUNCTYPE(ctypes.c_int)(numpy_function(spelling.format("get")))
    set_ = ctypes.CFUNCTYPE(None, ctypes.c_int)(numpy_function(spelling.format("set")))
    (function, operands), random, usual = contraction(equation), np.random.default_rng(0), get()
    try:
        set_(2)
        em.set_threads(3)
        for sizes in shapes:
            arrays = [random.integers(-5, 5, [sizes[loop] for loop in each]) * 1.0 for each in operands]
            with ThreadPoolExecutor(3) as pool:
                products = list(pool.map(function, *([each] * 6 for each in arrays)))
            assert np.all(np.array(products) == arrays[2] + np.einsum(equation, *arrays[:2]))
        assert get() == 2
    finally:
        set_(usual)
        em.set_threads(None)


def test_a_result_that_overlaps_a_factor_is_left_to_the_loops():
    text = """
      !block = memref<16x16xf64, strided<[40, 1], offset: ?>>
      func.func @f(%x: memref<60x40xf64>, %row: index, %column: index) {
        %c12 = arith.constant 12 : index
        %c20 = arith.constant 20 : index
        %a = memref.subview %x[%c20, %c12] [16, 16] [1, 1] : memref<60x40xf64> to !block
        %c = memref.subview %x[%row, %column] [16, 16] [1, 1] : memref<60x40xf64> to !block
        linalg.matmul ins(%a, %a : !block, !block) outs(%c : !block)
        return
      }"""
    tuned, plain = (em.parse(text, tuned=choice).function("f") for choice in (True, False))
    for corner in [(20, 12), (5, 0), (35, 24), (30, 3), (10, 20), (4, 12), (36, 12)]:
        x, y = np.full((2, 60, 40), np.random.default_rng(0).uniform(0, 0.05, (60, 40)))
        tuned(x, *corner), plain(y, *corner)
        assert np.allclose(x, y, rtol=1e-12, atol=0), corner


def test_views_with_offsets_and_strides():
    function = em.parse("""
      !block = memref<20x20xf64, strided<[64, 1], offset: 67>>
      !spread = memref<20x20xf64, strided<[128, 2], offset: 1>>
      func.func @f(%x: memref<64x64xf64>, %near: memref<20x20xf64>, %far: memref<20x20xf64>) {
        %block = memref.subview %x[1, 3] [20, 20] [1, 1] : memref<64x64xf64> to !block
        %spread = memref.subview %x[0, 1] [20, 20] [2, 2] : memref<64x64xf64> to !spread
        linalg.matmul ins(%block, %block : !block, !block) outs(%near : memref<20x20xf64>)
        linalg.matmul ins(%block, %spread : !block, !spread) outs(%far : memref<20x20xf64>)
        return
      }""").function("f")
    x, near, far = np.random.default_rng(0).integers(-5, 5, (64, 64)) * 1.0, np.zeros((20, 20)), np.zeros((20, 20))
    function(x, near, far)
    assert np.array_equal(near, x[1:21, 3:23] @ x[1:21, 3:23])
    assert np.array_equal(far, x[1:21, 3:23] @ x[:40:2, 1:41:2])


def test_shapes_that_do_not_agree_are_refused():
    with pytest.raises(em.ArgumentError, match=r":1:\d+: error: .* shapes that do not agree"):
        contraction("ik,kj->ij", "f32")[0](*(np.ones(shape, np.float32) for shape in [(4, 900), (3, 5), (4, 5)]))
