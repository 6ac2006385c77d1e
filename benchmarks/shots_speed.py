"""CPU time of cut detection, decoding included, beside the faster of PySceneDetect's two."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from .shots_detectors import DETECTORS
from .timing import Row, Videos, cpu_ms, spread
from .video_decoding import long_video


def compare(title: str, clips: list[str]) -> Row:
    for clip in clips:  # loads the compiled code that only some clips reach
        DETECTORS['ours'](clip)
    ms = cpu_ms(DETECTORS, clips)
    return Row(title, 'PySceneDetect', min(ms['adaptive'], ms['content']), ms['ours'], 'video')


def rows(videos: Videos) -> Iterator[Row]:
    for name, clips in videos.items():
        yield compare(name, spread(clips, 16))
    with tempfile.TemporaryDirectory() as scratch:
        yield compare('100 seconds', [long_video(clips[0], Path(scratch))])
