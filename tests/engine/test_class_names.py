import pytest
from mmengine.runner import Runner

from msrf_mmaction.core.errors import InputError
from tests.support import tiny_config

pytestmark = pytest.mark.slow

NAMES = ('a b', 'c', 'd', 'e', 'f')
SWAPPED = ('a b', 'd', 'c', 'e', 'f')


def runner(figures, folder, names, **options):
    for subset in ('train', 'val', 'test'):
        options[f'{subset}_dataloader.dataset.metainfo'] = names and {'classes': names}
    return Runner.from_cfg(tiny_config(figures, folder, **options))


@pytest.fixture(scope='module')
def checkpoint(figures, tmp_path_factory):
    folder = tmp_path_factory.mktemp('named')
    runner(figures, folder, NAMES).train()
    return str(folder / 'epoch_1.pth')


@pytest.mark.parametrize('action', ['test', 'val', 'train'])
def test_other_numbers_are_neither_scored_nor_resumed(action, checkpoint, figures, tmp_path):
    other = runner(figures, tmp_path, SWAPPED, load_from=checkpoint, resume=action == 'train')
    with pytest.raises(InputError, match=r"Label 1 is 'd' in .*learnt it as 'c'.*a b, c, d, e, f"):
        getattr(other, action)()


@pytest.mark.parametrize('names', [('A_B', *NAMES[1:]), None])
def test_another_spelling_or_no_names_are_scored(names, checkpoint, figures, tmp_path):
    assert 'acc/top1' in runner(figures, tmp_path, names, load_from=checkpoint).test()


def test_other_classes_are_fine_tuned_and_then_scored(checkpoint, figures, tmp_path):
    other = runner(figures, tmp_path, SWAPPED, load_from=checkpoint)
    assert other.test_dataloader.dataset.metainfo['classes'] == SWAPPED  # built before the load
    other.train()
    assert 'acc/top1' in other.test()
