"""What the `memref` dialect allows beyond the programs of `test/cases/`."""

import re

import numpy as np
import pytest

import enzyme_mlir as em
from enzyme_mlir import dialect
from enzyme_mlir.dialect.reader import read
from enzyme_mlir.passes.pipeline import run_pipeline
from enzyme_mlir.support.errors import DifferentiationError
from harness.arrays import Snippet, spelled_out
from harness.counted import CountedProgram
from harness.derivatives import Derivatives, activities

BYTES = """
    %bytes = memref.alloca() : memref<16xi8>
    %r = memref.view %bytes[%c0][] : memref<16xi8> to M2
    %bits = memref.view %bytes[%c0][] : memref<16xi8> to memref<2xi64>
    memref.copy %a, %r : M2 to M2
    %first = memref.load %bits[%c0] : memref<2xi64>
"""


@pytest.mark.parametrize(
    "update",
    [
        "%old = memref.atomic_rmw xori %first, %bits[%c1] : (i64, memref<2xi64>) -> i64",
        """%v = vector.load %bits[%c0] : memref<2xi64>, vector<1xi64>
        vector.store %v, %bits[%c1] : memref<2xi64>, vector<1xi64>""",
    ],
    ids=["atomic", "vector"],
)
def test_floats_are_not_followed_through_a_view_of_their_bits(update):
    with pytest.raises(DifferentiationError, match="bits of an active float"):
        Snippet("bits", "%a: M2", BYTES + update, "M2").check()


def test_nor_through_a_rearrangement_of_their_bits():
    update = """%v = vector.broadcast %first : i64 to vector<2xi64>
        vector.store %v, %bits[%c0] : memref<2xi64>, vector<2xi64>"""
    with pytest.raises(DifferentiationError, match="bits of an active float"):
        Derivatives(Snippet("bits", "%a: M2", BYTES + update, "M2").source, [1, 2], modes=["forward"])


def test_an_atomic_product_beside_tensors():
    source = """func.func @f(%t: T, %m: M) -> f64 {
      %x = tensor.extract %t[] : T
      %old = enzyme.atomic_rmw mulf %x, %m[] seq_cst : (f64, M) -> f64
      %r = memref.load %m[] : M
      return %r : f64
    }"""
    assert em.parse(spelled_out(source)).value_and_grad("f")(np.array(3.0), np.array(2.0)) == (6, 2)


def differentiated(source, pipeline="enzyme-pipeline"):
    module = read(spelled_out(source), "test.mlir", dialect.new_context())
    run_pipeline(module.operation, pipeline)
    return module


@pytest.mark.parametrize("mode", ["ForwardMode", "ReverseModeCombined"])
def test_a_shadow_need_not_be_aligned_as_its_primal_is(mode):
    source = """func.func @f(%m: M) {
      %x = memref.load %m[] {alignment = 64} : M
      %y = math.sin %x : f64
      memref.store %y, %m[] {alignment = 64} : M
      return
    }"""
    module = differentiated(source, f"enzyme-wrap{{infn=f argTys=enzyme_dup mode={mode}}}")
    assert set(re.findall(r"(%arg\d)\[\] \{alignment = 64", str(module))) == {"%arg0"}


def test_a_shape_with_a_shadow_still_gives_the_shape():
    module = differentiated(f"""
    func.func private @f(%m: M4, %shape: memref<2xindex>) -> f64 {{
      %square = memref.reshape %m(%shape) : (M4, memref<2xindex>) -> M?x?
      %r = affine.load %square[1, 1] : M?x?
      return %r : f64
    }}
    memref.global @m : M4 = dense<[1.0, 2.0, 3.0, 4.0]>
    memref.global @shape : memref<2xindex> = dense<2>
    memref.global @zeros : memref<2xindex> = dense<0>
    func.func @tangent() -> f64 {{
      %m = memref.get_global @m : M4
      %shape = memref.get_global @shape : memref<2xindex>
      %zeros = memref.get_global @zeros : memref<2xindex>
      %r = enzyme.fwddiff @f(%m, %m, %shape, %zeros) {activities(["dup", "dup"], ["dupnoneed"])}
          : (M4, M4, memref<2xindex>, memref<2xindex>) -> f64
      return %r : f64
    }}""")
    with module.context:
        assert CountedProgram(module)("tangent") == 4


def test_unwanted_results_that_may_be_one_buffer_are_freed_once():
    module = differentiated(f"""
    func.func private @f(%x: f64, %n: index) -> (M, M) {{
      %c0 = arith.constant 0 : index
      %is_one = arith.cmpi eq, %n, %c0 : index
      %a = memref.alloc() : M
      memref.store %x, %a[] : M
      %b = scf.if %is_one -> M {{
        scf.yield %a : M
      }} else {{
        %other = memref.alloc() : M
        memref.store %x, %other[] : M
        scf.yield %other : M
      }}
      return %a, %b : M, M
    }}
    func.func @neither(%x: f64, %n: index) -> f64 {{
      %dx = enzyme.autodiff @f(%x, %n) {activities(["active", "const"], ["constnoneed"] * 2)} : (f64, index) -> f64
      return %dx : f64
    }}
    func.func @one_shadow(%x: f64, %n: index) -> f64 {{
      %db = enzyme.fwddiff @f(%x, %x, %n) {activities(["dup", "const"], ["constnoneed", "dupnoneed"])}
          : (f64, f64, index) -> M
      %r = memref.load %db[] : M
      memref.dealloc %db : M
      return %r : f64
    }}""")
    with module.context:
        run = CountedProgram(module)
    assert [run(name, 3.0, n) for name in ("neither", "one_shadow") for n in (0, 1)] == [0, 0, 3, 3]
