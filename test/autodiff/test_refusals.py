"""What has no derivative is an error at the user's line, with the reason and the way out."""

import pytest

import enzyme_mlir as em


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
