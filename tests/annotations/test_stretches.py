from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from msrf_mmaction.annotations.catalog import Clip, labels_by_sample
from msrf_mmaction.annotations.stretches import divide_long, hold_out_by_time, to_stretches

SPANS = st.lists(st.tuples(st.sampled_from('xyz'), st.integers(0, 19), st.integers(1, 9)))


def stretches_of(spans):
    clips = [Clip('v', 'v', label, times=(start, start + length)) for label, start, length in spans]
    return to_stretches([Clip('v', 'v', ''), *clips], {'v': 20.0})


@given(SPANS, st.floats(0.5, 30))
def test_every_moment_is_listed_once_with_its_labels(spans, seconds):
    samples = labels_by_sample(divide_long(stretches_of(spans), seconds))
    times = [(0, 0), *(times for _, times in samples), (20, 20)]
    assert all(before[1] == after[0] for before, after in pairwise(times))
    for (_, (start, end)), labels in samples.items():
        middle = (start + end) / 2
        assert set(labels) == {label for label, at, length in spans if at <= middle < at + length}
        assert end - start <= 1.5 * seconds + 0.001


@given(SPANS, st.floats(0.1, 0.9))
def test_a_split_by_time_leaves_a_gap(spans, share):
    kept, held = hold_out_by_time(stretches_of(spans), share)
    assert max(clip.times[1] for clip in kept) < min(clip.times[0] for clip in held)


def test_ambiguous_time_is_not_background():
    stretches = stretches_of([('', 2, 4), ('x', 5, 2)])
    assert [(clip.label, *clip.times) for clip in stretches] == [
        ('', 0, 2),
        ('x', 5, 6),
        ('x', 6, 7),
        ('', 7, 20),
    ]
