import base64
import html
import json
import os
import re
import shutil
import subprocess

import av
import cv2
import numpy as np
import pytest
import torch

from msrf_mmaction.apis.report.duplicates import Duplicates, find_duplicates
from msrf_mmaction.apis.report.findings import clip_findings, event_findings, named_events
from msrf_mmaction.apis.report.page import write_page
from msrf_mmaction.engine.fitting.cross_validation import fit_head
from msrf_mmaction.engine.progress.predictions import Clip, Predictions
from msrf_mmaction.models.snippets import StatisticsHead
from msrf_mmaction.video import VideoReader

MARKUP = '"><img src=x onerror=alert(1)>{{7*7}}&amp;'
# Loads the report into a frame, and writes what the browser made of it.
INSPECTOR = """<pre id=out></pre><iframe src=report.html width=400 onload="
const page = this.contentDocument, all = selector => [...page.querySelectorAll(selector)];
out.textContent = JSON.stringify({
  widths: all('img').map(image => image.naturalWidth),
  names: all('.mistakes .name').map(name => name.innerText),
  classes: all('.matrix tbody th').map(name => name.innerText),
  matrix: all('.matrix td').map(cell => cell.innerText),
  curve: all('polyline').map(line => line.points.length),
  overflows: page.documentElement.scrollWidth > 400,
})"></iframe>"""


def page_of(folder, *findings, **options):
    write_page(folder / 'report.html', findings, **{'facts': {}, 'curves': {}, **options})
    return (folder / 'report.html').read_text()


def smaller_copy(source, target):
    frames = list(VideoReader(source).frames((64, 48)))
    with av.open(target, 'w') as file:
        stream = file.add_stream('mpeg4', rate=20, width=64, height=48, bit_rate=100_000)
        for frame in [*map(av.VideoFrame.from_ndarray, frames), None]:
            file.mux(stream.encode(frame))
    return str(target)


@pytest.mark.slow
def test_flipped_labels_rank_in_the_top_tenth():
    labels = torch.arange(200) % 5
    head = StatisticsHead(num_classes=5, in_channels=8)
    width = head.fc_cls.in_features
    rows = torch.randn(5, width)[labels] + 4 * torch.randn(200, width)
    labels[:10] = (labels[:10] + 1) % 5
    targets = torch.eye(5, dtype=torch.bool)[labels]
    scores = fit_head(head, rows.__getitem__, targets, *[np.arange(200)] * 2).scores.numpy()
    clips = [Clip(str(number)) for number in range(200)]
    found = clip_findings('', Predictions(clips, scores, targets.numpy(), 'abcde', False), {})
    assert len(found.suspects) <= 20
    assert sum(int(suspect.clip.video) < 10 for suspect in found.suspects) >= 9


@pytest.mark.slow
def test_resized_copies_are_found_across_the_split_or_across_groups(figures, tmp_path):
    videos = sorted(map(str, figures.glob('videos/*/*')))
    training = [Clip(video, video) for video in videos[1:]]
    copy = Clip(smaller_copy(videos[3], tmp_path / 'copy.avi'), 'another group')
    held_out = [Clip(videos[0]), Clip('absent.mp4'), copy]

    def found(training, held_out=(), seconds=600):
        return find_duplicates(training, held_out, cross_validated=not held_out, seconds=seconds)

    assert found([Clip(smaller_copy(videos[0], tmp_path / 'new.avi'))], seconds=-1) == ([], 0, 1)
    assert found(training, held_out) == ([(copy, training[2])], 16, 17)
    assert found([*training, copy], seconds=-1).pairs == [(copy, training[2])]  # from the cache
    assert found([*training, copy._replace(group=videos[3])]).pairs == []


@pytest.mark.slow
def test_takes_before_one_fixed_camera_are_no_copies(real_data):
    clips = [Clip(str(path), str(path)) for path in sorted(real_data.glob('falls/videos/**/*.*'))]
    found = find_duplicates(clips[:12], (), cross_validated=True, seconds=600)
    assert found == ([], 12, 12)


@pytest.mark.slow
@pytest.mark.parametrize('multi_label', [False, True])
def test_many_clips_and_classes_give_a_small_page(figures, tmp_path, multi_label):
    random, video = np.random.default_rng(0), str(next(figures.glob('videos/*/*')))
    clips = [Clip(video, str(number // 50)) for number in range(20_000)]
    scores = 0.502 * random.random((20_000, 400), np.float32)
    targets = np.eye(400, dtype=bool)[random.integers(400, size=20_000)]
    names = [f'class {number}' for number in range(400)]
    findings = clip_findings('Test', Predictions(clips, scores, targets, names, multi_label), {})
    page = page_of(tmp_path, findings, duplicates=Duplicates([(c, c) for c in clips], 1, 1))
    assert findings.mistake_count > 19_000
    assert len(findings.matrix) == (0 if multi_label else 25)
    assert page.count('<img') == 64
    assert len(page) < 2_000_000


def test_several_labels_to_a_clip():
    scores = np.array([[0.9, 0.8], [0.9, 0.3], [0.1, 0.95], [0.2, 0.1]])
    targets = np.array([[1, 1], [1, 1], [0, 0], [0, 0]], bool)
    found = clip_findings('', Predictions([*map(Clip, 'wxyz')], scores, targets, 'ab', True), {})
    assert found.classes == [('b', 2, 2, 1), ('a', 2, 2, 2)]
    assert found.suspects == [(Clip('y'), 'no label', 'b', 0.95, None)]
    assert (Clip('x'), 'a, b', 'a', None, 0.3) in found.mistakes


@pytest.mark.slow
def test_recordings_get_a_timeline_and_their_wrong_events(figures, tmp_path):
    video = str(next(figures.glob('videos/*/*')))
    events = {
        'seconds': {video: 9},
        'truth': [[video, 0, 0, 0.5, 1], [video, 1, 4, 6, 1]],
        'found': [[video, 1, 4, 6.5, 0.9], [video, 1, 7, 8, 0.6]],
    }
    findings = event_findings('', named_events(events, ['sit', MARKUP]), {})
    assert findings.classes == [('sit', 1, 0, 0), (MARKUP, 1, 2, 1)]
    assert [(m.clip.start, m.prediction) for m in findings.mistakes] == [(0, 'missed'), (7, MARKUP)]
    page = page_of(tmp_path, findings)
    assert '0:07.0 to 0:08.0' in page
    assert '<img src=x' not in page
    timeline = base64.b64decode(re.search(r'svg\+xml;base64,([^"]+)', page)[1]).decode()
    assert 'false alarm' in timeline


@pytest.fixture
def report(figures, tmp_path):
    """A page with one mistake, whose file and class are named in markup."""
    (tmp_path / 'a').mkdir()
    video = shutil.copy(next(figures.glob('videos/*/*')), tmp_path / 'a' / f'{MARKUP}.mp4')
    scores, targets = np.array([[0.9, 0.1], [0.8, 0.2]]), np.eye(2, dtype=bool)
    predictions = Predictions(
        [Clip('right.mp4'), Clip(str(video))], scores, targets, ['a', MARKUP], False
    )
    options = {'facts': {'Model': MARKUP + '\udcff'}, 'curves': {'loss': {1: 2, 2: 1, 3: 0.5}}}
    return video, page_of(tmp_path, clip_findings('Test', predictions, {}), **options)


def test_names_stay_text_and_the_thumbnail_shows_the_clip(report):
    video, page = report
    assert '<img src=x' not in page
    assert f'a/{MARKUP}.mp4' in html.unescape(page)
    assert all(link.startswith('data:') for link in re.findall(r'(?:src|href)="(.*?)"', page))
    jpeg = base64.b64decode(re.search(r'jpeg;base64,([^"]+)', page)[1])
    middle = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)[:, 160:320, ::-1]
    reader = VideoReader(video)
    frame = cv2.resize(reader.read_at([reader.duration / 2])[0], (160, 120))
    assert np.abs(middle - frame.astype(int)).mean() < 6


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which('chromium'), reason='needs Chromium')
@pytest.mark.usefixtures('report')
def test_a_browser_shows_the_page(tmp_path):
    (tmp_path / 'inspector.html').write_text(INSPECTOR)
    options = ['--headless', '--disable-gpu', '--no-first-run', '--disable-background-networking']
    options += ['--disable-component-update', '--disable-sync', '--disable-quic']
    options += ['--allow-file-access-from-files', f'--user-data-dir={tmp_path / "profile"}']
    options += ['--no-sandbox'] * (os.geteuid() == 0)
    command = ['chromium', *options, '--dump-dom', (tmp_path / 'inspector.html').as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300).stdout
    assert json.loads(html.unescape(re.search('<pre id="out">(.*?)</pre>', dom)[1])) == {
        'widths': [480, 480],
        'names': [f'a/{MARKUP}.mp4'],
        'classes': ['a', MARKUP],
        'matrix': ['1', '', '1', ''],
        'curve': [3],
        'overflows': False,
    }
