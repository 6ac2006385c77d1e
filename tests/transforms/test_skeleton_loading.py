import shutil

import cv2
import numpy as np
import pytest
from mmaction.datasets import RawframeDataset
from mmengine.dataset import Compose, pseudo_collate
from torch.utils.data import DataLoader

from msrf_mmaction.core.errors import InputError
from msrf_mmaction.datasets import VideoListDataset
from msrf_mmaction.skeleton.files import read_pickle, write_skeletons
from msrf_mmaction.skeleton.pack import IN_MEMORY_BYTES
from msrf_mmaction.video import repack_video
from tests.skeleton.annotations import compressed, dense

SAMPLE = dict(type='SegmentSampleFrames', clip_len=30)  # more than there are, so some repeat
DECODE = [dict(type='VideoInit'), SAMPLE, dict(type='VideoDecode')]
LOAD = dict(type='LoadSkeleton')


def dataset(figures, skeletons, pipeline=(*DECODE, LOAD), ann_file='test.txt', **options):
    where = dict(data_root=str(figures), data_prefix=dict(video='videos'))
    return VideoListDataset(ann_file, list(pipeline), skeletons=skeletons, **where, **options)


def brightness_at_joints(results):
    grey = np.mean(results['imgs'], axis=-1)
    x, y = results['keypoint'][0].round().astype(int).T
    return grey[np.arange(len(grey)), y, x].mean() - grey.mean()


@pytest.mark.parametrize('reader', ['Video', 'Decord'])
def test_joints_are_those_of_the_decoded_frames(figures, reader):
    truth = {a['frame_dir']: a for a in read_pickle(figures / 'skeletons.pkl')['annotations']}
    pipeline = dict(type=f'{reader}Init'), SAMPLE, dict(type=f'{reader}Decode'), LOAD
    videos = dataset(figures, 'skeletons.pkl', pipeline)
    for results in map(videos.__getitem__, range(len(videos))):
        entry = truth[results['filename'].rpartition('/')[2].removesuffix('.mp4')]
        expected = entry['keypoint'][:, results['frame_inds']]
        np.testing.assert_array_equal(results['keypoint'], expected)
        assert brightness_at_joints(results) > 70


def test_a_smaller_copy_keeps_its_skeletons(figures, tmp_path):
    copy = tmp_path / 'kick_test_000.mp4'
    repack_video(figures / 'videos/kick' / copy.name, copy, short_side=48)
    pipeline = Compose([*DECODE, dict(LOAD, source=figures / 'skeletons.pkl')])
    results = pipeline(dict(filename=str(copy), start_index=0))
    assert results['img_shape'] == (48, 64)
    assert brightness_at_joints(results) > 50


@pytest.mark.parametrize(('line', 'with_offset'), [('a.1 12 0', False), ('a.1 4 6 0', True)])
def test_raw_frames_count_from_their_start_index(tmp_path, line, with_offset):
    (tmp_path / 'a.1').mkdir()
    for frame in range(12):
        cv2.imwrite(tmp_path / f'a.1/{frame + 1}.png', np.full((72, 96, 3), frame, np.uint8))
    (tmp_path / 'list.txt').write_text(line)
    write_skeletons(tmp_path / 'all.pkl', [dense('a.1', 12)])
    pipeline = [SAMPLE, dict(type='RawFrameDecode'), dict(LOAD, source=tmp_path / 'all.pkl')]
    options = dict(data_root=str(tmp_path), filename_tmpl='{}.png', with_offset=with_offset)
    results = RawframeDataset('list.txt', pipeline, **options)[0]
    assert results['keypoint'][0, :, 0, 0].tolist() == [img[0, 0, 0] + 1 for img in results['imgs']]


def test_entries_at_another_frame_rate_are_joined_by_time(figures, tmp_path):
    path = str(tmp_path / 'all.pkl')
    write_skeletons(path, [dense('raise_arms_test_000', 12)])
    results = dataset(figures, path, [*DECODE, dict(LOAD, frame_step=2)])[0]
    assert (results['keypoint'][0, :, 0, 0] - 1 == results['frame_inds'] // 2).all()
    write_skeletons(path, [compressed(range(0, 60, 2), 'raise_arms_test_000', 60)])
    results = dataset(figures, path)[0]
    seconds = (results['keypoint'][0, :, 0, 0] - 1) / 30
    np.testing.assert_allclose(seconds, results['frame_inds'] / 12, atol=1.01 / 30 + 1 / 60)


@pytest.mark.parametrize('test_mode', [False, True])
@pytest.mark.parametrize(
    ('annotation', 'fault'),
    [
        (dense('other'), 'has no skeletons'),
        (dense('raise_arms_test_000', 40), 'has 24 frames'),
        (dense('raise_arms_test_000', 24, img_shape=(96, 72)), 'rotated'),
    ],
)
def test_a_wrong_entry_stops_the_run(figures, tmp_path, annotation, fault, test_mode):
    write_skeletons(tmp_path / 'all.pkl', [annotation])
    videos = dataset(figures, str(tmp_path / 'all.pkl'), test_mode=test_mode, max_bad_share=0.9)
    with pytest.raises(InputError, match=rf'raise_arms_test_000\.mp4 .*{fault}'):
        videos[0]


def test_a_source_that_is_absent_stops_the_dataset_at_once(figures):
    for skeletons, fault in ((None, 'skeletons=FILE_OR_FOLDER'), ('no.pkl', r'no\.pkl: cannot')):
        with pytest.raises(InputError, match=fault):
            dataset(figures, skeletons)


def test_different_videos_never_share_an_entry(figures, tmp_path):
    for action in ('kick', 'crouch'):
        (tmp_path / 'videos' / action).mkdir(parents=True)
        shutil.copy(figures / 'videos/kick/kick_test_000.mp4', tmp_path / f'videos/{action}/a.mp4')
    (tmp_path / 'test.txt').write_text('kick/a.mp4 0\ncrouch/a.mp4 1\n')
    write_skeletons(tmp_path / 'all.pkl', [dense('a', 24)])
    assert len(dataset(tmp_path, 'all.pkl')) == 2  # one video under two labels
    shutil.copy(figures / 'videos/crouch/crouch_test_000.mp4', tmp_path / 'videos/crouch/a.mp4')
    with pytest.raises(InputError, match=r'kick/a\.mp4 and .*crouch/a\.mp4 would both get'):
        dataset(tmp_path, 'all.pkl')


@pytest.mark.parametrize('start_method', ['fork', 'spawn'])
@pytest.mark.slow
def test_workers_read_a_large_file_from_one_cache(figures, tmp_path, monkeypatch, start_method):
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path / 'cache'))
    ballast = dense('ballast', keypoint=np.zeros(IN_MEMORY_BYTES, np.uint8))
    annotations = [*read_pickle(figures / 'skeletons.pkl')['annotations'], ballast]
    write_skeletons(tmp_path / 'all.pkl', annotations)
    sample = dict(SAMPLE, clip_len=4, test_mode=True)
    pipeline = [DECODE[0], sample, DECODE[2], LOAD, dict(type='Resize', scale=(-1, 40))]
    videos = dataset(figures, str(tmp_path / 'all.pkl'), [*pipeline, dict(type='RenderSkeleton')])
    (packed,) = tmp_path.rglob('*.pack')
    written = packed.stat().st_mtime_ns
    loader = DataLoader(
        videos, 5, num_workers=1, collate_fn=pseudo_collate, multiprocessing_context=start_method
    )
    (batch,) = loader
    np.testing.assert_array_equal(batch['imgs'][0], [videos[i]['imgs'][0] for i in range(5)])
    assert packed.stat().st_mtime_ns == written


def test_real_skeletons_fit_their_clips(real_data):
    load = dict(LOAD, source=real_data / 'ucf101/skeletons.pkl')
    pipeline = Compose([DECODE[0], dict(SAMPLE, clip_len=2, test_mode=True), DECODE[2], load])
    videos = sorted(real_data.glob('ucf101/videos/*/*.avi'))[::12]
    samples = [pipeline(dict(filename=str(video), start_index=0)) for video in videos]
    assert np.mean([sample['keypoint_score'].any() for sample in samples]) > 0.8
