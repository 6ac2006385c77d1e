from itertools import permutations

import numpy as np
import pytest
from mmaction.datasets.transforms import ColorJitter

from msrf_mmaction.transforms import FastColorJitter

IMAGE = np.random.default_rng(0).integers(256, size=(50, 70, 3), dtype=np.uint8)
IMAGE[:10] = IMAGE[:10, :, :1]  # greys have no hue


def both(imgs, order, seed, **arguments):
    """Return the stock and our result, having checked that they drew the same numbers."""
    results, next_draws = [], set()
    for kind in (ColorJitter, FastColorJitter):
        step = kind(**arguments)
        step.fn_idx = order
        np.random.seed(seed)
        results.append(np.array(step({'imgs': imgs})['imgs'], int))
        next_draws.add(np.random.random())
    assert len(next_draws) == 1
    return results


@pytest.mark.parametrize(('seed', 'order'), list(enumerate(permutations(range(4)))))
def test_matches_stock_in_every_order(seed, order):
    before = IMAGE.copy()
    stock, ours = both([IMAGE, IMAGE // 2], order, seed)
    error = np.abs(stock - ours)
    assert error.mean() < 0.2
    assert (error > 2).mean() < 0.001  # where a rounding tips a pixel into the next hue
    assert np.array_equal(IMAGE, before)


@pytest.mark.parametrize('only', ['brightness', 'contrast', 'saturation', 'hue', None])
def test_each_change_alone_is_within_one_level(only):
    arguments = {n: 0.5 * (n == only) for n in ('brightness', 'contrast', 'saturation', 'hue')}
    for seed in range(5):
        stock, ours = both([IMAGE[3:, ::-1]], range(4), seed, **arguments)
        assert np.abs(stock - ours).max() <= (1 if only else 0)


def test_float_images_get_the_stock_result():
    assert np.array_equal(*both([IMAGE.astype(np.float32)], range(4), 0))
