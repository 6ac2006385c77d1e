import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from msrf_mmaction.core.errors import InputError
from msrf_mmaction.datasets.recordings import RecordingDataset, _samples
from msrf_mmaction.engine.fitting.cache import rows_of
from msrf_mmaction.engine.fitting.event_metric import scored_videos
from msrf_mmaction.models.snippets.head import WINDOW_SNIPPETS


@given(st.floats(0, 50), st.lists(st.floats(0.05, 40), min_size=1, max_size=6))
def test_windows_cover_a_recording_once_and_give_back_its_events(start, lengths):
    edges = np.cumsum([start, *lengths]).tolist()
    stretches = [
        {'filename': 'a.mp4', 'label': [0] * (n % 2), 'start': edges[n], 'end': edges[n + 1]}
        for n in range(len(lengths))
    ]
    samples = list(_samples(stretches))
    for sample in samples:
        assert len(sample['key_times']) == len(sample['windows']) + WINDOW_SNIPPETS - 1
        assert (
            start - 1e-5 <= min(sample['key_times']) <= max(sample['key_times']) <= edges[-1] + 1e-5
        )
    rows = [row for sample in samples for row in rows_of(sample)]
    for row in rows[1:-1]:
        middle = sum(row['times']) / 2
        near = [s for s in stretches if s['start'] - 1e-6 <= middle <= s['end'] + 1e-6]
        assert row['label'] in [stretch['label'] for stretch in near]

    (part,) = scored_videos(((row, np.zeros(1)) for row in rows), stretches)
    assert [part.times[0, 0], part.times[-1, 1]] == [edges[0], edges[-1]]
    assert (part.times[1:, 0] == part.times[:-1, 1]).all()
    assert (part.times[:, 0] < part.times[:, 1]).all()
    expected = [(s['start'], s['end']) for s in stretches if s['label']]
    assert [(event.start, event.end) for event in part.truth] == expected


def test_rows_that_overlap_are_refused(tmp_path):
    table = tmp_path / 'spans.csv'
    table.write_text('video,label,start,end\na.mp4,0,0,20\na.mp4,1,5,8\n')
    with pytest.raises(InputError, match=r'a\.mp4: two of its rows overlap at 5 s'):
        RecordingDataset(str(table), [], multi_class=True, num_classes=2)
