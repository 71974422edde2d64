"""The `vector` dialect."""

import numpy as np
import pytest

import enzyme_mlir as em
from harness.arrays import Snippet


def reading(**shapes):
    """Vectors from the buffers of the same names: `a="2x3"` makes `%va` of `%a`."""
    return "".join(
        f"%v{name} = vector.transfer_read %{name}[{', '.join(['%c0'] * (shape.count('x') + 1))}], %zero"
        f" {{in_bounds = [{', '.join(['true'] * (shape.count('x') + 1))}]}} : M{shape}, V{shape}\n"
        for name, shape in shapes.items()
    )


def contraction(maps, iterators, kind="add"):
    listed = ", ".join(f"affine_map<({', '.join('ijk'[: len(iterators)])}) -> ({each})>" for each in maps.split(";"))
    kinds = ", ".join('"parallel"' if each == "p" else '"reduction"' for each in iterators)
    return f"vector.contract {{indexing_maps = [{listed}], iterator_types = [{kinds}], kind = #vector.kind<{kind}>}}"


MASK = "%mask = vector.create_mask %n : vector<4xi1>\n"
SPARSE = """
    %step = vector.step : vector<4xindex>
    %skipped = vector.broadcast %n : index to vector<4xindex>
    %mask = arith.cmpi ne, %step, %skipped : vector<4xindex>
    %at = arith.constant dense<[2, 0, 2, 1]> : vector<4xi32>
"""

SNIPPETS = [
    Snippet(
        "broadcasts_and_parts",
        "%a: M2x3, %b: M1x3, %x: f64, %i: index = 1",
        reading(a="2x3", b="1x3")
        + """
        %wide = vector.broadcast %vb : V1x3 to V2x2x3
        %point = vector.broadcast %x : f64 to V
        %all = vector.broadcast %point : V to V2x3
        %half = vector.extract %wide[1] : V2x3 from V2x2x3
        %p = vector.fma %half, %va, %all : V2x3
        %one = vector.extract %p[0, %i] : f64 from V2x3
        %q = vector.insert %one, %p[1, %i] : f64 into V2x3
        %t = vector.transpose %q, [1, 0] : V2x3 to V3x2
        %s = vector.extract_strided_slice %t {offsets = [1], sizes = [2], strides = [1]} : V3x2 to V2x2
        %flat = vector.shape_cast %s : V2x2 to V4
        %two = vector.extract_strided_slice %flat {offsets = [1], sizes = [2], strides = [1]} : V4 to V2
        %r = vector.insert_strided_slice %two, %q {offsets = [0, 1], strides = [1]} : V2 into V2x3""",
        "V2x3",
    ),
    Snippet(
        "permutations",
        "%a: M4, %b: M2",
        reading(a="4", b="2")
        + """
        %s = vector.shuffle %va, %vb [5, 1, 1, 5, 1, 3] : V4, V2
        %sines = math.sin %s : V6
        %even, %odd = vector.deinterleave %sines : V6 -> V3
        %lanes:3 = vector.to_elements %odd : V3
        %p = arith.mulf %lanes#0, %lanes#2 : f64
        %mixed = vector.from_elements %p, %lanes#0, %p : V3
        %r = vector.interleave %mixed, %even : V3 -> V6""",
        "V6",
    ),
    Snippet(
        "reductions",
        "%a: M2x3 = [[0.5, 0.0, 2.0], [0.3, 3.0, 0.7]], %b: M3, %x: f64",
        reading(a="2x3", b="3")
        + """
        %sums = vector.multi_reduction <add>, %va, %vb [0] : V2x3 to V3
        %xs = vector.broadcast %x : f64 to V2
        %products = vector.multi_reduction <mul>, %va, %xs [1] : V2x3 to V2
        %least = vector.multi_reduction <minimumf>, %va, %x [0, 1] : V2x3 to f64
        %most = vector.reduction <maxnumf>, %sums, %least : V3 into f64
        %r = vector.reduction <add>, %products, %most : V2 into f64""",
    ),
    Snippet(
        "contractions",
        "%a: M2x3, %b: M2x3, %c: M2x2, %v: M2, %x: f64",
        reading(a="2x3", b="2x3", c="2x2", v="2")
        + f"""
        %m = {contraction("i, k; j, k; j, i", "ppr")} %va, %vb, %vc : V2x3, V2x3 into V2x2
        %o = vector.outerproduct %vv, %vv, %m : V2, V2
        %y = {contraction("i, j; j; i", "pr")} %o, %vv, %vv : V2x2, V2 into V2
        %z = vector.outerproduct %y, %x : V2, f64
        %r = {contraction("i; i; ", "r")} %z, %vv, %x : V2, V2 into f64""",
    ),
    Snippet(
        "other_kinds",
        "%a: M2x3, %b: M3, %v: M2",
        reading(a="2x3", b="3", v="2")
        + f"""
        %o = vector.outerproduct %vv, %vb, %va {{kind = #vector.kind<mul>}} : V2, V3
        %r = {contraction("i, j; j; i", "pr", "maximumf")} %o, %vb, %vv : V2x3, V3 into V2""",
        "V2",
        lambda a, b, v: np.maximum((np.outer(v, b) * a * b).max(1), v),
    ),
    Snippet(
        "scans",
        "%a: M2x3, %v: M2",
        reading(a="2x3", v="2")
        + """
        %s, %last = vector.scan <add>, %va, %vv {inclusive = true, reduction_dim = 1} : V2x3, V2
        %r, %unused = vector.scan <mul>, %s, %last {inclusive = false, reduction_dim = 1} : V2x3, V2""",
        "V2x3",
        lambda a, v: np.cumprod(np.c_[a.sum(1), a.cumsum(1)[:, :2]], 1),
    ),
    Snippet(
        "loads_and_stores",
        "%r: M?:6, %i: index = 1",
        """
        %a = vector.load %r[%c0] {alignment = 8} : M?, V4
        %b = affine.vector_load %r[%i + 1] : M?, V4
        %p = arith.mulf %a, %b : V4
        vector.store %p, %r[%i] : M?, V4
        %s = math.sin %a : V4
        affine.vector_store %s, %r[2] : M?, V4""",
        "M?:6",
        options={"plans": [True, False]},
    ),
    Snippet(
        "masked_and_compressed",
        "%r: M5, %b: M4, %n: index = 1",
        reading(b="4")
        + SPARSE
        + """
        %a = vector.maskedload %r[%c1], %mask, %vb : M5, vector<4xi1>, V4 into V4
        %e = vector.expandload %r[%c2], %mask, %a : M5, vector<4xi1>, V4 into V4
        %p = arith.mulf %a, %e : V4
        vector.maskedstore %r[%c0], %mask, %p : M5, vector<4xi1>, V4
        vector.compressstore %r[%c2], %mask, %e : M5, vector<4xi1>, V4""",
        "M5",
    ),
    Snippet(
        "lanes_that_share_a_cell",
        "%r: M5, %t: T4, %b: M4, %n: index = 1",
        reading(b="4")
        + SPARSE
        + """
        %g = vector.gather %r[%c1] [%at], %mask, %vb : M5, vector<4xi32>, vector<4xi1>, V4 into V4
        %h = vector.gather %t[%c0] [%at], %mask, %g : T4, vector<4xi32>, vector<4xi1>, V4 into V4
        %p = vector.fma %g, %h, %vb : V4
        vector.scatter %r[%c0] [%at], %mask, %p : M5, vector<4xi32>, vector<4xi1>, V4""",
        "M5",
    ),
    Snippet(
        "transfers",
        "%r: M3x3, %x: f64, %n: index = 1",
        """
        %mask = vector.create_mask %n, %c3 : vector<2x3xi1>
        %t = vector.transfer_read %r[%c1, %c1], %x, %mask {permutation_map = affine_map<(i, j) -> (j, i)>} : M3x3, V3x2
        %b = vector.transfer_read %r[%c0, %n], %x
            {in_bounds = [false, true], permutation_map = affine_map<(i, j) -> (j, 0)>} : M3x3, V3x2
        %p = arith.mulf %t, %b : V3x2
        vector.transfer_write %p, %r[%c0, %c2] : V3x2, M3x3""",
        "M3x3",
    ),
    Snippet(
        "transfers_on_tensors",
        "%a: T?:3, %b: T5, %x: f64",
        """
        %v = vector.transfer_read %a[%c0], %x : T?, V4
        %s = math.sin %v : V4
        %r = vector.transfer_write %s, %b[%c2] : V4, T5""",
        "T5",
    ),
    Snippet(
        "only_the_padding_is_active",
        "%a: M3, %x: f64",
        "%r = vector.transfer_read %a[%c1], %x : M3, V4",
        "V4",
        options={"const": [0]},
    ),
    Snippet(
        "masks",
        "%a: M4, %x: f64, %n: index = 3",
        MASK
        + f"""
        %v = vector.mask %mask {{ vector.transfer_read %a[%c0], %x : M4, V4 }} : vector<4xi1> -> V4
        %p = vector.mask %mask {{ vector.reduction <mul>, %v : V4 into f64 }} : vector<4xi1> -> f64
        %r = vector.mask %mask {{ {contraction("i; i; ", "r")} %v, %v, %p : V4, V4 into f64 }} : vector<4xi1> -> f64
        %s = math.sin %v : V4
        vector.mask %mask {{ vector.transfer_write %s, %a[%c1] : V4, M4 }} : vector<4xi1>""",
        expected=lambda a, x, n: a[:3].prod() + a[:3] @ a[:3],
    ),
    Snippet(
        "views_that_repeat_cells",
        "%r: M4, %n: index = 0",
        """
        %rows = memref.reinterpret_cast %r to offset: [0], sizes: [2, 3], strides: [1, 1]
            : M4 to memref<2x3xf64, strided<[1, 1]>>
        %same = memref.subview %r[1] [3] [%n] : M4 to memref<3xf64, strided<[?], offset: 1>>
        %v = vector.transfer_read %rows[%c0, %c0], %zero : memref<2x3xf64, strided<[1, 1]>>, V2x3
        %w = vector.transfer_read %same[%c0], %zero : memref<3xf64, strided<[?], offset: 1>>, V3
        %b = vector.broadcast %w : V3 to V2x3
        %p = arith.mulf %v, %b : V2x3
        vector.transfer_write %p, %rows[%c0, %c0] : V2x3, memref<2x3xf64, strided<[1, 1]>>""",
        "M4",
        options={"second_order": False},
    ),
    Snippet(
        "a_nan_that_is_masked_off",
        "%a: M2x2, %b: M2, %n: index = 1",
        reading(b="2")
        + f"""
        %nan = arith.constant 0x7FF8000000000000 : f64
        %mask = vector.create_mask %n, %c2 : vector<2x2xi1>
        %va = vector.transfer_read %a[%c0, %c0], %nan, %mask : M2x2, V2x2
        %product = vector.mask %mask {{ {contraction("i, j; j; i", "pr")} %va, %vb, %vb : V2x2, V2 into V2 }}
            : vector<2x2xi1> -> V2
        %r = vector.extract %product[0] : f64 from V2""",
        expected=lambda a, b, n: a[0] @ b + b[0],
        options={"second_order": False},
    ),
]
BY_NAME = {snippet.name: snippet for snippet in SNIPPETS}


@pytest.mark.parametrize("snippet", SNIPPETS, ids=lambda snippet: snippet.name)
def test_rule(snippet):
    snippet.check()


@pytest.mark.parametrize("name", ["loads_and_stores", "masked_and_compressed", "transfers"])
def test_atomic_adds(name):
    assert (
        "memref.atomic_rmw" in BY_NAME[name].check(second_order=False, plans=[True], options="atomic_add = true").text
    )


def test_a_lane_extracted_as_a_vector():
    text = """func.func @f(%x: f64, %i: index) -> f64 {
      %c = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : vector<4xf64>
      %v = vector.broadcast %x : f64 to vector<4xf64>
      %w = arith.mulf %v, %c : vector<4xf64>
      %fixed = vector.extract %w[2] : vector<1xf64> from vector<4xf64>
      %chosen = vector.extract %w[%i] : vector<1xf64> from vector<4xf64>
      %product = arith.mulf %fixed, %chosen : vector<1xf64>
      %r = vector.extract %product[0] : f64 from vector<1xf64>
      return %r : f64
    }"""
    assert em.parse(text).value_and_grad("f")(5.0, 1) == (150, 60)


def test_strong_zero_contracts_without_the_op():
    BY_NAME["contractions"].check(second_order=False, options="strong_zero = true")
