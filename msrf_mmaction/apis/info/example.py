"""A made-up video or skeleton, passed through a model's test pipeline."""

from pathlib import Path
from typing import Any

import numpy as np
from mmaction.datasets import DecompressPose, PoseDecode

from ...runtime.video_model import run_steps, video_results
from ...skeleton.files import write_skeletons
from ...video.writer import write_video
from ..demo.stick_figures import film
from ..trained import Trained


def example_input(trained: Trained, folder: Path) -> dict[str, Any]:
    """Return what `Trained.prepare` gives for a stick figure, whose files go into `folder`."""
    scene = film('kick', np.random.default_rng(0))
    video, skeletons = folder / 'example.mp4', folder / 'skeletons.pkl'
    poses = {
        'frame_dir': video.stem,
        'label': 0,
        'total_frames': len(scene.frames),
        'img_shape': scene.frames.shape[1:3],
        'keypoint': scene.keypoints[None].astype(np.float32),
        'keypoint_score': np.ones((1, *scene.keypoints.shape[:2]), np.float32),
    }
    write_skeletons(skeletons, annotations=[poses], split={})
    steps = trained.steps(skeletons)
    if any(isinstance(step, PoseDecode) for step in steps):  # PoseC3D reads no video
        dense = [step for step in steps if not isinstance(step, DecompressPose)]
        return run_steps(dense, video_results(video) | poses | {'modality': 'Pose'})
    write_video(video, scene.frames, fps=12)
    return trained.prepare(video, skeletons)
