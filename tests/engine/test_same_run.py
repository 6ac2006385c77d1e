import copy
import shutil

import pytest
import torch
from mmengine.hooks import Hook
from mmengine.runner import Runner

from msrf_mmaction.core.errors import InputError
from msrf_mmaction.engine.runs.data_record import KEY
from tests.support import tiny_config

pytestmark = pytest.mark.slow

LONGER = {'train_cfg.max_epochs': 2}
BEST = {'default_hooks.checkpoint.save_best': 'acc/top1'}


class StopInValidation(Hook):
    def before_val(self, runner):
        raise KeyboardInterrupt


def train(figures, folder, *, stopped=False, **options):
    runner = Runner.from_cfg(tiny_config(figures, folder, **copy.deepcopy(options)))
    if stopped:
        runner.register_hook(StopInValidation())
        with pytest.raises(KeyboardInterrupt):
            runner.train()
    else:
        runner.train()
    return runner


def files(folder):
    return {path.name: path.read_bytes() for path in folder.glob('*.p*')}


def without_record(checkpoint):
    content = torch.load(checkpoint)
    del content['meta'][KEY]
    torch.save(content, checkpoint)


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / 'run')


@pytest.mark.parametrize(
    ('options', 'message'),
    [
        ({'train_dataloader.dataset.ann_file': 'test.txt'}, '10 of its 10 training .* 5 are new'),
        ({'val_dataloader.dataset.indices': 3, **LONGER}, '2 of its 5 validation videos'),
        ({'model.cls_head.dropout_ratio': 0.5}, 'dropout_ratio was 0, and is now 0.5'),
        ({'optim_wrapper.optimizer.lr': 0.1, **LONGER}, 'lr was 0.005, and is now 0.1'),
        ({'optim_wrapper.paramwise_cfg': {'norm_decay_mult': 0}}, 'another model or optimiser'),
        ({'train_dataloader.batch_size': 5, **LONGER}, 'batch_size was 10, and is now 5'),
        ({'randomness.seed': 1}, 'seed was 0, and is now 1'),
    ],
)
def test_another_run_is_refused_and_keeps_its_files(options, message, figures, folder):
    before = files(folder)
    with pytest.raises(InputError, match=message):
        train(figures, folder, resume=True, **options)
    assert files(folder) == before


@pytest.mark.parametrize('has_record', [True, False])
def test_moved_data_resumes_unless_it_is_relabelled(has_record, figures, folder, tmp_path):
    if not has_record:
        without_record(folder / 'epoch_1.pth')
    moved = shutil.copytree(figures, tmp_path / 'moved')
    lines = (moved / 'train.txt').read_text().splitlines()
    (moved / 'other.txt').write_text('\n'.join([*lines[:-1], lines[-1][:-1] + '0']))
    options = {'resume': True, **LONGER}
    with pytest.raises(InputError, match='1 of its 10 training videos'):
        train(moved, folder, **options, **{'train_dataloader.dataset.ann_file': 'other.txt'})
    assert train(moved, folder, **options).epoch == 2


def test_a_missing_checkpoint_is_named(figures, folder):
    with pytest.raises(InputError, match=r'epoch_7\.pth does not exist'):
        train(figures, folder, resume=True, load_from=str(folder / 'epoch_7.pth'))


def test_a_run_without_a_single_batch_saves_no_model(figures, tmp_path):
    loader = {'train_dataloader.batch_size': 11, 'train_dataloader.drop_last': True}
    with pytest.raises(InputError, match='nothing would be trained'):
        train(figures, tmp_path, **loader)
    assert not list(tmp_path.glob('*.pth'))


def test_a_finished_run_says_that_nothing_is_left(figures, folder, capsys):
    train(figures, folder, resume=True, experiment_name='nothing left')
    output = capsys.readouterr().out
    assert 'Nothing is left to train' in output
    assert f'The model to use is {folder}/epoch_1.pth' in output


def test_an_unfinished_run_may_change_its_batch_size(figures, tmp_path, capsys):
    train(figures, tmp_path, stopped=True, **LONGER)
    smaller = {'train_dataloader.batch_size': 5, 'experiment_name': 'smaller batch'}
    assert train(figures, tmp_path, resume=True, **LONGER, **smaller).epoch == 2
    assert 'batch_size was 10, and is now 5' in capsys.readouterr().out
    with pytest.raises(InputError, match='has reached epoch 2'):
        train(figures, tmp_path, resume=True, **smaller)


@pytest.mark.parametrize('unit', ['epoch', 'iter'])
def test_a_run_killed_in_its_last_validation_still_gets_a_best_checkpoint(unit, figures, tmp_path):
    options = dict(BEST)
    if unit == 'iter':
        options['train_cfg'] = {'_delete_': True, 'type': 'IterBasedTrainLoop', 'max_iters': 1}
        options['default_hooks.checkpoint.by_epoch'] = False
    train(figures, tmp_path, stopped=True, **options)
    assert not list(tmp_path.glob('best_*'))
    train(figures, tmp_path, resume=True, **options)
    best, last = (tmp_path / f'{start}{unit}_1.pth' for start in ('best_acc_top1_', ''))
    torch.testing.assert_close(torch.load(best)['state_dict'], torch.load(last)['state_dict'])


def test_resuming_from_elsewhere_moves_the_folders_own_run_aside(figures, finished, tmp_path):
    train(figures, tmp_path, **LONGER, **BEST, **{'default_hooks.checkpoint.max_keep_ckpts': 2})
    options = {'resume': True, 'load_from': str(finished / 'epoch_1.pth'), **BEST}
    earlier = {name: data for name, data in files(tmp_path).items() if name.endswith('.pth')}
    train(figures, tmp_path, **options)  # it has nothing to train, so it moves nothing
    assert earlier.items() <= files(tmp_path).items()
    train(figures, tmp_path, **options, **LONGER)
    [aside] = tmp_path.glob('before_*')
    assert files(aside) == earlier
    assert len(list(tmp_path.glob('best_*'))) == 1
    assert (tmp_path / 'epoch_2.pth').exists()
