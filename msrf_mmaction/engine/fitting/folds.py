"""Dividing samples into folds for cross-validation, with each group in one fold."""

import numpy as np


def split_lone_groups(
    targets: np.ndarray, groups: np.ndarray, subgroups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Use a sample's subgroup as its group if its class occurs in only one group.

    Leaving that group out would leave nothing of the class to learn from. Returns the new groups
    and those classes. `targets` is (samples, classes), true where a sample has the class.
    """
    lone = [
        label
        for label, has in enumerate(targets.T)
        if len(set(groups[has])) == 1 < len(set(subgroups[has]))
    ]
    regrouped = np.where(targets[:, lone].any(1), groups.max() + 1 + subgroups, groups)
    return np.unique(regrouped, return_inverse=True)[1], np.array(lone, int)


def assign_folds(targets: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """Return each sample's fold, so that every fold has about the same share of each class."""
    # The last column counts all samples, which also spreads those that have no class.
    held = np.zeros((groups.max() + 1, targets.shape[1] + 1), np.float32)
    np.add.at(held, groups, np.column_stack([targets, np.ones(len(targets), bool)]))
    shares = held / np.maximum(held.sum(0), 1)
    filled = np.zeros((count, shares.shape[1]))
    fold_of_group = np.zeros(len(shares), int)
    for group in np.argsort(-shares.max(1), kind='stable'):
        fold = fold_of_group[group] = (filled @ shares[group]).argmin()
        filled[fold] += shares[group]
    return np.unique(fold_of_group[groups], return_inverse=True)[1]
