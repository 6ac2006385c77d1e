from itertools import repeat

import numpy as np
import pytest

from msrf_mmaction.core.errors import InputError
from msrf_mmaction.skeleton.estimation import slots


def people(*xs):
    return np.array([[[x, 5, 1], [x, 9, 1]] for x in xs], np.float32).reshape(-1, 2, 3)


def test_people_keep_their_slots_through_any_order_and_absence():
    frames = [people(90), people(10, 91), people(11), people(), people(50, 92, 12), people(13, 51)]
    assert slots.into_slots(frames, 2, 'v')[:, :, 0, 0].tolist() == [
        [0, 10, 11, 0, 12, 13],
        [90, 91, 0, 0, 92, 0],
        [0, 0, 0, 0, 50, 51],
    ]


def test_one_person_stays_in_one_slot_across_a_cut():
    assert slots.into_slots([people(10), people(900)], 2, 'v').shape == (1, 2, 2, 3)


def test_an_endless_crowd_is_refused_at_the_limit(monkeypatch):
    monkeypatch.setattr(slots, 'MAX_JOINTS', 100)
    with pytest.raises(InputError, match=r'crowd\.mp4: 3 people over 17 frames'):
        slots.into_slots(repeat(people(1, 2, 3)), 2, 'crowd.mp4')
