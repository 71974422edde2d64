"""Compares `from_torch` with PyTorch itself: `python test/frontend/torch/agreement.py [NAME...]` runs the corpus."""

import copy
import sys
import time

import numpy as np
import torch
from torch.utils._pytree import tree_leaves, tree_map_only

import enzyme_mlir as em
from enzyme_mlir.support.trees import flatten


def is_float(tensor):
    return torch.is_tensor(tensor) and (tensor.is_floating_point() or tensor.is_complex())


def assert_close(found, expected, what):
    expected = expected.numpy(force=True)
    tolerance = 2e-4 if expected.dtype in (np.float32, np.complex64) else 1e-8
    assert np.shape(found) == expected.shape, f"{what} has the shape {np.shape(found)}, not {expected.shape}"
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance / 10, err_msg=what)


def assert_agrees(callee, *examples, program=None):
    """In the results, the buffers, and the pullback of random adjoints to every parameter and float argument."""
    theirs, is_module = copy.deepcopy(callee), isinstance(callee, torch.nn.Module)
    program = program or em.from_torch(callee, *examples)
    given = tree_map_only(torch.Tensor, lambda x: x.detach().clone().requires_grad_(is_float(x)), examples)
    arguments = (dict(theirs.named_parameters()), *given) if is_module else given
    wrt = tuple(n for n, each in enumerate(arguments) if any(map(is_float, tree_leaves(each))))

    torch.manual_seed(1)
    expected = theirs(*given)
    torch.manual_seed(1)
    found, pullback = program.vjp("main", wrt=wrt)(*arguments)
    for n, pair in enumerate(zip(flatten(found)[0], flatten(expected)[0], strict=True)):
        assert_close(*pair, f"result {n}")
    for (name, ours), buffer in zip(callee.named_buffers(), theirs.buffers(), strict=True) if is_module else ():
        assert_close(ours.numpy(), buffer, name)

    outputs, structure = flatten(expected)
    adjoints = [torch.randn_like(each) if is_float(each) else None for each in outputs]
    inputs = [each for n in wrt for each in flatten(arguments[n])[0] if is_float(each)]
    pairs = [pair for pair in zip(outputs, adjoints, strict=True) if pair[0].requires_grad]
    gradients = torch.autograd.grad([y for y, _ in pairs], inputs, [d for _, d in pairs], materialize_grads=True)
    seeds = structure.rebuild(adjoints)
    seeds = [each for each in seeds if flatten(each)[0]] if isinstance(seeds, tuple) else [seeds]
    for n, pair in enumerate(zip(flatten(pullback(*seeds))[0], gradients, strict=True)):
        assert_close(*pair, f"gradient {n}")


def main():
    from corpus import CORPUS

    torch.set_num_threads(1)
    names, passed = sys.argv[1:] or CORPUS, 0
    for name in names:
        torch.manual_seed(0)
        start = time.process_time()
        try:
            assert_agrees(*CORPUS[name]())
            verdict, passed = "agrees", passed + 1
        except em.EnzymeError as error:
            verdict = f"REFUSED: {error}"
        except Exception as error:
            verdict = f"FAILS: {type(error).__name__}: {error}"
        print(f"{name} ({time.process_time() - start:.1f} s) {verdict}", flush=True)
    print(f"{passed} of {len(names)} agree")
    return passed != len(names)


if __name__ == "__main__":
    sys.exit(main())
