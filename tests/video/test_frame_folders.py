import pickle

import cv2
import numpy as np
import pytest

from msrf_mmaction.video import VideoError, VideoReader
from msrf_mmaction.video.frame_folders import frame_names


@pytest.mark.parametrize('form', ['{}.jpg', 'img_{:05}.jpg', 'cam2 Frame {}0.PNG', 'v1_{}_x.bmp'])
def test_frames_are_in_natural_order_without_other_pictures(form):
    frames = [form.format(number) for number in (0, 2, 9, 10, 100)]
    flow = [f'flow_{axis}_{number}.jpg' for axis in 'xy' for number in range(6)]
    others = ['cover.jpg', 'thumb1.jpg', f'._{frames[0]}', '1.txt', *flow]
    assert frame_names([*others, *reversed(frames)]) == frames


def test_a_folder_reads_as_a_video_does(tmp_path):
    for number in range(12):
        size = (20, 30) if number < 11 else (40, 60)
        cv2.imwrite(str(tmp_path / f'{number + 1}.png'), np.full((*size, 3), (0, 9, number), 'u1'))
    reader = pickle.loads(pickle.dumps(VideoReader(tmp_path)))
    assert (len(reader), reader.size, reader.duration) == (12, (30, 20), 0.4)
    frames = np.stack(reader.read([10, 0, 11]))
    assert frames[:2, 0, 0].tolist() == [[10, 9, 0], [0, 9, 0]]
    assert len(list(reader.frames((8, 6)))) == 12
    (tmp_path / '3.png').write_text('damaged')
    with pytest.raises(VideoError, match=r'3\.png'):
        reader.read([2])
