"""The inputs of shot analysis: a video file or a folder of frames, read as thumbnails."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from ..core.files import file_stamp
from ..video import VideoError, VideoReader
from ..video.errors import as_video_error, check_limits
from ..video.thumbnails import thumbnails
from ..video.track import VideoSource

THUMBNAIL_SIZE = 48, 36
FRAME_TEMPLATE = 'img_{:05}.jpg'  # MMAction2's default


def shrink(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA)


class VideoFile(VideoSource):
    """A video file, its bytes or a folder of frames, as an input of shot analysis."""

    def identity(self) -> tuple[object, object]:
        """Return the cache key, and a stamp that changes when the video does."""
        if self.content is not None:
            return hashlib.sha256(self.content).hexdigest(), None
        stamp = file_stamp(self.name) if os.path.isdir(self.name) else self.stamp()
        return os.path.realpath(self.name), stamp

    def thumbnails(self) -> Iterator[np.ndarray]:
        if self.content is None and os.path.isdir(self.name):
            return map(shrink, VideoReader(self.name).frames())
        return thumbnails(self, THUMBNAIL_SIZE)


@dataclass(frozen=True)
class FrameFiles:
    """The images in `folder` whose names are `template` formatted with each of `numbers`."""

    folder: str
    template: str
    numbers: range

    def _path(self, number: int) -> str:
        return os.path.join(self.folder, self.template.format(number))

    def identity(self) -> tuple[object, object]:
        # Checking every file would take longer than loading a clip.
        probes = self.numbers[0], self.numbers[len(self.numbers) // 2], self.numbers[-1]
        stamps = [VideoSource(self._path(number)).stamp() for number in probes]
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


Footage = VideoFile | FrameFiles
