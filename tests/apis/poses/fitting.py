"""Fitting a top-down and a one-stage mmpose model to the figures, and exporting them.

They see colours as the published models do: RTMPose normalised RGB, YOLOX and RTMO raw BGR.
They are fitted on random pictures, none of which is in a test's video.
"""

import warnings

import numpy as np
import torch
from mmengine.config import Config
from mmengine.dataset import Compose, pseudo_collate
from mmengine.registry import DefaultScope
from torch.nn import functional

from tests.apis.poses import scenes

CROP = (24, 32)  # width and height, which differ so that their order matters
FRAME = (64, 48)
STRIDE = 8
_CODEC = dict(type='SimCCLabel', input_size=CROP, sigma=2.0, simcc_split_ratio=2.0, normalize=False)
_META = dict(dataset_name='figures', num_keypoints=3, flip_indices=[0, 1, 2])

TOP_DOWN = dict(
    type='TopdownPoseEstimator',
    data_preprocessor=dict(
        type='PoseDataPreprocessor',
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        bgr_to_rgb=True,
    ),
    backbone=dict(type='FewConvolutions', widths=(16, 16), strides=(2, 1)),
    head=dict(
        type='SimCCHead',
        in_channels=16,
        out_channels=3,
        input_size=CROP,
        in_featuremap_size=(CROP[0] // 2, CROP[1] // 2),
        deconv_out_channels=None,
        decoder=_CODEC,
    ),
)
ONE_STAGE = dict(
    type='BottomupPoseEstimator',
    data_preprocessor=dict(type='PoseDataPreprocessor', mean=[0, 0, 0], std=[1, 1, 1]),
    backbone=dict(type='FewConvolutions', widths=(12, 24, 32, 48), strides=(2, 2, 2, 1)),
    head=dict(
        type='YOLOXPoseHead',
        num_keypoints=3,
        featmap_strides=[STRIDE],
        head_module_cfg=dict(in_channels=48, feat_channels=48, stacked_convs=0),
        prior_generator=dict(type='MlvlPointGenerator', offset=0, strides=[STRIDE]),
        assigner=dict(type='SimOTAAssigner'),
        **{f'loss_{name}': dict(type='L1Loss') for name in ('cls', 'bbox', 'oks', 'vis')},
    ),
    test_cfg=dict(score_thr=0.1, nms_thr=0.45),
)
_CROPPING = [dict(type='GetBBoxCenterScale'), dict(type='TopdownAffine', input_size=CROP)]
_LETTERBOXING = [
    dict(type='BottomupResize', input_size=FRAME, size_factor=STRIDE, pad_val=(114, 114, 114))
]


def _build(path, model, steps):
    pipeline = [dict(type='LoadImage'), *steps, dict(type='PackPoseInputs')]
    settings = dict(
        custom_imports=dict(imports=['tests.apis.poses.backbone']),
        model=model,
        train_dataloader=dict(dataset=dict(type='CocoDataset')),
        test_dataloader=dict(dataset=dict(pipeline=pipeline)),
    )
    path.write_text(''.join(f'{name} = {value!r}\n' for name, value in settings.items()))
    cfg = Config.fromfile(path)
    from mmpose.registry import MODELS

    return MODELS.build(cfg.model), Compose(pipeline)


def _fit(model, config, loss_of, examples, steps):
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.02, total_steps=steps)
    for _ in range(steps):
        optimizer.zero_grad()
        loss_of(torch.randint(examples, (16,))).backward()
        optimizer.step()
        schedule.step()
    model.eval()
    checkpoint = {'state_dict': model.state_dict(), 'meta': {'dataset_meta': _META}}
    torch.save(checkpoint, config.with_suffix('.pth'))


def _export(path, model, function, size, *, batch=None):
    class Exported(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = model

        def forward(self, pictures):
            return function(pictures)

    with warnings.catch_warnings(action='ignore'):
        torch.onnx.export(
            Exported().eval(),
            torch.zeros(batch or 2, 3, size[1], size[0]),
            path,
            input_names=['input'],
            dynamic_axes=None if batch else {'input': {0: 'batch'}},
            dynamo=False,
        )


def _fit_top_down(folder, rng):
    config = folder / 'top_down.py'
    model, pipeline = _build(config, TOP_DOWN, _CROPPING)
    samples, targets = [], []
    for _ in range(1500):
        joints = scenes.joints_around(rng.uniform(38, 42, 2), rng.uniform(0, 7), scenes.SCALE)
        box = scenes.box_around(joints, scenes.SCALE) + rng.uniform(-6, 6, 4)
        bgr = scenes.draw((80, 80), [joints], scale=scenes.SCALE)[..., ::-1].copy()
        samples.append(pipeline(dict(img=bgr, bbox=box[None], bbox_score=np.ones(1))))
        crop = samples[-1]['data_samples']
        inside = ((joints - crop.input_center) / crop.input_scale + 0.5) * CROP
        targets.append(2 * inside)
    inputs = model.data_preprocessor(pseudo_collate(samples))['inputs']
    targets = torch.tensor(np.array(targets), dtype=torch.float32)

    def bins(pictures):
        return model.head(model.backbone(pictures))

    def loss_of(chosen):
        loss = 0
        for axis, logits in enumerate(bins(inputs[chosen])):
            offsets = torch.arange(logits.shape[-1]) - targets[chosen, :, axis, None]
            loss -= ((-(offsets**2) / 4).softmax(-1) * logits.log_softmax(-1)).sum(-1).mean()
        return loss

    _fit(model, config, loss_of, len(inputs), steps=600)
    _export(folder / 'top_down.onnx', model, bins, CROP)


def _cell_corners():
    rows, columns = np.mgrid[0 : FRAME[1] : STRIDE, 0 : FRAME[0] : STRIDE]
    return np.stack([columns.ravel(), rows.ravel()], axis=1)


def _random_frames(rng, count):
    """Return BGR pictures and, for each cell, whether a figure is near, and its box and joints."""
    corners = _cell_corners()
    pictures, targets = [], np.zeros((count, len(corners), 11), np.float32)
    for target in targets:
        left = rng.uniform((9, 9), (33, 39))
        centres = left, rng.uniform((left[0] + 20, 9), (56, 39))
        figures, decoys = [], []
        for centre in centres:
            joints = scenes.joints_around(centre, rng.uniform(0, 7))
            if rng.random() < 0.3:
                decoys.append(joints)
                continue
            figures.append(joints)
            for cell in np.flatnonzero((abs(corners - centre) < 5.5).all(axis=1)):
                offsets = (np.vstack([centre, joints]) - corners[cell]).ravel() / STRIDE
                target[cell] = (
                    1,
                    *offsets[:2],
                    *np.log([2 * scenes.REACH / STRIDE] * 2),
                    *offsets[2:],
                )
        # Drawn large and shrunk, as the videos' frames are.
        large = [[(joints * 2) for joints in group] for group in (figures, decoys)]
        pictures.append(scenes.draw(np.multiply(FRAME, 2), *large, scale=2)[::2, ::2, ::-1])
    return torch.tensor(np.array(pictures)).permute(0, 3, 1, 2).float(), torch.tensor(targets)


def _fit_one_stage(folder, rng):
    config = folder / 'one_stage.py'
    model, _ = _build(config, ONE_STAGE, _LETTERBOXING)
    inputs, targets = _random_frames(rng, 2000)
    corners = torch.tensor(_cell_corners(), dtype=torch.float32)

    def cells(pictures):
        """Each cell's class, objectness, box, joints and visibility."""
        return [
            level[0].flatten(2).transpose(1, 2) for level in model.head(model.backbone(pictures))
        ]

    def loss_of(chosen):
        kind, objectness, box, joints, visible = cells(inputs[chosen])
        near = targets[chosen, :, 0] > 0
        return (
            5 * functional.binary_cross_entropy_with_logits(objectness[..., 0], near.float())
            + functional.softplus(-torch.cat([kind, visible], -1)[near]).mean()
            + 3
            * functional.l1_loss(torch.cat([box, joints], -1)[near], targets[chosen][near][:, 1:])
        )

    def rtmo(pictures):
        kind, objectness, box, joints, visible = cells(pictures)
        centre, half = corners + box[..., :2] * STRIDE, box[..., 2:].exp() * STRIDE / 2
        scores = kind.sigmoid() * objectness.sigmoid()
        points = corners[:, None] + joints.reshape(-1, len(corners), 3, 2) * STRIDE
        return (
            torch.cat([centre - half, centre + half, scores], -1),
            torch.cat([points, visible.sigmoid()[..., None]], -1),
        )

    def yolox_suppressed(pictures):
        """Keeps the peaks, as people. Every other cell is a sure chair."""
        boxes = rtmo(pictures)[0]
        grid = boxes[..., 4].reshape(-1, 1, FRAME[1] // STRIDE, FRAME[0] // STRIDE)
        peaks = (functional.max_pool2d(grid, 3, 1, 1) == grid).flatten(1)
        scores = torch.where(peaks, boxes[..., 4], 0.99)
        return torch.cat([boxes[..., :4], scores[..., None]], -1), torch.where(peaks, 0, 56)

    def yolox_raw(pictures):
        """The two coarser levels stay empty. Every cell that is a person is also a bicycle."""
        kind, objectness, box, *_ = cells(pictures)
        fine = torch.cat([box, objectness.sigmoid(), kind.sigmoid(), kind.sigmoid()], -1)
        coarse = sum((FRAME[0] // stride) * (FRAME[1] // stride) for stride in (16, 32))
        return torch.cat([fine, 0 * fine[:, :coarse]], 1)

    _fit(model, config, loss_of, len(inputs), steps=1000)
    _export(folder / 'one_stage.onnx', model, rtmo, FRAME)
    _export(folder / 'detector.onnx', model, yolox_suppressed, FRAME, batch=1)
    _export(folder / 'raw_detector.onnx', model, yolox_raw, FRAME)


def fit_models(folder):
    """Write top_down and one_stage as .py, .pth and .onnx, and two detectors as .onnx."""
    rng, threads = np.random.default_rng(0), torch.get_num_threads()
    torch.manual_seed(0)
    torch.set_num_threads(1)  # the tensors are too small to share
    try:
        with DefaultScope.overwrite_default_scope('mmpose'):
            _fit_top_down(folder, rng)
            _fit_one_stage(folder, rng)
    finally:
        torch.set_num_threads(threads)
