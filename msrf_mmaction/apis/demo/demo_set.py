"""Writing the stick figures as a dataset: videos, lists, a label map and skeletons."""

from pathlib import Path
from typing import Any

import numpy as np

from ...core.atomic import atomic_path
from ...skeleton.files import write_skeletons
from ...video.writer import write_video
from .stick_figures import ACTIONS, FRAMES, HEIGHT, WIDTH, film


def write_demo_set(folder: Path, *, train_per_action: int = 120, test_per_action: int = 30) -> None:
    """Write videos/, train.txt, test.txt, label_map.txt and skeletons.pkl, the same each time.

    The skeletons are in MMAction2's dense format, and each also lists its video's `cuts`.
    """
    rng = np.random.default_rng(0)
    skeletons: dict[str, Any] = {'split': {}, 'annotations': []}
    files = {'label_map.txt': ''.join(f'{action}\n' for action in ACTIONS).encode()}
    for part, count in (('train', train_per_action), ('test', test_per_action)):
        lines, skeletons['split'][part] = [], []
        for index, label in np.ndindex(count, len(ACTIONS)):
            action = ACTIONS[label]
            name = f'{action}_{part}_{index:03}'
            scene = film(action, rng)
            write_video(folder / 'videos' / action / f'{name}.mp4', scene.frames, fps=12)
            lines.append(f'{action}/{name}.mp4 {label}\n')
            skeletons['split'][part].append(name)
            skeletons['annotations'].append(
                {
                    'frame_dir': name,
                    'label': label,
                    'total_frames': FRAMES,
                    'img_shape': (HEIGHT, WIDTH),
                    'keypoint': scene.keypoints[None].astype(np.float32),
                    'keypoint_score': np.ones((1, *scene.keypoints.shape[:2]), np.float32),
                    'cuts': scene.cuts,
                }
            )
        files[f'{part}.txt'] = ''.join(lines).encode()
    write_skeletons(folder / 'skeletons.pkl', **skeletons)
    for name, content in files.items():
        with atomic_path(folder / name) as partial:
            partial.write_bytes(content)
