"""The forms in which StableHLO comes, and what is said of one that cannot be read."""

import io
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import enzyme_mlir as em

X = np.array([0.0, 0.5, 2], np.float32)


def function(x):
    return jnp.sum(jax.lax.erf(x) * jnp.arctan(x) + jnp.arcsinh(x)) + jax.lax.top_k(x, 1)[0][0]


def test_a_module_of_jaxlib_its_bytecode_and_a_portable_artifact_agree(tmp_path):
    module, bytecode = jax.jit(function).lower(X).compiler_ir(), io.BytesIO()
    module.operation.write_bytecode(bytecode)
    (path := tmp_path / "f.mlirbc").write_bytes(jax.export.export(jax.jit(function))(X).mlir_module_serialized)
    for program in (em.load(module), em.parse(bytecode.getvalue()), em.load(path)):
        assert np.allclose(program.grad("main")(X), jax.grad(function)(X))
    with pytest.raises(em.InputError, match="jaxlib cannot read this bytecode"):
        em.parse(bytecode.getvalue()[:-40] + b"stablehlo\0")


def test_a_request_among_stablehlo_is_served():
    x = np.linspace(0, 1, 100)
    gradient = em.load(Path(__file__).with_name("autodiff.mlir")).function("gradient")
    assert np.allclose(gradient(x), np.sin(x) + x * np.cos(x))


def test_a_batch_norm_in_a_function_that_ends_as_a_region_does():
    image, row = "tensor<4x2x3xf64>", "tensor<2xf64>"
    program = em.parse(f"""func.func @f(%x: {image}, %scale: {row}, %offset: {row}) -> ({image}, {row}) {{
      %r:3 = "stablehlo.batch_norm_training"(%x, %scale, %offset) {{epsilon = 0.25 : f32, feature_index = 1 : i64}}
        : ({image}, {row}, {row}) -> ({image}, {row}, {row})
      stablehlo.return %r#0, %r#2 : {image}, {row}
    }}""")

    def written_out(x, scale, offset):
        mean, variance = x.mean((0, 2))[:, None], x.var((0, 2))
        return (x - mean) * (scale / jnp.sqrt(variance + 0.25))[:, None] + offset[:, None], variance

    arguments = np.cos(np.arange(24.0)).reshape(4, 2, 3), np.array([2.0, 3]), np.array([1.0, -1])
    found, pullback = program.vjp("f", wrt=(0, 1, 2))(*arguments)
    with jax.enable_x64():
        expected, theirs = jax.vjp(jax.jit(written_out), *arguments)
        assert all(map(np.allclose, [*found, *pullback(*found)], [*expected, *theirs(expected)]))


def test_an_exported_function_keeps_its_symbolic_sizes():
    rows = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 3"), np.float32)
    exported = jax.export.export(jax.jit(lambda x: jnp.sin(x.reshape(-1)[1:]).mean()))(rows)
    gradient, x = em.parse(exported.mlir_module()).grad("main"), np.ones((5, 3), np.float32)
    assert np.allclose(gradient(x).ravel(), [0, *[np.cos(1) / 14] * 14])


@pytest.mark.parametrize(
    ("op", "message"),
    [
        ("stablehlo.plus %x, %x : tensor<2xf32>", "2:8: error: custom op 'stablehlo.plus' is unknown"),
        ("stablehlo.reshape %x : (tensor<2xf32>) -> tensor<3xf32>", "2:8: error: number of output elements"),
        ("stablehlo.custom_call @mine(%x) : (tensor<2xf32>) -> tensor<2xf32>", "2:8: error: the custom call 'mine' is"),
        ("stablehlo.custom_call @lapack_spotrf_ffi(%x) : (tensor<2xf32>) -> tensor<2xf32>", "2:8: .* does not have"),
        ("stablehlo.constant dense_resource<__elided__> : tensor<2xf32>", "2:8: .* does not hold its numbers"),
    ],
)
def test_an_error_has_its_place(op, message):
    type_ = op.rpartition(" ")[2]
    with pytest.raises(em.InputError, match=f"f.mlir:{message}"):
        em.parse(
            f"func.func @f(%x: tensor<2xf32>) -> {type_} {{\n  %y = {op}\n  return %y : {type_}\n}}", filename="f.mlir"
        )


def test_an_op_outside_a_function_is_refused():
    with pytest.raises(em.InputError, match=r"1:6: .* must be inside a function"):
        em.parse("%x = stablehlo.constant dense<1> : tensor<i32>")


def test_jaxlib_is_needed_only_for_stablehlo(monkeypatch):
    monkeypatch.setitem(sys.modules, "jaxlib", None)
    em.parse('// stablehlo.add\nfunc.func @stablehlo.f() attributes {a = "stablehlo.add"} { return }')
    with pytest.raises(em.MissingPackageError, match=r"enzyme-mlir\[jax\]"):
        em.parse("%x = stablehlo.constant dense<1> : tensor<i32>")
