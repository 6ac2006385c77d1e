import functools
import os
import pickle
import shutil

import numpy as np
import pytest
from filelock import FileLock
from mmaction.datasets import PoseDataset

from msrf_mmaction.annotations.video_files import list_videos
from msrf_mmaction.apis.poses import extract_poses
from msrf_mmaction.apis.poses import output as poses_output
from msrf_mmaction.cli.main import main
from msrf_mmaction.core.errors import InputError
from msrf_mmaction.datasets import VideoListDataset
from msrf_mmaction.skeleton.estimation import journal
from msrf_mmaction.skeleton.estimation.estimator import Estimator
from msrf_mmaction.skeleton.files import read_pickle
from msrf_mmaction.video import VideoReader
from tests.apis.poses import scenes
from tests.core.test_system_errors import files_no_larger_than
from tests.support import run_python

pytestmark = pytest.mark.slow  # the pose models are trained first


@pytest.fixture
def videos(tmp_path, monkeypatch):
    """Two classes whose videos share a stem, and a video of nobody. Tests run beside them."""
    pictures, _ = scenes.walk()
    monkeypatch.chdir(tmp_path)
    scenes.save(tmp_path / 'videos/down/1.mkv', pictures)
    scenes.save(tmp_path / 'videos/up/1.mkv', pictures[::-1])
    scenes.save(tmp_path / 'videos/up/empty room.mkv', pictures[-1:] * 3)
    return tmp_path / 'videos'


@pytest.fixture
def extract(models):
    return functools.partial(extract_poses, model=models / 'one_stage.onnx')


@pytest.fixture
def seen(monkeypatch):
    """The size of each batch that reaches an estimator."""
    sizes, call = [], Estimator.__call__

    def counting(self, frames):
        sizes.append(len(frames))
        return call(self, frames)

    monkeypatch.setattr(Estimator, '__call__', counting)
    return sizes


def by_name(path='skeletons.pkl'):
    return {entry['frame_dir']: entry for entry in read_pickle(path)['annotations']}


def test_stock_pose_dataset_loads_lists_as_labelled_splits(videos, extract, walk, tmp_path):
    (tmp_path / 'train.txt').write_text('down/1.mkv 0\nup/empty room.mkv 1\n')
    (tmp_path / 'val.csv').write_text('video,label\nup/1.mkv,1\n')
    extract('train.txt', root=videos)
    extract('val.csv', root=videos)  # adds to the file
    assert extract(videos).reused == 3  # and a source without labels keeps them
    steps = [dict(type='UniformSampleFrames', clip_len=12, test_mode=True), dict(type='PoseDecode')]

    def load(split):
        return list(PoseDataset('skeletons.pkl', steps, split=split, test_mode=True))

    (down, empty), (up,) = load('train'), load('val')
    assert len(load('all')) == 3
    assert [entry['label'] for entry in (down, empty, up)] == [0, 1, 1]
    assert abs(scenes.errors(down, walk[1])).max() < 5
    assert abs(scenes.errors(up, walk[1][:, ::-1])).max() < 5
    assert empty['keypoint'].shape == (1, 12, 3, 2)
    assert not empty['keypoint_score'].any()


@pytest.mark.parametrize('out', ['skeletons.pkl', 'folder'])
def test_load_skeleton_joins_each_video_to_its_own(videos, extract, walk, out, tmp_path):
    scenes.save(videos / 'up/1.avi', scenes.walk()[0])  # only its suffix tells it apart
    extract(videos, out=out)
    (tmp_path / 'list.txt').write_text('down/1.mkv 0\nup/1.mkv 1\nup/1.avi 0\n')
    steps = [
        dict(type='VideoInit'),
        dict(type='SampleFrames', clip_len=12, test_mode=True),
        dict(type='VideoDecode'),
        dict(type='LoadSkeleton', source=out),
    ]
    dataset = VideoListDataset('list.txt', steps, data_prefix=dict(video=str(videos)))
    for index, truth in enumerate((walk[1], walk[1][:, ::-1], walk[1])):
        assert abs(scenes.errors(dataset[index], truth)).max() < 5


def test_the_command_names_unreadable_videos_and_does_the_rest(videos, models, capsys):
    (videos / 'down/broken.mp4').write_text('not a video')
    with pytest.raises(SystemExit, match='1 videos were skipped'):
        main(['poses', 'videos', '--model', str(models / 'one_stage.onnx')])
    output = capsys.readouterr()
    assert 'down/broken.mp4' in output.err
    assert '4/4' in output.err
    assert '3 videos estimated' in output.out
    assert 'empty room.mkv' in output.out
    assert list(by_name()) == ['down/1', 'up/1', 'up/empty room']
    assert not os.path.exists('skeletons.pkl.parts')


@pytest.mark.parametrize('out', ['skeletons.pkl', 'folder'])
def test_only_changed_videos_are_estimated_again(videos, extract, seen, out):
    def names():
        if out == 'folder':
            return sorted(path.stem for path in videos.with_name(out).rglob('*.pkl'))
        return sorted(name.split('/')[1] for name in by_name())

    extract(videos, out=out)
    videos = videos.rename(videos.with_name('moved'))
    seen.clear()
    assert extract(videos, out=out, batch_size=2).reused == 3
    assert not seen
    shutil.copy(videos / 'up/empty room.mkv', videos / 'down/1.mkv')
    report = extract(videos, out=out)
    assert (report.estimated, len(report.nobody), seen) == (1, 2, [3])
    for content, name in (('junk', 'up/empty room.mkv'), ('', 'up/1.mkv')):
        (videos / name).write_text(content)
    assert len(extract(videos, out=out).failed) == 2
    assert names() == ['1']  # outdated skeletons do not stay


@pytest.mark.parametrize('out', ['skeletons.pkl', 'folder'])
def test_other_models_and_settings_neither_reuse_nor_overwrite(videos, extract, models, out):
    extract(videos / 'down', out=out)
    top_down = dict(model=models / 'top_down.onnx', detector=models / 'detector.onnx')
    for change in (top_down, {'threshold': 0.6}):
        with pytest.raises(InputError, match='another model or other settings'):
            extract(videos, out=out, **change)
    assert extract(videos / 'down', out=out).reused == 1


def test_a_name_is_not_taken_from_another_video(videos, extract):
    extract(videos / 'down/1.mkv')
    (reason,) = extract(videos / 'up/1.mkv').failed.values()
    assert 'down/1.mkv' in reason
    assert by_name()['1']['source'].endswith('down/1.mkv')
    extract([videos / 'down/1.mkv', videos / 'up/1.mkv'], out='both.pkl')
    assert list(by_name('both.pkl')) == ['down/1', 'up/1']


def test_the_users_files_are_never_overwritten(videos, extract, tmp_path):
    theirs = {'split': {}, 'annotations': [{'frame_dir': 'a'}]}
    for content in (pickle.dumps(theirs), pickle.dumps([1]), b'notes'):
        (tmp_path / 'theirs.pkl').write_bytes(content)
        with pytest.raises(InputError, match=r'theirs\.pkl was not'):
            extract(videos, out='theirs.pkl')
        assert (tmp_path / 'theirs.pkl').read_bytes() == content
    for out in (videos, videos / 'down/1.mkv'):
        with pytest.raises(InputError, match='was not made by'):
            extract(videos, out=out)
    with FileLock('.skeletons.pkl.lock'), pytest.raises(InputError, match='Another run'):
        extract(videos)


def test_wrong_sources_are_refused_before_a_model_loads(videos, tmp_path):
    (tmp_path / 'list.txt').write_text('down/1.mkv 0\n')
    with pytest.raises(InputError, match=r'list\.txt exists.*--root'):
        extract_poses('list.txt')
    with pytest.raises(InputError, match=r'absent\.mp4: there is no such'):
        extract_poses('absent.mp4')


def test_a_file_beyond_the_limit_continues_as_a_folder(videos, extract, monkeypatch):
    monkeypatch.setattr(poses_output, 'MAX_DENSE_BYTES', 1000)
    with pytest.raises(InputError, match=r'--out skeletons\.pkl\.parts'):
        extract(videos)
    report = extract(videos, out='skeletons.pkl.parts')
    assert (report.reused, report.estimated) == (2, 1)


def test_a_killed_run_resumes_inside_a_long_video(videos, extract, models, seen, tmp_path):
    pictures, truth = scenes.walk()
    repeats = 2 * journal.FRAMES_PER_FILE // len(pictures)
    scenes.save(videos / 'up/long.mkv', pictures * repeats)
    command = """
        import itertools, os, signal, sys
        from msrf_mmaction.cli.main import main
        from msrf_mmaction.skeleton.estimation.estimator import Estimator

        call, batches = Estimator.__call__, itertools.count()

        def until_killed(self, frames):
            if next(batches) == 50:
                os.kill(os.getpid(), signal.SIGKILL)
            return call(self, frames)

        Estimator.__call__ = until_killed
        main(['poses', 'videos', '--model', sys.argv[1]])
    """
    run_python(command, models / 'one_stage.onnx', cwd=tmp_path, succeeds=False)
    assert not (tmp_path / 'skeletons.pkl').exists()
    with pytest.raises(InputError, match='other settings'):
        extract(videos, max_people=1)
    assert extract(videos).reused == 3
    assert sum(seen) == repeats * len(pictures) - journal.FRAMES_PER_FILE
    assert abs(scenes.errors(by_name()['up/long'], np.tile(truth, (1, repeats, 1, 1)))).max() < 5


def test_half_of_a_video_that_has_changed_is_not_reused(videos, extract, walk, monkeypatch):
    call, batches = Estimator.__call__, iter(range(2))

    def interrupted(self, frames):
        if next(batches, None) is None:
            raise KeyboardInterrupt
        return call(self, frames)

    monkeypatch.setattr(journal, 'FRAMES_PER_FILE', 4)
    with monkeypatch.context() as patch:
        patch.setattr(Estimator, '__call__', interrupted)
        with pytest.raises(KeyboardInterrupt):
            extract(videos / 'down', batch_size=4)
    assert len(list(videos.parent.rglob('*.npz'))) == 2
    shutil.copy(videos / 'up/1.mkv', videos / 'down/1.mkv')
    extract(videos / 'down')
    assert abs(scenes.errors(by_name()['1'], walk[1][:, ::-1])).max() < 5


def test_frames_are_counted_as_the_reader_counts_them(real_data, extract, tmp_path):
    folder = real_data / 'awkward-videos'
    report = extract(folder, out=tmp_path / 'skeletons.pkl')
    annotations = by_name(report.out).values()
    assert len(annotations) >= 27
    assert len(annotations) + len(report.failed) == len(list_videos(folder))
    for annotation in annotations:
        reader = VideoReader(annotation['source'])
        assert annotation['img_shape'] == reader.size[::-1]
        assert annotation['keypoint'].shape[1] == annotation['total_frames'] == len(reader)


def test_a_disk_without_room_is_explained_and_the_run_can_be_repeated(videos, extract):
    with (
        pytest.raises(InputError, match=r'1\.pkl: File too large\. Raise'),
        files_no_larger_than(200),
    ):
        extract(videos)
    assert extract(videos).estimated == 3
