import cv2
import pytest

from msrf_mmaction.video import VideoReader
from msrf_mmaction.video.thumbnails import thumbnails
from tests.video.clips import Clip, distance, x264

CLIPS = {
    'plain': Clip(size=(320, 240), frames=5),
    'large': Clip(size=(1280, 720), frames=2),
    'turned': Clip(size=(200, 120), frames=5, display=(90, False, False)),
    'bt709': Clip(size=(320, 240), frames=5, options=x264('colormatrix=bt709')),
    'full range': Clip('mjpeg', {}, 'yuvj422p', (320, 240), 5),
    'ten bits': Clip(pix_fmt='yuv420p10le', size=(320, 240), frames=5),
    'tiny': Clip(size=(32, 24), frames=5),
}


@pytest.mark.parametrize('name', CLIPS)
def test_thumbnails_are_the_readers_frames(name, tmp_path):
    video = VideoReader(CLIPS[name].write(tmp_path / 'clip.mov'))
    for small, frame in zip(thumbnails(video.source, (48, 36)), video.frames(), strict=True):
        assert distance(small, cv2.resize(frame, (48, 36), interpolation=cv2.INTER_AREA)) < 5
