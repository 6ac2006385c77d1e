import tracemalloc
from fractions import Fraction
from itertools import cycle, islice

import av
import numpy as np
import pytest

from msrf_mmaction.apis.demo.stick_figures import ACTIONS, film
from msrf_mmaction.core.errors import InputError
from msrf_mmaction.shots import CutSettings, analyse, find_cuts
from msrf_mmaction.shots.footage import shrink
from msrf_mmaction.shots.matching import mismatch
from msrf_mmaction.video import VideoError
from msrf_mmaction.video.writer import REPEATABLE_X264
from tests.shots.scenes import scene, scenes, shots_in


def changed(frames, where, change):
    frames = frames.astype(float)
    frames[where] = np.clip(change(frames[where]), 0, 255)
    return frames


TREATMENTS = {
    'plain': lambda f: f,
    'dim': lambda f: f * 0.08,
    'no blue': lambda f: f * (1, 1, 0),
    'letterbox': lambda f: np.pad(f, ((0, 0), (50, 50), (20, 20), (0, 0))),
    'repeats': lambda f: f[np.arange(len(f)) // 4 * 4],
    'flash': lambda f: changed(f, [8, 30, 31], lambda x: x + 170),
    'white-out': lambda f: changed(f, [8, 9, 10], lambda x: x + 255),
    'flashes beside cuts': lambda f: changed(f, [17, 46], lambda x: x + 255),
    'black beside cuts': lambda f: changed(f, [17, 46], lambda x: x * 0),
    'flashes at the ends': lambda f: changed(f, [0, -2, -1], lambda x: x + 190),
    'black frames': lambda f: changed(f, [0, 1, 10, 30, 31, -1], lambda x: x * 0),
    'lights on': lambda f: changed(f, slice(10), lambda x: x * 0.3),
}


@pytest.mark.parametrize('speed', [0, 1, 20])
@pytest.mark.parametrize('treatment', TREATMENTS)
def test_cuts_hold(treatment, speed):
    if treatment.startswith(('repeats', 'flash', 'white', 'black')):  # these skip frames
        speed = min(speed, 6)
    assert shots_in(TREATMENTS[treatment](scenes(20, 24, 16, speed=speed))).cuts == [20, 44]


@pytest.mark.parametrize('lengths', [(1,), (2,), (1, 1), (2, 3), (5, 5, 5), (1020, 5, 999, 300)])
def test_short_clips_and_long(lengths):
    assert shots_in(scenes(*lengths)).cuts == np.cumsum(lengths)[:-1].tolist()


def test_a_new_colour_behind_the_same_figure():
    frames = np.repeat([(200, 30, 30), (30, 200, 30)], 9, axis=0)[:, None, None] * np.ones(
        (72, 96, 1)
    )
    frames[:, 20:40, 30:50] = 255
    assert shots_in(frames).cuts == [9]


def test_flat_frames_and_noise():
    colours = [(0, 0, 0), (200, 0, 0), (0, 200, 0), (90, 90, 90), (255, 255, 255)]
    flat = np.repeat(colours, 8, axis=0)[:, None, None] * np.ones((72, 96, 1))
    assert shots_in(flat).cuts == [8, 16, 24, 32]
    assert shots_in(flat[:8]).entropy.tolist() == [0]
    assert shots_in(np.random.default_rng(0).integers(0, 256, (30, 72, 96, 3))).cuts == []


@pytest.mark.parametrize('length', [1, 2, 3, 6, 15, 40, 90])
@pytest.mark.parametrize('through', ['each other', 0, 255])
@pytest.mark.parametrize('bars', [0, 16])
def test_a_gradual_transition_is_one_boundary(length, through, bars):
    share = np.r_[[0] * 30, np.linspace(0, 1, length + 2)[1:-1], [1] * 30][:, None, None, None]
    old, new = (scene(seed, len(share), speed=0) for seed in (0, 1))
    if through == 'each other':
        frames = old + share * (new - old.astype(float))
    else:
        frames = through + abs(2 * share - 1) * (np.where(share < 0.5, old, new) - float(through))
    (cut,) = shots_in(np.pad(frames, ((0, 0), (bars, bars), (0, 0), (0, 0)))).cuts
    assert 30 <= cut <= 30 + length


def take(first_column, length):
    """A fixed camera on one landscape, in which a figure walks slowly from `first_column`."""
    frames = scene(0, length, speed=0).copy()
    for t, frame in enumerate(frames):
        frame[24:56, first_column + t // 4 :][:, :8] = 240, 230, 220
    return frames


def test_a_cut_between_two_takes_of_one_scene():
    frames = np.r_[take(5, 24), take(60, 20), take(20, 20)]
    assert mismatch(np.array([shrink(frame) for frame in frames[23:25]])) < 0.3
    assert shots_in(frames).cuts == [24, 44]


@pytest.mark.parametrize('hold', [6, 12])
def test_a_low_frame_rate_is_no_series_of_takes(hold):
    frames = np.concatenate([take(column, 1).repeat(hold, 0) for column in (5, 25, 45, 65, 45)])
    assert shots_in(frames).cuts == []


@pytest.mark.parametrize('length', [3, 12, 40])
@pytest.mark.parametrize('remains', ['a logo', 'a dim picture'])
def test_a_fade_with_no_blank_frame_is_one_boundary(length, remains):
    lowest = 0.1 * (remains == 'a dim picture')
    out = np.r_[[1] * 20, np.linspace(1, lowest, length), [lowest] * 5]
    frames = np.r_[take(5, len(out)), take(50, len(out))]
    frames = frames * np.r_[out, out[::-1]][:, None, None, None]
    if remains == 'a logo':
        frames[:, 4:10, 76:90] = 220
    (cut,) = shots_in(frames).cuts
    assert 20 + length <= cut <= 30 + 2 * length


def test_fading_in_and_out_makes_no_shots():
    gain = np.r_[[0] * 9, np.linspace(0, 1, 8), [1] * 20, np.linspace(1, 0, 12), [0] * 9]
    assert shots_in(scene(0, len(gain)) * gain[:, None, None, None]).cuts == []


def test_stick_figures_are_never_cut_falsely():
    films = [film(ACTIONS[seed % 5], np.random.default_rng(seed)) for seed in range(120)]
    found = [shots_in(one.frames).cuts for one in films]
    assert all(cuts in ([], one.cuts) for cuts, one in zip(found, films, strict=True))
    assert sum(map(len, found)) >= 0.9 * sum(len(one.cuts) for one in films) > 0


def test_frames_are_counted_at_a_variable_rate(tmp_path):
    with av.open(str(tmp_path / 'a.mkv'), 'w') as file:
        stream = file.add_stream(
            'libx264', 25, {'x264-params': REPEATABLE_X264}, width=96, height=72
        )
        for pixels, time in zip(scenes(17, 12, 11), np.cumsum([1, 7, 2, 1] * 10), strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, 'rgb24')
            frame.pts, frame.time_base = int(time), Fraction(1, 25)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    assert find_cuts(tmp_path / 'a.mkv') == [17, 29]


def test_memory_does_not_hold_the_frames():
    stills = [shrink(frame) for frame in scene(0, 2, speed=0)]
    peaks = []
    for count in (4000, 12000):
        tracemalloc.start()
        analyse(frame.copy() for frame in islice(cycle(stills), count))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert (peaks[1] - peaks[0]) / 8000 < 200


def test_real_footage(real_data):
    assert find_cuts(real_data / 'shots' / 'bikes.mp4') == [30, 76, 137, 187, 242]


def test_bad_input_is_named(tmp_path):
    (tmp_path / 'text.mp4').write_text('no video')
    for name in ('text.mp4', 'absent.mp4'):
        with pytest.raises(VideoError, match=name):
            find_cuts(tmp_path / name)
    with pytest.raises(InputError, match='threshold'):
        CutSettings(threshold=27)
