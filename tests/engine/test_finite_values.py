import math

import pytest
import torch
from mmengine.runner import Runner

from msrf_mmaction.core.errors import InputError
from msrf_mmaction.engine import finite_values
from tests.support import tiny_config

pytestmark = pytest.mark.slow

KEEP_ONE = {'train_cfg.max_epochs': 3, 'default_hooks.checkpoint.max_keep_ckpts': 1}


def spoil(runner, steps, *, loss=math.nan):
    """Multiply the loss of those steps, which count from 1."""
    parse = runner.model.parse_losses

    def parse_spoiled(losses):
        factor = loss if runner.iter + 1 in steps else 1
        return parse({**losses, 'loss_cls': losses['loss_cls'] * factor})

    runner.model.parse_losses = parse_spoiled
    return runner


def sound_checkpoints(folder):
    paths = sorted(folder.glob('*.pth'))
    for path in paths:
        assert all(values.isfinite().all() for values in torch.load(path)['state_dict'].values())
    return [path.name for path in paths]


@pytest.mark.parametrize('by_epoch', [True, False])
def test_a_nan_loss_stops_the_run_and_the_last_sound_checkpoint_stays(by_epoch, figures, tmp_path):
    cfg = tiny_config(figures, tmp_path, **KEEP_ONE)
    cfg.default_hooks.checkpoint.update(by_epoch=by_epoch, interval=1)
    name = 'epoch_1.pth' if by_epoch else 'iter_1.pth'
    with pytest.raises(
        InputError, match=f'loss was nan at step 2.*last good checkpoint is .*{name}'
    ):
        spoil(Runner.from_cfg(cfg), [2]).train()
    assert sound_checkpoints(tmp_path) == [name]


def test_finite_weights_that_overflow_do_not_replace_the_sound_checkpoint(figures, tmp_path):
    runner = Runner.from_cfg(tiny_config(figures, tmp_path, **KEEP_ONE))

    def overflow(layer, inputs, scores):
        return scores * math.inf if runner.epoch == 2 and not layer.training else scores

    runner.model.cls_head.fc_cls.register_forward_hook(overflow)
    with pytest.raises(InputError, match=r'diverged: the scores.*checkpoint is .*epoch_1\.pth'):
        runner.train()
    assert sound_checkpoints(tmp_path) == ['epoch_1.pth']
    assert (tmp_path / 'last_checkpoint').read_text() == str(tmp_path / 'epoch_1.pth')


def test_a_long_epoch_stops_soon(figures, tmp_path, monkeypatch):
    monkeypatch.setattr(finite_values, 'STEPS_BETWEEN_CHECKS', 2)
    cfg = tiny_config(figures, tmp_path, **{'train_dataloader.batch_size': 2})
    runner = spoil(Runner.from_cfg(cfg), [1], loss=math.inf)
    with pytest.raises(InputError, match='loss was inf at step 1'):
        runner.train()
    assert runner.iter == 1


def test_weights_that_the_last_step_spoils_are_not_saved(figures, tmp_path):
    runner = Runner.from_cfg(tiny_config(figures, tmp_path))
    runner.model.cls_head.fc_cls.bias.register_hook(lambda gradient: gradient * math.nan)
    with pytest.raises(InputError, match=r'fc_cls\.bias holds NaN'):
        runner.train()
    assert sound_checkpoints(tmp_path) == []


def test_a_loss_scaler_may_skip_a_few_steps_but_not_all(figures, tmp_path, monkeypatch):
    monkeypatch.setattr(finite_values, 'MAX_SKIPPED_STEPS', 2)

    def train(spoiled_steps):
        options = {'optim_wrapper.type': 'AmpOptimWrapper', 'train_dataloader.batch_size': 2}
        runner = Runner.from_cfg(tiny_config(figures, tmp_path, **options))
        runner.optim_wrapper = runner.build_optim_wrapper(runner.optim_wrapper)
        runner.optim_wrapper.loss_scaler = torch.amp.GradScaler('cpu')
        spoil(runner, spoiled_steps, loss=math.inf).train()

    train([1, 2, 4, 5])
    assert sound_checkpoints(tmp_path) == ['epoch_1.pth']
    with pytest.raises(InputError, match='at step 4'):
        train([2, 3, 4])


@pytest.mark.parametrize('loop', ['val', 'test'])
def test_nan_scores_are_never_an_accuracy(loop, figures, tmp_path):
    runner = Runner.from_cfg(tiny_config(figures, tmp_path))
    runner.model.cls_head.fc_cls.bias.data[0] = math.nan
    with pytest.raises(InputError, match=r'scores for .*\.mp4 are NaN'):
        getattr(runner, loop)()
    assert not any('acc/top1' in log.read_text() for log in tmp_path.rglob('*.log'))
