"""Hooks that the launched processes load, to show what happens inside them."""

import os
import signal
import time

import torch
import torch.distributed as dist
from mmengine.fileio import LocalBackend
from mmengine.hooks import Hook
from mmengine.registry import HOOKS

from msrf_mmaction.models import MSRFP3DResNet
from tests.support import NARROW, randomised, relative_error


@HOOKS.register_module()
class SaveEachRank(Hook):
    def after_train(self, runner):
        torch.save(runner.model.module.state_dict(), f'{runner.work_dir}/rank{runner.rank}.pt')


@HOOKS.register_module()
class DieWhileSaving(Hook):
    def before_train_epoch(self, runner):
        def write_half(backend, content, path):
            with open(path, 'wb') as file:
                file.write(content[: len(content) // 2])
            os.kill(os.getpid(), signal.SIGKILL)

        if runner.epoch == 1:
            LocalBackend.put = write_half


@HOOKS.register_module()
class WaitInTraining(Hook):
    def after_train_iter(self, runner, **batch):
        print('waiting in training', flush=True)
        time.sleep(300)
        print('still training', flush=True)


@HOOKS.register_module()
class CompareSyncNorm(Hook):
    """Two ranks with unequal shares of a batch must compute what one does with all of it."""

    def before_train(self, runner):
        torch.manual_seed(0)
        whole = randomised(MSRFP3DResNet(fast=False, **NARROW)).double()
        synced = MSRFP3DResNet(norm_cfg={'type': 'SyncBN'}, **NARROW)
        synced.load_state_dict(whole.state_dict())
        clips, share = torch.randn(3, 3, 4, 33, 33), [slice(0, 1), slice(1, 3)][runner.rank]
        expected, actual = whole(clips.double()), synced(clips[share])
        expected.square().sum().backward()
        actual.square().sum().backward()
        dist.all_reduce(synced.conv1.conv.weight.grad)
        assert relative_error(actual, expected[share]) < 1e-4
        assert relative_error(synced.conv1.conv.weight.grad, whole.conv1.conv.weight.grad) < 1e-3
        assert relative_error(synced.conv1.bn.running_var, whole.conv1.bn.running_var) < 1e-5
        print('SyncBN agrees')
