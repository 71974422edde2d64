"""Convolutions, pooling and their adjoints run in tiles or in vectors, and agree with NumPy or with plain loops."""

import ctypes
import functools

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import enzyme_mlir as em
from enzyme_mlir.backend import runtime
from enzyme_mlir.native import codegen
from enzyme_mlir.native.loader import Library

TYPES = {"f32": np.float32, "f64": np.float64}


@functools.cache
def tiles_for(element, features):
    """The tiles of another processor, compiled for this one."""
    sources = runtime.contraction_sources([element], codegen.Machine("", "", features), threads=True)
    return Library(codegen.compile_ir(sources), [runtime.find])


def random_nest(random):
    """Extents, and each operand's strides. They may be negative, leave gaps, or overlap as a window's do."""
    kinds = [*["ac", "bc", "ab"], *random.choice(["ac", "bc", "ab", "abc", "a", "c"], random.integers(4))]
    extents = random.choice([1, 2, 3, 4, 7, 16, 21], len(kinds))
    extents[random.integers(3)] = random.choice([5, 48, 70, 300, 1100])
    while extents.prod() > 3e6:
        extents[3 + extents[3:].argmax()] = 2
    strides = np.zeros((3, len(kinds)), np.int64)
    for its_strides, name in zip(strides, "abc", strict=True):
        step = random.choice([1, 1, 1, 2])
        for loop in random.permutation([loop for loop, kind in enumerate(kinds) if name in kind]):
            its_strides[loop] = step * random.choice([1, -1], p=[0.9, 0.1])
            step *= random.choice([extents[loop], extents[loop] + 1, 1], p=[0.6, 0.2, 0.2])
    return extents, strides


@pytest.mark.parametrize(("element", "features"), [("f32", "+avx"), ("f64", "+avx"), ("f32", "+avx512f")])
def test_any_linear_nest(element, features):
    address = tiles_for(element, features).address(runtime.CONTRACTIONS[element])
    contract, random = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 15)(address), np.random.default_rng(0)
    em.set_threads(3)
    try:
        for _ in range(60):
            extents, strides = random_nest(random)
            starts, ends = (np.clip(strides, *side) @ (extents - 1) for side in ((None, 0), (0, None)))
            a, b, c = (random.integers(-3, 4, size).astype(TYPES[element]) for size in ends - starts + 1)
            places = np.arange(len(c))
            left, right, cells = (
                as_strided(each[-start:], extents, steps * each.itemsize)
                for each, start, steps in zip((a, b, places), starts, strides, strict=True)
            )
            expected = c + np.bincount(cells.ravel(), (left * right).ravel(), len(c))
            loops = np.column_stack([extents, *strides])
            arrays = zip((a, b, c, loops), (*starts, 0), strict=True)
            contract(*(word for each, start in arrays for word in (0, each.ctypes.data, -start)), len(loops), 0, 1)
            assert np.array_equal(c, expected), loops
    finally:
        em.set_threads(None)


def layer(op, shapes, element, stride=1, dilation=1):
    """A function of an image and a filter. The result starts as zeros, of the shape of a third argument."""
    x, w, y = (f"tensor<{'x'.join(map(str, shape))}x{element}>" for shape in shapes)
    axes = len(shapes[0]) - 2 - ("ngc" in op)
    steps = f"{{strides = dense<{stride}> : tensor<{axes}xi64>, dilations = dense<{dilation}> : tensor<{axes}xi64>}}"
    return f"""
      func.func @f(%x: {x}, %w: {w}, %like: {y}) -> {y} {{
        %zero = arith.constant 0.0 : {element}
        %zeros = linalg.fill ins(%zero : {element}) outs(%like : {y}) -> {y}
        %y = linalg.{op} {steps} ins(%x, %w : {x}, {w}) outs(%zeros : {y}) -> {y}
        return %y : {y}
      }}"""


def agree(text, shapes, element):
    """Small integers leave no room for rounding."""
    arrays = [np.random.default_rng(0).integers(-3, 4, shape).astype(TYPES[element]) for shape in shapes]
    (y, back), (plain_y, plain_back) = (em.parse(text, tuned=on).vjp("f", wrt=(0, 1))(*arrays) for on in (True, False))
    return all(map(np.array_equal, (y, *back(arrays[2])), (plain_y, *plain_back(arrays[2]))))


@pytest.mark.parametrize(
    ("op", "shapes", "element", "stride", "dilation"),
    [
        ("conv_1d_nwc_wcf", [(2, 45, 5), (3, 5, 9), (2, 21, 9)], "f64", 2, 2),
        ("conv_2d_nchw_fchw", [(2, 3, 9, 20), (7, 3, 3, 3), (2, 7, 7, 18)], "f32", 1, 1),
        ("conv_2d_ngchw_gfchw", [(1, 2, 4, 11, 11), (2, 5, 4, 3, 3), (1, 2, 5, 5, 5)], "f32", 2, 1),
        ("conv_3d_ndhwc_dhwcf", [(1, 5, 6, 7, 3), (2, 2, 3, 3, 17), (1, 4, 5, 5, 17)], "f32", 1, 1),
        ("depthwise_conv_2d_nchw_chw", [(2, 11, 13, 21), (11, 3, 3), (2, 11, 6, 10)], "f32", 2, 1),
        ("depthwise_conv_1d_ncw_cw", [(9, 5, 40), (5, 3), (9, 5, 36)], "f64", 1, 2),
        ("pooling_nchw_max", [(1, 19, 15, 11), (3, 3), (1, 19, 7, 5)], "f32", 2, 1),
    ],
)
def test_a_layer_and_its_adjoints(op, shapes, element, stride, dilation):
    assert agree(layer(op, shapes, element, stride, dilation), shapes, element)


def test_dynamic_shapes_on_both_sides_of_the_guard():
    text = layer("conv_1d_ncw_fcw", ["???"] * 3, "f64")
    tuned, plain = (em.parse(text, tuned=choice).function("f") for choice in (True, False))
    assert "enzyme.contract" in tuned.assembly()
    for batch, inputs, outputs in [(2, 9, 8), (2, 90, 1), (1, 1, 3), (0, 9, 8), (2, 0, 8)]:
        shapes = (batch, inputs, 42), (outputs, inputs, 3), (batch, outputs, 40)
        arrays = [np.random.default_rng(0).integers(-3, 4, shape) * 1.0 for shape in shapes]
        assert np.array_equal(tuned(*arrays), plain(*arrays))


def test_pooling_with_dynamic_shapes():
    text = layer("pooling_ncw_sum", ["???", "?", "???"], "f32", stride=2)
    tuned, plain = (em.parse(text, tuned=choice).vjp("f", wrt=0) for choice in (True, False))
    for batch, channels, width, window in [(2, 9, 20, 3), (1, 1, 2, 2), (3, 0, 9, 2), (1, 8, 9, 0), (2, 16, 0, 3)]:
        shapes = (batch, channels, 2 * width + window), (window,), (batch, channels, width)
        arrays = [np.random.default_rng(0).integers(-3, 4, shape).astype(np.float32) for shape in shapes]
        (y, back), (plain_y, plain_back) = tuned(*arrays), plain(*arrays)
        assert np.array_equal(y, plain_y) and np.array_equal(back(arrays[2]), plain_back(arrays[2]))


def test_pooling_in_place_keeps_its_order():
    text = """
      !part = memref<8x8x30xf64, strided<[512, 64, 1], offset: 1>>
      func.func @f(%x: memref<8x8x64xf64>, %window: memref<3xf64>) {
        %y = memref.subview %x[0, 0, 1] [8, 8, 30] [1, 1, 1] : memref<8x8x64xf64> to !part
        linalg.pooling_ncw_sum ins(%x, %window : memref<8x8x64xf64>, memref<3xf64>) outs(%y : !part)
        return
      }"""
    x, y = np.full((2, 8, 8, 64), np.random.default_rng(0).uniform(size=(8, 8, 64)))
    em.parse(text).function("f")(x, np.ones(3)), em.parse(text, tuned=False).function("f")(y, np.ones(3))
    assert np.allclose(x, y, rtol=1e-12)


def test_a_result_that_overlaps_the_image_is_left_to_the_loops():
    text = """
      !part = memref<1x8x?xf64, strided<[1600, 200, 1], offset: ?>>
      func.func @f(%all: memref<1x8x200xf64>, %w: memref<8x8x3xf64>, %start: index, %n: index, %m: index) {
        %zero = arith.constant 0 : index
        %x = memref.subview %all[0, 0, %zero] [1, 8, %n] [1, 1, 1] : memref<1x8x200xf64> to !part
        %y = memref.subview %all[0, 0, %start] [1, 8, %m] [1, 1, 1] : memref<1x8x200xf64> to !part
        linalg.conv_1d_ncw_fcw ins(%x, %w : !part, memref<8x8x3xf64>) outs(%y : !part)
        return
      }"""
    tuned, plain = (em.parse(text, tuned=choice).function("f") for choice in (True, False))
    random = np.random.default_rng(0)
    for start in (0, 1, 41, 42, 150):
        (x, y), w = np.full((2, 1, 8, 200), random.uniform(size=(8, 200))), random.uniform(0, 0.05, (8, 8, 3))
        tuned(x, w, start, 42, 40), plain(y, w, start, 42, 40)
        assert np.allclose(x, y, rtol=1e-12, atol=0), start


def test_an_export_brings_its_own_tiles(tmp_path):
    shapes = (2, 30, 22), (9, 30, 3), (2, 9, 20)
    function = em.parse(layer("conv_1d_ncw_fcw", shapes, "f32")).function("f")
    function.export(tmp_path / "layer.so", name="layer", portable=True)
    arrays = [np.random.default_rng(0).integers(-3, 4, shape).astype(np.float32) for shape in shapes]
    result = np.empty(shapes[2], np.float32)
    assert not ctypes.CDLL(tmp_path / "layer.so").layer(*(ctypes.c_void_p(x.ctypes.data) for x in (*arrays, result)))
    assert np.array_equal(result, function(*arrays))
