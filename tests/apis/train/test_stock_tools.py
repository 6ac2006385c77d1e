"""MMAction2's own scripts, on a config with our dataset, sampler and network."""

import runpy
import sys
from pathlib import Path

import av
import mmengine
import pytest
import torch
from mmaction.apis import inference_recognizer, init_recognizer
from mmengine.runner import Runner

from msrf_mmaction.apis.shipped_configs import STOCK
from msrf_mmaction.video import VideoError, VideoReader
from tests.support import randomised, tiny_config

pytestmark = pytest.mark.slow


@pytest.fixture(scope='module')
def trained(figures, tmp_path_factory):
    """A config as `msrf prepare` writes it, with a frozen backbone, and weights for it."""
    folder = tmp_path_factory.mktemp('trained')
    cfg = tiny_config(figures, folder, **{'model.backbone.frozen_stages': 1})
    cfg.pop('test_pipeline')
    dataset = cfg.test_dataloader.dataset
    del dataset.data_root
    dataset.update(
        ann_file=str(figures / 'test.txt'), data_prefix={'video': str(figures / 'videos')}
    )
    cfg.dump(folder / 'config.py')
    torch.save(randomised(Runner.from_cfg(cfg).model).state_dict(), folder / 'weights.pth')
    return str(folder / 'config.py'), str(folder / 'weights.pth')


@pytest.fixture
def video(figures):
    return figures / 'videos' / (figures / 'test.txt').read_text().split()[0]


@pytest.fixture
def tool(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv('LOCAL_RANK', '0')  # the scripts would leave it set

    def run(name, *arguments):
        script = str(next((STOCK / 'tools').rglob(f'{name}.py')))
        monkeypatch.setattr(sys, 'argv', [script, *map(str, arguments)])
        runpy.run_path(script, run_name='__main__')

    return run


def frames_in(path):
    with av.open(path) as container:
        return [frame.to_ndarray(format='rgb24') for frame in container.decode(video=0)]


def test_extracted_features_are_what_the_head_classifies(tool, trained, video, figures):
    tool('clip_feature_extraction', *trained, 'out', '--multi-view')
    features = mmengine.load(f'out/{video.relative_to(figures / "videos")}.pkl')
    model = init_recognizer(*trained, device='cpu')
    scores = inference_recognizer(model, str(video)).pred_score
    torch.testing.assert_close(model.cls_head.fc_cls(features).softmax(1).mean(0), scores)
    assert features.untyped_storage().nbytes() == features.nbytes


def test_features_of_long_videos_in_another_folder(tool, trained, video):
    Path('long.mp4').write_bytes(video.read_bytes())
    Path('list.txt').write_text('long.mp4')
    where = '--video-list', 'list.txt', '--video-root', Path.cwd()
    how = '--long-video-mode', '--clip-interval', 4, '--frame-interval', 1
    tool('clip_feature_extraction', *trained, 'out', *where, *how)
    assert len(mmengine.load('out/long.mp4.pkl')) == len(range(2, len(VideoReader(video)), 4))


def test_no_video_gets_the_features_of_another(tool, trained, video):
    Path('list.txt').write_text(f'absent.mp4\n{video.name}')
    where = '--video-list', 'list.txt', '--video-root', video.parent
    lenient = '--cfg-options', 'test_dataloader.dataset.max_bad_share=0.5'
    with pytest.raises(VideoError, match=r'absent\.mp4'):
        tool('clip_feature_extraction', *trained, 'out', *where, *lenient)


def test_browsing_shows_the_sampled_frames(tool, trained):
    tool('browse_dataset', trained[0], 'out', '--show-number', 1)
    (written,) = Path('out').rglob('*.mp4')
    sampler = mmengine.Config.fromfile(trained[0]).train_dataloader.dataset.pipeline[1]
    assert len(frames_in(written)) == sampler.clip_len


def test_gradcam_at_a_frozen_layer(tool, trained, video):
    layer = '--target-layer-name', 'backbone/layer1/0/relu'
    tool('vis_cam', *trained, video, *layer, '--device', 'cpu', '--out-filename', 'cam.mp4')
    assert frames_in('cam.mp4')[0].std() > 10


def test_checking_videos_lists_the_bad_one(tool, trained, video):
    Path('list.txt').write_text(f'{video} 0\n/absent.mp4 0')
    listed = f'test_dataloader.dataset.ann_file={Path.cwd()}/list.txt'
    options = '--split', 'test', '--decoder', 'pyav', '--nproc', 1, '--cfg-options', listed
    tool('check_videos', trained[0], *options)
    assert Path('invalid-video.txt').read_text() == '/absent.mp4\n'
