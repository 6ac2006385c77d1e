"""Writing the stick figures as a dataset: videos, lists, a label map and skeletons."""

from pathlib import Path

import numpy as np

from ...annotations.lists import format_list
from ...core.atomic import atomic_path
from ...skeleton.files import write_skeletons
from ...video.writer import write_video
from .stick_figures import ACTIONS, FRAMES, HEIGHT, WIDTH, film


def write_demo_set(folder: Path, *, train_per_action: int = 120, test_per_action: int = 30) -> None:
    """Write videos/, train.txt, test.txt, label_map.txt and skeletons.pkl, the same each time.

    The skeletons are in MMAction2's dense format, and each also lists its video's `cuts`.
    """
    rng = np.random.default_rng(0)
    annotations, split = [], {}
    files = {'label_map.txt': ''.join(f'{action}\n' for action in ACTIONS)}
    for part, count in (('train', train_per_action), ('test', test_per_action)):
        labels = {}
        for index, label in np.ndindex(count, len(ACTIONS)):
            name, scene = f'{ACTIONS[label]}_{part}_{index:03}', film(ACTIONS[label], rng)
            video = f'{ACTIONS[label]}/{name}.mp4'
            write_video(folder / 'videos' / video, scene.frames, fps=12)
            labels[video] = label
            annotation = {
                'frame_dir': name,
                'label': label,
                'total_frames': FRAMES,
                'img_shape': (HEIGHT, WIDTH),
                'keypoint': scene.keypoints[None].astype(np.float32),
                'keypoint_score': np.ones((1, *scene.keypoints.shape[:2]), np.float32),
                'cuts': scene.cuts,
            }
            annotations.append(annotation)
        split[part] = [Path(video).stem for video in labels]
        files[f'{part}.txt'] = format_list(labels.items())
    write_skeletons(folder / 'skeletons.pkl', annotations=annotations, split=split)
    for name, content in files.items():
        with atomic_path(folder / name) as partial:
            partial.write_text(content)
