"""Checks the Triton kernel on one layer, and times it against one cuDNN convolution per scale."""

from contextlib import AbstractContextManager
from functools import partial
from typing import Any, NamedTuple
from unittest import mock

import torch

from msrf_mmaction.ops.checks.comparison import DTYPES, TOLERANCE, with_gradients
from msrf_mmaction.ops.definition import convolve_per_scale
from msrf_mmaction.ops.gpu import convolution

from .layers import using, worst_error
from .setting import Setting, device_seconds

MOST_TILINGS = 4


class Verdict(NamedTuple):
    error: float
    is_verified: bool
    inference: float
    training: float
    """The speed-up over cuDNN, for the forward and backward pass together."""


def with_tiling(index: int, **limits: int) -> AbstractContextManager:
    """Make each kernel use its tiling number `index`, with each field capped by `limits`."""
    from triton import OutOfResources

    from msrf_mmaction.ops.gpu import tuning

    def run_chosen(run: Any, candidates: Any, key: Any) -> None:
        tiling = candidates[index % len(candidates)]
        try:
            run(tiling._replace(**{k: min(v, getattr(tiling, k)) for k, v in limits.items()}))
        except OutOfResources:  # the tuner would never pick it on this card
            run(candidates[0])

    return mock.patch.object(tuning, 'run_fastest', run_chosen)


def judge_layer(name: str, kind: str, fusion: str, setting: Setting) -> Verdict | None:
    layer, batch, errors = setting.layers[name], setting.batches[0], []
    for index in range(MOST_TILINGS):  # another run may pick any of them
        with with_tiling(index):
            errors.append(worst_error(layer, 1, kind, fusion, setting.device))
    if setting.only_compile:
        return None
    errors.append(worst_error(layer, batch, kind, fusion, setting.device))
    error = float(torch.tensor(errors).max())

    operands = layer.operands(batch, DTYPES[kind], fusion, setting.device)
    autocast = torch.autocast(setting.device, DTYPES[kind], enabled=DTYPES[kind].itemsize == 2)
    seconds = []
    for convolve in map(autocast, (convolve_per_scale, convolution.convolve)):
        infer = partial(convolve, *operands[:3], layer.geometry)
        train = partial(with_gradients, convolve, operands, layer.geometry)
        with using(kind):
            seconds.append([device_seconds(step, setting) for step in (infer, train)])
    ratios = (theirs / ours for theirs, ours in zip(*seconds, strict=True))
    return Verdict(error, error < TOLERANCE[kind], *ratios)
