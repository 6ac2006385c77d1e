from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from msrf_mmaction.annotations.catalog import Clip
from msrf_mmaction.annotations.holdout import hold_out, recording_of


def clips_of(sizes):
    names = [(f'{label}/{i}.mp4', str(label)) for label, n in enumerate(sizes) for i in range(n)]
    return [Clip(name, name, label) for name, label in names]


@given(st.lists(st.integers(1, 30), min_size=1, max_size=4), st.floats(0.01, 0.99), st.integers())
def test_each_class_gives_its_share_and_keeps_some(sizes, share, seed):
    clips = clips_of(sizes)
    kept, held = hold_out(clips, share, seed, {})
    assert sorted(kept + held) == sorted(clips)
    counts = Counter(clip.label for clip in held)
    for label, size in enumerate(sizes):
        assert counts[str(label)] == min(size - 1, max(1, round(share * size)))


@given(st.lists(st.tuples(*(st.sampled_from(c) for c in ('ab', ['', *'pqrs'], ['', *'xyz'])))))
def test_groups_and_copies_never_cross(rows):
    clips = [Clip(f'{i}.mp4', f'{i}.mp4', label, group) for i, (label, group, _) in enumerate(rows)]
    digests = {f'{i}.mp4': digest for i, (*_, digest) in enumerate(rows) if digest}
    kept, held = (
        {tie for clip in side for tie in (clip.group, digests.get(clip.file)) if tie}
        for side in hold_out(clips, 0.3, 0, digests)
    )
    assert not kept & held


def test_the_seed_alone_chooses():
    clips = clips_of([50, 50])
    held = set(hold_out(clips, 0.2, 0, {})[1])
    assert set(hold_out(clips[::-1], 0.2, 0, {})[1]) == held
    assert set(hold_out(clips, 0.2, 1, {})[1]) != held
    assert len(set(hold_out(clips_of([51, 50]), 0.2, 0, {})[1]) - held) <= 1


@pytest.mark.parametrize(
    ('one', 'same', 'other'),
    [
        ('v_Dive_g01_c01.avi', 'v_Dive_g01_c02.avi', 'v_Dive_g02_c01.avi'),
        (
            'X_run_f_cm_np1_le_med_2.avi',
            'X_run_u_nm_np2_fr_goo_11.avi',
            'Y_run_f_cm_np1_le_med_2.avi',
        ),
        ('a-Scene-001.mp4', 'a-Scene-002.mp4', 'b-Scene-001.mp4'),
        ('-bcdefghijk_000005_000015.mp4', '-bcdefghijk_000095_000105.mp4', 'x_000005_000015.mp4'),
        *(
            (
                f'camera_left_{day}_{time}.mp4',
                f'camera_left_{day}_{time}.avi',
                f'camera_left_{day}_093000.mp4',
            )
            for day, time in (('240105', '120000'), ('010524', '080000'))
        ),
        ('run/1.mov', 'run/1.mp4', 'sit/1.mov'),
    ],
)
def test_clips_of_one_recording(one, same, other):
    assert recording_of(one) == recording_of(same) != recording_of(other)
