import av
import numpy as np
import pytest

from msrf_mmaction.video.writer import write_video
from tests.video.clips import picture


@pytest.mark.parametrize('suffix', ['.mp4', '.webm', '.gif'])
@pytest.mark.parametrize('size', [(32, 48), (33, 47)])
def test_frames_keep_their_order_size_and_colour(size, suffix, tmp_path):
    colours = [(255, 0, 0), (0, 255, 0), (0, 0, 255)]
    write_video(tmp_path / f'a{suffix}', (np.full((*size, 3), c, np.uint8) for c in colours), 10)
    with av.open(tmp_path / f'a{suffix}') as container:
        frames = np.stack([frame.to_ndarray(format='rgb24') for frame in container.decode(video=0)])
    assert frames.shape == (3, *size, 3)
    np.testing.assert_allclose(frames.mean((1, 2)), colours, atol=8)


def test_a_failure_keeps_the_old_file(tmp_path):
    def frames():
        yield np.zeros((16, 16, 3), np.uint8)
        raise KeyboardInterrupt

    (tmp_path / 'a.mp4').write_text('old')
    with pytest.raises(KeyboardInterrupt):
        write_video(tmp_path / 'a.mp4', frames(), 10)
    assert [path.read_text() for path in tmp_path.iterdir()] == ['old']


def test_the_same_frames_give_the_same_file(tmp_path):
    for run in range(4):
        write_video(tmp_path / f'{run}.mp4', map(picture, range(40)), 25)
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 1
