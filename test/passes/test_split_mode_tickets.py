"""The reverse half of split mode takes only a fresh tape of its own first half."""

import pytest

import enzyme_mlir as em

MARKS = (
    "<activity = [#enzyme.activity<enzyme_active>, #enzyme.activity<enzyme_const>],"
    " ret_activity = [#enzyme.activity<enzyme_activenoneed>]>"
)


def program(first: str) -> em.Compiled:
    """It makes a tape of `first`, and reverses @power with it `times` times."""
    return em.parse(f"""
    func.func @same(%x: f64, %n: index) -> f64 {{ return %x : f64 }}
    func.func @power(%x: f64, %n: index) -> f64 {{
      %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index
      %r = scf.for %i = %c0 to %n step %c1 iter_args(%p = %x) -> f64 {{
        %q = arith.mulf %p, %x : f64
        scf.yield %q : f64
      }}
      return %r : f64
    }}
    func.func @f(%x: f64, %times: index) -> f64 {{
      %c0 = arith.constant 0 : index  %c1 = arith.constant 1 : index  %one = arith.constant 1.0 : f64
      %tape = enzyme.autodiff_split_mode.primal @{first}(%x, %c1) {MARKS} : (f64, index) -> !enzyme.Tape
      %r = scf.for %i = %c0 to %times step %c1 iter_args(%last = %x) -> f64 {{
        %dx = enzyme.autodiff_split_mode.reverse @power(%one, %tape) {MARKS} : (f64, !enzyme.Tape) -> f64
        scf.yield %dx : f64
      }}
      return %r : f64
    }}""").function("f")


def test_a_tape_serves_once() -> None:
    f = program("power")
    assert (f(3.0, 0), f(3.0, 1)) == (3, 6)
    with pytest.raises(em.ExecutionError, match=r":15:\d+: error: this tape is used up"):
        f(3.0, 2)


def test_the_tape_of_another_function() -> None:
    with pytest.raises(em.EnzymeError, match="another function"):
        program("same")(3.0, 1)
