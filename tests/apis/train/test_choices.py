import pytest
import torch
from mmengine.config import Config
from mmengine.registry import PARAM_SCHEDULERS

from msrf_mmaction.apis.train.choices import Choices, apply_choices, set_epochs
from msrf_mmaction.cli.main import main
from tests.support import tiny_config

WARM_UP_THEN_COSINE = [
    {'type': 'LinearLR', 'start_factor': 0.1, 'begin': 0, 'end': 20},
    {'type': 'CosineAnnealingLR', 'T_max': 80, 'begin': 20, 'end': 100},
]
STEPS = {'type': 'MultiStepLR', 'milestones': [50, 75]}


@pytest.mark.parametrize(
    ('schedule', 'rates'),
    [
        (STEPS, [1, 1, 0.1, 0.01]),
        (STEPS, [1]),
        (WARM_UP_THEN_COSINE, [1]),
        (WARM_UP_THEN_COSINE, [1, 1, 0.75, 0.25]),
        (WARM_UP_THEN_COSINE, [0.1, 1, 1, 0.962, 0.854, 0.691, 0.5, 0.309, 0.146, 0.038]),
    ],
)
def test_schedules_scale_with_the_epochs(schedule, rates):
    cfg = Config({'train_cfg': {'max_epochs': 100}, 'param_scheduler': schedule})
    set_epochs(cfg, len(rates), 1)
    optimizer, actual = torch.optim.SGD([torch.zeros(1)], lr=1), []
    phases = [PARAM_SCHEDULERS.build({**p, 'optimizer': optimizer}) for p in cfg.param_scheduler]
    for _ in range(cfg.train_cfg.max_epochs):
        actual.append(optimizer.param_groups[0]['lr'])
        for stepped in (optimizer, *phases):
            stepped.step()
    assert actual == pytest.approx(rates, abs=0.001)


def test_epochs_become_steps_in_an_iteration_based_config(figures, tmp_path):
    cfg = tiny_config(figures, tmp_path, launcher='none')
    cfg.train_cfg = {'type': 'IterBasedTrainLoop', 'max_iters': 100, 'val_interval': 25}
    cfg.param_scheduler = [{**STEPS, 'by_epoch': False}]
    apply_choices(cfg, ['train'], Choices(epochs=4, batch_size=2))
    assert (cfg.train_cfg.max_iters, cfg.train_cfg.val_interval) == (20, 5)
    assert cfg.param_scheduler[0].milestones == [10, 15]


@pytest.mark.parametrize(
    ('config', 'options', 'workers'),
    [
        ('msrf_demo', [], 6),
        ('own.py', [], 3),
        ('own.py', ['--workers=0'], 0),
        ('msrf_k400', [], 6),
        ('msrf_k400', ['--cfg-options', 'train_dataloader.num_workers=1'], 1),
    ],
)
def test_workers_follow_the_option_the_users_config_or_the_machine(
    tmp_path, monkeypatch, config, options, workers
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / 'own.py').write_text(
        'train_dataloader = dict(num_workers=3, persistent_workers=True)'
    )
    loaders, train = [], 'msrf_mmaction.apis.train'
    monkeypatch.setattr(f'{train}.choices.core_count', lambda: 6)
    monkeypatch.setattr(f'{train}.require_data', lambda *_: None)
    monkeypatch.setattr(f'{train}.run', lambda _, cfg, **__: loaders.append(cfg.train_dataloader))
    main(['train', config, *options])
    assert loaders[0].num_workers == workers
    assert workers or 'persistent_workers' not in loaders[0]


@pytest.mark.parametrize('option', ['--epochs=0', '--batch-size=0', '--workers=-1'])
def test_a_number_that_is_too_small_is_refused(option):
    with pytest.raises(SystemExit, match=f'{option.partition("=")[0]} must be at least'):
        main(['train', 'msrf_demo', option])
