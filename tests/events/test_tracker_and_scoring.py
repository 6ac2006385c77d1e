import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from msrf_mmaction.events.scoring import Event, overlap, score_events
from msrf_mmaction.events.timeline import clock_time, timeline_figure
from msrf_mmaction.events.tracker import EventSettings, EventTracker

STEP = 0.25
rows = st.lists(st.tuples(*[st.sampled_from([0, 0.2, 0.4, 0.9])] * 2), max_size=40)
settings = st.builds(
    EventSettings, st.sampled_from([0.3, 0.5, 0.8]), *[st.sampled_from([0, 0.5, 1.1])] * 3
)
events = st.lists(
    st.builds(
        lambda video, label, start, length, score: Event(
            video, label, start, start + length, score
        ),
        *(st.sampled_from('ab'), st.integers(0, 1), st.integers(0, 9), st.integers(1, 4)),
        st.floats(0, 1),
    ),
    max_size=6,
)


def track(scores, settings):
    tracker, spans = EventTracker(settings, STEP), []
    for number, row in enumerate(scores):
        spans += tracker.push(number * STEP, (number + 1) * STEP, np.atleast_1d(row))
    return spans + tracker.finish()


@pytest.mark.parametrize(
    ('scores', 'expected'),
    [
        ([0, 0.4, 0.9, 0.4, 0], [(0.25, 1)]),  # weaker scores belong to a strong one beside them
        ([0.4, 0.4, 0.4], []),
        ([0.9, 0, 0.9, 0, 0.9], []),  # blips are not joined
        ([0.9, 0.9, 0, 0, 0.9], [(0, 1.25)]),
        ([0.9, 0.9, 0, 0, 0, 0.9, 0.9], [(0, 0.5), (1.25, 1.75)]),
    ],
)
def test_scores_become_events(scores, expected):
    spans = track(scores, EventSettings(0.5, smoothing=0, min_duration=0.5, max_gap=0.5))
    assert [(span.start, span.end) for span in spans if span.end] == expected


@given(rows, settings)
def test_each_event_starts_once_then_ends_once_and_keeps_the_settings(scores, settings):
    spans = track(scores, settings)
    for label in (0, 1):
        own = [span for span in spans if span.label == label]
        assert own == [s._replace(label=label) for s in track([r[label] for r in scores], settings)]
        previous_end = -np.inf
        for begun, ended in zip(own[::2], own[1::2], strict=True):
            assert (begun.start, begun.end) == (ended.start, None)
            assert ended.end - ended.start >= max(settings.min_duration, STEP)
            assert ended.start - previous_end > settings.max_gap
            previous_end = ended.end


@given(rows, settings)
def test_smoothing_is_a_centred_mean(scores, settings):
    reach, scores = int(settings.smoothing / STEP / 2), np.array(scores) + 0.013
    means = [scores[max(n - reach, 0) : n + reach + 1].mean(0) for n in range(len(scores))]
    plain = EventSettings(settings.threshold, 0, settings.min_duration, settings.max_gap)
    assert [s[:3] for s in track(scores, settings)] == [s[:3] for s in track(means, plain)]


def test_scores_of_a_worked_example():
    truth = [Event('a', 'x', 0, 10), Event('a', 'x', 20, 30), Event('b', 'y', 0, 10)]
    found = [
        Event('a', 'x', 0, 10, 0.9),
        Event('a', 'x', 1, 10, 0.8),  # a second report of the same event
        Event('a', 'x', 20, 26, 0.7),  # IoU 0.6
        Event('a', 'y', 0, 10, 0.6),  # the wrong video
    ]
    scores = score_events(found, truth, 1800)
    assert scores[:3] == pytest.approx((1 / 2, 2 / 3, 4 / 7))
    assert scores.mean_average_precision == pytest.approx({0.3: 5 / 12, 0.5: 5 / 12, 0.7: 1 / 4})
    assert scores.false_alarms_per_hour == 4


@given(events, events)
def test_scores_are_shares_and_the_truth_is_perfect(found, truth):
    scores = score_events(found, truth, 60)
    assert all(0 <= x <= 1 for x in (*scores[:3], *scores.mean_average_precision.values()))
    assert all(overlap(a, b) == overlap(b, a) for a in found for b in truth)
    if truth:
        assert score_events(truth, truth, 60) == (1, 1, 1, {0.3: 1, 0.5: 1, 0.7: 1}, 0)


@pytest.mark.slow
def test_the_timeline_has_a_row_for_each_label_and_a_panel_for_each_video():
    found, truth = [Event('a', '$x', 1, 3), Event('a', 'y', 5, 6)], [Event('a', '$x', 1, 4)]
    first, second = timeline_figure(found, truth, {'a': 10, 'b': 7200}).axes
    assert [label.get_text() for label in first.get_yticklabels()] == ['$x', 'y']
    bars = [tuple(bar.get_paths()[0].get_extents().intervalx) for bar in first.collections]
    assert bars == [(1, 4), (1, 3), (5, 6)]
    assert second.get_xticklabels()[-1].get_text() == '2:00:00'
    assert [clock_time(time) for time in (59.96, 3661.24)] == ['1:00.0', '1:01:01.2']
