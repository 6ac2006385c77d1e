import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from msrf_mmaction.engine.fitting.calibration import calibrate
from msrf_mmaction.engine.fitting.cross_validation import fit_head
from msrf_mmaction.engine.fitting.familiarity import remember_examples
from msrf_mmaction.engine.fitting.folds import assign_folds, split_lone_groups
from msrf_mmaction.engine.fitting.ridge import Ridge, left_out_scores
from msrf_mmaction.models.snippets import StatisticsHead


@pytest.mark.parametrize('count', [12, 2500], ids=['fewer rows than features', 'more rows'])
def test_ridge_weights_solve_the_normal_equations(count):
    rows, targets = torch.randn(count, 20), torch.rand(count, 3) > 0.5
    is_used, scales = torch.arange(count) % 4 > 0, torch.rand(20) + 0.5
    used = rows[is_used]
    expected = torch.linalg.solve(
        used.T @ used + torch.diag(0.3 / scales**2), used.T @ targets[is_used].float()
    )
    actual = Ridge(rows.__getitem__, targets).weights(is_used, scales, 0.3)
    torch.testing.assert_close(actual, expected, atol=1e-3, rtol=1e-3)


def test_left_out_scores_are_those_of_refitting():
    rows, targets, groups = torch.randn(15, 30), torch.randn(15, 2), torch.arange(15) % 4
    scores = left_out_scores(rows @ rows.T, 2, targets, groups)
    for group in range(4):
        weights = Ridge(rows.__getitem__, targets).weights(groups != group, torch.ones(30), 2)
        torch.testing.assert_close(
            scores[groups == group], rows[groups == group] @ weights, atol=1e-4, rtol=0
        )


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 12)), min_size=2, max_size=60))
def test_a_group_stays_in_one_fold_unless_it_alone_holds_a_class(samples):
    labels, given_groups = np.transpose(samples)
    targets = np.eye(4, dtype=bool)[labels]
    groups, lone = split_lone_groups(targets, given_groups, np.arange(len(labels)))
    folds = assign_folds(targets, groups, 5)
    is_kept = ~np.isin(labels, lone)
    for group in set(given_groups):
        assert len(set(folds[is_kept & (given_groups == group)])) <= 1
    assert len(set(folds)) == min(5, len(set(groups)))


def test_calibration_recovers_the_true_probabilities():
    logits = 2 * torch.randn(3000, 4)
    targets = F.one_hot(torch.multinomial(logits.softmax(1), 1)[:, 0]).float()
    found = calibrate(logits / 10, targets, multi_label=False).logits(logits / 10)
    assert (found.softmax(1) - logits.softmax(1)).abs().max() < 0.06


def fitted(labels, groups, signal, noise_by_group=0):
    """A head fitted to statistics that show each sample's class with the strength `signal`."""
    head = StatisticsHead(int(labels.max()) + 1, 8)
    centres, scenes = torch.randn(2, 500, head.fc_cls.in_features)

    def draw(labels, groups):
        noise = torch.randn(len(labels), centres.shape[1])
        return signal * centres[labels] + noise_by_group * scenes[groups] + noise

    rows = draw(labels, groups)
    fit = fit_head(head, rows.__getitem__, F.one_hot(labels).bool(), groups, np.arange(len(groups)))
    return head, fit, draw


@pytest.mark.slow
def test_the_estimate_is_not_fooled_by_backgrounds():
    """Each group has one class and its own scene, and nothing else tells the classes apart."""
    groups = np.arange(200) // 5
    labels = torch.tensor(groups % 2)
    _, fit, _ = fitted(labels, groups, signal=0, noise_by_group=2)
    assert (fit.scores.argmax(1) == labels).float().mean() < 0.7
    assert fit.scores.amax(1).mean() < 0.75


@pytest.mark.slow
def test_the_estimate_and_the_confidence_match_the_accuracy_on_new_clips():
    labels, new = torch.arange(300) % 5, torch.arange(2000) % 5
    head, fit, draw = fitted(labels, np.arange(300), signal=0.12)
    scores = head.classify(draw(new, new)).softmax(1)
    accuracy = float((scores.argmax(1) == new).float().mean())
    assert 0.4 < accuracy < 0.95
    assert (fit.scores.argmax(1) == labels).float().mean() == pytest.approx(accuracy, abs=0.08)
    assert scores.amax(1).mean().item() == pytest.approx(accuracy, abs=0.08)


@pytest.mark.slow
def test_a_rare_class_is_still_predicted():
    labels = torch.tensor([0] * 150 + [1] * 150 + [2] * 5)
    head, _, draw = fitted(labels, np.arange(305), signal=0.4)
    rare = torch.full((200,), 2)
    assert (head.classify(draw(rare, rare)).argmax(1) == 2).float().mean() > 0.7


@pytest.mark.parametrize('offset', [0, 3], ids=['a transformer', 'the positive values of a ResNet'])
def test_footage_unlike_the_training_videos_gets_no_score(offset):
    torch.manual_seed(0)
    head = StatisticsHead(2, 64)
    own, other = torch.randn(2, 1, len(head.mean)) + torch.randn(2, 40, len(head.mean)) / 2 + offset
    remember_examples(head, lambda rows: own[rows], torch.arange(30), np.arange(30), 0.08)
    assert head.event_scores(own[30:]).sum(1).min() > 0.9
    assert head.event_scores(other).max() < 0.01
