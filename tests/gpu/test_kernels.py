from contextlib import contextmanager

import pytest
import torch
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from benchmarks.gpu.layer_rows import MOST_TILINGS, with_tiling
from benchmarks.gpu.layers import using, worst_error
from msrf_mmaction.ops.checks.comparison import TOLERANCE, Layer, with_gradients
from msrf_mmaction.ops.definition import Geometry, Operands, convolve_per_scale
from msrf_mmaction.ops.gpu import convolution
from tests.support import relative_error

triton = pytest.importorskip('triton')
launches = pytest.importorskip('msrf_mmaction.ops.gpu.launches')
tuning = launches.tuning

SMALL = Layer(3, 5, (2, 5, 4), Geometry((1, 3, 3), dilations=(1, 2)))
STRIDED = Layer(3, 5, (3, 5, 6), Geometry((3, 3, 3), (2, 2, 2), (1, 2, 3)))


@contextmanager
def tiled(index, **limits):
    """Run one of the candidates, on memory that shows what a kernel leaves unwritten."""
    with with_tiling(index, **limits), deterministic():
        yield


@contextmanager
def deterministic():
    """In this mode torch also fills new tensors with NaN."""
    torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)


@pytest.mark.slow
@settings(max_examples=5, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    layer=st.builds(
        Layer,
        st.integers(2, 16),
        st.integers(1, 16),
        st.tuples(st.integers(1, 4), st.integers(1, 7), st.integers(1, 7)),
        st.builds(
            Geometry,
            st.sampled_from([(1, 3, 3), (3, 3, 3)]),
            st.just((1, 1, 1)) | st.sampled_from([(1, 2, 2), (2, 1, 1), (2, 1, 2), (1, 3, 1)]),
            st.lists(st.integers(1, 8), min_size=1, max_size=3, unique=True).map(tuple),
            st.integers(1, 2),
        ),
    ),
    clips=st.integers(1, 2),
    fusion=st.sampled_from(['learned', 'sum']),
    tiling=st.integers(0, MOST_TILINGS - 1),
)
@example(STRIDED, 1, 'learned', 0)
@example(STRIDED, 1, 'sum', 1)
@example(STRIDED._replace(geometry=Geometry((3, 3, 3), dilations=(1, 3))), 1, 'sum', 0)
def test_any_geometry_matches_the_definition(device, layer, clips, fusion, tiling):
    torch.manual_seed(0)
    with tiled(tiling):
        assert worst_error(layer, clips, 'fp32', fusion, device) < TOLERANCE['fp32']


@pytest.mark.slow
@pytest.mark.parametrize('tiling', [0, 1])
def test_sizes_that_span_several_tiles_unevenly(device, tiling):
    layer = Layer(19, 17, (1, 3, 5), Geometry((1, 3, 3), (1, 1, 2), (1, 2)))
    with tiled(tiling, pixels=16, ins=16, outs=16, warps=4):
        assert worst_error(layer, 2, 'fp32', 'learned', device) < TOLERANCE['fp32']


@pytest.mark.slow
def test_a_program_of_the_weight_gradient_sums_several_blocks(device, monkeypatch):
    monkeypatch.setattr(tuning, 'multiprocessors', lambda: 2)
    with tiled(1):
        assert worst_error(SMALL, 4, 'fp32', 'sum', device) < TOLERANCE['fp32']


@pytest.mark.slow
@pytest.mark.parametrize('kind', ['bf16', 'fp16', 'tf32'])
@pytest.mark.parametrize(('fusion', 'tiling'), [('learned', 0), ('learned', 1), ('sum', 2)])
def test_each_type_matches_the_definition(device, kind, fusion, tiling):
    with tiled(tiling):
        assert worst_error(SMALL, 1, kind, fusion, device) < TOLERANCE[kind]


@pytest.mark.slow
def test_offsets_past_32_bits(device):
    """Only the pixels around the nine that the stride reaches are ever touched."""
    step, corners = 2**13, torch.tensor([0, 1, 2]) * 2**13
    side = 2 * step + 3
    x = torch.empty(1, 1, side, side, 12, dtype=torch.half, device=device).movedim(-1, 1)
    assert x.numel() > 1.4 * 2**31
    near = Layer(12, 5, (1, 13, 13), Geometry((1, 3, 3), (1, 5, 5), (1, 2)))
    operands = small_x, weight, mix, grad = near.operands(1, torch.half, 'learned', device)
    lines = (corners[:, None] + torch.arange(-2, 3)).flatten()[2:]
    x[..., lines[:, None], lines] = small_x
    far = Geometry((1, 3, 3), (1, step, step), (1, 2))
    grad_weight = torch.empty_like(weight)
    launches.weight_gradient(Operands(x, weight, mix, far), grad, grad_weight)
    out, _, expected, _ = with_gradients(convolution.convolve, operands, near.geometry)
    assert relative_error(convolution.convolve(x, weight, mix, far), out) < TOLERANCE['fp16']
    assert relative_error(grad_weight, expected) < TOLERANCE['fp16']


@pytest.mark.parametrize('tiling', [0, 1])
def test_64_bit_offsets_give_the_same_gradients(device, monkeypatch, tiling):
    monkeypatch.setattr(convolution, '_INT32_OFFSETS_BELOW', 0)
    with tiled(tiling):
        assert worst_error(SMALL, 1, 'fp32', 'learned', device) < TOLERANCE['fp32']


@pytest.mark.parametrize('trained', [0, 1, 2])
def test_any_layout_and_any_one_gradient(device, trained):
    *inputs, _ = (t.contiguous() for t in SMALL.operands(1, torch.float32, 'learned', device))
    inputs[trained].requires_grad_()
    actual, expected = (
        torch.autograd.grad(convolve(*inputs, SMALL.geometry).sum(), inputs[trained])[0]
        for convolve in (convolution.convolve, convolve_per_scale)
    )
    assert relative_error(actual, expected) < TOLERANCE['fp32']


def test_the_operators_keep_torchs_contract(device):
    x, weight, mix, grad = SMALL.operands(1, torch.half, 'learned', device)
    taps, checks = ([1, 1, 1], [1, 2], 1), ('test_schema', 'test_faketensor')
    backward = (grad, x, weight, mix, [False, True, False], *taps)
    torch.library.opcheck(torch.ops.msrf.multi_scale_conv_backward, backward, test_utils=checks)
    forward = (x, weight.requires_grad_(), mix, *taps)
    checks += ('test_autograd_registration',)
    torch.library.opcheck(torch.ops.msrf.multi_scale_conv, forward, test_utils=checks)


def test_tuning_runs_once_for_all_batches(device, monkeypatch):
    races = []
    monkeypatch.setattr(tuning, 'chosen', {})
    monkeypatch.setattr(tuning, 'do_bench', lambda run, **_: races.append(run) or 1)

    def convolve(clips):
        x, weight, mix, _ = SMALL.operands(clips, torch.half, 'sum', device)
        convolution.convolve(x, weight, mix, SMALL.geometry)
        return len(races)

    assert convolve(1) == convolve(3) > 1


def test_tuning_picks_the_fastest_that_compiles_and_fits(monkeypatch):
    ran = []

    def run(cost):
        if cost == 1:
            raise triton.OutOfResources(2, 1, 'shared memory')
        if cost == 0:
            raise RuntimeError('PassManager::run failed')
        ran.append(cost)
        return cost

    monkeypatch.setattr(tuning, 'do_bench', lambda run, **_: run())
    tuning.run_fastest(run, [3, 1, 0, 2, 4], key=object())
    assert ran == [3, 2, 4, 2]
    with pytest.raises(RuntimeError, match=r'no tiling runs with Triton \S+ PassManager'):
        tuning.run_fastest(run, [0, 1], key=object())


@pytest.mark.parametrize('kind', ['tf32', 'fp32'])
def test_torchs_switch_decides_on_tf32(kind):
    with using(kind):
        assert convolution.allows_tf32() == (kind == 'tf32')
