import json

import cv2
import numpy as np
import pytest
from mmaction.datasets import RawframeDataset

from msrf_mmaction.cli.main import main
from msrf_mmaction.shots import ShotCache, VideoFile
from msrf_mmaction.transforms import ShotEntropySampleFrames
from msrf_mmaction.video import VideoReader
from msrf_mmaction.video.writer import write_copy, write_video
from tests.shots.scenes import scenes
from tests.video.clips import Clip, distance

NAME = r'a $\b$.mp4'


@pytest.fixture(autouse=True)
def _beside_a_video(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(NAME, scenes(20, 12), 25)


@pytest.mark.slow
def test_one_video(capsys):
    main(['shots', NAME, '--json', '--timeline', 'a.png', '--reconstruct', 'short.mp4'])
    printed = json.loads(capsys.readouterr().out)
    assert [(shot['start'], shot['stop']) for shot in printed['shots']] == [(0, 20), (20, 32)]
    assert cv2.imread('a.png').std() > 20
    kept = VideoReader(NAME).read(printed['reconstructed'])
    for written, original in zip(VideoReader('short.mp4').frames(), kept, strict=True):
        assert distance(written, original) < 10
    main(['shots', NAME])
    assert capsys.readouterr().out.splitlines()[2].split()[:3] == ['2', '20', '31']


def test_shots_and_the_reconstruction_have_the_times_of_the_frames(capsys):
    edges = np.cumsum([0] + [0.04] * 20 + [0.2] * 12)
    uneven = VideoReader(Clip(frames=4, gaps=(1, 2)).write('uneven.mp4'))
    write_copy('slow.mp4', zip(scenes(20, 12), edges, edges[1:], strict=False), uneven)
    main(['shots', 'slow.mp4', '--json', '--reconstruct', 'short.mp4'])
    printed = json.loads(capsys.readouterr().out)
    assert [shot['seconds'] for shot in printed['shots']] == [[0, 0.8], [0.8, 3.2]]
    durations = np.diff(VideoReader('short.mp4').timing.edges)
    np.testing.assert_allclose(durations, np.diff(edges)[printed['reconstructed']])


@pytest.mark.parametrize(
    ('options', 'message'),
    [
        (['--reconstruct', NAME], 'never overwritten'),
        (['--timeline', NAME], 'must end in'),
        (['--timeline', f'{NAME}/a.png'], 'cannot write'),
        (['--workers', '2'], 'does not apply'),
    ],
)
def test_refusals(options, message):
    with pytest.raises(SystemExit, match=message):
        main(['shots', NAME, *options])
    assert len(VideoReader(NAME)) == 32


@pytest.mark.parametrize(
    ('lines', 'options', 'dataset', 'cuts'),
    [
        ('a 24 3\n', [], {}, [[9]]),
        ('a 24\n', [], {}, [[9]]),
        (
            'a 0 14 3\na 4 20 3\n',
            ['--filename-tmpl', '{:05}.jpg', '--start-index', '0', '--with-offset'],
            {'filename_tmpl': '{:05}.jpg', 'start_index': 0, 'with_offset': True},
            [[9], [5]],
        ),
    ],
)
@pytest.mark.slow
def test_raw_frames_get_the_entries_that_training_uses(lines, options, dataset, cuts, tmp_path):
    (tmp_path / 'a').mkdir()
    template = dataset.get('filename_tmpl', 'img_{:05}.jpg')
    for number, frame in enumerate(scenes(9, 15), dataset.get('start_index', 1)):
        cv2.imwrite(f'a/{template.format(number)}', frame)
    (tmp_path / 'list.txt').write_text(lines)
    main(['shots', 'list.txt', '--cache-dir', 'cache', *options])
    filled = set(tmp_path.glob('cache/*/*'))
    sampler = ShotEntropySampleFrames(cache_dir='cache')
    videos = RawframeDataset('list.txt', [], **dataset)
    assert [sampler.shots_of(videos[i]).cuts for i in range(len(videos))] == cuts
    assert set(tmp_path.glob('cache/*/*')) == filled


def test_a_list_without_suffixes_and_a_template_without_a_number(tmp_path, capsys):
    write_video('b.mp4', scenes(9, 9), 25)
    (tmp_path / 'list.txt').write_text('b 0\n')
    main(['shots', 'list.txt'])
    assert capsys.readouterr().out.startswith('1 videos, 1 with more than one shot')
    with pytest.raises(SystemExit, match='filename_tmpl'):
        main(['shots', 'list.txt', '--filename-tmpl', '{}_{:05d}.jpg'])


@pytest.mark.slow
def test_workers_fill_one_cache_despite_a_bad_video(tmp_path, capsys):
    write_video('videos/a.mp4', scenes(9, 9), 25)
    for number in range(6):  # workers race for the same entry
        (tmp_path / f'videos/{number}.mp4').symlink_to('a.mp4')
    (tmp_path / 'list.txt').write_text(''.join(f'{number}.mp4 0\n' for number in range(7)))
    with pytest.raises(SystemExit, match=r'6\.mp4'):
        main(['shots', 'list.txt', '--videos', 'videos', '--cache-dir', 'cache', '--workers', '2'])
    assert capsys.readouterr().out.startswith('6 videos, 6 with more than one shot')
    (entry,) = tmp_path.glob('cache/*/*')
    written = entry.stat().st_ino
    assert ShotCache('cache').shots(VideoFile('videos/a.mp4')).cuts == [9]
    assert entry.stat().st_ino == written
    with pytest.raises(SystemExit, match='cannot write to the cache'):
        main(['shots', 'list.txt', '--videos', 'videos', '--cache-dir', 'list.txt'])
