"""Under each transformation of JAX and PyTorch, an adapter gives what the same function written in them does."""

import subprocess
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from torch import func

import enzyme_mlir as em
from enzyme_mlir.api.program import with_layout
from enzyme_mlir.api.structures.layout import Constant, Layout
from enzyme_mlir.backend import runtime
from enzyme_mlir.frontend.clang.driver import toolchain
from enzyme_mlir.support.trees import LEAF, flatten

pytestmark = pytest.mark.filterwarnings("ignore:`torch.jit.script.* is deprecated")

TEXT = """
func.func @waves(%x: memref<?xf64>, %k: f64, %n: i32) -> (memref<?xf64>, i32, f64) {
  %c0 = arith.constant 0 : index
  %size = memref.dim %x, %c0 : memref<?xf64>
  %y = memref.alloc(%size) : memref<?xf64>
  %product = affine.for %i = 0 to %size iter_args(%p = %k) -> f64 {
    %a = affine.load %x[%i] : memref<?xf64>
    %next = arith.mulf %p, %a : f64
    %sine = math.sin %next : f64
    affine.store %sine, %y[%i] : memref<?xf64>
    affine.yield %next : f64
  }
  return %y, %n, %product : memref<?xf64>, i32, f64
}
func.func @spiral(%z: complex<f32>, %is_on: i1) -> (i1, complex<f32>) {
  %bar = complex.conj %z : complex<f32>
  %e = complex.exp %z : complex<f32>
  %w = complex.mul %bar, %e : complex<f32>
  return %is_on, %w : i1, complex<f32>
}
func.func @repeat(%x: f64, %n: index) -> tensor<?xf64> {
  %zero = arith.constant 0.0 : f64
  %is_positive = arith.cmpf ogt, %x, %zero : f64
  cf.assert %is_positive, "x must be positive"
  %y = tensor.splat %x[%n] : tensor<?xf64>
  return %y : tensor<?xf64>
}"""
X = np.array([-1.2, 0.7, 0.4])


@pytest.fixture(scope="module")
def program():
    with jax.enable_x64(True):
        yield em.parse(TEXT, tuned=False)


@pytest.fixture(scope="module")
def trees(program):
    arguments = {"p": flatten({"x": [0], "name": "first"})[1], "k": LEAF}
    result = flatten({"y": 0, "rest": (0, 0)})[1]
    return with_layout(program, "waves", Layout(arguments, result, {"n": Constant(7)}))


def vector_function(waves):
    """From a vector to one of its size, through every argument and output."""

    def function(x):
        y, n, product = waves(x, x[1] ** 2, 2)
        return y * n + product

    return function


def twin(library):
    return lambda x, k, n: (library.sin(k * library.cumprod(x, 0)), n, k * library.cumprod(x, 0)[-1])


def total(function):
    return lambda x: (function(x) ** 2).sum()


def scanned(function):
    return lambda x: jax.lax.scan(lambda x, _: (function(x) / 3, None), x, length=3)[0]


IN_JAX = {
    "jacfwd": jax.jacfwd,
    "jacrev": jax.jacrev,
    "grad of vmap": lambda f: jax.grad(total(lambda x: jax.vmap(f, 1)(jnp.outer(x, x)))),
    "hessian of scan": lambda f: jax.hessian(total(scanned(f))),
    "reverse twice": lambda f: jax.jacrev(jax.grad(total(f))),
    "checkpoint in scan": lambda f: jax.grad(total(scanned(jax.checkpoint(f)))),
    "cond": lambda f: jax.grad(total(lambda x: jax.lax.cond(x[0] < 0, f, jnp.sin, x))),
    "linearize": lambda f: lambda x: jax.linearize(f, x)[1](x),
    "forward twice": lambda f: jax.jacfwd(jax.jacfwd(f)),
}


@pytest.fixture(scope="module")
def in_jax(program):
    return vector_function(em.to_jax(program, "waves"))


@pytest.mark.parametrize("name", IN_JAX)
def test_jax(in_jax, name):
    ours, theirs = jax.jit(lambda x: [IN_JAX[name](f)(x) for f in (in_jax, vector_function(twin(jnp)))])(X)
    np.testing.assert_allclose(ours, theirs, atol=1e-12)


def test_jax_shard_map(program):
    mesh = jax.make_mesh((1,), ("i",), axis_types=(jax.sharding.AxisType.Auto,))
    waves, specs = em.to_jax(program, "waves"), {"in_specs": (jax.P("i"), jax.P()), "out_specs": jax.P("i")}
    sharded = jax.shard_map(lambda x, k: waves(x[0], k, 1)[2][None], mesh=mesh, **specs)
    by_x, by_k = jax.jit(jax.grad(lambda x, k: sharded(x, k).sum(), (0, 1)))(X[None], 2.0)
    assert np.allclose(by_x, 2 * X.prod() / X) and np.allclose(by_k, X.prod())


def test_jax_makes_no_callback(in_jax):
    text = jax.jit(jax.hessian(total(in_jax))).lower(X).as_text()
    assert "custom_call @enzyme_mlir" in text and "callback" not in text


def test_jax_complex_numbers(program):
    spiral, z = em.to_jax(program, "spiral"), np.complex64(0.3 + 1j)

    def derivatives(f):
        slope = jax.grad(lambda z: (f(z) * (1 + 2j)).real)
        return slope(z), jax.jvp(f, (z,), (z,))[1], jax.jvp(slope, (z,), (z,))[1]

    ours, theirs = jax.jit(
        lambda: [*map(derivatives, (lambda z: spiral(z, True)[1], lambda z: z.conj() * jnp.exp(z)))]
    )()
    np.testing.assert_allclose(ours, theirs, rtol=1e-5)
    assert [spiral(z, flag)[0].item() for flag in (True, False)] == [True, False]


def test_jax_reports_failures(program):
    with pytest.raises(em.ArgumentError, match="result_shapes"):
        em.to_jax(program, "repeat")
    repeat = jax.jit(em.to_jax(program, "repeat", result_shapes=lambda x, n: [(2,)]))
    with pytest.raises(RuntimeError, match=r"<text>:\d+:3: error: x must be positive"):
        repeat(-1.0, 2).block_until_ready()
    with pytest.raises(RuntimeError, match="does not have the shape that result_shapes gave"):
        repeat(1.0, 3).block_until_ready()
    assert repeat(1.5, 2).tolist() == [1.5, 1.5]


def test_jax_trees(trees):
    waves = em.to_jax(trees, "waves")

    def loss(x):
        result = waves({"x": [x], "name": "first"}, 2.0)
        return result["rest"][1], result

    slope, result = jax.jit(jax.grad(loss, has_aux=True))(X)
    assert np.allclose(slope, 2 * X.prod() / X) and result["rest"][0] == 7
    with pytest.raises(em.ArgumentError, match=r"argument p\['x'\]\[0\] .* must have rank 1"):
        loss(jnp.ones((2, 2)))


def test_a_function_that_updates_its_own_state_is_refused(program):
    layout = Layout(dict.fromkeys("xkn", LEAF), flatten((0, 0))[1], updates=[print])
    with pytest.raises(em.ArgumentError, match="updates its own state"):
        em.to_jax(with_layout(program, "waves", layout), "waves")


def test_we_read_xlas_structures_as_its_header_declares_them(tmp_path):
    structures = {
        "Extension Extension_Base": "type next",
        "Version Api_Version": "size=struct_size major=major_version minor=minor_version",
        "Metadata Metadata": "version=api_version traits",
        "MetadataExtension Metadata_Extension": "metadata",
        "ErrorArguments Error_Create_Args": "size=struct_size message code=errc",
        "Api Api": "create_error=XLA_FFI_Error_Create",
        "Buffer Buffer": "data rank sizes=dims",
        "Scalar Scalar": "value",
        "CallFrame CallFrame": "extensions=extension_start api operands.items=args.args results.items=rets.rets "
        "attributes.items=attrs.attrs",
    }
    claims = [
        "(int)FFI_MAJOR == XLA_FFI_API_MAJOR && FFI_MINOR <= XLA_FFI_API_MINOR",
        "(int)METADATA_EXTENSION == XLA_FFI_Extension_Metadata && (int)UNKNOWN_ERROR == XLA_FFI_Error_Code_UNKNOWN",
        "sizeof(Version) >= XLA_FFI_Api_Version_STRUCT_SIZE && sizeof(Version) <= sizeof(XLA_FFI_Api_Version)",
        "sizeof(ErrorArguments) >= XLA_FFI_Error_Create_Args_STRUCT_SIZE",
    ]
    for names, fields in structures.items():
        ours, theirs = names.split()
        for field in fields.split():
            mine, other = field.split("=")[0], field.split("=")[-1]
            claims.append(f"offsetof({ours}, {mine}) == offsetof(XLA_FFI_{theirs}, {other})")
            claims.append(f"sizeof((({ours} *)0)->{mine}) == sizeof(((XLA_FFI_{theirs} *)0)->{other})")
    lines = ['#include "ffi.h"', '#include "xla/ffi/api/c_api.h"', *(f'_Static_assert({it}, "");' for it in claims)]
    (source := tmp_path / "layout.c").write_text("\n".join(lines))
    headers = ["-I", Path(runtime.__file__).with_name("xla"), "-I", jax.ffi.include_dir()]
    subprocess.run([*toolchain.clang(), *headers, "-fsyntax-only", source], check=True)


IN_TORCH = {
    "jacfwd": func.jacfwd,
    "jacrev": func.jacrev,
    "grad of vmap": lambda f: func.grad(total(lambda x: func.vmap(f, 1)(torch.outer(x, x)))),
    "vmap of grad": lambda f: lambda x: func.vmap(func.grad(total(f)))(torch.outer(x, x)),
    "hessian": lambda f: func.hessian(total(f)),
    "reverse twice": lambda f: func.jacrev(func.grad(total(f))),
    "forward twice": lambda f: func.jacfwd(func.jacfwd(f)),
    "reverse of forward": lambda f: func.jacrev(func.jacfwd(f)),
    "functional": lambda f: lambda x: torch.autograd.functional.hessian(total(f), x, vectorize=True),
}


@pytest.fixture(scope="module")
def in_torch(program):
    return vector_function(em.to_torch(program, "waves"))


@pytest.mark.parametrize("name", IN_TORCH)
def test_torch(in_torch, name):
    ours, theirs = (IN_TORCH[name](f)(torch.tensor(X)) for f in (in_torch, vector_function(twin(torch))))
    torch.testing.assert_close(ours, theirs)


def test_torch_gradgradcheck(in_torch):
    assert torch.autograd.gradgradcheck(in_torch, torch.tensor(X, requires_grad=True), check_fwd_over_rev=True)


@pytest.mark.parametrize("wrap", [total, lambda f: func.vmap(func.grad(total(f)))], ids=["plain", "transformed"])
def test_torch_compile(in_torch, wrap):
    ours = torch.compile(wrap(in_torch), fullgraph=True, backend="aot_eager")
    x = torch.tensor(X if wrap is total else np.outer(X, X), requires_grad=True)
    found, expected = ours(x), wrap(vector_function(twin(torch)))(x)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(each.sum(), x) for each in (found, expected)))


def test_torch_compiles_trees_and_unknown_sizes(program, trees):
    waves, repeat = em.to_torch(trees, "waves"), em.to_torch(program, "repeat")

    def loss(x, n):
        seven, product = waves({"x": [x], "name": "first"}, 2.0)["rest"]
        return repeat(-product, n).sum() * seven

    for each in (loss, torch.compile(loss, fullgraph=True, backend="aot_eager")):
        x = torch.tensor(X, requires_grad=True)
        each(x, torch.tensor(3)).backward()
        assert np.allclose(x.grad, -42 * X.prod() / X)
        with pytest.raises(em.ExecutionError, match="x must be positive"):
            each(torch.tensor(-X, requires_grad=True), torch.tensor(3))
