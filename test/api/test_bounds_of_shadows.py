"""A request for a derivative inside the program is given shadows, tangents and adjoints of any shape and layout."""

import numpy as np
import pytest

import enzyme_mlir as em
from harness.arrays import spelled_out

S = "memref<?xf64, strided<[?], offset: ?>>"
DUP, ACTIVE = "[#enzyme.activity<enzyme_dup>]", "[#enzyme.activity<enzyme_active>]"
SEEDED, TANGENT = "[#enzyme.activity<enzyme_activenoneed>]", "[#enzyme.activity<enzyme_dupnoneed>]"
BY_INDEX = f"%v = memref.load %x[%c1] : {S}"
BY_LAYOUT = f"""%base, %offset, %size, %stride = memref.extract_strided_metadata %x : {S} -> M, index, index, index
    %second = arith.addi %offset, %stride : index
    %w = memref.reinterpret_cast %base to offset: [%second], sizes: [%size], strides: [%stride] : M to {S}
    %v = memref.load %w[%c0] : {S}"""
CONSTANTS = "\n".join([*(f"%c{n} = arith.constant {n} : index" for n in range(3)), "%one = arith.constant 1.0 : f64"])


def through_a_window(reading):
    """The gradient of `x[1] ** 2`, into a window of `dx`."""
    text = f"""
    func.func private @g(%x: {S}) -> f64 {{
      {CONSTANTS}
      {reading}
      %q = arith.mulf %v, %v : f64
      return %q : f64
    }}
    func.func @f(%x: M?, %dx: M?, %offset: index, %size: index, %stride: index) {{
      {CONSTANTS}
      %a = memref.subview %x[%c0][%c2][%c1] : M? to {S}
      %d = memref.subview %dx[%offset][%size][%stride] : M? to {S}
      enzyme.autodiff @g(%a, %d, %one) {{activity = {DUP}, ret_activity = {SEEDED}}} : ({S}, {S}, f64) -> ()
      return
    }}"""
    function = em.parse(spelled_out(text)).function("f")

    def call(*layout):
        function(np.array([1.0, 3.0]), dx := np.zeros(6), *layout)
        return dx.tolist()

    return call


def test_a_shadow_may_lie_anywhere_but_must_have_the_shape():
    call = through_a_window(BY_INDEX)
    assert call(2, 2, 3) == [0, 0, 0, 0, 0, 6]
    with pytest.raises(em.ArgumentError, match="the shadow of argument #0 must have that argument's shape"):
        call(0, 1, 1)


def test_a_function_that_looks_at_layouts_needs_the_same_one():
    call = through_a_window(BY_LAYOUT)
    assert call(0, 2, 1) == [0, 6, 0, 0, 0, 0]
    for layout in (1, 2, 1), (0, 2, 3):
        with pytest.raises(em.ArgumentError, match="offset and strides"):
            call(*layout)


@pytest.mark.parametrize(
    ("request_", "complaint"),
    [
        (f"enzyme.fwddiff @g(%x, %d) {{activity = {DUP}, ret_activity = {TANGENT}}}", "shadow of argument #0"),
        (f"enzyme.autodiff @g(%x, %d) {{activity = {ACTIVE}, ret_activity = {SEEDED}}}", "adjoint of result #0"),
    ],
)
def test_tangents_and_adjoints_that_are_tensors(request_, complaint):
    text = f"""
    func.func private @g(%x: T?) -> T? {{
      {CONSTANTS}
      %r = tensor.insert %one into %x[%c2] : T?
      return %r : T?
    }}
    func.func @f(%x: T?, %d: T?) -> T? {{
      %r = {request_} : (T?, T?) -> T?
      return %r : T?
    }}"""
    f = em.parse(spelled_out(text)).function("f")
    assert f(np.ones(3), np.ones(3)).tolist() == [1, 1, 0]
    with pytest.raises(em.ArgumentError, match=complaint):
        f(np.ones(3), np.ones(2))
    with pytest.raises(em.ArgumentError, match=r"argument 0 \(x\) is indexed out of bounds"):
        f(np.ones(2), np.ones(2))


@pytest.mark.parametrize(
    "loading",
    [
        "%a = memref.assume_alignment %x, 64 : M?\n %v = vector.load %a[%c0] : M?, V8",
        "%v = vector.load %x[%c0] {alignment = 64} : M?, V8",
        """%a = memref.cast %x : M? to M8
        %whole = vector.type_cast %a : M8 to memref<V8>
        %v = memref.load %whole[] : memref<V8>""",
    ],
)
def test_an_array_need_not_be_aligned_as_the_program_assumes(loading):
    text = f"""func.func @f(%x: M?) -> f64 {{
      {CONSTANTS}
      {loading}
      %q = arith.mulf %v, %v : V8
      %r = vector.reduction <add>, %q : V8 into f64
      return %r : f64
    }}"""
    gradient, cells = em.parse(spelled_out(text)).grad("f"), np.arange(16.0)
    for start in range(8):
        assert (gradient(cells[start : start + 8]) == 2 * cells[start : start + 8]).all()


def test_arrays_that_the_program_calls_distinct_may_overlap():
    text = f"""func.func @f(%x: M?, %y: M?) -> f64 {{
      {CONSTANTS}
      %a, %b = memref.distinct_objects %x, %y : M?, M?
      %old = memref.load %a[%c0] : M?
      memref.store %one, %b[%c0] : M?
      %new = memref.load %a[%c0] : M?
      %r = arith.addf %old, %new : f64
      return %r : f64
    }}"""
    x = np.array([5.0])
    assert em.parse(spelled_out(text)).function("f")(x, x) == 6
