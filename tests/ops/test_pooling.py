import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from msrf_mmaction.ops.cpu.pooling import max_pool


@settings(max_examples=40)
@given(
    size=st.tuples(st.integers(1, 5), st.integers(1, 7), st.integers(1, 7)),
    channels=st.sampled_from([1, 64, 70]),
    window=st.sampled_from([(1, 2, 2), (2, 2, 2), (2, 1, 3)]),
    dtype=st.sampled_from([torch.float32, torch.bfloat16]),
)
def test_values_and_gradients_are_torchs_even_with_ties(size, channels, window, dtype):
    torch.manual_seed(0)
    x = torch.randint(-3, 3, (2, channels, *size), dtype=dtype, requires_grad=True)
    actual, expected = max_pool(x, window), F.max_pool3d(x, window, ceil_mode=True)
    assert torch.equal(actual, expected)
    grad = torch.randn_like(expected)
    assert torch.equal(*(torch.autograd.grad(out, x, grad)[0] for out in (actual, expected)))


def test_a_nan_is_not_hidden():
    x = torch.zeros(4, 4).fill_diagonal_(float('nan')).view(4, 1, 1, 2, 2)
    assert max_pool(x, (1, 2, 2)).isnan().all()
