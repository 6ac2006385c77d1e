"""Keeps `keypoint` aligned with `imgs` in stock pipeline steps, or records why it is not.

Pipelines of `PoseDataset` are not changed, because published weights were trained with them.
"""

from typing import Any

import numpy as np
from mmaction.datasets import transforms as stock

from ..core.errors import InputError
from ..skeleton.geometry import mirrored, resized, zero_where_absent
from .patching import Original, around

Results = dict[str, Any]

# Keys of the results dict. This one holds a message that says why `keypoint` may no longer match
# `imgs`, and what to do about it.
LEFT_BEHIND = 'keypoint_left_behind'
# This one is present once the skeleton is drawn on `imgs`. It holds None, or a function that
# redraws it after a crop, given the results and a repeating list of which views are mirrored.
DRAWN = 'skeleton_drawn'

_KEEP_PIXELS_IN_PLACE = {
    *('ColorJitter', 'GaussianBlur', 'Grayscale', 'RandomAdjustSharpness', 'RandomAutocontrast'),
    *('RandomEqualize', 'RandomErasing', 'RandomGrayscale', 'RandomInvert', 'RandomPosterize'),
    'RandomSolarize',
}


def _has_both(results: Results) -> bool:
    is_pose_dataset = 'Pose' in (results.get('modality') or '')  # a name, or a list of names
    return 'imgs' in results and 'keypoint' in results and not is_pose_dataset


def _set_keypoints(results: Results, keypoints: np.ndarray) -> None:
    scores = results.get('keypoint_score')
    results['keypoint'] = keypoints if scores is None else zero_where_absent(keypoints, scores)


def _resize(transform: Original, self: Any, results: Results) -> Results:
    """Scale joints as the image is scaled: about its corner, not its first pixel's centre."""
    before = results.get('keypoint') if _has_both(results) else None
    results = transform(self, results)
    if before is not None:
        _set_keypoints(results, resized(before, self.scale_factor))
    return results


def _flip(transform: Original, self: Any, results: Results) -> Results:
    """Mirror joints as the image is mirrored. Stock is one pixel off, and skips x = 0."""
    if not _has_both(results):
        return transform(self, results)
    before = results['keypoint']
    results['keypoint'] = before.copy()  # stock works in place
    imgs = results['imgs']
    if len({img.ctypes.data for img in imgs}) < len(imgs):  # or a repeat is flipped twice
        results['imgs'] = [img.copy() for img in imgs]
    results = transform(self, results)
    if results['flip']:
        order = np.arange(before.shape[2])
        if self.left_kp is not None and self.right_kp is not None:
            order[[*self.left_kp, *self.right_kp]] = [*self.right_kp, *self.left_kp]
        _set_keypoints(results, mirrored(before[:, :, order], results['img_shape'][1]))
    return results


def _third_party_step(transform: Original, self: Any, results: Results) -> Results:
    """Record that the step may move the pixels without the joints."""
    is_torchvision = isinstance(self, stock.TorchVisionWrapper)
    if is_torchvision and type(self.trans).__name__ in _KEEP_PIXELS_IN_PLACE:
        return _recolour(transform, self, results)
    results[LEFT_BEHIND] = (
        f'{type(self).__name__} can move the pixels without the joints. Put it after '
        'RenderSkeleton, or use Resize, Flip and the crops of MMAction2.'
    )
    return transform(self, results)


def _recolour(transform: Original, self: Any, results: Results) -> Results:
    """Refuse to change the colours of a drawn skeleton."""
    if DRAWN in results:
        raise InputError(
            f'{type(self).__name__} would recolour the skeleton. Put it before RenderSkeleton.'
        )
    return transform(self, results)


def _decode(transform: Original, self: Any, results: Results) -> Results:
    """Record that keyframes do not match the joints of the sampled frames."""
    if self.mode == 'efficient':
        results[LEFT_BEHIND] = (
            f'{type(self).__name__} gives keyframes in place of the sampled frames. Set its mode '
            "to 'accurate'."
        )
    return transform(self, results)


def _crop(transform: Original, self: Any, results: Results) -> Results:
    """Redraw the skeleton after a crop."""
    results = transform(self, results)
    if redraw := results.get(DRAWN):
        redraw(results, [False, True] if isinstance(self, stock.TenCrop) else [False])
    return results


def repair() -> None:
    single_crops = stock.RandomCrop, stock.RandomResizedCrop, stock.MultiScaleCrop, stock.CenterCrop
    for wrapper, steps in {
        _resize: [stock.Resize],
        _flip: [stock.Flip],
        _third_party_step: [stock.ImgAug, stock.PytorchVideoWrapper, stock.TorchVisionWrapper],
        _recolour: [stock.ColorJitter],
        _decode: [stock.DecordDecode, stock.PyAVDecode],
        _crop: [*single_crops, stock.ThreeCrop, stock.TenCrop],
    }.items():
        for step in steps:
            around(step, 'transform', wrapper)
