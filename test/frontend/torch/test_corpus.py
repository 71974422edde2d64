"""A sample of the corpus. `agreement.py` runs it all."""

import pytest
import torch

from frontend.torch.agreement import assert_agrees
from frontend.torch.corpus import CORPUS

SAMPLE = """classifier_in_training running_average_buffer temporal_difference graph_convolution spectral_layer
    gradient_reversal surrogate_spikes activations_at_their_kinks ties tails singular_points"""


@pytest.mark.parametrize("name", SAMPLE.split())
def test_agrees_with_autograd(name):
    torch.manual_seed(0)
    assert_agrees(*CORPUS[name]())
