import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from mmengine.config import Config

from msrf_mmaction.apis.predict import predict
from msrf_mmaction.apis.prepare import prepare
from msrf_mmaction.apis.trained import load_trained
from msrf_mmaction.cli.main import main
from msrf_mmaction.core.errors import InputError
from msrf_mmaction.datasets import VideoListDataset
from msrf_mmaction.skeleton.files import read_pickle, write_skeletons
from msrf_mmaction.skeleton.versions import video_version
from tests.skeleton.annotations import dense
from tests.skeleton.bodies import in_layout

pytestmark = pytest.mark.slow


@pytest.fixture
def annotations(figures, tmp_path, monkeypatch):
    """Those of two classes of three videos, which are copied to `videos` in the current folder."""
    monkeypatch.chdir(tmp_path)
    for action in ('crouch', 'kick'):
        shutil.copytree(figures / 'videos' / action, f'videos/{action}')
    entries = read_pickle(figures / 'skeletons.pkl')['annotations']
    return [entry for entry in entries if entry['frame_dir'].startswith(('crouch', 'kick'))]


def video_of(annotation):
    name = annotation['frame_dir']
    return os.path.abspath(f'videos/{name.partition("_")[0]}/{name}.mp4')


def prepared(annotations, videos='videos', **options):
    write_skeletons('poses.pkl', annotations)
    return prepare(videos, out='out', skeletons='poses.pkl', workers=1, **options)


def converted(annotations, layout):
    return [
        entry | {'keypoint': in_layout(layout, entry['keypoint']), 'keypoint_score': None}
        for entry in annotations
    ]


def dataset_of(loader):
    return VideoListDataset(**{key: loader.dataset[key] for key in loader.dataset if key != 'type'})


@pytest.mark.parametrize('layout', ['openpose25', None])
def test_the_config_draws_the_layout_of_the_file(annotations, layout):
    if layout:
        entries = converted(annotations, layout)
    else:
        entries = [
            e | {'keypoint': e['keypoint'][0, :, :9], 'keypoint_score': None} for e in annotations
        ]
    config = Config.fromfile(prepared(entries, recipe='full').config)
    for loader in (config.train_dataloader, config.val_dataloader, config.test_dataloader):
        (step,) = (step for step in loader.dataset.pipeline if step.type == 'RenderSkeleton')
        assert step.layout == (layout or {'joints': 9, 'limbs': []})
    assert dataset_of(config.test_dataloader)[0]['inputs'][:, 3:].max() > 200

    config = Config.fromfile(prepared(entries).config)
    poses = dataset_of(config.test_dataloader)[0]['data_samples'].poses
    assert config.model.cls_head.joints == poses.shape[3] == (25 if layout else 9)


def test_a_model_of_another_layout_trains_and_takes_only_that_layout(annotations, monkeypatch):
    config = Config.fromfile(prepared(converted(annotations, 'h36m')).config)
    config.model.backbone.encoder.update(name='test_vit', pretrained=None)
    config.train_dataloader.num_workers = 0
    config.dump('narrow.py')
    main(['train', 'narrow.py', '--work-dir', 'run'])
    trained, video = load_trained('run/best_epoch_1.pth'), video_of(annotations[0])
    (prediction,) = predict(trained, video, skeletons='poses.pkl')
    assert prediction.scores.sum() == pytest.approx(1)

    write_skeletons('coco.pkl', annotations)
    with pytest.raises(InputError, match=r'layout h36m, but .*coco\.pkl have the layout coco'):
        list(predict(trained, 'videos', skeletons='coco.pkl'))
    monkeypatch.setattr('msrf_mmaction.apis.trained.load_estimator', None)  # nothing is downloaded
    with pytest.raises(InputError, match='layout h36m, but the pose estimator gives COCO-17'):
        list(predict(trained, video))
    with pytest.raises(InputError, match='estimator gives 26'):
        trained.steps(SimpleNamespace(model=SimpleNamespace(joints=26)))


@pytest.mark.parametrize(
    ('changes', 'fault'),
    [
        (dense(total=40), 'has 24 frames'),
        (dense(total=17, total_frames=24), 'keypoint has 17 frames'),
        ({'img_shape': (96, 72)}, 'rotated'),
        ({'keypoint': np.full((1, 24, 18, 2), 30), 'keypoint_score': None}, '18 joints'),
    ],
)
def test_what_would_stop_training_is_left_out(annotations, changes, fault):
    name = annotations[0]['frame_dir']
    annotations[0] |= changes | {'frame_dir': name}
    data = prepared(annotations)
    [(cause, report)] = data.left_out
    assert (cause, name in report, fault in report) == (
        'with skeletons that do not fit',
        True,
        True,
    )
    assert sum(subset.videos for subset in data.subsets.values()) == 5


def test_a_replaced_video_is_found_by_training_and_by_prepare(annotations):
    for entry in annotations:
        entry |= {'source': video_of(entry), 'source_version': video_version(video_of(entry))}
        os.utime(entry['source'], (1, 1))  # as a copy or a restored backup does
    data = prepared(annotations)
    assert not data.left_out
    dataset = dataset_of(Config.fromfile(data.config).test_dataloader)
    replaced = dataset.get_data_info(0)['filename']
    with open(replaced, 'ab') as file:
        file.write(b'\0\0\0\x08free')
    with pytest.raises(InputError, match='has changed since'):
        dataset[0]

    for folder in ('videos', 'moved'):
        os.rename('videos', folder)
        shutil.rmtree('out')
        [(_, report)] = prepared(annotations, folder).left_out
        assert f'{os.path.basename(replaced)} has changed since' in report


def test_a_span_gets_the_poses_of_its_own_frames(annotations):
    rows = ''.join(f'{entry["frame_dir"]},move,0.5,1\n' for entry in annotations)
    Path('events.csv').write_text(f'video,label,start,end\n{rows}')
    write_skeletons('poses.pkl', annotations)
    data = prepare('videos', 'events.csv', skeletons='poses.pkl', recipe='full', workers=1)
    loader = Config.fromfile(data.config).val_dataloader
    loader.dataset.pipeline = loader.dataset.pipeline[:4]
    sample = dataset_of(loader)[1]
    times = sample['frame_inds'] / sample['avg_fps']
    assert 0.4 < times.min() < times.max() < 1
    [entry] = (entry for entry in annotations if entry['frame_dir'] in sample['filename'])
    assert sample['keypoint'] == pytest.approx(entry['keypoint'][:, sample['frame_inds']], abs=0.1)
