"""Frame-exact replacements for MMAction2's decord steps."""

import os
from typing import Any

import numpy as np
from mmaction.datasets.transforms import DecordDecode
from mmaction.registry import TRANSFORMS
from mmcv import imresize
from mmcv.transforms import BaseTransform
from mmengine.fileio import FileClient

from ..core.files import PathLike
from ..video import VideoError, VideoReader


def with_suffix(filename: PathLike, *, local: bool = True) -> str:
    """Add the .mp4 that some of MMAction2's lists leave out."""
    name = os.fspath(filename)
    if os.path.splitext(name)[1] or (local and os.path.isfile(name)):
        return name
    is_frame_folder = local and os.path.isdir(name) and not os.path.isfile(f'{name}.mp4')
    return name if is_frame_folder else f'{name}.mp4'


@TRANSFORMS.register_module()
class VideoInit(BaseTransform):
    """Open a video or a folder of frames, and count its frames. It replaces `DecordInit`.

    Needs `filename`. Adds `video_reader`, `total_frames` and `avg_fps`. Given `start` and `end` in
    seconds, it sets `start_index` and `total_frames` so that samplers take only that part, and
    adds the whole video's number of frames as `video_frames`.

    Args:
        io_backend: The mmengine file backend that holds the videos.
        num_threads: How many threads decode one video.
        kwargs: Arguments of the backend.
    """

    def __init__(self, io_backend: str = 'disk', num_threads: int = 1, **kwargs: Any) -> None:
        self.io_backend = io_backend
        self.num_threads = num_threads
        self.kwargs = kwargs
        self.file_client: FileClient | None = None

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        local = self.io_backend == 'disk'
        name = with_suffix(results['filename'], local=local)
        reader = VideoReader(name, None if local else self._fetch(name), threads=self.num_threads)
        results.update(video_reader=reader, total_frames=len(reader), avg_fps=reader.fps)
        if 'start' in results:
            if results['start'] >= reader.duration:
                raise VideoError(
                    f'{name}: the list starts a part at {results["start"]} s, but the video lasts '
                    f'{reader.duration:.2f} s.'
                )
            part = reader.timing.frames_between(results['start'], results['end'])
            results.update(start_index=part.start, total_frames=len(part), video_frames=len(reader))
        return results

    def _fetch(self, name: str) -> bytes:
        if self.file_client is None:  # made in the worker, as connections do not survive a fork
            self.file_client = FileClient(self.io_backend, **self.kwargs)
        try:
            return bytes(self.file_client.get(name))
        except Exception as error:  # each backend has errors of its own
            raise VideoError(f'{name}: {self.io_backend} cannot fetch it: {error!r}.') from error

    def __repr__(self) -> str:
        return f'VideoInit(io_backend={self.io_backend}, num_threads={self.num_threads})'


@TRANSFORMS.register_module()
class VideoDecode(DecordDecode):
    """Decode the sampled frames, upright and in RGB. A drop-in replacement for `DecordDecode`.

    Needs `video_reader` and `frame_inds`. Adds `imgs`, `original_shape` and `img_shape`, and
    scales `gt_bboxes` and `proposals` to pixels. After `DecordInit`, decord does the reading.

    Args:
        mode: 'accurate', or 'efficient' for the keyframe at or before each sampled frame.
        size: Scale the frames to this width and height, which is faster than a `Resize` step.
    """

    def __init__(self, mode: str = 'accurate', *, size: tuple[int, int] | None = None) -> None:
        super().__init__(mode)
        self.size = size

    def _decord_load_frames(self, container: Any, frame_inds: np.ndarray) -> list[np.ndarray]:
        if not isinstance(container, VideoReader):
            frames = super()._decord_load_frames(container, frame_inds)
            return [imresize(frame, tuple(self.size)) for frame in frames] if self.size else frames
        if self.mode == 'efficient':
            frame_inds = container.keyframes_before(frame_inds)
        return container.read(frame_inds, self.size)
