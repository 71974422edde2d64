"""The calling convention, and the builders."""

from collections.abc import Iterator

import pytest
from mlir import ir

from enzyme_mlir import dialect
from enzyme_mlir.dialect import ops, types
from enzyme_mlir.dialect.activity import Activity
from enzyme_mlir.dialect.requests import Request, derivative_type
from enzyme_mlir.dialect.verifier import verify
from enzyme_mlir.ir import build
from enzyme_mlir.ir.symbols import Symbols
from enzyme_mlir.ir.traversal import body_of


@pytest.fixture(scope="module", autouse=True)
def context() -> Iterator[None]:
    with dialect.new_context(), ir.Location.unknown():
        yield


def activities(words: str) -> tuple[Activity, ...]:
    return tuple(Activity(f"enzyme_{word}") for word in words.split())


@pytest.mark.parametrize(
    ("reverse", "arguments", "results", "expected"),
    [
        (
            False,
            "dup dupnoneed const constnoneed",
            "dup dupnoneed const constnoneed",
            "(f16, f16, memref<f32>, memref<f32>, i32, f64) -> (f16, f16, f32, i32)",
        ),
        (
            True,
            "active dup const activenoneed",
            "active activenoneed const active",
            "(f16, memref<f32>, memref<f32>, i32, f64, f16, f32, f64) -> (f16, i32, f64, f16, f64)",
        ),
        (
            True,
            "const const const const",
            "dup dupnoneed constnoneed constnoneed",
            "(f16, memref<f32>, i32, f64) -> f16",
        ),
    ],
)
def test_calling_convention(reverse: bool, arguments: str, results: str, expected: str) -> None:
    primal = ir.Type.parse("(f16, memref<f32>, i32, f64) -> (f16, f32, i32, f64)")
    assert str(derivative_type(Request("f", reverse, activities(arguments), activities(results)), primal)) == expected


@pytest.mark.parametrize(
    ("primal", "shadow"),
    [
        ("f64", "tensor<3xf64>"),
        ("complex<f32>", "tensor<3xcomplex<f32>>"),
        ("tensor<f64>", "tensor<3xf64>"),
        ("tensor<?x5xf64>", "tensor<3x?x5xf64>"),
        ("memref<5xf64, 1>", "memref<3x5xf64, 1>"),
        ("memref<5xf64, strided<[2], offset: ?>>", "memref<3x5xf64, strided<[?, 2], offset: ?>>"),
        ("!llvm.ptr", "tensor<3x!llvm.ptr>"),
    ],
)
def test_lanes_come_first(primal: str, shadow: str) -> None:
    assert str(types.shadow_type(ir.Type.parse(primal), 3)) == shadow
    assert str(types.shadow_type(ir.Type.parse(primal), 1)) == primal


def test_built_ops_verify_and_a_request_reads_back() -> None:
    module, f64, index = ir.Module.create(), ir.F64Type.get(), ir.IndexType.get()
    function = Symbols(module.operation).add_function("f", [f64, index], [f64])
    request = Request("f", True, activities("active const"), activities("activenoneed"), 1, True, True)
    with ir.InsertionPoint(body_of(function)):
        x, count = body_of(function).arguments
        slot, tape = ops.init(types.gradient(f64)), ops.init(types.tape())
        ops.set_(slot, x)
        ops.push(tape, count)
        op = request.emit([ops.get(slot), ops.pop(tape, index), ops.placeholder(f64)], [f64])
        ops.release(tape)
        build.op("func.return", op.results)
    verify(module.operation)
    assert Request.of(op) == request
