import sys

import pytest
from mmengine.config import Config

from msrf_mmaction.core.errors import InputError


@pytest.fixture(autouse=True)
def _own_imports(tmp_path, monkeypatch):
    for folder in ('configs/bases', 'here'):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / 'here')
    monkeypatch.setattr(sys, 'path', list(sys.path))
    yield
    sys.modules.pop('own_net', None)


def load(tmp_path, module):
    (tmp_path / 'configs/bases/base.py').write_text(f'custom_imports = dict(imports=[{module!r}])')
    (tmp_path / 'configs/mine.py').write_text("_base_ = ['bases/base.py']")
    return Config.fromfile('../configs/mine.py')


@pytest.mark.parametrize('folder', ['configs', 'configs/bases', 'here'])
def test_a_module_is_found_beside_a_config_or_in_the_current_folder(tmp_path, folder):
    (tmp_path / folder / 'own_net.py').write_text('WIDTH = 3')
    load(tmp_path, 'own_net')
    assert sys.modules['own_net'].WIDTH == 3


def test_a_file_beside_the_config_hides_no_installed_module(tmp_path):
    (tmp_path / 'configs/tabnanny.py').write_text('raise SystemExit')
    before = list(sys.path)
    load(tmp_path, 'tabnanny')
    assert sys.path == before


@pytest.mark.parametrize('absent', ['own_net', 'its_dependency'])
def test_a_missing_module_is_named(tmp_path, absent):
    if absent == 'its_dependency':
        (tmp_path / 'configs/own_net.py').write_text('import its_dependency')
    with pytest.raises(InputError, match=rf"mine\.py: custom_imports .* named '{absent}'"):
        load(tmp_path, 'own_net')
