"""Comparing a network's training pass with a plain float64 copy's, parameter by parameter."""

from contextlib import ExitStack, contextmanager

import pytest
import torch
from torch import nn

from msrf_mmaction.models import blocks, dilated3d, fused_layers, msrf_resnet
from tests.support import relative_error


def flat_features(network, clips):
    features = network(clips)
    parts = features if isinstance(features, tuple) else [features]
    return torch.cat([part.view(-1) for part in parts])


@contextmanager
def _recorded_activations():
    """Collect the output of each ReLU. A hook would turn the fused layers off."""
    activations = []

    def run_and_record(layer, x, **options):
        out = fused_layers.run_layer(layer, x, **options)
        if layer.with_activation or options.get('activation'):
            activations.append(out.detach().double())
        return out

    with pytest.MonkeyPatch.context() as patch:
        for module in (blocks, dilated3d, msrf_resnet):
            patch.setattr(module, 'run_layer', run_and_record)
        yield activations


@contextmanager
def _following(reference, activations, tolerance):
    """Make each ReLU and pool of `reference` choose as the recorded network did.

    Rounding moves a few values across zero or past a pool's maximum, and one such value can shift
    a gradient by a percent. Only differences as small as rounding are taken over.
    """
    remaining, recorded = iter(activations), {}

    def follow(relu, inputs):
        (x,) = inputs
        if relu not in recorded:  # activation checkpointing calls it twice
            recorded[relu] = next(remaining)
        values = torch.where(recorded[relu] > 0, recorded[relu], -x.detach().abs())
        assert relative_error(values, x) < tolerance
        return values.contiguous() + (x - x.detach())

    with ExitStack() as hooks:
        for module in reference.modules():
            if isinstance(module, nn.ReLU | nn.LeakyReLU):
                hooks.enter_context(module.register_forward_pre_hook(follow))
        yield
    assert len(recorded) == len(activations)


def check_training_pass(network, reference, clips, tolerance):
    """Compare the features and each parameter's gradient. Parameters are paired by their order."""
    with _recorded_activations() as activations:
        features = flat_features(network, clips)
    upstream = torch.randn_like(features)
    features.backward(upstream)
    with _following(reference, activations, tolerance):
        expected = flat_features(reference, clips.double())
        expected.backward(upstream.double())
    assert relative_error(features, expected) < tolerance

    pairs = list(zip(network.named_parameters(), reference.parameters(), strict=True))
    typical = torch.stack([p.grad.norm() for _, p in pairs if p.grad is not None]).median()
    by_name = {name: exact for (name, _), exact in pairs}
    for (name, ours), exact in pairs:
        if exact.grad is None:
            assert ours.grad is None, name
        elif exact.grad.norm() < 1e-9 * typical:  # such as a bias that a norm layer cancels
            # What is left is the rounding of terms as large as its own layer's weight gradient.
            scale = max(typical, by_name[name.removesuffix('bias') + 'weight'].grad.norm())
            assert ours.grad.norm() < 5 * tolerance * scale, name
        else:
            assert relative_error(ours.grad, exact.grad) < 5 * tolerance, name
