from unittest import mock

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from msrf_mmaction.ops.cpu import convolution, direct, folded, memory, winograd
from msrf_mmaction.ops.cpu.affine import Affine
from msrf_mmaction.ops.definition import Geometry, Operands, convolve_per_scale
from tests.support import relative_error

TOLERANCE = {torch.float32: 5e-6, torch.bfloat16: 1.2e-2}


def check_against_definition(shape, out_channels, geometry, weighted, dtype):
    torch.manual_seed(0)
    x = torch.randn(shape).to(dtype)
    weight = torch.randn(out_channels, shape[1], *geometry.kernel)
    mix = [torch.rand(len(geometry.dilations), shape[1]) + 0.5] if weighted else []
    ours = [t.requires_grad_() for t in (x, weight, *mix)]
    exact = [t.detach().double().requires_grad_() for t in ours]
    actual = convolution.convolve(*[*ours, None][:3], geometry)
    expected = convolve_per_scale(*[*exact, None][:3], geometry)
    assert actual.dtype == dtype
    grad = torch.randn(expected.shape).to(dtype)
    pairs = zip(
        (actual, *torch.autograd.grad(actual, ours, grad)),
        (expected, *torch.autograd.grad(expected, exact, grad.double())),
        strict=True,
    )
    assert max(relative_error(*pair) for pair in pairs) < TOLERANCE[dtype]


def test_definition_is_the_sum_of_three_dilated_convolutions():
    x, weight, mix = torch.randn(2, 3, 2, 9, 8), torch.randn(4, 3, 1, 3, 3), torch.randn(3, 3)
    expected = sum(
        F.conv3d(x * mix[d - 1].view(3, 1, 1, 1), weight, None, (1, 2, 2), (0, d, d), (1, d, d))
        for d in (1, 2, 3)
    )
    actual = convolve_per_scale(x, weight, mix, Geometry((1, 3, 3), (1, 2, 2), (1, 2, 3)))
    assert relative_error(actual, expected) < 1e-6


@pytest.mark.slow
@settings(max_examples=100)
@given(
    size=st.tuples(st.integers(1, 5), st.integers(1, 13), st.integers(1, 13)),
    clips=st.integers(1, 3),
    channels=st.sampled_from([3, 8, 17, 64, 70]),
    out_channels=st.sampled_from([5, 16, 65]),
    kernel=st.sampled_from([(1, 3, 3), (1, 3, 3), (3, 3, 3), (3, 1, 1), (1, 1, 1), (1, 7, 7)]),
    stride=st.sampled_from([(1, 1, 1), (1, 2, 2), (2, 2, 2), (1, 3, 3)]),
    dilations=st.sets(st.integers(1, 9), min_size=1, max_size=4),
    time_dilation=st.sampled_from([1, 1, 2]),
    weighted=st.booleans(),
    dtype=st.sampled_from(list(TOLERANCE)),
    tile_bytes=st.sampled_from([1, 20_000, 1 << 22]),
    small_values=st.sampled_from([0, 1 << 19]),
)
def test_outputs_and_gradients_match_the_definition(
    size,
    clips,
    channels,
    out_channels,
    kernel,
    stride,
    dilations,
    time_dilation,
    weighted,
    dtype,
    tile_bytes,
    small_values,
):
    geometry = Geometry(kernel, stride, tuple(sorted(dilations)), time_dilation)
    with (
        mock.patch.object(memory, '_TILE_BYTES', tile_bytes),
        mock.patch.object(folded, '_MIN_ROWS', 1),
        mock.patch.object(direct, '_SMALL_VALUES', small_values),
    ):
        check_against_definition((clips, channels, *size), out_channels, geometry, weighted, dtype)


@pytest.mark.slow
@pytest.mark.parametrize('dtype', TOLERANCE)
@pytest.mark.parametrize('frames', [2, 5, 8])
@pytest.mark.parametrize(
    'geometry',
    [
        Geometry((3, 1, 1)),
        Geometry((3, 3, 3)),
        Geometry((3, 3, 3), dilations=(2,), time_dilation=2),
        Geometry((3, 3, 3), dilations=(3,)),
    ],
)
def test_winograd_matches_the_definition(geometry, frames, dtype, monkeypatch):
    monkeypatch.setattr(memory, '_TILE_BYTES', 1)
    monkeypatch.setattr(winograd, '_MIN_ROWS', 60)
    monkeypatch.setattr(direct, '_SMALL_VALUES', 0)
    monkeypatch.setattr(winograd, '_MIN_CHANNELS_TO_GATHER', 37 + frames % 2)
    shape = (3, 37, frames, 2 + frames, 15)
    assert convolution._method(Operands(torch.empty(shape), None, None, geometry)) is winograd
    check_against_definition(shape, 9, geometry, False, dtype)


@pytest.mark.slow
@pytest.mark.parametrize('dtype', TOLERANCE)
@pytest.mark.parametrize(
    ('channels', 'geometry'),
    [
        (3, Geometry((5, 7, 7), (2, 2, 2))),
        (70, Geometry((1, 1, 1))),
        (64, Geometry((1, 3, 3), dilations=(1, 2, 3))),
    ],
)
def test_inputs_of_many_tiles(channels, geometry, dtype):
    check_against_definition((2, channels, 4, 57, 55), 64, geometry, False, dtype)


@pytest.mark.parametrize('dtype', TOLERANCE)
@pytest.mark.parametrize(('channels', 'stride'), [(40, (1, 1, 1)), (3, (1, 2, 2)), (3, (1, 3, 3))])
@pytest.mark.parametrize('size', [(1, 1, 1), (1, 4, 1), (2, 1, 5), (1, 3, 2), (3, 7, 4)])
def test_onednns_layers_on_tiny_maps(size, channels, stride, dtype):
    shape, geometry = (2, channels, *size), Geometry((1, 3, 3), stride)
    assert direct.suits(Operands(torch.empty(shape), None, None, geometry))
    check_against_definition(shape, 24, geometry, False, dtype)


@pytest.mark.parametrize('threads', [1, 3])
def test_any_number_of_threads(threads):
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        geometry = Geometry((1, 3, 3), (1, 2, 2), (1, 2, 3))
        check_against_definition((2, 20, 3, 31, 29), 12, geometry, True, torch.float32)
        assert torch.get_num_threads() == threads
    finally:
        torch.set_num_threads(before)


@pytest.mark.parametrize('stride', [(1, 1, 1), (2, 2, 2)])
@pytest.mark.parametrize('clips', [1, 2])
def test_large_pointwise_layers_run_in_one_call(clips, stride, monkeypatch):
    monkeypatch.setattr(torch, 'get_num_threads', lambda: 2)
    shape, geometry = (clips, 9, 3, 41, 37), Geometry((1, 1, 1), stride)
    assert direct.suits_whole(Operands(torch.empty(shape), torch.empty(12), None, geometry))
    check_against_definition(shape, 12, geometry, False, torch.float32)


@pytest.mark.parametrize('kernel', [(1, 1, 1), (3, 1, 1), (1, 3, 3)])
@pytest.mark.parametrize('channels', [3, 72])
def test_inference_may_write_over_the_shortcut(channels, kernel):
    x, weight = torch.randn(2, channels, 4, 9, 11), torch.randn(10, channels, *kernel)
    scale, shift = torch.randn(2, 10)
    shortcut = memory.new_activation((2, 10, 4, 9, 11), torch.float32).normal_()
    plain = convolve_per_scale(x, weight, None, Geometry(kernel))
    expected = F.relu(plain * scale.view(-1, 1, 1, 1) + shift.view(-1, 1, 1, 1) + shortcut)
    affine = Affine(scale, shift, memory.rows(shortcut), relu=True)
    convolution.infer(Operands(x, weight, None, Geometry(kernel)), affine, out=shortcut)
    assert relative_error(shortcut, expected) < 5e-6


def test_bfloat16_is_rounded_as_torch_rounds_it():
    special = torch.tensor([float('inf'), -float('inf'), float('nan'), 1 + 2**-8, 1 + 3 * 2**-8])
    values = torch.cat([torch.randn(995), special])
    out = torch.empty(1, 1000, dtype=torch.bfloat16)
    Affine(values, torch.zeros(1000), None, relu=False).write(
        torch.ones_like(out), out, slice(None)
    )
    torch.testing.assert_close(out[0], values.bfloat16(), rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize('lines', range(1, 12))
def test_tiles_that_span_frames_under_time_dilation(lines, monkeypatch):
    monkeypatch.setattr(memory, '_TILE_BYTES', 1)
    monkeypatch.setattr(folded, '_MIN_ROWS', lines)
    monkeypatch.setattr(direct, '_SMALL_VALUES', 0)
    geometry = Geometry((3, 3, 3), time_dilation=2)
    check_against_definition((2, 8, 5, 3, 3), 4, geometry, False, torch.float32)
