import weakref

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from msrf_mmaction.events.detector import Detector, Frame, snippets_in
from msrf_mmaction.events.tracker import EventSettings
from msrf_mmaction.transforms.snippets import snippet_frames

NOISE = np.random.default_rng(0).integers(0, 256, (97, 6, 8, 3), np.uint8)
rates = st.sampled_from([2, 10, 12.5, 20, 24, 25, 29.97, 30, 50, 60, 120])


def frames(seconds, fps=25, picture=lambda number: NOISE[number % len(NOISE)], start=0):
    for number in range(round(seconds * fps)):
        times = start + number / fps, start + (number + 1) / fps
        yield Frame(*times, lambda size, number=number: picture(number))


class SureBetween:
    """Scores the share of a window that lies between two times."""

    def __init__(self, start=0, end=np.inf, window=6, hop=1):
        self.stride, self.window, self.hop = 0.25, window, hop
        self.times, self.embedded = (start, end), []

    def embed(self, snippet):
        self.embedded.append(snippet[1].start)
        return self.times[0] <= snippet[1].start < self.times[1]

    def score(self, embeddings):
        return np.array([np.mean(embeddings)])


def events(scorer, frames):
    spans = Detector(scorer, EventSettings(0.8)).events(frames)
    return [(span.start, span.end) for span in spans if span.end]


@given(rates, st.sampled_from([0.1, 0.25, 0.3]))
def test_snippets_are_those_of_training(fps, stride):
    video = list(frames(2, fps))
    snippets = list(snippets_in(video, stride))
    times = np.arange(stride / 2, video[-1].end - 1e-3, stride)
    assert [time for time, _ in snippets] == pytest.approx(times)
    for time, snippet in snippets:
        key = int((time + 1e-3) * fps)
        trained_on = snippet_frames(np.array(key), len(video), fps).tolist()
        assert snippet[1] is video[key]
        if trained_on[1] == key:  # at the ends, training moves a snippet inwards
            assert snippet == [video[number] for number in trained_on]


@settings(max_examples=50)
@given(st.floats(0.6, 5), rates, st.integers(2, 8), st.integers(1, 7), st.sets(st.integers(1, 30)))
def test_stretches_cover_the_video_once_even_if_frames_are_lost(seconds, fps, window, hop, lost):
    video = [frame for number, frame in enumerate(frames(seconds, fps)) if number not in lost]
    scorer = SureBetween(window=window, hop=min(hop, window - 1))
    stretches = list(Detector(scorer, EventSettings()).scores(video))
    if scorer.embedded:
        starts, ends, _ = zip(*stretches, strict=True)
        assert starts == (0, *ends[:-1])
        assert ends[-1] == pytest.approx(video[-1].end, abs=scorer.stride)
        assert all(start < end for start, end, _ in stretches)


def test_an_event_has_its_true_times_and_is_reported_within_two_seconds():
    scorer = SureBetween(4, 9)
    spans = Detector(scorer, EventSettings(0.8)).events(frames(14))
    assert next(spans).end is None
    assert scorer.embedded[-1] < 4 + 2
    # The smoothed score ramps over 2 s, and passes 40% of the threshold 0.36 s outside each end.
    assert next(spans)[1:3] == pytest.approx((4 - 0.36, 9 + 0.36), abs=0.13)
    assert not list(spans)
    assert len(scorer.embedded) == len(set(scorer.embedded)) == 14 * 4


def test_frames_after_the_last_whole_hop_are_scored():
    detector = Detector(SureBetween(2, window=8, hop=4), EventSettings())
    assert [row[0] for *_, row in detector.scores(frames(2.75))] == [0, 3 / 8]


@pytest.mark.parametrize(
    'picture',
    [
        lambda n: NOISE[0] * 0,
        lambda n: NOISE[n % 97] // 32,
        lambda n: NOISE[0] // 2 + NOISE[n % 97] // 64,
        lambda n: NOISE[n // 60],
        lambda n: np.full_like(NOISE[0], n),
    ],
    ids=['black', 'dark noise', 'frozen with noise', 'slides', 'fade'],
)
def test_blank_and_frozen_footage_has_no_events(picture):
    assert events(SureBetween(), frames(8, picture=picture)) == []


def test_an_event_ends_when_the_picture_freezes():
    ((start, end),) = events(SureBetween(), frames(9, picture=lambda n: NOISE[min(n, 96)]))
    assert (start, end) == (0, pytest.approx(96 / 25 + 0.5, abs=0.6))


def test_short_gaps_are_bridged_and_long_ones_cost_nothing():
    scorer = SureBetween()
    video = [*frames(3), *frames(3, start=5), *frames(3, start=1e6)]
    assert events(scorer, video) == [(0, 8), (1e6, 1e6 + 3)]
    assert len(scorer.embedded) == 9 * 4


def test_old_frames_are_released():
    alive = weakref.WeakSet()

    def watched():
        for frame in frames(60):
            alive.add(frame.pixels)
            assert len(alive) < 20
            yield frame

    assert events(SureBetween(), watched()) == [(0, 60)]
