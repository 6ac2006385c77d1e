import pytest

from tests.apis.poses import scenes
from tests.apis.poses.fitting import fit_models


@pytest.fixture(scope='session')
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp('pose models')
    fit_models(folder)
    return folder


@pytest.fixture(scope='session')
def walk(tmp_path_factory):
    """A video and its true joints."""
    pictures, truth = scenes.walk()
    return scenes.save(tmp_path_factory.mktemp('walk') / 'walk.mkv', pictures), truth


@pytest.fixture(autouse=True)
def _no_published_models(monkeypatch):
    """A test that wants a default model serves its own."""
    from rtmlib import Body

    monkeypatch.setattr(Body, 'MODE', {})
    monkeypatch.setattr(Body, 'RTMO_MODE', {})
