import re
import shutil
import sys

import pytest

from tests.support import ROOT, run

pytestmark = pytest.mark.slow


@pytest.fixture
def site(tmp_path):
    """A folder outside the checkout, with a wheel of the package installed in it."""
    source, site = tmp_path / 'source', tmp_path / 'site'

    def unneeded(folder, names):
        outputs = ('build', 'data', 'work_dirs') if folder == str(ROOT) else ()
        return shutil.ignore_patterns('.*', '__pycache__', '*.egg-info', *outputs)(folder, names)

    shutil.copytree(ROOT, source, symlinks=True, ignore=unneeded)
    run(sys.executable, '-m', 'build', '--no-isolation', '--outdir', tmp_path, source)
    shutil.rmtree(source)
    (wheel,) = tmp_path.glob('*.whl')
    run(sys.executable, '-m', 'pip', 'install', '--no-deps', '--no-index', '--target', site, wheel)
    return site


def test_a_wheel_holds_its_data_and_predicts(site, tmp_path):
    def configs(folder):
        return sorted(path.relative_to(folder) for path in folder.rglob('*.py'))

    assert configs(site / 'msrf_mmaction' / 'configs') == configs(ROOT / 'configs')
    for data in ('model-index.yml', 'plans/msrfnet_table4.toml'):
        assert (site / 'msrf_mmaction' / data).is_file()
    assert list(site.glob('msrf_mmaction/apis/report/*.html'))
    stored = ROOT / 'tests/stored/75ee9a4'
    words = ('predict', stored / 'published', stored / 'videos/kick/kick_train_000.mp4')
    assert 'crouch 0.67' in run(site / 'bin' / 'msrf', *words, cwd=tmp_path, PYTHONPATH=str(site))


@pytest.mark.exhaustive
def test_the_demo_reaches_90_percent_from_a_wheel(site, tmp_path):
    output = run(site / 'bin' / 'msrf', 'demo', cwd=tmp_path, PYTHONPATH=str(site))
    assert float(re.search(r'unseen videos: ([\d.]+)%', output)[1]) >= 90
    assert float(re.search(r'F1 ([\d.]+)', output)[1]) >= 0.7
    assert len(output.splitlines()) < 25
    assert list(site.rglob('*.nbi'))  # the installed copy ran, and kept its compiled kernels
