import pytest
import torch
from mmengine.config import Config
from mmengine.runner import Runner

from msrf_mmaction.apis.train import launch
from tests.support import tiny_config

pytestmark = pytest.mark.slow

TWO_EPOCHS = {'train_cfg.max_epochs': 2}


def test_only_the_newest_and_the_best_checkpoints_stay(figures, tmp_path):
    (tmp_path / '.partial-abandoned.pth').touch()
    keep = {'default_hooks.checkpoint': {'save_best': 'acc/top1', 'max_keep_ckpts': 1}}
    Runner.from_cfg(tiny_config(figures, tmp_path, **TWO_EPOCHS, **keep)).train()
    best, newest = sorted(path.name for path in tmp_path.glob('*.pth'))
    assert best.startswith('best_acc_top1')
    assert newest == 'epoch_2.pth'


def test_resuming_survives_a_lost_pointer(figures, tmp_path):
    Runner.from_cfg(tiny_config(figures, tmp_path)).train()
    for pointer in (None, '', '/moved/away/epoch_1.pth'):
        (tmp_path / 'last_checkpoint').unlink(missing_ok=True)
        if pointer is not None:
            (tmp_path / 'last_checkpoint').write_text(pointer)
        runner = Runner.from_cfg(tiny_config(figures, tmp_path, resume=True, **TWO_EPOCHS))
        runner.load_or_resume()
        assert runner.epoch == 1


def test_resuming_nothing_starts_from_load_from(figures, tmp_path):
    start = Runner.from_cfg(tiny_config(figures, tmp_path / 'first')).train()
    options = {'load_from': str(tmp_path / 'first/epoch_1.pth'), 'optim_wrapper.optimizer.lr': 0}
    tiny_config(figures, tmp_path / 'second', **options).dump(tmp_path / 'config.py')
    cfg = Config.fromfile(tmp_path / 'config.py')
    cfg.update(resume=True, load_from=None)  # what --resume does
    model = Runner.from_cfg(cfg).train()
    assert torch.equal(model.cls_head.fc_cls.weight, start.cls_head.fc_cls.weight)


def test_resume_prefers_the_runs_own_checkpoint_to_a_load_from_option(figures, tmp_path, capsys):
    Runner.from_cfg(tiny_config(figures, tmp_path / 'first')).train()
    tiny_config(figures, tmp_path / 'second', **TWO_EPOCHS).dump(tmp_path / 'config.py')
    command = [
        str(tmp_path / 'config.py'),
        '--resume',
        '--cfg-options',
        f'load_from={tmp_path}/first/epoch_1.pth',
    ]
    launch('train', [*command, 'experiment_name=start'])
    assert 'resumed epoch' not in capsys.readouterr().out
    launch('train', [*command, 'experiment_name=again'])
    assert 'resumed epoch: 2' in capsys.readouterr().out


def test_a_longer_resumed_run_says_that_it_keeps_its_schedule(figures, tmp_path, capsys):
    Runner.from_cfg(tiny_config(figures, tmp_path)).train()
    for options, warns in (({}, False), (TWO_EPOCHS, True)):
        options = {'resume': True, 'experiment_name': f'warns_{warns}', **options}
        Runner.from_cfg(tiny_config(figures, tmp_path, **options)).train()
        assert ("the checkpoint's schedule" in capsys.readouterr().out) == warns
