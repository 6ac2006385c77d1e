"""The kernels compiled for A100 and H100, which needs neither."""

from collections import Counter

import pytest

from benchmarks.gpu.layer_rows import MOST_TILINGS
from benchmarks.gpu.layers import AWKWARD, RESNET_50

binaries = pytest.importorskip('benchmarks.gpu.binaries', exc_type=ModuleNotFoundError)
TENSOR_CORES = {80: 'mma.sync', 90: 'wgmma.mma_async'}


@pytest.fixture(autouse=True)
def _away_from_the_users_kernels(tmp_path, monkeypatch):
    monkeypatch.setenv('TRITON_CACHE_DIR', str(tmp_path))


@pytest.mark.parametrize(('card', 'layer'), [(80, 'layer3'), (90, 'layer4.0')])
def test_every_tiling_suits_the_card(card, layer):
    compiled = binaries.compile_layer(RESNET_50[layer], 'bf16', 'learned', card)
    tilings = Counter(binary.kernel for binary in compiled)
    assert len(tilings) == 3
    assert max(tilings.values()) == MOST_TILINGS  # so many are checked on a card
    for binary in compiled:
        assert binary.product == (TENSOR_CORES[card] if binary.tiling.outs else ''), binary
        assert binary.has_wide_loads, binary
        assert binary.spills == 0, binary
        assert binary.shared_bytes <= binaries.SHARED_BYTES[card], binary


@pytest.mark.parametrize(('card', 'kind'), [(80, 'fp16'), (90, 'tf32'), (80, 'fp32')])
def test_the_other_types_compile_at_odd_sizes(card, kind):
    forward, *_ = compiled = binaries.compile_layer(AWKWARD, kind, 'sum', card, slice(1))
    assert forward.product == ('' if kind == 'fp32' else TENSOR_CORES[card])
    assert max(binary.shared_bytes for binary in compiled) <= min(binaries.SHARED_BYTES.values())
