import shutil

import pytest
import torch
from mmengine.config import Config
from mmengine.runner import Runner

from msrf_mmaction.apis.publish import publish
from msrf_mmaction.apis.shipped_configs import CONFIGS
from msrf_mmaction.engine.runs.data_record import KEY
from msrf_mmaction.engine.runs.fingerprints import fingerprint
from tests.support import tiny_config

pytestmark = pytest.mark.slow


@pytest.fixture(scope='module')
def mixed(figures, tmp_path_factory):
    """Its test list has renamed copies of two training videos, and a new one under their name."""
    folder = shutil.copytree(figures, tmp_path_factory.mktemp('mixed') / 'data')
    trained, new = (
        [folder / 'videos' / line.split()[0] for line in (folder / name).read_text().splitlines()]
        for name in ('train.txt', 'test.txt')
    )
    for number in (0, 1):
        trained[number].rename(folder / f'videos/copy{number}.mp4')
    shutil.copy(new[0], trained[0])
    reused = trained[0].relative_to(folder / 'videos')
    (folder / 'train.txt').write_text(f'{new[1].relative_to(folder / "videos")} 1\n' * 2)
    (folder / 'test.txt').write_text(f'copy0.mp4 0\ncopy1.mp4 0\n{reused} 0\n')
    return folder


def score(data, folder, checkpoint):
    options = {'load_from': str(checkpoint), 'experiment_name': folder.name}
    return Runner.from_cfg(tiny_config(data, folder, **options)).test()


def test_a_clean_list_gets_no_warning(figures, finished, tmp_path, capsys):
    assert 'trained_on_videos' not in score(figures, tmp_path, finished / 'epoch_1.pth')
    assert 'was trained on' not in capsys.readouterr().out


@pytest.mark.parametrize('has_record', [True, False])
def test_training_videos_are_known_by_content(has_record, mixed, finished, tmp_path, capsys):
    content = torch.load(finished / 'epoch_1.pth')
    if not has_record:
        del content['meta'][KEY]
    torch.save(content, tmp_path / 'model.pth')
    assert score(mixed, tmp_path, tmp_path / 'model.pth')['trained_on_videos'] == 2
    assert 'trained on 2 of the 3 videos scored here' in capsys.readouterr().out


@pytest.mark.parametrize('start', ['load_from', 'model.backbone.pretrained'])
def test_fine_tuning_remembers_the_videos_of_its_start(start, mixed, finished, tmp_path):
    options = {start: str(finished / 'epoch_1.pth')}
    runner = Runner.from_cfg(tiny_config(mixed, tmp_path, **options))
    runner.train()
    assert runner.message_hub.get_scalar('val/trained_on_videos').current() == 2
    assert score(mixed, tmp_path, tmp_path / 'epoch_1.pth')['trained_on_videos'] == 2


def test_a_published_model_has_no_record_and_says_so(mixed, finished, tmp_path, capsys):
    published = publish(finished / 'epoch_1.pth', tmp_path / 'zoo').checkpoint
    assert KEY not in torch.load(published)['meta']
    assert b'.mp4' not in published.read_bytes()
    score(mixed, tmp_path, published)
    assert 'does not record which videos' in capsys.readouterr().out


def test_a_folder_of_frames_is_known_by_content(tmp_path):
    for name, last in (('clip', b'2'), ('copy', b'2'), ('other', b'3')):
        (tmp_path / name).mkdir()
        (tmp_path / name / 'img_1.jpg').write_bytes(b'1')
        (tmp_path / name / 'img_2.jpg').write_bytes(last)
    clip, copy, other = (fingerprint(str(tmp_path / name)) for name in ('clip', 'copy', 'other'))
    assert clip == copy != other


def test_no_shipped_config_chooses_a_checkpoint_on_its_test_list():
    for path in CONFIGS.rglob('*.py'):
        if '_base_' not in path.parts:
            assert Config.fromfile(path).default_hooks.checkpoint.get('save_best') is None, path
