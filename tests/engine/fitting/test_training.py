"""The small recipe from `msrf prepare` on, with a tiny image model whose weights are random."""

import json
import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.config import Config
from mmengine.runner import Runner

from msrf_mmaction import detect, load_trained, predict, prepare
from msrf_mmaction.apis.demo.demo_set import write_demo_set
from msrf_mmaction.apis.demo.stick_figures import film
from msrf_mmaction.cli.main import main
from msrf_mmaction.models.snippets import SnippetBackbone
from msrf_mmaction.video.writer import write_video
from tests.support import ROOT, start

pytestmark = pytest.mark.slow
SIZE = (64, 48)
REVERSES = ('lower_arms', 'raise_arms')


def tiny(config):
    cfg = Config.fromfile(config)
    cfg.model.backbone.encoder.update(name='test_vit', pretrained=None, size=SIZE)
    cfg.update(work_dir='run', randomness=dict(seed=0), log_level='ERROR')
    for loader in filter(None, (cfg.get(f'{s}_dataloader') for s in ('train', 'val', 'test'))):
        loader.num_workers = 0
        for step in loader.dataset.pipeline:
            step.update({key: SIZE for key in ('size', 'scale') if key in step})
    return cfg


def train(*arguments, **options):
    runner = Runner.from_cfg(tiny(prepare(*arguments, out='data', workers=1, **options).config))
    runner.train()
    return runner


@pytest.fixture(scope='module')
def clips(tmp_path_factory):
    """Two actions, of which each is the other's reverse."""
    folder = tmp_path_factory.mktemp('clips')
    write_demo_set(folder, train_per_action=12, test_per_action=8)
    for action in REVERSES:
        for video in (folder / 'videos' / action).iterdir():
            copy = folder / video.stem.split('_')[-2] / action / f'{video.stem}.mp4'
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(video, copy)
    return folder


@pytest.fixture
def passes(clips, tmp_path, monkeypatch):
    """How many clips went through the frozen network, in a folder with a copy of the videos."""
    shutil.copytree(clips / 'train', tmp_path / 'videos')
    monkeypatch.chdir(tmp_path)
    counts, forward = [], SnippetBackbone.forward
    monkeypatch.setattr(
        SnippetBackbone, 'forward', lambda self, x: counts.append(len(x)) or forward(self, x)
    )
    return counts


@pytest.mark.parametrize('has_skeletons', [False, True])
def test_an_action_is_told_from_its_reverse(has_skeletons, clips, passes):
    skeletons = clips / 'skeletons.pkl' if has_skeletons else None
    runner = train('videos', skeletons=skeletons)
    assert runner.train_loop.metrics['top1'] >= 0.85
    (model,) = Path('run').glob('best_*.pth')
    results = list(predict(load_trained(model), clips / 'test', skeletons=skeletons))
    assert len(results) == 16
    assert sum(result.top[0].label == Path(result.video).parent.name for result in results) >= 13


def test_only_new_and_rewritten_videos_pass_through_the_network_again(clips, passes):
    train('videos')
    passes.clear()
    moved, rewritten, *_ = sorted(Path('videos/raise_arms').iterdir())
    moved.rename('videos/lower_arms/mislabelled.mp4')
    write_video(rewritten, film('raise_arms', np.random.default_rng(9)).frames, fps=12)
    shutil.copytree(clips / 'videos/kick', 'videos/kick')
    runner = train('videos')
    assert sum(passes) == 1 + 20
    assert runner.model.cls_head.num_classes == 3

    records = pickle.loads(Path('run/cross_validation.pkl').read_bytes())
    ranked = sorted(records, key=lambda record: record['pred_score'][record['gt_label']])
    assert len(records) == 44
    assert 'mislabelled.mp4' in [Path(record['video_path']).name for record in ranked[:4]]


def test_testing_on_the_training_videos_gives_the_cross_validation(passes):
    for video in sorted(Path('videos/raise_arms').iterdir())[:3]:  # mistakes that a fit memorises
        video.rename(Path('videos/lower_arms', video.name))
    estimate = train('videos').train_loop.metrics['top1']
    cfg = tiny('data/data_config.py')
    cfg.load_from = 'run/best_epoch_1.pth'
    assert Runner.from_cfg(cfg).test()['acc/top1'] == estimate < 0.95


def test_a_changed_preprocessor_does_not_reuse_the_cache(passes):
    cfg = train('videos').cfg
    passes.clear()
    cfg.model.data_preprocessor = dict(
        type='ActionDataPreprocessor', mean=[9] * 3, std=[2] * 3, format_shape='NCTHW'
    )
    Runner.from_cfg(cfg).train()
    assert sum(passes) == 24


def test_an_unreadable_video_is_left_out(passes):
    config = prepare('videos', out='data', workers=1).config
    broken = min(Path('videos/raise_arms').iterdir())
    broken.write_bytes(b'no video')
    Runner.from_cfg(tiny(config)).train()
    records = pickle.loads(Path('run/cross_validation.pkl').read_bytes())
    names = [Path(record['video_path']).name for record in records]
    assert len(set(names)) == len(names) == 23
    assert broken.name not in names


def test_two_ranks_fit_the_head_that_one_does(passes):
    runner = train('videos')
    runner.cfg.dump('tiny.py')
    script = ROOT / 'tools/dist_train.sh'
    cache = {'XDG_CACHE_HOME': os.path.abspath('cache')}
    with start(script, 'tiny.py', 2, '--work-dir', 'two', cwd='.', **cache) as process:
        assert process.wait() == 0 or pytest.fail(process.communicate()[0])
    one, two = (torch.load(f'{run}/best_epoch_1.pth')['state_dict'] for run in ('run', 'two'))
    key = 'cls_head.fc_cls.weight'
    assert torch.cosine_similarity(one[key].flatten(), two[key].flatten(), 0) > 0.99


def write_recording(path, seed, events):
    """A bar that rests, and now and then sweeps sideways or bounces. Returns its table's rows."""
    random, frames, rows = np.random.default_rng(seed), [], []
    scene = random.integers(60, 160, (6, 8, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    for label in [part for n in range(events) for part in ('', ('sweep', 'bounce')[n % 2])] + ['']:
        first = len(frames)
        for time in range(random.integers(50, 70)):
            swing = abs(time % 14 - 7) * 3
            left, top = 16 + swing * (label == 'sweep') + time % 2, 8 + swing * (label == 'bounce')
            frames.append(scene.copy())
            frames[-1][top : top + 14, left : left + 14] = 255
        rows += [(label, first / 15, len(frames) / 15)] * bool(label)
    write_video(path, frames, fps=15)
    return rows


def test_clips_from_one_video_each_keep_their_own_cross_validated_scores(passes):
    with open('clips.csv', 'w') as table:
        print('video,label,start,end', file=table)
        for seed in range(3):
            for label, *times in write_recording(f'recordings/{seed}.mp4', seed, 2):
                print(f'{seed}.mp4', int(label == 'sweep'), *times, sep=',', file=table)
    cfg = tiny(ROOT / 'configs/dinov2_small.py')
    cfg.model.cls_head.num_classes = 2
    for loader in (cfg.train_dataloader, cfg.val_dataloader, cfg.test_dataloader):
        loader.dataset.update(ann_file='clips.csv', data_prefix=dict(video='recordings'))
    runner = Runner.from_cfg(cfg)
    runner.train()
    assert runner.test()['acc/top1'] == runner.train_loop.metrics['top1'] == 1


@pytest.mark.parametrize(('recordings', 'events'), [(4, 2), (1, 8)])
def test_events_are_learnt_from_times_and_found_in_a_new_recording(recordings, events, passes):
    with open('spans.csv', 'w') as table:
        print('video,label,start,end', file=table)
        for seed in range(recordings):
            for row in write_recording(f'recordings/{seed}.mp4', seed, events):
                print(f'{seed}.mp4', *row, sep=',', file=table)
    runner = train('recordings', 'spans.csv')
    assert runner.train_loop.metrics['f1'] >= 0.85
    assert len(json.loads(Path('run/cross_validation_events.json').read_text())['truth']) == 8
    assert runner.test()['events/f1'] >= 0.85
    main(['test', 'run/best_epoch_1.pth', '--workers=0'])
    page = Path('run/test_report.html').read_text()
    assert all(text in page for text in ('8 events in', 'Event F1', 'class="timeline"', 'bounce'))

    truth = write_recording('new.mp4', 0 if recordings == 1 else 99, 3)
    found = list(detect(load_trained('run/best_epoch_1.pth'), 'new.mp4'))
    assert [event.label for event in found] == [label for label, _, _ in truth]
    times = [(event.start, event.end) for event in found]
    np.testing.assert_allclose(times, [row[1:] for row in truth], atol=1)
