import multiprocessing
import os

import numpy as np
import pytest

from msrf_mmaction.core.errors import InputError
from msrf_mmaction.skeleton import pack
from msrf_mmaction.skeleton.files import write_skeletons, write_video_skeleton
from msrf_mmaction.skeleton.pack import Pack
from msrf_mmaction.skeleton.sources import SkeletonSource
from tests.skeleton.annotations import compressed, dense

NAMES = ['run/001', 'walk/001', 'v_HandStand', 'Swim/a.b', '-5wLopwbGX0', 'caf\u00e9', 'x', 'x.avi']


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path / 'cache'))
    monkeypatch.setattr(pack, 'IN_MEMORY_BYTES', 0)
    return tmp_path / 'cache'


def mark_of(source, video, **options):
    return SkeletonSource(source).entry(video, **options).keypoints[0, 0, 0, 1]


@pytest.fixture(params=['small file', 'large file', 'folder'])
def named(request, tmp_path):
    annotations = [dense(name, mark=mark) for mark, name in enumerate(NAMES)]
    if request.param == 'folder':
        for annotation in annotations:
            write_video_skeleton(tmp_path / f'{annotation["frame_dir"]}.pkl', annotation)
        return tmp_path
    if request.param == 'large file':
        request.getfixturevalue('cache')
    write_skeletons(tmp_path / 'all.pkl', annotations, {})
    return tmp_path / 'all.pkl'


def test_a_video_finds_its_own_entry_and_no_other(named):
    videos = ['/d/run/001.avi', 'walk/001.mp4', '/d/Hand/v_Handstand.avi', '/d/swim/a.b.mp4']
    videos += ['/d/-5wLopwbGX0_000012_000022.mp4', 'cafe\u0301.mkv', 'd/x.mp4', 'd/x.avi']
    assert [mark_of(named, video) for video in videos] == list(range(len(NAMES)))
    assert mark_of(named, '/d/Swim/a.b/', has_suffix=False) == 3
    for video, has_suffix in (('jump/001.mp4', True), ('001.mp4', True), ('d/x.2', False)):
        with pytest.raises(InputError, match=f'{video} has no skeletons in {named}'):
            mark_of(named, video, has_suffix=has_suffix)


def test_entries_of_one_name_must_be_equal_unless_their_case_differs(tmp_path):
    annotations = [dense('a'), dense('a', mark=2), dense('b'), dense('b'), dense('B', mark=3)]
    annotations.append(dense(None, mark=4, filename='run\\c.avi'))
    write_skeletons(tmp_path / 'all.pkl', annotations)
    assert [mark_of(tmp_path / 'all.pkl', f'run/{name}.mp4') for name in 'bBc'] == [1, 3, 4]
    with pytest.raises(InputError, match='2 different entries named a'):
        mark_of(tmp_path / 'all.pkl', 'a.mp4')


def test_only_published_names_lose_their_endings(tmp_path):
    write_skeletons(tmp_path / 'all.pkl', [dense('S001C002P003R001A060'), dense('camera_left')])
    assert mark_of(tmp_path / 'all.pkl', 'nturgb+d_rgb/S001C002P003R001A060_rgb.avi') == 1
    for video in ('camera_left_240105_120000.mp4', 'camera_left_rgb.avi'):
        with pytest.raises(InputError, match='has no skeletons'):
            mark_of(tmp_path / 'all.pkl', video)


def test_kinetics_index_finds_its_joints(tmp_path):
    index = compressed([0, 2], 'jf7RDuUTrsQ')
    write_video_skeleton(tmp_path / 'far/jf7RDuUTrsQ.pkl', {'keypoint': index.pop('keypoint')})
    write_skeletons(tmp_path / 'k400.pkl', [index], {})
    video = 'jf7RDuUTrsQ_000001_000011.mp4'
    with pytest.raises(InputError, match=r'k400\.pkl is an index.*keypoint_folder'):
        SkeletonSource(tmp_path / 'k400.pkl').entry(video)
    assert (
        len(SkeletonSource(tmp_path / 'k400.pkl', str(tmp_path / 'far')).entry(video).keypoints)
        == 2
    )
    (tmp_path / 'far').rename(tmp_path / 'kpfiles')
    assert len(SkeletonSource(tmp_path / 'k400.pkl').entry(video).keypoints) == 2


@pytest.mark.parametrize('content', [{'state_dict': {}}, {'annotations': 3}, {'annotations': [1]}])
def test_other_pickles_are_refused(tmp_path, content):
    write_video_skeleton(tmp_path / 'other.pkl', content)
    with pytest.raises(InputError, match=r'other\.pkl is not a skeleton file'):
        SkeletonSource(tmp_path / 'other.pkl')


def test_the_cache_follows_its_file_and_heals(tmp_path, cache):
    path = tmp_path / 'data' / 'all.pkl'
    for mark in (1, 2):
        write_skeletons(path, [dense(mark=mark)])
        os.utime(path, (mark, mark))  # two writes can fall within one tick of the clock
        assert mark_of(path, 'a.mp4') == mark
    assert os.listdir(path.parent) == ['all.pkl']
    (packed,) = cache.rglob('*.pack')
    whole = packed.read_bytes()
    for length in (0, 100):
        packed.unlink()
        packed.write_bytes(whole[:length])
        np.testing.assert_array_equal(Pack(path).named('a')[0][1]['keypoint'][..., 1], 2)


@pytest.mark.slow
def test_of_processes_that_start_together_one_unpickles(tmp_path, cache, monkeypatch):
    write_skeletons(tmp_path / 'all.pkl', [dense(str(i)) for i in range(500)])
    read = pack.read_pickle

    def read_and_tell(path):
        (tmp_path / f'read-by-{os.getpid()}').touch()
        return read(path)

    monkeypatch.setattr(pack, 'read_pickle', read_and_tell)
    with multiprocessing.get_context('fork').Pool(3) as ranks:
        assert ranks.starmap(mark_of, [(tmp_path / 'all.pkl', '7.mp4')] * 3, 1) == [1, 1, 1]
    assert len(list(tmp_path.glob('read-by-*'))) == 1


def test_a_cache_that_cannot_be_written_is_explained(tmp_path, cache):
    cache.touch()
    write_skeletons(tmp_path / 'all.pkl', [dense()])
    with pytest.raises(InputError, match=r'all\.pkl needs a cache.*XDG_CACHE_HOME'):
        SkeletonSource(tmp_path / 'all.pkl')
