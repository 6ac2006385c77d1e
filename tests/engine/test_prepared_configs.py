from pathlib import Path

import pytest
from mmengine.config import Config

from msrf_mmaction.apis.prepare.config import ConfigOptions, ListFile, ready_config


@pytest.mark.parametrize(
    ('official', 'subsets', 'best'),
    [
        (None, 'train val', 'auto'),
        ('ucf101', 'train val', None),
        ('kinetics', 'train val test', 'auto'),
    ],
)
def test_a_best_checkpoint_is_not_chosen_on_an_official_test_list(official, subsets, best):
    sources = {name: ListFile(Path(f'{name}.txt'), Path('videos')) for name in subsets.split()}
    text = ready_config(official, ['jump', 'walk'], sources, [], ConfigOptions('full'))
    assert Config.fromstring(text, '.py').default_hooks.checkpoint.save_best == best
