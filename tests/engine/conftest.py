import pytest
from mmengine.runner import Runner

from tests.support import tiny_config


@pytest.fixture(scope='package')
def finished(figures, tmp_path_factory):
    """The work folder of a run of one epoch. Tests copy it before they change it."""
    folder = tmp_path_factory.mktemp('finished')
    Runner.from_cfg(tiny_config(figures, folder)).train()
    return folder
