import numpy as np
import pytest
from scipy.stats import binomtest

from msrf_mmaction.apis.report.scores import clip_scores, event_scores
from msrf_mmaction.engine.progress.predictions import Clip, Predictions
from msrf_mmaction.events.scoring import Event


def predictions(labels, guesses, groups=None):
    groups = [None] * len(labels) if groups is None else [f'group {g}' for g in groups]
    clips, one_hot = [Clip(f'{n}.mp4', group) for n, group in enumerate(groups)], np.eye(2)
    return Predictions(clips, one_hot[guesses], one_hot[labels] > 0, 'ab', multi_label=False)


@pytest.mark.parametrize('right', [0, 80, 100])
def test_independent_clips_get_wilsons_interval(right):
    (score,) = clip_scores(predictions([0] * 100, [0] * right + [1] * (100 - right)))
    assert (score.name, score.value) == ('Accuracy', f'{right}.0%')
    assert score.interval == pytest.approx(
        binomtest(right, 100).proportion_ci(method='wilson'), abs=0.003
    )


def test_the_interval_covers_the_truth_when_groups_are_right_or_wrong_together():
    random, groups, covered = np.random.default_rng(0), np.arange(20).repeat(10), 0
    for _ in range(100):
        is_wrong = random.random(200) < random.beta(0.2, 0.8, 20)[groups]
        low, high = clip_scores(predictions([0] * 200, is_wrong.astype(int), groups))[0].interval
        covered += low < 0.8 < high
        assert high - low < 0.45
    assert covered >= 92


def test_unequal_classes_add_balanced_accuracy():
    scores = clip_scores(predictions([0] * 90 + [1] * 10, [0] * 98 + [1] * 2))
    assert [score[:2] for score in scores] == [
        ('Accuracy', '92.0%'),
        ('Balanced accuracy', '60.0%'),
    ]


def test_one_clip_has_a_wide_interval():
    assert clip_scores(predictions([0], [0]))[0].interval == pytest.approx((0.207, 1), abs=0.001)


@pytest.mark.parametrize('labels', [[[0], [], [0, 1]], [[1, 0, 0], [0, 0, 0], [1, 1, 0]]])
def test_several_labels_as_numbers_or_one_hot_give_mean_average_precision(labels):
    rows = [[0.9, 0.5, 0], [0.8, 0.5, 0], [0.7, 0.5, 0]]
    records = [{'pred_score': r, 'gt_label': k} for r, k in zip(rows, labels, strict=True)]
    (score,) = clip_scores(Predictions.of(records, (), multi_label=True))
    assert score[:2] == ('mAP', f'{((1 + 2 / 3) / 2 + 1 / 3) / 2:.1%}')


def test_event_scores():
    truth = [Event(video, 'fall', start, start + 2) for video in 'ab' for start in (0, 10)]
    found = [*truth[:3], Event('b', 'fall', 20, 22, 0.5), Event('b', 'fall', 30, 32, 0.5)]
    scores = {score.name: score.value for score in event_scores(found, truth, 1800, {})}
    assert scores['Event F1'] == '66.7%'
    assert (scores['Precision'], scores['Recall']) == ('60.0%', '75.0%')
    assert (scores['mAP at IoU 0.5'], scores['False alarms an hour']) == ('75.0%', '4.0')
