"""The kernels compile for a GPU. `benchmarks.gpu.binaries` reports on the compiled code."""

import pytest

from benchmarks.gpu.layer_rows import MOST_TILINGS
from benchmarks.gpu.layers import AWKWARD

binaries = pytest.importorskip('benchmarks.gpu.binaries', exc_type=ModuleNotFoundError)


@pytest.mark.slow
@pytest.mark.parametrize(('card', 'kind', 'fusion'), [(80, 'fp32', 'sum'), (90, 'bf16', 'learned')])
def test_the_first_tiling_compiles_and_fits_every_gpu(card, kind, fusion, tmp_path, monkeypatch):
    monkeypatch.setenv('TRITON_CACHE_DIR', str(tmp_path))
    compiled = binaries.compile_layer(AWKWARD, kind, fusion, card, slice(1))
    assert len({binary.kernel for binary in compiled}) == 3
    assert max(binary.shared_bytes for binary in compiled) <= min(binaries.SHARED_BYTES.values())


def test_the_benchmark_checks_every_tiling():
    assert max(map(len, binaries.tuning._TILINGS.values())) == MOST_TILINGS
