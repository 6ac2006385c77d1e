"""The kernels compile for a GPU. `benchmarks.gpu.binaries` reports on the compiled code."""

import pytest

from benchmarks.gpu.layer_rows import MOST_TILINGS
from benchmarks.gpu.layers import AWKWARD, RESNET_50

binaries = pytest.importorskip('benchmarks.gpu.binaries', exc_type=ModuleNotFoundError)


@pytest.mark.slow
@pytest.mark.parametrize(
    ('card', 'kind', 'fusion'), [(80, 'fp32', 'sum'), (120, 'bf16', 'learned')]
)
def test_the_first_tiling_compiles_and_fits_every_gpu(card, kind, fusion, tmp_path, monkeypatch):
    monkeypatch.setenv('TRITON_CACHE_DIR', str(tmp_path))
    compiled = binaries.compile_layer(AWKWARD, kind, fusion, card, slice(1))
    assert len({binary.kernel for binary in compiled}) == 3
    assert max(binary.shared_bytes for binary in compiled) <= min(binaries.SHARED_BYTES.values())


@pytest.mark.slow
def test_the_last_tilings_compile_for_sm_100(tmp_path, monkeypatch):
    """On other cards they are pipelined, which Triton cannot do with the fold for this one."""
    monkeypatch.setenv('TRITON_CACHE_DIR', str(tmp_path))
    compiled = binaries.compile_layer(RESNET_50['layer4'], 'bf16', 'learned', 100, slice(-1, None))
    assert [binary.product for binary in compiled] == ['tcgen05.mma'] * 3


def test_the_benchmark_checks_every_tiling():
    assert max(map(len, binaries.tuning._TILINGS.values())) == MOST_TILINGS
