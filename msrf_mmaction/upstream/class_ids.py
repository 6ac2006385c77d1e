"""mmengine's `ClassBalancedDataset` needs a method that MMAction2's datasets lack."""

import numpy as np
from mmaction.datasets import BaseActionDataset


def _classes_of_video(dataset: BaseActionDataset, idx: int) -> list[int]:
    label = dataset.get_data_info(idx)['label']
    return (np.flatnonzero(np.asarray(label)) if dataset.multi_class else np.ravel(label)).tolist()


def repair() -> None:
    BaseActionDataset.get_cat_ids = _classes_of_video
