import json
import os
import signal
import threading

import numpy as np
import pytest
import torch
from mmaction.apis import init_recognizer
from mmengine.config import Config

from msrf_mmaction import Event, EventStart, Failure, InputError, detect, load_trained, predict
from msrf_mmaction.annotations.spans import read_spans
from msrf_mmaction.apis.detect.outputs import write_subtitles, write_table
from msrf_mmaction.apis.detect.pipeline_scorer import PipelineScorer
from msrf_mmaction.apis.detect.scorers import scorer_maker
from msrf_mmaction.apis.shipped_configs import find_config
from msrf_mmaction.cli import detect as command
from msrf_mmaction.cli.main import main
from msrf_mmaction.events.detector import Detector, Frame
from msrf_mmaction.skeleton.sources import SkeletonSource
from msrf_mmaction.video import VideoReader
from msrf_mmaction.video.sequential import file_frames
from msrf_mmaction.video.writer import write_video
from tests.apis.test_predict import KICK, checkpoints  # noqa: F401
from tests.video.clips import picture
from tests.video.servers import http_server

pytestmark = pytest.mark.slow
FPS = 10
SURE = {'threshold': 0.01}  # the model's weights are random


@pytest.fixture(scope='module')
def checkpoint(checkpoints):  # noqa: F811
    return checkpoints['msrf_demo']


@pytest.fixture(scope='module')
def model(checkpoint):
    return load_trained(checkpoint)


@pytest.fixture(scope='module')
def recordings(tmp_path_factory):
    """`busy` moves from 3 to 7 s, between black and a frozen picture. `idle` is frozen."""
    folder = tmp_path_factory.mktemp('recordings')
    moving = [picture(number) for number in range(4 * FPS)]
    busy = [moving[0] * 0] * 3 * FPS + moving + moving[-1:] * 3 * FPS
    write_video(folder / 'busy.mkv', busy, FPS)
    write_video(folder / 'idle.mp4', moving[:1] * 3 * FPS, FPS)
    return folder


@pytest.fixture(scope='module')
def event(model, recordings):
    (found,) = detect(model, recordings, **SURE)
    return found


@pytest.fixture
def run(checkpoint, capsys):
    def output(*arguments):
        main(['detect', str(checkpoint), *map(str, arguments), '--threshold', '0.01'])
        return capsys.readouterr()

    return output


def test_only_moving_footage_has_an_event(event, recordings):
    assert event.video == str(recordings / 'busy.mkv')
    assert (event.start, event.end) == pytest.approx((3, 7), abs=1.3)


@pytest.mark.parametrize('name', ['msrf_demo', 'two_stream_demo'])
def test_a_window_scores_as_the_same_clip_does(name, checkpoints, figures):  # noqa: F811
    model, video = load_trained(checkpoints[name]), str(figures / KICK)
    (expected,) = predict(model, video, skeletons=figures / 'skeletons.pkl')
    scorer = PipelineScorer(model, video, figures / 'skeletons.pkl', seconds=10)
    ((_, _, scores),) = Detector(scorer, scorer.settings).scores(
        map(Frame._make, file_frames(video))
    )
    assert scores.argmax() == expected.scores.argmax()
    assert scores.sum() == pytest.approx(expected.score, abs=1e-3)


def test_the_small_recipe_gets_the_stored_poses_of_its_frames(figures, tmp_path):
    cfg = Config.fromfile(find_config('dinov2_two_stream'))
    cfg.model.backbone.encoder.update(name='test_vit', pretrained=None)
    network = init_recognizer(cfg.copy(), device='cpu')
    torch.save({'state_dict': network.state_dict(), 'meta': {}}, tmp_path / 'a.pth')
    model = load_trained(tmp_path / 'a.pth', config=cfg)
    video, skeletons = str(figures / KICK), figures / 'skeletons.pkl'
    frames = list(map(Frame._make, file_frames(video)))
    _, people = scorer_maker(model, [video], skeletons, None)(video).embed(frames[3:8:2])
    stored, _ = (
        SkeletonSource(skeletons).entry(video).poses(np.r_[3, 5, 7], VideoReader(video).size[::-1])
    )
    np.testing.assert_allclose(np.stack(people, 1)[..., :2], stored)
    detection = detect(model, video, skeletons=skeletons)
    assert not any(isinstance(result, Failure) for result in detection)
    assert detection.seconds == {video: pytest.approx(VideoReader(video).duration)}


def test_arrays_and_streams_give_the_files_event_and_report_its_start(model, event, monkeypatch):
    monkeypatch.setenv('no_proxy', '127.0.0.1')
    with open(event.video, 'rb') as file, http_server(file.read(), with_length=True) as host:
        streamed = list(detect(model, f'http://me:secret@{host}/a?token=secret', **SURE))
    from_arrays = list(detect(model, VideoReader(event.video).frames(), fps=FPS, **SURE))
    for name, (begun, ended) in {f'http://{host}': streamed, 'frames': from_arrays}.items():
        assert (type(begun), type(ended)) == (EventStart, Event)
        assert begun[:3] == (name, event.label, event.start)
        assert ended == pytest.approx((name, *event[1:]))


def test_every_output(run, event, recordings, tmp_path):
    paths = {name: tmp_path / name for name in ('vtt', 'captioned')}
    paths |= {'csv': tmp_path / 'a.csv', 'timeline': tmp_path / 'a.svg'}
    printed = run(recordings, '--json', *(f'--{name}={path}' for name, path in paths.items()))
    assert json.loads(printed.out) == pytest.approx(event._asdict(), abs=1e-3)
    spans = [span[1:5] for span in read_spans(paths['csv'], lambda video: [])]
    assert spans == [pytest.approx(event[:4]), (str(recordings / 'idle.mp4'), None, None, None)]
    assert (paths['vtt'] / 'busy.vtt').read_text().endswith(f'\n{event.label}\n')
    assert (paths['vtt'] / 'idle.vtt').read_text() == 'WEBVTT\n'
    assert event.label in paths['timeline'].read_text()
    videos = event.video, paths['captioned'] / 'busy_captioned.mp4'
    before, after = (np.array(VideoReader(video).read_at([0.1, 5, 9.9]), int) for video in videos)
    changes = np.abs(after - before)[:, :8, :20].mean((1, 2, 3))
    assert (changes > 20).tolist() == [False, True, False]


def test_the_truth_scores_the_videos_that_it_names(run, event, recordings, tmp_path):
    rows = [
        f'elsewhere/busy.mkv,{event.label.upper()},{event.start},{event.end}',
        f'idle,{event.label},0,1',
        f'another.mp4,{event.label},0,1',
    ]
    (tmp_path / 'truth.csv').write_text('\n'.join(['video,label,start,end', *rows]))
    printed = run(recordings, '--truth', tmp_path / 'truth.csv').out
    assert 'Precision 1.000, recall 0.500, F1 0.667' in printed
    assert 'idle.mp4: no events in 0:03.0' in printed


def test_ctrl_c_ends_a_silent_pipe_with_its_event_and_its_files(run, event, tmp_path, monkeypatch):
    def interrupting(text, stream):
        print(text)
        if '"end": null' in text:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(command, 'print_line', interrupting)
    os.mkfifo(tmp_path / 'pipe')
    with open(event.video, 'rb') as video, open(tmp_path / 'pipe', 'r+b', buffering=0) as pipe:
        threading.Thread(target=pipe.write, args=[video.read()]).start()
        printed = run(tmp_path / 'pipe', '--json', '--csv', tmp_path / 'a.csv')
    begun, ended = map(json.loads, printed.err.splitlines())
    assert (begun['end'], ended['start']) == (None, begun['start'])
    assert f'{ended["end"]:.3f}' in (tmp_path / 'a.csv').read_text()


def test_a_label_stays_text_in_subtitles(tmp_path):
    write_subtitles(tmp_path / 'a.vtt', [Event('a', '<b>&\n\n-->', 59.9996, 3723.5)])
    expected = 'WEBVTT\n\n00:01:00.000 --> 01:02:03.500\n&lt;b&gt;&amp;  --&gt;\n'
    assert (tmp_path / 'a.vtt').read_text() == expected


def test_bad_sources_do_not_stop_the_rest_and_lists_open_nothing(model, event, tmp_path):
    requests = []
    with http_server(404, requests=requests) as host:
        (tmp_path / 'a.m3u8').write_text(
            f'#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp://{host}/a'
        )
        (tmp_path / 'a.txt').write_text(f'http://{host}/a.mp4')
        sources = [f'ftp://me:secret@{host}', *tmp_path.iterdir(), tmp_path / 'none', event.video]
        *failures, last = detect(model, sources, **SURE)
    assert ([type(failure) for failure in failures], last) == ([Failure] * 4, event)
    assert 'secret' not in str(failures)
    assert not requests


def test_a_misplaced_address_is_not_echoed(capsys):
    with pytest.raises(SystemExit):
        main(['detect', 'best.pth', 'a.mp4', '--json', 'rtsp://me:secret@127.0.0.1/a'])
    assert 'arguments: rtsp://127.0.0.1\n' in capsys.readouterr().err


@pytest.mark.parametrize(
    ('sources', 'options', 'message'),
    [
        ('a.mp4', {'threshold': 0}, 'above 0'),
        ('a.mp4', {'min_duration': float('nan')}, '--min-duration'),
        ('a.mp4', {'csv': 'a.mp4'}, 'ends in .csv'),
        ('-', {'captioned': 'a.mp4'}, 'live source'),
        ([np.zeros((8, 8, 3), np.uint8)], {}, 'fps=N'),
    ],
)
def test_wrong_options_are_refused_before_any_work(sources, options, message, model):
    with pytest.raises(InputError, match=message):
        detect(model, sources, **options)


def test_a_corrected_table_is_kept_when_it_is_written_again(tmp_path):
    (tmp_path / 'events.csv').write_text('corrected')
    write_table(tmp_path / 'events.csv', {'a.mp4': []})
    (kept,) = tmp_path.glob('events.*.csv')
    assert kept.read_text() == 'corrected'
    assert 'a.mp4' in (tmp_path / 'events.csv').read_text()
