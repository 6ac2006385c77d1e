from pathlib import Path

import numpy as np
import pytest
from mmengine.config import Config
from mmengine.dataset import Compose
from mmengine.fileio import BaseStorageBackend, FileClient

from msrf_mmaction.transforms import VideoDecode, VideoInit
from msrf_mmaction.video import VideoError
from tests.video.clips import FRAMES, GOP, Clip, distance, same, sequential

CONFIGS = Path(__file__).resolve().parents[2] / 'configs'


@pytest.fixture(scope='module')
def video(tmp_path_factory):
    return Clip().write(tmp_path_factory.mktemp('videos') / 'a.mp4')


def run(steps, video, **more):
    np.random.seed(0)
    return Compose(steps)(dict(filename=str(video), label=1, start_index=0, modality='RGB', **more))


@pytest.mark.parametrize('init', ['VideoInit', 'DecordInit'])
def test_results_equal_those_of_the_decord_pair(init, video):
    pytest.importorskip('decord')
    boxes = np.array([[0.1, 0.2, 0.5, 1.0]])
    sample = dict(type='SampleFrames', clip_len=8, frame_interval=5, num_clips=2)
    stock, ours = (
        run([dict(type=i), sample, dict(type=d)], video, gt_bboxes=boxes, proposals=boxes)
        for i, d in (('DecordInit', 'DecordDecode'), (init, 'VideoDecode'))
    )
    assert distance(ours.pop('imgs'), stock.pop('imgs')) < 1.5
    np.testing.assert_equal(ours, stock)


@pytest.mark.parametrize('config', ['msrf_k400.py', 'msrf_k400_decord.py'])
@pytest.mark.parametrize(('split', 'views'), [('train', 1), ('val', 1), ('test', 10)])
def test_configs_give_what_the_stock_steps_give(config, split, views, video):
    pytest.importorskip('decord')
    steps = Config.fromfile(CONFIGS / config)[f'{split}_dataloader'].dataset.pipeline
    assert steps[0].type == ('DecordInit' if 'decord' in config else 'VideoInit')
    stock = dict(VideoInit='DecordInit', VideoDecode='DecordDecode', FastColorJitter='ColorJitter')
    ours = run(steps, video)['inputs'].numpy()
    expected = run([dict(s, type=stock.get(s.type, s.type)) for s in steps], video)['inputs']
    assert ours.shape == (views, 3, 4, 224, 224)
    assert distance(ours, expected.numpy()) < 1.5


def test_a_file_backend_supplies_the_bytes(video):
    class Store(BaseStorageBackend):
        def __init__(self, folder):
            self.folder = Path(folder)

        def get(self, filepath):
            return (self.folder / filepath.removeprefix('store://')).read_bytes()

        def get_text(self, filepath):
            return self.get(filepath).decode()

    FileClient.register_backend('store', Store, force=True)
    init = VideoInit(io_backend='store', folder=str(video.parent))
    results = init(dict(filename='store://a.mp4'))
    results = VideoDecode()(dict(results, frame_inds=np.array([[50], [2]])))
    assert same(results['imgs'], [sequential(video)[i] for i in (50, 2)])
    with pytest.raises(VideoError, match=r'store://b\.mp4'):
        init(dict(filename='store://b.mp4'))


def test_efficient_mode_takes_keyframes(video):
    results = dict(VideoInit()(dict(filename=video)), frame_inds=np.array([30, 0, 11, 12]))
    imgs = VideoDecode(mode='efficient')(results)['imgs']
    assert same(imgs, [sequential(video)[i * GOP] for i in (2, 0, 0, 1)])


def test_a_missing_suffix_means_mp4(video):
    assert VideoInit()(dict(filename=video.with_suffix('')))['total_frames'] == FRAMES
