"""Three frames of a clip, cached as a thumbnail and as a signature for finding copies."""

import os
from collections.abc import Callable
from contextlib import suppress

import cv2
import numpy as np

from ...core.atomic import atomic_path
from ...core.cache import cache_folder
from ...core.errors import InputError
from ...core.files import fingerprint, hash_of
from ...engine.progress.predictions import Clip
from ...transforms.video_loading import with_suffix
from ...video import VideoReader

FRAMES, SIGNATURE_SIDE = 3, 16
_THUMBNAIL_SIDE = 160


def _frames(clip: Clip) -> list[np.ndarray]:
    reader = VideoReader(clip.video, remember=False)
    times = np.linspace(clip.start or 0, clip.end or reader.duration, FRAMES + 2)[1:-1]
    return reader.read_at(times.clip(0, reader.duration))


def _cached(kind: str, clip: Clip, make: Callable[[Clip], bytes | None]) -> bytes | None:
    """Return None for a clip that cannot be read, such as an entry of a skeleton file."""
    result = None
    with suppress(OSError, InputError):
        video = clip.video if os.path.isdir(clip.video) else with_suffix(clip.video)
        key = hash_of(os.stat(video).st_mtime_ns, fingerprint(video), clip.start, clip.end)
        entry = cache_folder('reports') / f'{key % 2**64:016x}.{kind}'
        if entry.exists():
            return entry.read_bytes()
        if result := make(clip._replace(video=video)):
            with atomic_path(entry) as partial:
                partial.write_bytes(result)
    return result


def _make_thumbnail(clip: Clip) -> bytes:
    strip = np.hstack(_frames(clip))
    scale = _THUMBNAIL_SIDE / max(strip.shape[0], strip.shape[1] / FRAMES)
    size = [max(1, round(side * scale)) for side in strip.shape[1::-1]]
    small = cv2.resize(strip[..., ::-1], size, interpolation=cv2.INTER_AREA)
    return cv2.imencode('.jpg', small, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes()


def _make_signature(clip: Clip) -> bytes:
    size = SIGNATURE_SIDE, SIGNATURE_SIDE
    greys = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in _frames(clip))
    return b''.join(cv2.resize(g, size, interpolation=cv2.INTER_AREA).tobytes() for g in greys)


def thumbnail(clip: Clip) -> bytes | None:
    """Return a JPEG of the frames side by side."""
    return _cached('jpg', clip, _make_thumbnail)


def signature(video: str, *, may_decode: bool) -> bytes | None:
    """Return the pixels of the frames, tiny and grey."""
    return _cached('grey', Clip(video), _make_signature if may_decode else lambda _: None)
