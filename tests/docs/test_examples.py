"""Each page's examples run in order, among tiny files that have the names which the manual uses.

All Python runs. A command runs if its inputs are there, on a shrunken model and without a network.
"""

import glob
import os
import pickle
import shutil
from functools import partial

import numpy as np
import pytest
import torch
from mmaction.registry import MODELS
from mmengine.config import Config
from mmengine.runner import Runner

from msrf_mmaction.apis.poses import extract_poses
from msrf_mmaction.apis.shipped_configs import find_config
from msrf_mmaction.cli.main import main
from msrf_mmaction.datasets.stick_figures import film
from msrf_mmaction.errors import InputError
from msrf_mmaction.video.writer import write_video
from tests.docs.pages import PAGES, SHELLS, as_msrf, blocks, commands_in, parsed
from tests.support import randomised
from tests.test_configs import shrink

CLASSES = ('LongJump', 'b', 'c', 'd', 'e')
# The demo and the ablations take minutes. They and `msrf doctor` have tests of their own.
QUICK = {'prepare', 'shots', 'poses', 'train', 'test'}
QUICK |= {'predict', 'explain', 'compare', 'export', 'publish'}
INPUTS = ('source', 'sources', 'video', 'videos', 'annotations', 'root', 'label_map', 'skeletons')
INPUTS += ('checkpoint', 'beside', 'dumps', 'splits')
# Or renaming a file in the manual would quietly leave its examples unrun.
MUST_RUN = {
    'README.md': {'poses', 'prepare', 'train', 'predict'},
    'docs/data.md': {'prepare'},
    'docs/deploy.md': {'export'},
    'docs/explain.md': {'explain', 'compare'},
    'docs/poses.md': {'poses'},
    'docs/predict.md': {'predict'},
    'docs/shots.md': {'shots'},
    'docs/zoo.md': {'publish', 'prepare', 'train', 'predict'},
}


class OnePose:
    """In place of the published pose models. tests/poses covers real ones."""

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
        unit = 'iter' if 'max_iters' in cfg.train_cfg else 'epoch'
        cfg.train_cfg.update({f'max_{unit}s': 1, 'val_interval': 1})
        cfg.param_scheduler = None
        for stage in ('train', 'val', 'test'):
            if loader := cfg.get(f'{stage}_dataloader'):
                loader.update(batch_size=2, num_workers=0, persistent_workers=False)
                loader.dataset.indices = 2
        return from_cfg(cfg)

    from_cfg = Runner.from_cfg
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr('socket.getaddrinfo', refuse)
        patch.setattr('msrf_mmaction.apis.poses_models._load_pose_model', lambda *_: OnePose())
        patch.setattr(Runner, 'from_cfg', staticmethod(tiny_runner))
        yield


def save_checkpoint(path, name, **backbone):
    cfg = Config.fromfile(find_config(name))
    cfg.model.backbone.update(backbone)
    meta = {'cfg': cfg.pretty_text, 'dataset_meta': {'classes': CLASSES}}
    torch.save({'state_dict': randomised(MODELS.build(cfg.model)).state_dict(), 'meta': meta}, path)


def save_dump(path, split):
    records = [
        dict(pred_score=torch.rand(5), gt_label=torch.tensor([i]), video_path=f'{split}_{i}.mp4')
        for i in range(5)
    ]
    path.write_bytes(pickle.dumps(records))


@pytest.fixture(scope='module')
def files(figures, tmp_path_factory, _offline_and_tiny):
    folder = tmp_path_factory.mktemp('manual')
    for name in ('my_videos', 'videos', 'more_videos', 'data/videos'):
        shutil.copytree(figures / 'videos', folder / name)
    shutil.copy(figures / 'train.txt', folder)
    shutil.copy(figures / 'test.txt', folder / 'val.txt')
    listed = (figures / 'train.txt').read_text() + (figures / 'test.txt').read_text()
    (folder / 'labels.csv').write_text('video,label\n' + listed.replace(' ', ','))
    frames = [*film('kick', np.random.default_rng(0)).frames] * 3
    for name in ('clip.mp4', 'clip.avi', 'a.mp4', 'b.mp4', 'match.mp4'):
        write_video(folder / name, frames, fps=12)
    extract_poses(folder / 'clip.mp4', out=folder / 'skeletons.pkl')

    save_checkpoint(folder / 'best.pth', 'msrf_demo')
    shutil.copy(folder / 'best.pth', folder / 'msrf.pth')
    save_checkpoint(folder / 'p3d.pth', 'msrf_demo', scales=(1,))
    save_checkpoint(folder / 'two_stream.pth', 'two_stream_demo')
    for split in (1, 2, 3):
        for model in ('p3d', 'msrf'):
            save_dump(folder / f'{model}_{split}.pkl', split)
    return folder


def is_there(value):
    if isinstance(value, list):
        return all(map(is_there, value))
    return value is None or os.path.exists(value) or bool(glob.glob(f'published/{value}_*.pth'))


def has_its_data(example):
    """Run it. The one failure that is allowed is to lack a dataset such as UCF101."""
    try:
        example()
    except (InputError, SystemExit) as error:
        if 'The data is not there' not in str(error):
            raise
        return False
    return True


def ran(words):
    """Run a command if it is quick and its inputs are there."""
    words = [match for word in words for match in sorted(glob.glob(word)) or [word]]
    arguments = vars(parsed(words))
    config = arguments.get('config') if words[0] in ('train', 'test') else ''
    inputs = [arguments.get(name) for name in INPUTS]
    inputs += [config] if config.endswith('.py') or config.isupper() else []
    if words[0] not in QUICK or arguments.get('processes') or not is_there(inputs):
        return False
    return has_its_data(partial(main, words))


@pytest.mark.parametrize('page', [page for page in PAGES if blocks(page)])
def test_the_examples_run(page, files, tmp_path, monkeypatch):
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    done, variables = set(), {}
    for language, text in blocks(page):
        if language == 'python' and '_base_' in text:
            (tmp_path / 'example.py').write_text(text)
            Config.fromfile('example.py')
        elif language == 'python':
            has_its_data(partial(exec, compile(text, page, 'exec'), variables))
        elif language in SHELLS:
            examples = filter(None, map(as_msrf, commands_in(text)))
            done |= {words[0] for words in examples if ran(words)}
    assert done >= MUST_RUN.get(page, set())
