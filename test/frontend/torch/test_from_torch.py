"""What `main` takes and gives, and what is refused."""

import pickle
import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch import nn, randn

import enzyme_mlir as em
from frontend.torch.agreement import assert_agrees


class Regression(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.layer = nn.BatchNorm1d(2, affine=False), nn.Linear(2, 1)
        self.layer.bias.requires_grad_(False)
        self.register_buffer("level", torch.zeros(()))

    def forward(self, batch, power):
        self.errors = self.layer(self.norm(batch["x"]))[:, 0] - batch["y"]
        self.level = 0.5 * self.level + self.errors.mean().detach()
        return (self.errors**power).mean(), {"worst": self.errors.abs().argmax()}


def batch_of(size):
    return {"x": randn(size, 2), "y": randn(size)}


def test_training_with_any_batch_size():
    model, twin = Regression(), Regression()
    twin.load_state_dict(model.state_dict())
    step = em.from_torch(model, batch_of(4), 2, dynamic={0: 0}).value_and_grad("main", has_aux=True)
    assert not hasattr(model, "errors") and not model.level and not model.norm.num_batches_tracked
    for batch in map(batch_of, (3, 9)):
        (loss, aux), gradient = step(dict(model.named_parameters()), batch, 2)
        expected, worst = twin(batch, 2)
        assert_allclose(loss, expected.item(), rtol=1e-5)
        assert aux["worst"] == worst["worst"].item() and not gradient["layer.bias"].any()
        assert_allclose(gradient["layer.weight"], torch.autograd.grad(expected, twin.layer.weight)[0], atol=1e-5)
        torch.testing.assert_close(model.state_dict(), twin.state_dict())
    arguments = dict(model.named_parameters()), batch_of(5), 2
    assert pickle.loads(pickle.dumps(step))(*arguments)[0][0] == step(*arguments)[0][0]
    with pytest.raises(em.EnzymeError, match=r"batch\['y'\].shape\[0\] must equal batch\['x'\].shape\[0\]"):
        step(arguments[0], {"x": randn(3, 2), "y": randn(1)}, 2)
    with pytest.raises(em.ArgumentError, match="power must be 2, not 3"):
        step(*arguments[:2], 3)


def test_dynamic_sizes_in_shapes_and_in_arithmetic():
    def f(x):
        n = x.shape[0]
        rows = torch.cat([x, x[:-1].flip(0)]).view(-1, 2)
        return rows.sort(0).values.cumsum(0) / n**0.5, (x @ x.T).tril().softmax(1)[-1] * torch.arange(n)

    program = em.from_torch(f, randn(5, 4), dynamic={0: 0})
    for size in (1, 2, 4, 11):
        assert_agrees(f, randn(size, 4), program=program)


def test_a_branch_on_a_dynamic_size_is_checked():
    def f(x):
        return x.prod() if x.shape[0] == 1 or x.shape[0] > 6 else x.sum()

    compiled = em.from_torch(f, randn(5), dynamic={0: 0}).function("main")
    assert compiled(torch.ones(4)) == 4
    for size, condition in [(1, r"Ne\(x.shape\[0\], 1\)"), (7, r"x.shape\[0\] <= 6")]:
        with pytest.raises(em.ExecutionError, match=f"traced for sizes with {condition}"):
            compiled(torch.ones(size))


def test_tensors_of_a_closure_are_read_at_each_call_and_all_orders_work():
    weights = torch.ones(2, dtype=torch.float64)
    program = em.from_torch(lambda x: (weights * x.relu() ** 3).sum() + x.amax(), np.zeros(2))
    weights[1] = 2
    assert_allclose(program.hessian("main")(np.array([1.0, 2])), np.diag([6.0, 24]))


def test_an_index_out_of_range_is_an_error():
    with pytest.raises(em.ArgumentError, match=r"test_from_torch\.py"):
        em.from_torch(lambda x, i: x[i].sum(), randn(3), torch.tensor([0])).grad("main")(randn(3), torch.tensor([3]))


class Flip(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: x.clone())
    backward = staticmethod(lambda ctx, d: -d)


def test_a_function_has_no_forward_mode():
    program = em.from_torch(Flip.apply, randn(2))
    assert_allclose(program.jacobian("main", mode="reverse")(randn(2)), -np.eye(2))
    with pytest.raises(em.DifferentiationError, match=r"Flip is a torch\.autograd\.Function"):
        program.jvp("main")


def written_through_a_dynamic_view(x):
    cells = torch.zeros(8)
    cells[: x.shape[0]] = x
    return x * cells.sum().item()


def hooked(x):
    x.register_hook(torch.neg)
    return x * 2


def replaced(x):
    y = x * 2
    y.data = y.data.sign()
    return y


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda x: x if x.sum() > 0 else -x, "asks for the value of a tensor"),
        (lambda x: x[x > 0], "shape of the result of aten.index depends on the values"),
        (lambda x: x.igamma(x), "aten.igamma is not supported"),
        (lambda x: x.half(), "torch.float16 are not supported"),
        (lambda x: x / len(x), r"x.shape\[0\] cannot be dynamic"),
        (lambda x: torch.tensor(np.sin(x.detach().numpy())), "numpy"),
        (lambda x: x.sum().backward(), r"calls backward\(\)"),
        (lambda x: object(), "result is a object"),
        (written_through_a_dynamic_view, "asks for the value of a tensor"),
        (hooked, "hook"),
        (replaced, "`data` has been assigned to"),
    ],
)
def test_refusals_name_the_users_file(f, message):
    with pytest.raises(em.InputError, match=message) as caught:
        em.from_torch(f, randn(3), dynamic={0: 0})
    assert caught.value.position.file == __file__


def test_a_parameter_that_the_module_hides_is_refused():
    layer = nn.Linear(2, 2)
    layer.forward = lambda x, transposed=layer.weight.T: x @ transposed
    with pytest.raises(em.InputError, match="computed from one earlier"):
        em.from_torch(layer, randn(2))


RUNNING_SUMS = """
func.func @f(%x: tensor<3xf64>) -> tensor<3xf64> {
  %zero = arith.constant dense<0.0> : tensor<f64>
  %r:2 = tm_tensor.scan dimension(0) inclusive(true)
      ins(%x : tensor<3xf64>) outs(%x, %zero : tensor<3xf64>, tensor<f64>) {
  ^bb0(%a: f64, %b: f64):
    %sum = arith.addf %a, %b : f64
    tm_tensor.yield %sum : f64
  } -> tensor<3xf64>, tensor<f64>
  return %r#0 : tensor<3xf64>
}"""


def test_tm_tensor_ops_load():
    pytest.importorskip("torch_mlir")
    assert_allclose(em.parse(RUNNING_SUMS).jacobian("f")(np.ones(3)), np.tri(3))


def test_tm_tensor_ops_say_what_they_need(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch_mlir.ir", None)
    with pytest.raises(em.MissingPackageError, match="pip install torch-mlir"):
        em.parse(RUNNING_SUMS + "\n")
