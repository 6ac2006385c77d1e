"""What can be analysed: a video file or a folder of frames, seen as thumbnails."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from ..video import VideoError
from ..video.errors import as_video_error, check_limits
from ..video.thumbnails import thumbnails
from ..video.track import VideoSource

THUMBNAIL_SIZE = 48, 36
FRAME_TEMPLATE = 'img_{:05}.jpg'  # MMAction2's default


class Footage(Protocol):
    def identity(self) -> tuple[object, object]:
        """Return what tells it from other footage, and what changes when its pictures do."""

    def thumbnails(self) -> Iterator[np.ndarray]:
        """Yield every frame as RGB of `THUMBNAIL_SIZE`."""


def shrink(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA)


def _stamp(name: str) -> tuple[int, int, int]:
    """Inode and device numbers are left out: machines that share a disk may disagree on them."""
    with as_video_error(name):
        status = VideoSource(name).status()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


@dataclass(frozen=True)
class VideoFile:
    """A local video, or the `content` of one that is called `name` elsewhere."""

    name: str
    content: bytes | None = None

    def identity(self) -> tuple[object, object]:
        if self.content is not None:
            return hashlib.sha256(self.content).hexdigest(), None
        stamp = _stamp(self.name)
        return os.path.realpath(self.name), stamp

    def thumbnails(self) -> Iterator[np.ndarray]:
        return thumbnails(VideoSource(self.name, self.content), THUMBNAIL_SIZE)


@dataclass(frozen=True)
class FrameFiles:
    """The images in `folder` whose names are `template` formatted with each of `numbers`."""

    folder: str
    template: str
    numbers: range

    def _path(self, number: int) -> str:
        return os.path.join(self.folder, self.template.format(number))

    def identity(self) -> tuple[object, object]:
        # Asking after every file would cost more than loading a clip.
        probes = self.numbers[0], self.numbers[len(self.numbers) // 2], self.numbers[-1]
        stamps = [_stamp(self._path(number)) for number in probes]
        name = os.path.realpath(self.folder), self.template, self.numbers
        return name, (stamps, os.stat(self.folder).st_mtime_ns)

    def thumbnails(self) -> Iterator[np.ndarray]:
        check_limits(self.folder, frames=len(self.numbers))
        for path in map(self._path, self.numbers):
            with as_video_error(path), VideoSource(path).open() as file:
                image = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_COLOR)
            if image is None:
                raise VideoError(f'{path}: this is not an image.')
            yield shrink(image)[..., ::-1]
