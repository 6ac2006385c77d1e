import os
import signal
import sys

import pytest
from filelock import FileLock
from mmengine.hooks import Hook
from mmengine.runner import Runner

from msrf_mmaction.core.errors import InputError
from msrf_mmaction.engine.runs.folder_lock import LOCK
from tests.support import run, tiny_config

pytestmark = pytest.mark.slow


class DuringTraining(Hook):
    def __init__(self, action):
        self.action = action

    def after_train_epoch(self, runner):
        self.action()


def runner_that_calls(action, figures, folder, **options):
    runner = Runner.from_cfg(tiny_config(figures, folder, **options))
    runner.register_hook(DuringTraining(action), 'LOWEST')
    return runner


@pytest.mark.parametrize('shared', ['work_dir', 'out_dir'])
def test_an_overlapping_run_is_refused_and_changes_nothing(shared, figures, tmp_path):
    options = {'default_hooks.checkpoint.out_dir': str(tmp_path)} if shared == 'out_dir' else {}
    first = tmp_path / 'first/run'
    second = tmp_path / 'second/run' if options else first

    def files():
        return {path: path.read_bytes() for path in [*first.glob('*.py'), *tmp_path.rglob('*.pth')]}

    def overlap():
        before = files()
        assert len(before) == 2
        with pytest.raises(InputError, match=r'Another run is training in .*run\b'):
            Runner.from_cfg(tiny_config(figures, second, log_level='ERROR', **options)).train()
        assert files() == before
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        runner_that_calls(overlap, figures, first, **options).train()
    Runner.from_cfg(tiny_config(figures, second, **options)).train()  # the lock is free again


def test_a_killed_run_frees_the_folder_although_its_worker_lives(figures, tmp_path):
    worker_waits, test_is_over = os.pipe()
    test_waits, worker_runs = os.pipe()

    class DieAndLeaveAWorker(Hook):
        def before_run(self, runner):
            if os.fork() == 0:
                os.close(test_is_over)
                os.write(worker_runs, b'!')
                os.read(worker_waits, 1)
            os.kill(os.getpid(), signal.SIGKILL)

    killed = Runner.from_cfg(tiny_config(figures, tmp_path))
    killed.register_hook(DieAndLeaveAWorker())
    if (holder := os.fork()) == 0:
        try:
            killed.train()
        finally:
            os._exit(1)
    os.close(worker_runs)
    try:
        assert os.waitpid(holder, 0)[1] == signal.SIGKILL
        assert os.read(test_waits, 1) == b'!'
        assert (tmp_path / LOCK).exists()
        Runner.from_cfg(tiny_config(figures, tmp_path)).train()
    finally:
        for descriptor in (worker_waits, test_is_over, test_waits):
            os.close(descriptor)


def test_every_rank_stops_if_the_folder_is_taken(figures, tmp_path):
    tiny_config(figures, tmp_path / 'run').dump(tmp_path / 'config.py')
    # Forked ranks, which import the package only once.
    script = """
import multiprocessing, os, sys
from msrf_mmaction.cli.main import main

def rank(number):
    os.environ.update(RANK=number, LOCAL_RANK=number, WORLD_SIZE='2', MASTER_ADDR='127.0.0.1')
    os.environ['MASTER_PORT'] = os.environ['PORT']
    main(['train', sys.argv[1], '--launcher=pytorch'])

for number in '01':
    multiprocessing.get_context('fork').Process(target=rank, args=number).start()
"""
    with FileLock(tmp_path / 'run' / LOCK):
        output = run(sys.executable, '-c', script, tmp_path / 'config.py')
    assert output.count('Another run is training') == 2
