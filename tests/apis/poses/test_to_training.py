"""The way from raw videos to a two-stream model, as docs/two-stream.md gives it."""

import numpy as np
import pytest
from mmengine.config import Config

from msrf_mmaction.cli.main import main
from msrf_mmaction.datasets import VideoListDataset
from msrf_mmaction.skeleton.geometry import resized
from tests.apis.poses import scenes

pytestmark = pytest.mark.slow  # the pose models are trained first

DATA = 'data/my_videos/repacked_48'


def test_repacked_copies_train_on_the_skeletons_of_their_originals(models, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pictures, joints = scenes.walk()
    # The classes share their videos' names and lengths, so only the folder tells them apart.
    parts = {'down/a.1': range(9), 'down/b': range(1, 10)}
    parts |= {'up/a.1': range(8, -1, -1), 'up/b': range(9, 0, -1)}
    for name, frames in parts.items():
        scenes.save(tmp_path / f'my_videos/{name}.mkv', [pictures[frame] for frame in frames])
    main(['prepare', 'my_videos', '--repack', '--short-side=48', '--workers=1'])
    main(['poses', 'my_videos', '--model', str(models / 'one_stage.onnx')])

    options = ['model.backbone.widths=8,8,8,8,8,8,8', 'train_cfg.max_iters=1']
    options += ['model.cls_head.num_classes=2', 'model.cls_head.in_channels=8']
    for stage, render in (('train', 7), ('val', 6)):
        loader = {
            'batch_size': 2,
            'num_workers': 0,
            'dataset.ann_file': f'{DATA}/my_videos_{stage}_list_videos.txt',
            'dataset.data_prefix.video': f'{DATA}/videos',
            'dataset.skeletons': 'skeletons.pkl',
            f'dataset.pipeline.{render}.layout.joints': 3,
            f'dataset.pipeline.{render}.layout.limbs': '[(0,1),(1,2)]',
        }
        options += [f'{stage}_dataloader.{key}={value}' for key, value in loader.items()]
    main(['train', 'two_stream_ucf101', '--work-dir=run', '--cfg-options', *options])
    assert (tmp_path / 'run/iter_1.pth').exists()

    cfg = Config.fromfile('run/two_stream_ucf101.py')
    for loader in (cfg.train_dataloader, cfg.val_dataloader):
        settings = {**loader.dataset, 'pipeline': loader.dataset.pipeline[:4]}
        del settings['type']
        dataset = VideoListDataset(**settings)
        for sample in (dataset[0], dataset[1]):
            name = sample['filename'].removeprefix(f'{DATA}/videos/').removesuffix('.mp4')
            truth = joints[0, np.array(parts[name])[sample['frame_inds']]]
            assert abs(sample['keypoint'][0] - resized(truth, 0.5)).max() < 2.5
