"""What has no derivative is an error at the user's line, with the reason and the way out."""

import pytest

import enzyme_mlir as em
from enzyme_mlir import dialect
from enzyme_mlir.dialect.reader import read
from enzyme_mlir.passes.pipeline import run_pipeline
from harness.derivatives import activities

REQUEST = f"""
func.func @main(%x: f64) -> f64 {{
  %dx = enzyme.autodiff @f(%x, %x) {activities(["active"], ["activenoneed"])} : (f64, f64) -> f64
  return %dx : f64
}}"""


def refusal(source, transformation="grad"):
    with pytest.raises(em.EnzymeError) as caught:
        getattr(em.parse(source), transformation)("f")
    return caught.value


@pytest.mark.parametrize("transformation", ["grad", "jvp"])
@pytest.mark.parametrize("marks", ["", "attributes {no_inline}"])
def test_an_unknown_external_function_shows_the_call_chain(transformation, marks):
    error = refusal(
        f"""func.func private @mystery(f64) -> f64
        func.func private @helper(%x: f64) -> f64 {marks} {{
          %r = call @mystery(%x) : (f64) -> f64
          return %r : f64
        }}
        func.func @f(%x: f64) -> f64 {{
          %r = call @helper(%x) : (f64) -> f64
          return %r : f64
        }}""",
        transformation,
    )
    assert error.position.line == 3
    assert "'mystery' has no body" in error.message
    assert 7 in [note.position.line for note in error.notes if note.position]
    assert "custom rule" in error.hint and "enzyme.inactive" in error.hint


def test_a_derivative_cannot_leave_through_one_external_function_and_return_through_another():
    error = refusal("""func.func private @put(f64)
        func.func private @get() -> f64
        func.func @f(%x: f64) -> f64 {
          call @put(%x) : (f64) -> ()
          %r = call @get() : () -> f64
          return %r : f64
        }""")
    assert (error.position.line, "'put'" in error.message) == (4, True)


def test_the_bits_of_a_float_are_not_a_silent_zero():
    error = refusal("""func.func @f(%x: f64) -> f64 {
          %bits = arith.bitcast %x : f64 to i64
          %one = arith.constant 4503599627370496 : i64
          %doubled = arith.addi %bits, %one : i64
          %r = arith.bitcast %doubled : i64 to f64
          return %r : f64
        }""")
    assert (error.position.line, error.message) == (2, "no derivative rule for 'arith.bitcast'")
    assert "active argument #0" in str(error)


def test_an_inactive_function_may_not_overwrite_active_memory():
    error = refusal("""func.func private @reset(%m: memref<f64>) attributes {enzyme.inactive} {
          %zero = arith.constant 0.0 : f64
          memref.store %zero, %m[] : memref<f64>
          return
        }
        func.func @f(%m: memref<f64>) -> f64 {
          call @reset(%m) : (memref<f64>) -> ()
          %r = memref.load %m[] : memref<f64>
          return %r : f64
        }""")
    assert (error.position.line, "marked inactive" in error.message) == (7, True)


def test_a_function_cannot_ask_for_its_own_derivative():
    error = refusal("""func.func @f(%x: f64) -> f64 {
          %r = enzyme.fwddiff @f(%x, %x)
              <activity = [#enzyme.activity<enzyme_dup>], ret_activity = [#enzyme.activity<enzyme_dupnoneed>]>
              : (f64, f64) -> f64
          return %r : f64
        }""")
    assert (error.position.line, "leads back to this request" in error.message) == (2, True)


def test_floats_that_are_moved_as_integers_are_not_a_silent_zero():
    error = refusal("""func.func @f(%x: f64) -> f64 {
          %c0 = arith.constant 0 : index
          %bytes = memref.alloca() : memref<16xi8>
          %floats = memref.view %bytes[%c0][] : memref<16xi8> to memref<2xf64>
          %words = memref.view %bytes[%c0][] : memref<16xi8> to memref<2xi64>
          affine.store %x, %floats[0] : memref<2xf64>
          %word = affine.load %words[0] : memref<2xi64>
          affine.store %word, %words[1] : memref<2xi64>
          %r = affine.load %floats[1] : memref<2xf64>
          return %r : f64
        }""")
    assert (error.position.line, "bits of an active float" in error.message) == (8, True)


@pytest.mark.parametrize(
    "body",
    [
        "memref.store %x, %state[] : memref<f64>\n%r = call @get() : () -> f64",
        "\ncall @put(%x) : (f64) -> ()\n%r = memref.load %state[] : memref<f64>",
    ],
    ids=["read", "written"],
)
def test_an_external_function_may_reach_a_public_global(body):
    source = f"""memref.global @state : memref<f64> = dense<0.0>
        func.func private @put(f64)
        func.func private @get() -> f64
        func.func @f(%x: f64) -> f64 {{
          %state = memref.get_global @state : memref<f64>
          {body}
          return %r : f64
        }}"""
    module = read(source + REQUEST, "test.mlir", dialect.new_context())
    with pytest.raises(em.EnzymeError) as caught:
        run_pipeline(module.operation, "enzyme")
    error = caught.value
    assert (error.position.line, "the global 'state'" in error.message) == (7, True)


def test_a_buffer_that_a_global_holds_on_entry_has_no_shadow():
    error = refusal("""memref.global "private" @workspace : memref<memref<f64>> = uninitialized
        func.func @f(%x: f64) -> f64 {
          %holder = memref.get_global @workspace : memref<memref<f64>>
          %m = memref.load %holder[] : memref<memref<f64>>
          memref.store %x, %m[] : memref<f64>
          %r = memref.load %m[] : memref<f64>
          return %r : f64
        }""")
    assert (error.position.line, "holds on entry" in error.message) == (4, True)


def test_a_private_shadow_is_not_returned():
    source = f"""func.func @same(%m: memref<f64>) -> memref<f64> {{
          return %m : memref<f64>
        }}
        func.func @f(%m: memref<f64>) -> f64 {{
          %d = enzyme.fwddiff @same(%m) {activities(["const"], ["dupnoneed"])} : (memref<f64>) -> memref<f64>
          %r = memref.load %d[] : memref<f64>
          return %r : f64
        }}"""
    assert "hands to its caller" in refusal(source, "function").message


@pytest.mark.parametrize("mark", ["enzyme_math", "enzyme.custom_rule = @missing"])
def test_a_malformed_mark_on_a_call(mark):
    error = refusal(f"""func.func private @g(f64) -> f64
        func.func @f(%x: f64) -> f64 {{
          %r = call @g(%x) {{{mark}}} : (f64) -> f64
          return %r : f64
        }}""")
    assert (error.position.line, mark.split(" = ")[-1] in error.message) == (3, True)


@pytest.mark.parametrize(
    ("kinds", "call"),
    [
        (
            ["dup", "const"],
            "%r = enzyme.autodiff @relay(%m, %d, %m, %x, %x) KINDS : (CELL, CELL, CELL, f64, f64) -> f64",
        ),
        (
            ["const", "const"],
            "%r = enzyme.autodiff_split_mode.primal @relay(%m, %m, %x) KINDS : (CELL, CELL, f64) -> !enzyme.Tape",
        ),
    ],
    ids=["combined", "split"],
)
def test_a_constant_buffer_that_is_written_under_another_name(kinds, call):
    source = f"""func.func @f(%m: CELL, %d: CELL, %x: f64) {{
          {call.replace("KINDS", activities([*kinds, "active"], ["activenoneed"]))}
          return
        }}
        func.func @relay(%from: CELL, %to: CELL, %x: f64) -> f64 {{
          memref.store %x, %to[] : CELL
          %r = memref.load %from[] : CELL
          return %r : f64
        }}"""
    error = refusal(source.replace("CELL", "memref<f64>"), "function")
    assert (error.position.line, "the same buffer as argument #0" in error.message) == (2, True)
