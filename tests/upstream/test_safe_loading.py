import os
import pickle
import tarfile
import zipfile

import numpy as np
import pytest
import torch
from mmaction.apis.inferencers import ActionRecogInferencer
from mmengine.config import ConfigDict
from mmengine.logging import HistoryBuffer
from mmengine.registry import PARAM_SCHEDULERS
from mmengine.runner import CheckpointLoader, Runner

from msrf_mmaction.core.errors import InputError
from tests.support import tiny_config


class Calls:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


@pytest.mark.parametrize('by_url', [False, True])
@pytest.mark.parametrize('torch_is_told_to_trust', [False, True])
def test_no_checkpoint_runs_code(
    by_url, torch_is_told_to_trust, tmp_path, url_of_tmp_path, monkeypatch
):
    if torch_is_told_to_trust:
        monkeypatch.setenv('TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD', '1')
    environment = dict(os.environ)
    folder = url_of_tmp_path if by_url else tmp_path
    torch.save({'weight': torch.ones(1)}, tmp_path / 'good.pth')
    torch.save({'weight': Calls(os.mkdir, str(tmp_path / 'ran'))}, tmp_path / 'bad.pth')
    assert CheckpointLoader.load_checkpoint(f'{folder}/good.pth')['weight'] == 1
    with pytest.raises(InputError, match=r'bad\.pth was not loaded'):
        CheckpointLoader.load_checkpoint(f'{folder}/bad.pth')
    assert not (tmp_path / 'ran').exists()
    assert os.environ == environment


def test_a_loader_cannot_turn_safe_loading_off(tmp_path, monkeypatch):
    def load_trusting(path, map_location):
        return torch.load(path, weights_only=False)

    monkeypatch.setattr(CheckpointLoader, '_schemes', {'': load_trusting})
    torch.save({'weight': Calls(os.mkdir, str(tmp_path / 'ran'))}, tmp_path / 'bad.pth')
    with pytest.raises(InputError, match='could run code'):
        CheckpointLoader.load_checkpoint(tmp_path / 'bad.pth')
    assert not (tmp_path / 'ran').exists()


def test_getattr_reaches_only_the_log_statistics(tmp_path):
    torch.save({'step': Calls(getattr, HistoryBuffer, '__init__')}, tmp_path / 'bad.pth')
    with pytest.raises(InputError, match='__init__'):
        CheckpointLoader.load_checkpoint(tmp_path / 'bad.pth')


@pytest.mark.slow
def test_a_config_inside_a_checkpoint_is_never_run(figures, tmp_path):
    Runner.from_cfg(tiny_config(figures, tmp_path)).train()
    path = str(tmp_path / 'epoch_1.pth')
    checkpoint = torch.load(path)
    code = f'open({str(tmp_path / "ran")!r}, "w").close()'
    checkpoint['meta'].update(config=code, cfg=code)
    checkpoint['message_hub']['runtime_info']['cfg'] = code
    torch.save(checkpoint, path)
    Runner.from_cfg(tiny_config(figures, tmp_path, resume=True)).train()
    with pytest.raises(InputError, match='never run'):
        ActionRecogInferencer(None, weights=path, device='cpu')
    assert not (tmp_path / 'ran').exists()


@pytest.mark.parametrize('core', [b'numpy.core', b'numpy._core'])
def test_what_mmengine_stores_loads_from_both_numpy_eras(core, tmp_path):
    content = {
        'log': HistoryBuffer([0.5, 1.5], [1, 1]),
        'best': np.float64(0.7),
        'meta': {'dataset_meta': ConfigDict(classes=['a'], more={'b': 1})},
    }
    torch.save(content, tmp_path / 'new.pth')
    with (
        zipfile.ZipFile(tmp_path / 'new.pth') as new,
        zipfile.ZipFile(tmp_path / 'old.pth', 'w') as old,
    ):
        for name in new.namelist():
            old.writestr(name, new.read(name).replace(b'numpy._core', core))
    loaded = CheckpointLoader.load_checkpoint(tmp_path / 'old.pth')
    assert (loaded['log'].mean(), loaded['best']) == (1, 0.7)
    assert loaded['meta']['dataset_meta'] == {'classes': ['a'], 'more': {'b': 1}}


@pytest.mark.parametrize(
    'content',
    [b'', b'<html>Not found</html>', b'hello', b'PK\x03\x04 cut short', pickle.dumps([1])],
)
@pytest.mark.parametrize('suffix', ['.pth', '.safetensors'])
def test_a_damaged_file_is_named(content, suffix, tmp_path):
    (tmp_path / f'broken{suffix}').write_bytes(content)
    with pytest.raises(InputError, match=f'broken{suffix}.*damaged'):
        CheckpointLoader.load_checkpoint(tmp_path / f'broken{suffix}')


@pytest.mark.parametrize(
    'scheduler',
    [
        {'type': 'OneCycleLR', 'eta_max': 0.1, 'total_steps': 9},
        {'type': 'OneCycleLR', 'eta_max': 0.1, 'total_steps': 9, 'anneal_strategy': 'linear'},
        {'type': 'MultiStepLR', 'milestones': [2]},
        {'type': 'CosineRestartLR', 'periods': [3], 'eta_min': 0},
        {'type': 'ReduceOnPlateauLR'},
        *({'type': name, 'end': 9} for name in ('CosineAnnealingLR', 'LinearLR', 'PolyLR')),
    ],
)
def test_every_kind_of_schedule_loads(scheduler, tmp_path):
    optimizer = torch.optim.AdamW([torch.ones(1, requires_grad=True)])
    state = PARAM_SCHEDULERS.build({**scheduler, 'optimizer': optimizer}).state_dict()
    torch.save({'param_schedulers': [state]}, tmp_path / 'run.pth')
    assert CheckpointLoader.load_checkpoint(tmp_path / 'run.pth') == {'param_schedulers': [state]}


def test_a_mistyped_name_and_a_tar_file_get_their_own_advice(tmp_path):
    with pytest.raises(InputError, match='no published weights have that name'):
        CheckpointLoader.load_checkpoint('torchvision://resnet5o')
    with tarfile.open(tmp_path / 'old.pth', 'w') as archive:
        archive.addfile(tarfile.TarInfo('storages'))
    with pytest.raises(InputError, match='torchvision://resnet50'):
        CheckpointLoader.load_checkpoint(tmp_path / 'old.pth')
