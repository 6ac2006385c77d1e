import pytest
import torch
import torch.nn.functional as F

from msrf_mmaction.ops.cpu.batch_norm import FusedBatchNorm, Statistics, batch_statistics
from tests.support import relative_error


@pytest.mark.parametrize(('dtype', 'tolerance'), [(torch.float32, 2e-6), (torch.bfloat16, 4e-3)])
@pytest.mark.parametrize('training', [True, False])
@pytest.mark.parametrize('relu', [True, False])
@pytest.mark.parametrize('shape', [(2, 70, 3, 5, 7), (3, 5, 2, 41, 43)])
def test_outputs_and_gradients_match_torch(shape, relu, training, dtype, tolerance):
    y, shortcut, grad = torch.randn(3, *shape).to(dtype)
    weight, bias, mean, variance = torch.rand(4, shape[1]) + 0.5
    ours = [t.clone().requires_grad_() for t in (y, weight, bias, shortcut)]
    exact = [t.detach().double().requires_grad_() for t in ours]

    statistics = batch_statistics(y) if training else Statistics(mean, variance)
    spare = ours[0].contiguous(memory_format=torch.channels_last_3d)
    actual = FusedBatchNorm.apply(spare, *ours[1:3], statistics, 1e-5, ours[3], relu)
    expected = F.batch_norm(exact[0], mean.double(), variance.double(), *exact[1:3], training)
    expected = F.relu(expected + exact[3]) if relu else expected + exact[3]

    assert relative_error(actual, expected) < tolerance
    actual.backward(grad, retain_graph=True)
    actual.backward(grad)
    expected.backward(2 * grad.double())
    assert max(relative_error(a.grad, b.grad) for a, b in zip(ours, exact, strict=True)) < tolerance


def test_a_small_variance_survives_a_large_mean():
    y = 1000 + 0.1 * torch.randn(4, 8, 4, 56, 56)
    expected = y.double().var((0, 2, 3, 4), correction=0)
    assert relative_error(batch_statistics(y).variance, expected) < 1e-5
