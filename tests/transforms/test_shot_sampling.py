import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mmengine.dataset import Compose
from mmengine.fileio import FileClient, HardDiskBackend

from msrf_mmaction.core.errors import InputError
from msrf_mmaction.shots import Shots
from msrf_mmaction.shots.sampling import main_shot
from msrf_mmaction.transforms import ShotEntropySampleFrames as Sampler
from msrf_mmaction.video import VideoError, VideoReader
from msrf_mmaction.video.writer import write_video
from tests.shots.scenes import scene, scenes, shots_in


def made_up(lengths, entropy):
    edges = np.cumsum([0, *lengths])
    return Shots(edges, np.array(entropy, float), np.random.default_rng(0).random(edges[-1]) ** 8)


videos = st.lists(st.tuples(st.integers(1, 300), st.integers(0, 8)), min_size=1, max_size=6).map(
    lambda shots: made_up(*zip(*shots, strict=True))
)


@given(videos, st.integers(1, 40), st.integers(1, 4), st.booleans(), st.booleans())
def test_range_order_and_count(shots, clip_len, num_clips, test_mode, by_motion):
    weighting = 'motion' if by_motion else 'entropy'
    sampler = Sampler(clip_len, num_clips=num_clips, test_mode=test_mode, weighting=weighting)
    frames = sampler.sample(shots)
    assert frames.shape == (num_clips, clip_len)
    assert 0 <= frames.min() <= frames.max() < shots.total_frames
    enough = shots.total_frames if by_motion else len(sampler.reconstruct(shots))
    assert (np.diff(frames) >= (enough >= clip_len)).all()
    assert (np.diff(frames, axis=0) >= 0).all()


@given(videos, st.booleans())
def test_the_main_shot_is_twice_as_dense(shots, test_mode):
    kept = Sampler(test_mode=test_mode).reconstruct(shots)
    main = main_shot(shots)
    assert shots.entropy[main] == shots.entropy.max()
    for shot, length in enumerate(np.diff(shots.edges)):
        inside = kept[(kept >= shots.edges[shot]) & (kept < shots.edges[shot + 1])]
        interval = 2 if shot == main else 4
        assert ((inside - shots.edges[shot]) // interval).tolist() == [
            *range(-(-length // interval))
        ]


def test_the_papers_tables_and_ties():
    shots = made_up([80, 80, 80], [5, 7, 6])
    for options, counts in (
        ({}, [20, 40, 20]),
        ({'average_interval': 1, 'random_interval': 8}, [10, 80, 10]),
        ({'random_interval': (4, 1)}, [20, 40, 80]),
    ):
        assert np.bincount(Sampler(**options).reconstruct(shots) // 80).tolist() == counts
    assert np.bincount(Sampler(16).sample(shots)[0] // 80).tolist() == [4, 8, 4]
    assert main_shot(made_up([5, 9, 30], [7, 7, 6])) == 1


def test_motion_goes_to_movement_and_not_to_cuts_or_flashes():
    frames = np.concatenate([scene(0, 40, 0), scene(1, 40, 0), scene(2, 40, 2), scene(3, 40, 0)])
    frames[20] = 255
    sampler = Sampler(20, test_mode=True, weighting='motion')
    shots = shots_in(frames)
    assert shots.motion[:80].max() == shots.motion[120:].max() == 0
    assert np.bincount(sampler.sample(shots)[0] // 40).tolist() == [1, 1, 17, 1]


@pytest.fixture(scope='module')
def footage(tmp_path_factory):
    """Three shots, of which the middle one has the most grey levels, as a video and as frames."""
    folder = tmp_path_factory.mktemp('footage')
    frames = scenes(16, 16, 16)
    frames[:16] //= 2
    frames[32:] //= 2
    write_video(folder / 'a.mp4', frames, 25)
    write_video(folder / 'one.mp4', frames[:1], 25)
    for number, frame in enumerate(frames, 1):
        cv2.imwrite(str(folder / f'img_{number:05}.jpg'), frame[..., ::-1])
    return folder


STOCK = {'type': 'ShotEntropySampleFrames', 'clip_len': 8, 'frame_interval': 2, 'test_mode': True}
EXPECTED = [6, 14, 18, 22, 26, 30, 38, 46]


@pytest.mark.parametrize('reader', ['Video', 'Decord'])
def test_after_either_reader(footage, reader):
    pipeline = Compose([{'type': f'{reader}Init'}, STOCK, {'type': f'{reader}Decode'}])
    before = np.random.get_state()
    for name, expected in (('a.mp4', EXPECTED), ('a', EXPECTED), ('one.mp4', [0] * 8)):
        results = pipeline({'filename': str(footage / name), 'start_index': 0})
        assert results['frame_inds'].tolist() == expected
        assert (results['frame_inds'].dtype, len(results['imgs'])) == (np.int32, 8)
    np.testing.assert_equal(np.random.get_state(), before)


def test_a_header_that_promises_a_frame_more(footage):
    results = {'filename': footage / 'a.mp4', 'start_index': 0, 'total_frames': 49}
    assert Compose([STOCK])(results)['frame_inds'].tolist() == EXPECTED


def test_our_readers_numbers_are_not_scaled_to_frames_that_damage_took(footage):
    results = {'video_reader': VideoReader(footage / 'a.mp4'), 'start_index': 0, 'total_frames': 60}
    assert Compose([STOCK])(results)['frame_inds'].tolist() == EXPECTED


def test_a_file_backend(footage, monkeypatch):
    monkeypatch.setattr(FileClient, '_backends', {**FileClient._backends})

    @FileClient.register_backend('shelf')
    class Shelf(HardDiskBackend):
        def get(self, filepath):
            return (footage / filepath).read_bytes()

    pipeline = Compose([{'type': 'VideoInit', 'io_backend': 'shelf'}, STOCK])
    for name, expected in (('a.mp4', EXPECTED), ('one.mp4', [0] * 8)) * 2:
        assert pipeline({'filename': name, 'start_index': 0})['frame_inds'].tolist() == expected


def test_frames_in_memory(footage):
    array = np.array(VideoReader(footage / 'a.mp4').read(range(48)))
    pipeline = Compose([STOCK, {'type': 'ArrayDecode'}])
    whole = {'array': array, 'modality': 'RGB', 'start_index': 0, 'total_frames': 48}
    np.testing.assert_equal(pipeline({**whole})['imgs'], list(array[EXPECTED]))
    part = pipeline({**whole, 'offset': 16, 'total_frames': 16})
    np.testing.assert_equal(part['imgs'], list(array[16:32:2]))
    with pytest.raises(InputError, match='not in optical flow'):
        pipeline({**whole, 'array': array[..., :2], 'modality': 'Flow'})


def test_flow_goes_by_the_pictures_beside_it(footage, tmp_path):
    flow = {'filename_tmpl': '{}_{:05d}.jpg', 'modality': 'Flow'}
    flow |= {'start_index': 1, 'total_frames': 48}
    assert (Compose([STOCK])({**flow, 'frame_dir': footage})['frame_inds'] - 1).tolist() == EXPECTED
    with pytest.raises(InputError, match=r'img_00001\.jpg is missing.*beside the flow'):
        Compose([STOCK])({**flow, 'frame_dir': tmp_path})


def test_raw_frames(footage):
    pipeline = Compose([STOCK, {'type': 'RawFrameDecode'}])
    raw = {'frame_dir': str(footage), 'filename_tmpl': 'img_{:05}.jpg', 'modality': 'RGB'}
    raw |= {'start_index': 1, 'total_frames': 48}
    assert (pipeline({**raw})['frame_inds'] - 1).tolist() == EXPECTED
    part = Compose([STOCK])({**raw, 'offset': 16, 'total_frames': 16})
    assert part['frame_inds'].tolist() == [*range(1, 17, 2)]
    with pytest.raises(VideoError, match=r'img_00049\.jpg'):
        pipeline({**raw, 'total_frames': 49})


def test_segments_of_2d_models():
    sampler = Sampler(1, num_clips=4, test_mode=True, twice_sample=True, average_interval=1)
    assert sampler.sample(made_up([80], [1])).ravel().tolist() == [10, 30, 50, 70, 0, 20, 40, 60]


def test_an_unwritable_cache_only_warns(footage):
    pipeline = Compose([{'type': 'VideoInit'}, {**STOCK, 'cache_dir': footage / 'one.mp4'}])
    with pytest.warns(UserWarning, match='cannot write to the cache'):
        results = pipeline({'filename': footage / 'a.mp4', 'start_index': 0})
    assert results['frame_inds'].tolist() == EXPECTED


def test_bad_arguments_are_named():
    for options in ({'weighting': 'speed'}, {'random_interval': 0.25}, {'average_interval': 0}):
        with pytest.raises(InputError, match=next(iter(options))):
            Sampler(**options)
    with pytest.raises(TypeError, match='num_clip'):
        Sampler(num_clip=2)
