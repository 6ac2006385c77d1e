"""Passes a batch from the data workers to the network as one channels-last uint8 tensor."""

from collections.abc import Sequence
from typing import Any

from mmaction.models import ActionDataPreprocessor
from mmaction.registry import MODELS
from mmengine.dataset import pseudo_collate
from torch import Tensor
from torch.utils.data import default_collate


def _can_stack(values: Any) -> bool:
    return (
        isinstance(values, list)
        and all(isinstance(value, Tensor) for value in values)
        and len({(value.shape, value.dtype) for value in values}) == 1
    )


def _stacked(inputs: Any) -> Any:
    """Stack (views, C, T, H, W) clips of equal size. Return any other input unchanged."""
    if not _can_stack(inputs) or inputs[0].dim() != 5:
        return inputs
    # FormatShape has only permuted the decoded frames, so this copies whole blocks.
    return default_collate([clip.movedim(1, -1) for clip in inputs]).movedim(-1, 2)


def collate_clips(samples: Sequence[Any]) -> Any:
    """Like `pseudo_collate`, but stack `inputs` and `labels` into one tensor each.

    A worker needs a file descriptor for each tensor, and torch cannot pin one in a data sample.
    """
    batch = pseudo_collate(samples)
    if not isinstance(batch, dict):
        return batch
    batch['inputs'] = _stacked(batch['inputs'])
    labels = [sample.get('gt_label') for sample in batch['data_samples']]
    if _can_stack(labels):
        batch['labels'] = default_collate(labels)
        _assign_labels(batch['labels'], batch['data_samples'])
    return batch


def _assign_labels(labels: Tensor, samples: Sequence[Any]) -> None:
    for sample, label in zip(samples, labels, strict=True):
        sample.gt_label = label


@MODELS.register_module()
class ClipPreprocessor(ActionDataPreprocessor):
    """`ActionDataPreprocessor` with the same arguments and results, and non-blocking copies.

    The loaders of a model that has it default to `collate_clips`, to persistent workers and, on a
    GPU, to pinned memory.
    """

    def cast_data(self, data: Any) -> Any:
        # A non-blocking copy to MPS may read a source that has already been freed.
        self._non_blocking = self.device.type not in ('cpu', 'mps')
        if isinstance(data, dict) and data.keys() >= {'labels', 'data_samples'}:
            data = dict(data)
            _assign_labels(super().cast_data(data.pop('labels')), data['data_samples'])
        return super().cast_data(data)

    def preprocess(self, inputs: Any, data_samples: Any, training: bool = False) -> tuple:
        clips = _stacked(inputs)
        is_supported = self.format_shape == 'NCTHW' and self._enable_normalize and not self.to_rgb
        if not (isinstance(clips, Tensor) and is_supported):
            return super().preprocess(list(clips), data_samples, training)
        clips = self._normalised(clips)
        if not training or self.blending is None:
            return clips, data_samples
        return self.blending(clips, data_samples)

    def _normalised(self, clips: Tensor) -> Tensor:
        pixels = clips.movedim(2, -1)
        # Normalise whole image rows, because a CPU cannot vectorise a loop over three channels.
        row = pixels.shape[-2:]
        mean, std = (values.flatten().expand(row).flatten() for values in (self.mean, self.std))
        return (pixels.flatten(-2) - mean).div_(std).unflatten(-1, row).movedim(-1, 2)
