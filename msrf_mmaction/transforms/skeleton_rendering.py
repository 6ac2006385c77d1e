"""The transform that draws poses as images, which are the input of the skeleton stream."""

from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np
from mmaction.registry import TRANSFORMS
from mmcv.transforms import BaseTransform

from ..core.errors import InputError
from ..skeleton.centring import centred
from ..skeleton.drawing import Pen
from ..skeleton.layouts import get_layout
from ..upstream.keypoints import DRAWN, LEFT_BEHIND


def _pipeline_order_error(results: Mapping[str, Any]) -> str | None:
    if DRAWN in results:
        return 'The pipeline has RenderSkeleton twice. Remove one.'
    if not {'imgs', 'keypoint', 'keypoint_score'} <= results.keys():
        return 'Put the step that decodes the frames, then LoadSkeleton, before RenderSkeleton.'
    if 'input_shape' in results:
        return 'Put RenderSkeleton before FormatShape.'
    imgs, poses = results['imgs'], results['keypoint'].shape[1]
    if len(imgs) != poses:
        return (
            f'There are {len(imgs)} frames for {poses} poses. Put RenderSkeleton before ThreeCrop '
            'and TenCrop, which do not move joints.'
        )
    shape = imgs[0].shape[:2]
    if tuple(results.get('img_shape', shape)) != shape:
        return (
            f'The joints are placed for frames of {results["img_shape"]}, not {shape}: a step such '
            'as PoseCompact moved one without the other. Remove it; RenderSkeleton(centred=True) '
            'frames the person.'
        )
    return results.get(LEFT_BEHIND)


@TRANSFORMS.register_module()
class RenderSkeleton(BaseTransform):
    """Draw the poses on black, and append the drawing to each frame as channels 4 to 6.

    Needs `imgs`, `keypoint` and `keypoint_score`. Changes `imgs`. It belongs after resizing,
    cropping, flipping and colour jitter, and before `ThreeCrop` or `TenCrop`.

    Args:
        layout: A name from `skeleton.layouts.LAYOUTS`, or dict(joints, limbs, mirror).
        centred: Fill the frame with the person, instead of drawing them where they are. Every
            view of a later crop then shows the whole person.
        rgb: Keep the frames. Without them the drawing is the only three channels.
        thickness: The width of a limb in pixels.
    """

    def __init__(
        self,
        layout: str | Mapping[str, Any] = 'coco',
        *,
        centred: bool = False,
        rgb: bool = True,
        thickness: float = 2.0,
    ) -> None:
        if not isinstance(thickness, int | float) or not 0 < thickness <= 100:
            raise InputError(f'thickness must be above 0 and at most 100, not {thickness!r}.')
        self.layout = get_layout(layout)
        self.centred = centred
        self.rgb = rgb
        self.thickness = thickness
        self._pen = Pen(self.layout, thickness)

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        if message := _pipeline_order_error(results):
            raise InputError(message)
        if (joints := results['keypoint'].shape[2]) != self.layout.joints:
            raise InputError(
                f'The skeletons have {joints} joints, but the layout has {self.layout.joints}. '
                'To train, give RenderSkeleton the layout that they use, as `msrf prepare` does. '
                'A trained model needs the layout that it was trained on.'
            )
        if self.rgb and results['imgs'][0].shape[2:] != (3,):
            raise InputError(f'RenderSkeleton needs RGB frames, not {results["imgs"][0].shape}.')
        self._render(results)
        results[DRAWN] = self._render if self.centred else None
        return results

    def _draw(self, results: Mapping[str, Any]) -> np.ndarray:
        keypoints, shape = results['keypoint'], results['imgs'][0].shape[:2]
        scores = results['keypoint_score']
        if self.centred:
            # Each clip is framed alone, as in training.
            clips = results.get('num_clips', 1)
            parts = np.array_split(keypoints, clips, 1), np.array_split(scores, clips, 1)
            keypoints = np.hstack([centred(*clip, shape) for clip in zip(*parts, strict=True)])
        return self._pen.draw(keypoints, scores, shape)

    def _render(self, results: dict[str, Any], mirrors: Sequence[bool] = (False,)) -> None:
        """Add the drawing to every crop of the clips. `mirrors` says which crops are flipped."""
        drawings = self._draw(results)
        views = [drawings[:, :, ::-1].copy() if mirror else drawings for mirror in mirrors]
        imgs = []
        for index, img in enumerate(results['imgs']):
            view, frame = divmod(index, len(drawings))
            drawing = views[view % len(views)][frame]
            if self.rgb:
                imgs.append(cv2.merge([img[..., :3], drawing.astype(img.dtype, copy=False)]))
            else:
                imgs.append(drawing.copy() if view else drawing)  # Flip works in place
        results['imgs'] = imgs

    def __repr__(self) -> str:
        return (
            f'{type(self).__name__}(joints={self.layout.joints}, centred={self.centred}, '
            f'rgb={self.rgb}, thickness={self.thickness})'
        )
