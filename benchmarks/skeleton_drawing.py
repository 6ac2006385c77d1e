"""Time RenderSkeleton beside the limbs of stock GeneratePoseTarget."""

from collections.abc import Iterator

import numpy as np

from msrf_mmaction.apis.demo.stick_figures import ACTIONS, HEIGHT, WIDTH, film
from msrf_mmaction.transforms import RenderSkeleton

from .timing import Row, cpu_ms

# isort: split
from mmaction.datasets.transforms import GeneratePoseTarget

FRAMES, CLIPS = 16, 8


def clip(people: int, side: int, rng: np.random.Generator) -> dict:
    poses = [film(rng.choice(ACTIONS), rng).keypoints[:FRAMES] for _ in range(people)]
    keypoints = (np.array(poses) * (side / WIDTH, side / HEIGHT)).astype(np.float32)
    return dict(
        imgs=list(rng.integers(0, 256, (FRAMES, side, side, 3), np.uint8)),
        img_shape=(side, side),
        keypoint=keypoints,
        keypoint_score=rng.uniform(0.3, 1, keypoints.shape[:-1]).astype(np.float32),
    )


def rows() -> Iterator[Row]:
    steps = {
        'stock': GeneratePoseTarget(with_kp=False, with_limb=True),
        'in place': RenderSkeleton(),
        'centred': RenderSkeleton(centred=True),
    }
    rivals = {name: lambda job, step=step: step(dict(job)) for name, step in steps.items()}
    rng = np.random.default_rng(0)
    for people, side in ((1, 112), (2, 224), (10, 112)):
        ms = cpu_ms(rivals, [clip(people, side, rng) for _ in range(CLIPS)])
        stock = ms.pop('stock')
        for name, ours in ms.items():
            case = f'{people} in {FRAMES}x{side}x{side}, {name}'
            yield Row(case, '`GeneratePoseTarget`', stock, ours, 'clip')
