"""Time RenderSkeleton beside the limbs of stock GeneratePoseTarget."""

import numpy as np
from video_timing import cpu_ms, print_row, print_setting

from msrf_mmaction.datasets.stick_figures import ACTIONS, HEIGHT, WIDTH, film
from msrf_mmaction.transforms import RenderSkeleton

# isort: split
from mmaction.datasets.transforms import GeneratePoseTarget

FRAMES, CLIPS = 16, 24


def clip(people: int, side: int, rng: np.random.Generator) -> dict:
    poses = [film(rng.choice(ACTIONS), rng).keypoints[:FRAMES] for _ in range(people)]
    keypoints = (np.array(poses) * (side / WIDTH, side / HEIGHT)).astype(np.float32)
    return dict(
        imgs=list(rng.integers(0, 256, (FRAMES, side, side, 3), np.uint8)),
        img_shape=(side, side),
        keypoint=keypoints,
        keypoint_score=rng.uniform(0.3, 1, keypoints.shape[:-1]).astype(np.float32),
    )


def main() -> None:
    steps = {
        'stock': GeneratePoseTarget(with_kp=False, with_limb=True),
        'in place': RenderSkeleton(),
        'centred': RenderSkeleton(centred=True),
    }
    rivals = {name: lambda job, step=step: step(dict(job)) for name, step in steps.items()}
    print_setting('mmaction2', 'numba', 'numpy')
    print_row('People', 'Side', 'Stock, ms', 'In place, ms', 'Gain', 'Centred, ms', 'Gain')
    rng = np.random.default_rng(0)
    for people, side in ((1, 112), (2, 112), (2, 224), (10, 112)):
        stock, *ours = cpu_ms(rivals, [clip(people, side, rng) for _ in range(CLIPS)]).values()
        print_row(people, side, stock, *(cell for ms in ours for cell in (ms, stock / ms)))


if __name__ == '__main__':
    main()
