import io
import os
import pickle
import shutil
import signal
import sys
from pathlib import Path

import pytest
import torch
from torch.distributed.elastic.multiprocessing.api import _terminate_process_handler

from msrf_mmaction.apis.shipped_configs import STOCK
from msrf_mmaction.cli.main import main
from tests.support import ROOT, finish, free_port, run, start, tiny_config

STOCK_TOOLS = STOCK / 'tools'
FAKE_SRUN = """#!/usr/bin/env bash
echo "srun $*"
while [[ $1 == -* ]]; do shift; done
export SLURM_NTASKS=2 SLURM_NODELIST=here
SLURM_PROCID=1 SLURM_LOCALID=1 "$@" &
SLURM_PROCID=0 SLURM_LOCALID=0 "$@" && wait $!
"""


@pytest.fixture
def config(figures, tmp_path):
    def write(*hooks, **options):
        cfg = tiny_config(figures, tmp_path, **{'train_cfg.max_epochs': 2, **options})
        cfg.custom_hooks = [{'type': hook} for hook in hooks]
        if hooks:
            cfg.custom_imports.imports.append('tests.apis.train.probes')
        cfg.dump(tmp_path / 'my config.py')
        return tmp_path / 'my config.py'

    return write


def assert_ranks_agree(work_dir):
    first, second = (torch.load(work_dir / f'rank{rank}.pt') for rank in (0, 1))
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    assert (first['backbone.layer1.0.conv2.conv.scale_weights'] != 1).any()


@pytest.mark.slow
def test_two_processes_train_with_amp_and_sync_norm_then_test(config, tmp_path):
    path = config(
        'SaveEachRank', 'CompareSyncNorm', sync_bn='torch', **{'train_dataloader.num_workers': 1}
    )
    output = run('tools/dist_train.sh', path, 2, '--amp')
    assert output.count('SyncBN agrees') == 2
    assert 'Epoch(val) [2]' in output
    assert 'strides do not match' not in output
    assert_ranks_agree(tmp_path)
    run(ROOT / 'tools/dist_test.sh', path, 'epoch_2.pth', 2, '--dump', 'scores.pkl', cwd=tmp_path)
    scores = pickle.loads((tmp_path / 'scores.pkl').read_bytes())
    assert [int(video['gt_label']) for video in scores] == [0, 1, 2, 3, 4]


@pytest.mark.slow
@pytest.mark.exhaustive
def test_two_nodes_on_loopback(config, tmp_path):
    sharded = {'type': 'ZeroRedundancyOptimizer', 'optimizer_type': 'AdamW'}
    options = {'optim_wrapper.optimizer': sharded, 'default_hooks.checkpoint.save_optimizer': False}
    path, cluster = (
        config('SaveEachRank', **options),
        {'NNODES': '2', 'PORT': free_port(), 'MASTER_ADDR': '127.0.0.1'},
    )
    nodes = [
        start('tools/dist_train.sh', path, 1, NODE_RANK=rank, OMP_NUM_THREADS='1', **cluster)
        for rank in '10'
    ]
    for node in nodes:
        finish(node)
    assert_ranks_agree(tmp_path)


@pytest.mark.slow
def test_a_run_killed_while_saving_resumes_from_the_last_whole_checkpoint(config, tmp_path, capsys):
    run(sys.executable, 'tools/train.py', config('DieWhileSaving'), succeeds=False)
    assert [path.name for path in tmp_path.glob('epoch_*')] == ['epoch_1.pth']
    assert list(tmp_path.glob('.partial-*'))
    main(['train', '--resume', '--', str(config(experiment_name='after a kill'))])
    assert 'going on after epoch 1' in capsys.readouterr().out
    assert [path.name for path in tmp_path.glob('*.pth')] == ['epoch_2.pth']


@pytest.mark.slow
def test_no_rank_or_data_worker_outlives_a_killed_launcher(config):
    path = config('WaitInTraining', **{'train_dataloader.num_workers': 1})
    launcher = start('tools/dist_train.sh', path, 1)
    assert any('waiting in training' in line for line in launcher.stdout)
    launcher.kill()
    # They all share the pipe, so it ends only when the last of them has.
    assert 'still training' not in finish(launcher, succeeds=False)


def test_ctrl_c_under_torchrun_is_a_keyboard_interrupt(config, monkeypatch):
    def interrupted_torchrun(arguments):
        signal.signal(signal.SIGINT, _terminate_process_handler)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr('torch.distributed.run.main', interrupted_torchrun)
    path, before = config(), (signal.getsignal(signal.SIGINT), dict(os.environ))
    with pytest.raises(KeyboardInterrupt):
        main(['train', str(path), '--processes=1'])
    assert (signal.getsignal(signal.SIGINT), os.environ) == before


@pytest.mark.slow
@pytest.mark.exhaustive
def test_slurm(config, tmp_path):
    for name, script in (('srun', FAKE_SRUN), ('scontrol', '#!/bin/sh\necho 127.0.0.1')):
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    variables = {
        'PATH': f'{tmp_path}:{os.environ["PATH"]}',
        'GPUS': '2',
        'SRUN_ARGS': '--qos=a --time=5',
        'OMP_NUM_THREADS': '1',
    }
    output = run('tools/slurm_train.sh', 'short', 'job', config('SaveEachRank'), **variables)
    wanted = {'--partition=short', '--job-name=job', '--ntasks=2', '--gres=gpu:2', '--time=5'}
    assert wanted <= set(output.splitlines()[0].split())
    assert_ranks_agree(tmp_path)


@pytest.mark.slow
def test_stock_scripts_drive_our_configs(config, tmp_path):
    path = f'{Path(sys.executable).parent}:{os.environ["PATH"]}'
    config().rename(tmp_path / 'plain.py')  # the stock launcher splits arguments at spaces
    run('bash', STOCK_TOOLS / 'dist_train.sh', tmp_path / 'plain.py', 2, PATH=path)
    assert (tmp_path / 'epoch_2.pth').exists()


def test_missing_data_gives_one_message(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit) as stop:
        main(['train', 'msrf_k400', '--processes=2'])
    output = str(stop.value)
    assert output.startswith('msrf: The data is not there')
    assert output.count('data/kinetics400/videos_train') == 1
    assert '--cfg-options' in output
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ('option', 'message'), [('--show-dir=x', 'msrf explain'), ('--dump=x.json', 'must be a pkl')]
)
def test_an_option_that_the_stock_tool_would_assert_on_gives_a_message(option, message):
    with pytest.raises(SystemExit, match=message):
        main(['test', 'msrf_k400', 'any.pth', option])


def test_a_missing_config_or_checkpoint_is_named(config):
    with pytest.raises(SystemExit, match=r'nothing is not a file.*msrf_k400'):
        main(['train', 'nothing'])
    with pytest.raises(SystemExit, match=r'absent\.pth does not exist'):
        main(['test', str(config()), 'absent.pth'])
    with pytest.raises(SystemExit, match=r'absent\.pth does not exist.*load_from'):
        main(['train', str(config(load_from='absent.pth'))])


@pytest.mark.slow
def test_a_stock_config_by_name_makes_weights_that_start_its_swapped_self(
    figures, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    name = 'slowonly_r50_8xb16-4x16x1-256e_kinetics400-rgb'
    loader = ['batch_size=2', 'num_workers=0', 'persistent_workers=False', 'dataset.indices=2']
    loader += [
        f'dataset.ann_file={figures}/train.txt',
        f'dataset.data_prefix.video={figures}/videos',
    ]
    options = [f'train_dataloader.{option}' for option in loader]
    options += ['model.backbone.base_channels=8', 'model.cls_head.in_channels=256']
    options += ['train_cfg.max_epochs=1', 'default_hooks.checkpoint.save_best=None']
    options += ['val_dataloader.num_workers=0']  # ignored with --no-validate
    main(['train', '--work-dir', name, name, '--no-validate', '--cfg-options', *options])
    options += [f'load_from={name}/epoch_1.pth', 'model.backbone.type=MSRFP3DResNet']
    options += ['model.cls_head.num_classes=5', 'optim_wrapper.optimizer.lr=0']
    main(['train', name, '--work-dir=ours', '--no-validate', '--cfg-options', *options])
    stock, ours = (torch.load(f'{folder}/epoch_1.pth')['state_dict'] for folder in (name, 'ours'))
    layer = 'backbone.layer1.0.conv2.conv'
    assert torch.equal(ours[f'{layer}.weight'], stock[f'{layer}.weight'])
    assert ours[f'{layer}.scale_weights'].T.tolist() == [[1, 0, 0]] * 8


@pytest.mark.slow
def test_a_name_that_the_terminal_cannot_show_is_escaped(figures, tmp_path, monkeypatch):
    shutil.copytree(figures / 'videos/kick', tmp_path / 'videos/caf\u00e9')
    shutil.copytree(figures / 'videos/crouch', tmp_path / 'videos/crouch')
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, 'argv', ['msrf', 'prepare', 'videos', '--workers=1'])
    monkeypatch.setattr(sys, 'stdout', io.TextIOWrapper(io.BytesIO(), 'ascii', write_through=True))
    monkeypatch.setattr('gc.freeze', lambda: None)  # this process goes on
    main()
    assert rb'caf\xe9, crouch' in sys.stdout.buffer.getvalue()
