import numpy as np
import pytest
from mmengine.config import Config

from msrf_mmaction.apis.explain import explain
from msrf_mmaction.apis.prepare import prepare
from msrf_mmaction.apis.prepare_config import SMALL_DATASET, Source, ready_config
from msrf_mmaction.apis.trained import load_trained
from msrf_mmaction.cli.main import main
from msrf_mmaction.errors import InputError
from tests.support import narrow_small_recipe


@pytest.mark.parametrize(
    ('official', 'videos', 'head', 'optimiser'),
    [
        (None, SMALL_DATASET, 'MotionHead', 'AdamW'),
        ('ucf101', 180, 'MotionHead', 'AdamW'),
        ('hmdb51', 3570, 'I3DHead', 'AdamW'),
        ('kinetics', 180, 'I3DHead', 'SGD'),
    ],
)
def test_the_recipe_suits_the_dataset(official, videos, head, optimiser, tmp_path):
    sources = {'train': Source(tmp_path / 'train.txt', tmp_path, videos)}
    config = Config.fromstring(ready_config(official, ['a', 'b'], sources, []), '.py')
    assert (config.model.cls_head.type, config.optim_wrapper.optimizer.type) == (head, optimiser)


def test_absent_skeletons_are_refused_before_any_work(tmp_path):
    with pytest.raises(InputError, match=r'poses\.pkl do not exist'):
        prepare(tmp_path, skeletons='poses.pkl')


@pytest.mark.parametrize('streams', [[''], ['rgb', 'skeleton']])
def test_from_folders_to_a_deployed_model(streams, figures, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    skeletons = figures / 'skeletons.pkl' if all(streams) else None
    options = ['--skeletons', str(skeletons)] if skeletons else []
    main(['prepare', str(figures / 'videos'), '--out', 'own', '--workers', '1', *options])
    config = Config.fromfile('own/own_config.py')
    narrow_small_recipe(config)
    config.train_cfg.max_epochs = 1
    config.train_dataloader.num_workers = config.val_dataloader.num_workers = 0
    config.dump('narrow.py')
    main(['train', 'narrow.py', '--work-dir', 'run'])

    video = next(figures.rglob('*.mp4'))
    found = explain(load_trained('run/epoch_1.pth'), video, skeletons=skeletons)
    assert [one.stream for one in found] == streams
    assert all(np.isfinite(one.heat).all() and 0 < one.score < 1 for one in found)
    # Exporting fails unless onnxruntime's scores equal PyTorch's.
    main(['export', 'run/epoch_1.pth', '--out', 'model.onnx', '--video', str(video), *options])
    assert (tmp_path / 'model.onnx').exists()
