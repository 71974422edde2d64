"""Inputs on which MLIR crashes, or never ends, are errors. Were they not, these tests would end the run."""

import io
import os
from collections import Counter

import pytest
from mlir import ir

import enzyme_mlir as em
from enzyme_mlir import dialect, embed
from enzyme_mlir.dialect.reader import read

TOO_MANY_ELEMENTS = """
func.func private @f() attributes {a = dense<1.0> : tensor<9223372036854775807x4xf32>}
func.func private @g()
"""
LOOP = """
func.func @f(%p: memref<3xf64>, %n: index) -> f64 {
  %c1 = arith.constant 1 : index
  %x = memref.load %p[%c1] : memref<3xf64>
  %r = scf.for %i = %c1 to %n step %c1 iter_args(%s = %x) -> f64 {
    %t = arith.mulf %s, %x : f64
    scf.yield %t : f64
  }
  return %r : f64
}
func.func private @g()
"""


def bytecode(text: str) -> bytes:
    module, file = read(text, "in.mlir", dialect.new_context()), io.BytesIO()
    module.operation.write_bytecode(file)
    return file.getvalue()


def test_an_assertion_of_the_parser_is_an_error_at_its_place(capfd: pytest.CaptureFixture[str]) -> None:
    with pytest.raises(em.InputError, match=r"in.mlir:2:85: error: MLIR crashes on this input\nnote: Assertion"):
        em.parse(TOO_MANY_ELEMENTS, filename="in.mlir")
    assert capfd.readouterr().err == ""


def test_a_context_whose_threads_have_started() -> None:
    context = ir.Context()
    ir.Module.parse(LOOP, context)  # Two functions are verified in parallel.
    assert "scf.for" in str(embed.parse(bytecode(LOOP), context))
    with pytest.raises(em.InputError, match="MLIR crashes"):
        embed.parse(TOO_MANY_ELEMENTS, context)


def test_each_byte_of_bytecode_damaged() -> None:
    whole, context, endings = bytecode(LOOP), dialect.new_context(), Counter()
    for at in range(4, len(whole)):
        try:
            read(whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :], "in.mlirbc", context)
        except em.InputError as error:
            assert error.position is not None
            endings[error.message] += 1
    assert endings["MLIR crashes on this input"] > 0


def test_bytecode_keeps_its_locations() -> None:
    module = read(bytecode(LOOP), "in.mlirbc", dialect.new_context())
    assert str(module.body.operations[0].location) == 'loc("in.mlir":2:1)'


def test_no_handler_of_a_fork_runs() -> None:
    forks = []
    os.register_at_fork(before=lambda: forks.append(None))
    read(LOOP, "in.mlir", dialect.new_context())
    assert not forks
