"""Writing the stick figures as datasets, for the demo and for the tutorials."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...annotations.lists import format_list
from ...core.atomic import atomic_path
from ...skeleton.files import write_skeletons
from ...video.writer import write_video
from .stick_figures import ACTIONS, FPS, HEIGHT, WIDTH, Recording, Scene, film, film_recording

RECORDING, RECORDING_EVENTS, RECORDING_SKELETONS = 'recording.mp4', 'recording.csv', 'recording.pkl'


def _annotation(name: str, scene: Scene) -> dict[str, Any]:
    return {
        'frame_dir': name,
        'total_frames': len(scene.frames),
        'img_shape': (HEIGHT, WIDTH),
        'keypoint': scene.keypoints[None].astype(np.float32),
        'keypoint_score': np.ones((1, *scene.keypoints.shape[:2]), np.float32),
        'cuts': scene.cuts,
    }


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
            write_video(folder / 'videos' / video, scene.frames, FPS)
            labels[video] = label
            annotations.append({**_annotation(name, scene), 'label': label})
        split[part] = [Path(video).stem for video in labels]
        files[f'{part}.txt'] = format_list(labels.items())
    write_skeletons(folder / 'skeletons.pkl', annotations=annotations, split=split)
    for name, content in files.items():
        with atomic_path(folder / name) as partial:
            partial.write_text(content)


def _write_recordings(folder: Path, recordings: Mapping[str, Recording], table: Path) -> None:
    rows = ['video,label,start,end\n']
    for name, (scene, events) in recordings.items():
        write_video(folder / name, scene.frames, FPS)
        rows += [f'{name},{action},{start:.1f},{end:.1f}\n' for action, start, end in events]
    with atomic_path(table) as partial:
        partial.write_text(''.join(rows))


def write_demo_recording(folder: Path) -> None:
    """Write a recording of each action once, with its true events and its skeletons."""
    # The demo's model never saw a pause, so it would take any movement in one for an action.
    recording = film_recording(np.random.default_rng(1), rounds=1, sways=False)
    _write_recordings(folder, {RECORDING: recording}, folder / RECORDING_EVENTS)
    annotation = _annotation(Path(RECORDING).stem, recording.scene)
    write_skeletons(folder / RECORDING_SKELETONS, annotations=[{**annotation, 'label': 0}])


def write_tutorial_set(folder: Path, *, clips_per_action: int = 12, rounds: int = 2) -> None:
    """Write clips/, recordings/ and events.csv to train on, and new videos to try the models on."""
    rng = np.random.default_rng(2)
    for action in ACTIONS:
        clips = [f'clips/{action}/{action}_{index:02}.mp4' for index in range(clips_per_action)]
        for path in (*clips, f'new_clips/{action}/1.mp4', f'new_clips/{action}/2.mp4'):
            write_video(folder / path, film(action, rng, size=rng.uniform(46, 58)).frames, FPS)
    names = [f'{day}.mp4' for day in ('monday', 'tuesday', 'wednesday', 'thursday', 'friday')]
    recordings = {name: film_recording(rng, rounds=rounds, sways=True) for name in names}
    _write_recordings(folder / 'recordings', recordings, folder / 'events.csv')
    unseen = {'saturday.mp4': film_recording(rng, rounds=1, sways=True)}
    _write_recordings(folder, unseen, folder / 'saturday.csv')
