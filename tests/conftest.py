from pathlib import Path

import pytest
from hypothesis import settings
from mmengine.registry import init_default_scope

import msrf_mmaction  # noqa: F401  (repairs MMAction2 before any test imports it)

settings.register_profile('seeded', derandomize=True, deadline=None, database=None)
settings.load_profile('seeded')
init_default_scope('mmaction')


@pytest.fixture(scope='session')
def real_data():
    """Third-party clips and lists, kept beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / 'shared' / 'data'
    if not folder.is_dir():
        pytest.skip('no real data beside the checkout')
    return folder
