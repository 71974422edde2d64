"""A long program calls one copy of each kernel that it repeats, and computes what it did before."""

import numpy as np
import pytest
from mlir import ir

import enzyme_mlir as em
from enzyme_mlir import dialect
from enzyme_mlir.backend.lowering.sharing import share_kernels
from enzyme_mlir.dialect.reader import read
from enzyme_mlir.ir.traversal import find

WHOLE, LENGTH, STEPS = "memref<4096xf64>", 64, 66


def chain(steps, body="%r = arith.addf %a, %k : f64"):
    """Each step is `(source, start, target, start, k)`, and sets a window of the target to `body` of the source's."""
    lines = []
    for n, (source, start, target, end, k) in enumerate(steps):
        one, other = (f"memref<{LENGTH}xf64, strided<[1], offset: {at}>>" for at in (start, end))
        lines.append(f"""
          %in{n} = memref.subview %{source}[{start}] [{LENGTH}] [1] : {WHOLE} to {one}
          %out{n} = memref.subview %{target}[{end}] [{LENGTH}] [1] : {WHOLE} to {other}
          %k{n} = arith.constant {k:e} : f64
          linalg.generic {{indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
                           iterator_types = ["reduction"]}} ins(%in{n} : {one}) outs(%out{n} : {other}) {{
          ^bb0(%a: f64, %old: f64):
            {body.replace("%k", f"%k{n}")}
            linalg.yield %r : f64
          }}""")
    return f"func.func @f(%x: {WHOLE} {{llvm.noalias}}, %y: {WHOLE} {{llvm.noalias}}) {{ {''.join(lines)}\n return }}"


def back_and_forth(steps=STEPS):
    return [("xy"[n % 2], n, "yx"[n % 2], n + 1, 1.0 + n % 3) for n in range(steps)]


def kernels_left(text):
    with dialect.new_context() as context, ir.Location.unknown():
        module = read(text, "chain.mlir", context)
        share_kernels(module.operation)
        assert module.operation.verify()
        return len(find(module.operation, "linalg.generic"))


def test_only_offsets_and_buffers_may_differ():
    steps, arrays = back_and_forth(), {name: np.arange(4096.0) for name in "xy"}
    assert kernels_left(chain(steps)) == 3  # One for each constant.
    expected = {name: array.copy() for name, array in arrays.items()}
    for source, start, target, end, k in steps:
        expected[target][end : end + LENGTH] = expected[source][start : start + LENGTH] + k
    em.parse(chain(steps)).function("f")(*arrays.values())
    np.testing.assert_equal(arrays, expected)


@pytest.mark.parametrize(
    "text",
    [
        chain(back_and_forth(10)),
        chain([("x", n, "x", n + 1, 1.0) for n in range(STEPS)]),
        chain(back_and_forth(), f"%i = linalg.index 0 : index\n %r = memref.load %x[%i] : {WHOLE}"),
    ],
    ids=["short", "overlapping", "loading"],
)
def test_kernels_that_stay(text):
    assert kernels_left(text) == text.count("linalg.generic")


def test_a_deep_network_and_its_pullback():
    matrix, layers = "tensor<?x?xf64>", 22
    lines = [
        f"""%p{n} = linalg.matmul ins(%v{n}, %w : {matrix}, {matrix}) outs(%v{n} : {matrix}) -> {matrix}
            %v{n + 1} = math.tanh %p{n} : {matrix}"""
        for n in range(layers)
    ]
    text = f"func.func @f(%v0: {matrix}, %w: {matrix}) -> {matrix} {{ {' '.join(lines)} return %v{layers} : {matrix} }}"
    x, w, seed = np.random.default_rng(0).normal(size=(3, 20, 20)) / 20
    values, expected = [x], seed
    for _ in range(layers):
        values.append(np.tanh(values[-1] + values[-1] @ w))
    for value in reversed(values[1:]):
        expected = (expected * (1 - value**2)) @ (np.eye(20) + w.T)
    result, pullback = em.parse(text).vjp("f", wrt=0)(x, w)
    np.testing.assert_allclose([result, pullback(seed)], [values[-1], expected], rtol=1e-9)
