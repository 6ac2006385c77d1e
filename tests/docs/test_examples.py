"""Each page's examples run in order, among tiny files that have the names which the manual uses.

Every example runs to its end, on a shrunken model and without a network, unless NOT_RUN lists it
or it has a placeholder such as MODEL. The tutorials start in an empty folder, as their readers do.
"""

import glob
import os
import pickle
import re
import shutil
import sys
from contextlib import chdir
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import torch
from mmaction.registry import MODELS
from mmengine.config import Config
from mmengine.runner import Runner
from PIL import Image

from msrf_mmaction.apis.ablate import ablate
from msrf_mmaction.apis.demo import demo_set
from msrf_mmaction.apis.demo.stick_figures import film
from msrf_mmaction.apis.poses import extract_poses
from msrf_mmaction.apis.shipped_configs import CONFIGS, find_config
from msrf_mmaction.cli.main import main
from msrf_mmaction.video.writer import write_video
from tests.docs.pages import PAGES, SHELLS, as_msrf, blocks, commands_in
from tests.support import randomised, run
from tests.test_configs import shrink

pytestmark = pytest.mark.slow

CLASSES = ('LongJump', 'b', 'c', 'd', 'e')
TUTORIALS = [page for page in PAGES if page.startswith('docs/tutorials/')]
# How a command starts, and why it is not run here. test_references.py still checks its options.
NOT_RUN = {
    'ablate': 'takes minutes, and has its own tests',
    'demo': 'takes minutes, and has its own tests',
    'doctor': 'has its own tests',
    'explain run/': "reads the demo's runs",
    'poses my_videos --model td-hm': 'needs published weights',
    'predict slowonly_r50': 'needs published weights',
    'train scaled_slowonly.py': 'needs Kinetics; the same page trains a config that inherits it',
    'train slowonly_r50': 'needs published weights',
}
# These pages prepare a public dataset themselves, and give skeletons for all of its videos.
OWN_DATA = {'docs/small-datasets.md'}


class OnePose:
    """In place of the published pose models. tests/apis/poses covers real ones."""

    digest, joints = 'one pose', 17
    pose = film('kick', np.random.default_rng(0)).keypoints[0]

    def people(self, frames, threshold):
        return [np.c_[self.pose, np.ones(self.joints)][None] for _ in frames]


@pytest.fixture(scope='module', autouse=True)
def _offline_and_tiny():
    def refuse(host, *_, **__):
        pytest.fail(f'An example reaches for {host}.')

    def tiny_runner(cfg):
        shrink(cfg)
        cfg.load_from = cfg.load_from if os.path.isfile(str(cfg.get('load_from'))) else None
        if cfg.model.type == 'SnippetRecognizer':  # it has no epochs, and needs every class
            return from_cfg(cfg)
        if loop := cfg.get('train_cfg'):
            unit = 'iter' if 'max_iters' in loop else 'epoch'
            loop.update({f'max_{unit}s': 1, 'val_interval': 1})
        cfg.param_scheduler = None
        for stage in ('train', 'val', 'test'):
            if loader := cfg.get(f'{stage}_dataloader'):
                loader.update(batch_size=2, num_workers=0, persistent_workers=False)
                loader.dataset.indices = 2
        return from_cfg(cfg)

    def first_run_only(plan, *, processes):
        baseline = dict([next(iter(plan.variants.items()))])
        return ablate(replace(plan, variants=baseline, splits=(1,), seeds=(0,)))

    from_cfg = Runner.from_cfg
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr('socket.getaddrinfo', refuse)
        # Formatting configs with yapf is much of a tiny run's time.
        patch.setattr('mmengine.config.config.FormatCode', lambda text, **_: (text, False))
        patch.setattr('msrf_mmaction.apis.poses.models._load_pose_model', lambda *_: OnePose())
        patch.setattr('msrf_mmaction.apis.train.choices.core_count', lambda: 1)  # no data workers
        patch.setattr(Runner, 'from_cfg', staticmethod(tiny_runner))
        patch.setattr('msrf_mmaction.apis.ablate.ablate', first_run_only)
        yield


def save_checkpoint(path, name, **backbone):
    cfg = Config.fromfile(find_config(name))
    cfg.model.backbone.update(backbone)
    meta = {'cfg': cfg.pretty_text, 'dataset_meta': {'classes': CLASSES}}
    torch.save({'state_dict': randomised(MODELS.build(cfg.model)).state_dict(), 'meta': meta}, path)


def save_dumps(folder):
    """Two models' results on three splits. Those of split 1 are for the videos of UCF101's list."""
    with chdir(folder):
        main(['test', 'msrf_ucf101', 'split1.pth', '--dump', 'msrf_1.pkl'])
    records = pickle.loads((folder / 'msrf_1.pkl').read_bytes())
    shutil.copy(folder / 'msrf_1.pkl', folder / 'p3d_1.pkl')
    for model, split in product(('p3d', 'msrf'), (2, 3)):
        renamed = [{**record, 'video_path': f'{split}_{n}.mp4'} for n, record in enumerate(records)]
        (folder / f'{model}_{split}.pkl').write_bytes(pickle.dumps(renamed))


def write_public_datasets(figures, folder):
    """Put stick figures where the shipped configs look for UCF101 and Kinetics."""
    for dataset, videos, subset, ending in (
        ('ucf101', 'videos', 'train', 'split_1'),
        ('ucf101', 'videos', 'val', 'split_1'),
        ('kinetics400', 'videos_train', 'train', 'list'),
        ('kinetics400', 'videos_val', 'val', 'list'),
    ):
        place = folder / 'data' / dataset
        shutil.copytree(figures / 'videos', place / videos, dirs_exist_ok=True)
        shutil.copy(folder / f'{subset}.txt', place / f'{dataset}_{subset}_{ending}_videos.txt')
    (folder / 'data/skeleton').mkdir()
    shutil.copy(figures / 'skeletons.pkl', folder / 'data/skeleton/ucf101_2d.pkl')


def write_official_lists(figures, folder):
    """UCF101's own lists, for stick figures in `ten_classes`."""
    lists = folder / 'ucfTrainTestlist'
    lists.mkdir()
    classes = sorted(path.name for path in (figures / 'videos').iterdir())
    (lists / 'classInd.txt').write_text(''.join(f'{n} {c}\n' for n, c in enumerate(classes, 1)))
    for subset in ('train', 'test'):
        videos = (figures / f'{subset}.txt').read_text().split()[::2]
        (lists / f'{subset}list01.txt').write_text('\n'.join(videos))


def write_raw_frames(frames, folder):
    (folder / 'data/rawframes/clip').mkdir(parents=True)
    for number, frame in enumerate(frames, 1):
        Image.fromarray(frame).save(folder / f'data/rawframes/clip/{number:05}.jpg')
    (folder / 'raw.txt').write_text(f'clip {len(frames)} 0\n')


@pytest.fixture(scope='module')
def files(figures, tmp_path_factory, _offline_and_tiny):
    folder = tmp_path_factory.mktemp('manual')
    for name in ('my_videos', 'videos', 'more_videos', 'data/videos', 'k400', 'ten_classes'):
        shutil.copytree(figures / 'videos', folder / name)
    shutil.copy(figures / 'train.txt', folder)
    shutil.copy(figures / 'test.txt', folder / 'val.txt')
    listed = (figures / 'train.txt').read_text() + (figures / 'test.txt').read_text()
    (folder / 'labels.csv').write_text('video,label\n' + listed.replace(' ', ','))
    frames = [*film('kick', np.random.default_rng(0)).frames] * 3
    others = ('a', 'b', 'match', 'edited', 'recording')
    for name in ('clip.mp4', 'clip.avi', *(f'{stem}.mp4' for stem in others)):
        write_video(folder / name, frames, fps=12)
    extract_poses(folder / 'clip.mp4', out=folder / 'skeletons.pkl')
    (folder / 'configs').symlink_to(CONFIGS)
    write_public_datasets(figures, folder)
    write_official_lists(figures, folder)
    write_raw_frames(frames, folder)

    save_checkpoint(folder / 'best.pth', 'msrf_demo')
    shutil.copy(folder / 'best.pth', folder / 'msrf.pth')
    save_checkpoint(folder / 'p3d.pth', 'msrf_demo', scales=(1,))
    save_checkpoint(folder / 'two_stream.pth', 'two_stream_demo')
    ucf101 = Config.fromfile(find_config('msrf_ucf101'))
    shrink(ucf101)
    torch.save(MODELS.build(ucf101.model).state_dict(), folder / 'split1.pth')
    save_dumps(folder)
    return folder


def run_command(words):
    if ' '.join(words).startswith(tuple(NOT_RUN)) and '--tutorial-videos' not in words:
        return
    if any(re.fullmatch('[A-Z_]{4,}', word) for word in words):
        return
    if words[1:2] == ['model.onnx'] and not os.path.exists('model.onnx'):
        main(['export', 'best.pth'])
    if '--processes' in words:  # other processes would train the model at its full size
        position = words.index('--processes')
        del words[position : position + 2]
    words = [re.sub(r'epoch_\d+', 'epoch_1', word) for word in words]  # runs are one epoch long
    main([match for word in words for match in sorted(glob.glob(word)) or [word]])


def commands_on(page):
    shell_blocks = (text for language, text in blocks(page) if language in SHELLS)
    return [words for text in shell_blocks for words in map(as_msrf, commands_in(text)) if words]


@pytest.mark.parametrize('start', NOT_RUN)
def test_each_exception_is_still_needed(start):
    assert any(' '.join(words).startswith(start) for page in PAGES for words in commands_on(page))


def run_examples(page):
    variables = {}
    for language, text in blocks(page):
        if language == 'python' and '_base_' in text:
            named = re.match(r'# (\w+\.py)\n', text)
            path = Path(named[1] if named else 'example.py')
            path.write_text(text)
            Config.fromfile(path)
        elif language == 'python':
            exec(compile(text, page, 'exec'), variables)
        elif language in SHELLS:
            for words in commands_in(text):
                if words[:2] == ['python', 'model_predict.py']:
                    run(sys.executable, *words[1:], cwd='.')
                elif as_msrf(words):
                    run_command(as_msrf(words))


@pytest.mark.parametrize('page', TUTORIALS)
def test_the_tutorials_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fewer = partial(demo_set.write_tutorial_set, clips_per_action=3, rounds=1)
    monkeypatch.setattr(demo_set, 'write_tutorial_set', fewer)
    if any('TensorboardVisBackend' in text for _, text in blocks(page)):
        pytest.importorskip('tensorboard')
    run_examples(page)


@pytest.mark.parametrize('page', [p for p in PAGES if blocks(p) and p not in TUTORIALS])
def test_the_examples_run(page, files, figures, tmp_path, monkeypatch):
    shutil.copytree(files, tmp_path, dirs_exist_ok=True, symlinks=True)
    monkeypatch.chdir(tmp_path)
    if page in OWN_DATA:
        shutil.rmtree('data')
        shutil.copy(figures / 'skeletons.pkl', '.')
    if page == 'docs/tables.md':  # it shows how to ignore these columns
        header, *rows = (tmp_path / 'labels.csv').read_text().splitlines()
        lines = [f'{header},onset,offset', *(f'{row},0,1' for row in rows)]
        (tmp_path / 'labels.csv').write_text('\n'.join(lines))
    run_examples(page)
