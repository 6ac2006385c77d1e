import shutil
from collections import defaultdict

import pytest
from mmengine.hooks import CheckpointHook
from mmengine.runner import Runner

from tests.support import tiny_config

pytestmark = pytest.mark.slow


def train(figures, folder, epochs, best='acc/top1', **options):
    options |= {'train_cfg.max_epochs': epochs, 'default_hooks.checkpoint.save_best': best}
    runner = Runner.from_cfg(tiny_config(figures, folder, **options))
    hook = next(hook for hook in runner.hooks if isinstance(hook, CheckpointHook))
    hook.is_better_than = defaultdict(lambda: lambda new, old: True)  # each epoch is the best
    runner.train()
    return runner


def checkpoints(folder):
    return {path.name: path.read_bytes() for path in folder.glob('*.pth')}


@pytest.mark.parametrize('best', ['acc/top1', ['acc/top1', 'acc/mean1']])
def test_a_copy_of_a_run_resumes_from_its_own_files_and_leaves_the_original(
    best, figures, tmp_path
):
    original, copy = tmp_path / 'original', tmp_path / 'copy'
    rule = {'default_hooks.checkpoint.rule': 'greater'}
    train(figures, original, 1, best, **rule)
    shutil.copytree(original, copy)
    (original / 'epoch_1.pth').write_bytes(b'of another run by now')
    before = checkpoints(original)
    assert train(figures, copy, 2, best, resume=True, **rule).epoch == 2
    assert checkpoints(original) == before
    assert {path.stem[-7:] for path in copy.glob('best_*')} == {'epoch_2'}


def test_a_new_run_moves_the_earlier_one_aside_and_may_start_from_it(figures, tmp_path):
    train(figures, tmp_path, 1)
    earlier = checkpoints(tmp_path)
    train(figures, tmp_path, 2, load_from=str(tmp_path / 'epoch_1.pth'))
    [aside] = tmp_path.glob('before_*')
    assert checkpoints(aside) == earlier
    assert [path.name for path in tmp_path.glob('best_*')] == ['best_acc_top1_epoch_2.pth']


def test_a_new_run_that_never_saves_moves_nothing(figures, tmp_path):
    train(figures, tmp_path, 1)
    earlier = checkpoints(tmp_path)
    never = {'default_hooks.checkpoint.save_last': False, 'default_hooks.checkpoint.interval': 9}
    train(figures, tmp_path, 1, best=None, **never)
    assert checkpoints(tmp_path) == earlier


def test_a_run_that_saves_elsewhere_resumes_from_there(figures, tmp_path):
    work, store = tmp_path / 'work', tmp_path / 'store'
    work.mkdir()
    (work / 'epoch_1.pth').write_bytes(b'of an earlier run')
    elsewhere = {'default_hooks.checkpoint.out_dir': str(store)}
    train(figures, work, 1, best=None, **elsewhere)
    assert train(figures, work, 2, best=None, resume=True, **elsewhere).epoch == 2
    assert 'epoch_2.pth' in checkpoints(store / 'work')
    assert checkpoints(work) == {'epoch_1.pth': b'of an earlier run'}
