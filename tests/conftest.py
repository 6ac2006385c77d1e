import functools
import gc
import http.server
import os
import threading
from pathlib import Path

import mmengine.config.config
import pytest
import torch
from hypothesis import HealthCheck, settings
from mmengine.registry import init_default_scope
from mmengine.runner import set_random_seed

# Importing the package repairs MMAction2 before any test imports it.
from msrf_mmaction.apis.demo.demo_set import write_demo_set
from msrf_mmaction.core.cache import cache_folder
from msrf_mmaction.ops import dispatch
from msrf_mmaction.ops.checks import verdicts
from msrf_mmaction.upstream.patching import replaced

settings.register_profile(
    'seeded',
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile('seeded')
init_default_scope('mmaction')
# A forked worker hangs if it collects an earlier test's decord reader, whose threads it lacks.
os.register_at_fork(after_in_child=gc.freeze)


def pytest_collectstart():
    set_random_seed(0)  # for what a module draws as it is imported


def pytest_fixture_setup(fixturedef):
    if fixturedef.scope != 'function':  # or its values would depend on the test that ran before
        set_random_seed(0)


def pytest_collection_finish():
    # mmengine collects garbage for each dataset, and would walk all the imports each time.
    gc.collect()
    gc.freeze()


@pytest.fixture(scope='session', autouse=True)
def _each_config_formatted_once():
    """A runner has yapf lay the same text out five times, which is half of a short run."""
    texts, format_code = {}, mmengine.config.config.FormatCode

    def remembered(text, **style):
        if text not in texts:
            texts[text] = format_code(text, **style)
        return texts[text]

    with replaced(mmengine.config.config, 'FormatCode', remembered):
        yield


@pytest.fixture(scope='session')
def real_data():
    """Third-party clips and lists, kept beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / 'shared' / 'data'
    if not folder.is_dir():
        pytest.skip('no real data beside the checkout')
    return folder


@pytest.fixture(scope='session')
def figures(tmp_path_factory):
    """A few of the demo's videos."""
    folder = tmp_path_factory.mktemp('stick figures')
    write_demo_set(folder, train_per_action=2, test_per_action=1)
    return folder


@pytest.fixture(scope='session', autouse=True)
def _away_from_the_users_cache(tmp_path_factory, pytestconfig):
    """Only the verdicts on the fast paths are shared, among all workers and with later sessions.

    They are reached before any test, so that no test falls back to torch's operators unnoticed.
    """
    shared = pytestconfig.rootpath / '.pytest_cache' / 'verdicts'
    shared.mkdir(parents=True, exist_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv('XDG_CACHE_HOME', str(tmp_path_factory.mktemp('cache')))
        cache_folder('verdicts').parent.mkdir()
        cache_folder('verdicts').symlink_to(shared)
        verdicts.forget_failures(torch.device('cpu'))
        with replaced(verdicts, 'SECONDS_FOR_ALL_CHECKS', 1200):  # the machine may be overloaded
            for precision in ('fp32', 'bf16'):
                verdict = verdicts.reach_verdict(dispatch.cpu_check(precision))
                assert verdict.passed, verdict
        yield


@pytest.fixture
def unchecked_machine(tmp_path, monkeypatch):
    """No fast path has a verdict. Returns a function that imitates the start of another run."""

    def restart():
        monkeypatch.setattr(dispatch, '_decisions', {})
        monkeypatch.setattr(verdicts, '_state', verdicts._ThisProcess())

    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path))
    restart()
    return restart


@pytest.fixture(autouse=True)
def _seeded():
    set_random_seed(0)


@pytest.fixture
def url_of_tmp_path(tmp_path, monkeypatch):
    """Serves `tmp_path`, with an empty download cache."""
    monkeypatch.setenv('TORCH_HOME', str(tmp_path / 'cache'))
    monkeypatch.setenv('no_proxy', '127.0.0.1')
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(('127.0.0.1', 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f'http://127.0.0.1:{server.server_port}'
        server.shutdown()
