import argparse

import av
import numpy as np
import pytest
import torch
from mmaction.datasets.transforms import ColorJitter, Flip, PIMSDecode, PoseCompact, Resize
from mmaction.evaluation.functional import multisports_utils
from mmaction.registry import MODELS
from mmaction.visualization import ActionVisualizer
from mmengine.config import DictAction
from mmengine.dataset import Compose
from mmengine.fileio import FileClient, HardDiskBackend
from mmengine.logging import MMLogger
from mmengine.runner import Runner

from tests.support import run_python, tiny_config


def test_the_file_client_logs_no_deprecations(monkeypatch):
    logged = []
    monkeypatch.setattr(MMLogger, 'log', lambda *call: logged.append(call))
    assert FileClient('disk').get(__file__).startswith(b'import')
    HardDiskBackend()
    assert not logged


def test_drn_says_why_it_is_missing():
    with pytest.raises(NotImplementedError, match='wheel'):
        MODELS.build({'type': 'DRN'})


@pytest.mark.parametrize(
    ('colour', 'half_degrees', 'expected'),
    [
        ((255, 0, 0), -60, (0, 0, 255)),
        ((255, 0, 0), 60, (0, 255, 0)),
        ((255, 0, 255), 120, (0, 255, 255)),
    ],
)
def test_hue_turns_both_ways(colour, half_degrees, expected):
    factor = (half_degrees + np.sign(half_degrees) / 2) / 255
    turned = ColorJitter.adjust_hue(np.full((2, 2, 3), colour, np.float32), factor)
    assert tuple(turned[0, 0]) == expected


@pytest.mark.parametrize('modality', ['Pose', ['RGB', 'Pose']])
def test_the_pipelines_of_stock_pose_models_keep_their_values(modality):
    results = {'imgs': [np.zeros((8, 8, 3), np.uint8)], 'img_shape': (8, 8), 'modality': modality}
    results['keypoint'] = np.array([[[[1.0, 3.0]]]])
    steps = Compose([Resize((16, 16), keep_ratio=False), Flip(flip_ratio=1)])
    assert steps(results)['keypoint'].ravel().tolist() == [14, 6]


def test_pose_compact_runs():
    keypoint = np.array([[[[20.0, 30.0], [60.0, 90.0]]]])
    assert PoseCompact(padding=0)({'img_shape': (200, 200), 'keypoint': keypoint})['img_shape'] == (
        60,
        40,
    )


@pytest.mark.slow
def test_mixed_precision_trains_validates_and_resumes(figures, tmp_path):
    options = {'optim_wrapper.type': 'AmpOptimWrapper', 'val_cfg.fp16': True}
    Runner.from_cfg(tiny_config(figures, tmp_path, **options)).train()
    runner = Runner.from_cfg(
        tiny_config(figures, tmp_path, resume=True, **options, **{'train_cfg.max_epochs': 2})
    )
    dtypes = []
    runner.model.cls_head.register_forward_hook(lambda _, __, scores: dtypes.append(scores.dtype))
    runner.train()
    assert len(dtypes) == 2  # one training step, one validation step
    assert torch.float32 not in dtypes


@pytest.mark.parametrize(('kind', 'suffix'), [('video', '.mp4'), ('gif', '.gif')])
def test_the_stock_visualiser_writes_videos(kind, suffix, tmp_path):
    frames = [np.full((64, 80, 3), (0, 0, 255), np.uint8)] * 3  # BGR
    ActionVisualizer().add_datasample(
        'clip', frames, out_path=str(tmp_path / f'clip{suffix}'), out_type=kind
    )
    with av.open(tmp_path / f'clip{suffix}') as container:
        written = [frame.to_ndarray(format='rgb24') for frame in container.decode(video=0)]
    assert len(written) == 3
    np.testing.assert_allclose(written[0][-5, -5], (255, 0, 0), atol=8)


@pytest.mark.slow
def test_a_fresh_process_gets_the_repairs_with_a_stock_pipeline(tmp_path):
    torch.save(Compose([ColorJitter(hue=(-0.2, -0.1))]), tmp_path / 'pipeline')
    output = run_python(
        """
        import sys, numpy, torch
        pipeline = torch.load(sys.argv[1], weights_only=False)
        print(pipeline({'imgs': [numpy.zeros((2, 2, 3), 'uint8')]})['imgs'][0].shape)
        """,
        tmp_path / 'pipeline',
    )
    assert output == '(2, 2, 3)\n'


@pytest.mark.slow
def test_opencv_without_libgl_says_what_to_install(tmp_path):
    (tmp_path / 'cv2.py').write_text('raise ImportError("libGL.so.1: cannot open")')
    output = run_python('import msrf_mmaction', cwd=tmp_path, succeeds=False)
    assert 'opencv-contrib-python-headless' in output


def test_options_keep_the_spaces_in_paths():
    parser = argparse.ArgumentParser()
    parser.add_argument('options', nargs='+', action=DictAction)
    typed = ['a=My Videos/clips (2).txt', 'b=[1, 2 ,3]', 'c=(x y.pth, z.pth)']
    assert parser.parse_args(typed).options == {
        'a': 'My Videos/clips (2).txt',
        'b': [1, 2, 3],
        'c': ('x y.pth', 'z.pth'),
    }


def test_in1d_flattens():
    assert np.in1d([[1, 2], [3, 4]], [2, 3], invert=True).tolist() == [True, False, False, True]


def test_the_pims_decoder_runs():
    frames = np.arange(4).reshape(4, 1, 1, 1)
    results = PIMSDecode()({'video_reader': frames, 'frame_inds': np.array([1, 3])})
    assert np.ravel(results['imgs']).tolist() == [1, 3]


def test_multisports_scores_tubes():
    def tube(first, last, width):
        return np.array([[frame, 0, 0, width, 10] for frame in range(first, last + 1)], float)

    truth, found = tube(1, 9, 10), tube(3, 9, 5)
    overlap = multisports_utils.iou3dt_voc
    assert overlap(truth, found, temporalonly=True) == overlap(found, truth, True, True) == 0.75
    assert overlap(truth, found, spatialonly=True) == 0.5
    assert overlap(truth, tube(10, 12, 10)) == 0
    labels = {'labels': ['jump'], 'test_videos': [['a']], 'gttubes': {'a': {0: [truth]}}}
    scores = [multisports_utils.videoAP(labels, {0: [('a', 1, found)]}, t) for t in (0.37, 0.38)]
    assert scores == [100, 0]
