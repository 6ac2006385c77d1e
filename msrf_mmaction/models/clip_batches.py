"""A batch's way from the data workers to the network: one uint8 tensor, with channels last."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from mmaction.models import ActionDataPreprocessor
from mmaction.registry import MODELS
from mmengine.dataset import pseudo_collate
from mmengine.runner import BaseLoop
from torch import Tensor
from torch.utils.data import default_collate

from ..upstream.patching import around, replaced


def _are_alike(values: Any) -> bool:
    return (
        isinstance(values, list)
        and all(isinstance(value, Tensor) for value in values)
        and len({(value.shape, value.dtype) for value in values}) == 1
    )


def _stacked(inputs: Any) -> Any:
    """Like-sized (views, C, T, H, W) clips as one tensor. Anything else is left as it is."""
    if not _are_alike(inputs) or inputs[0].dim() != 5:
        return inputs
    # FormatShape has only permuted the decoded frames, so this copies whole blocks.
    return default_collate([clip.movedim(1, -1) for clip in inputs]).movedim(-1, 2)


def collate_clips(samples: Sequence[Any]) -> Any:
    """As `pseudo_collate`, but with `inputs` and `labels` as one tensor each.

    Each tensor costs a file descriptor to leave a worker, and torch pins none in a data sample.
    """
    batch = pseudo_collate(samples)
    if not isinstance(batch, dict):
        return batch
    batch['inputs'] = _stacked(batch['inputs'])
    labels = [sample.get('gt_label') for sample in batch['data_samples']]
    if _are_alike(labels):
        batch['labels'] = default_collate(labels)
        _hand_out(batch['labels'], batch['data_samples'])
    return batch


def _hand_out(labels: Tensor, samples: Sequence[Any]) -> None:
    for sample, label in zip(samples, labels, strict=True):
        sample.gt_label = label


def _queues_copies(device: torch.device) -> bool:
    """Whether a copy to it needs no waiting for. MPS may read a source that has been freed."""
    return device.type not in ('cpu', 'mps')


@MODELS.register_module()
class ClipPreprocessor(ActionDataPreprocessor):
    """`ActionDataPreprocessor` with the same arguments and values, which never waits for a GPU.

    The loaders of a model that has it default to `collate_clips`, to persistent workers and, on a
    GPU, to pinned memory.
    """

    def cast_data(self, data: Any) -> Any:
        self._non_blocking = _queues_copies(self.device)
        if isinstance(data, dict) and data.keys() >= {'labels', 'data_samples'}:
            data = dict(data)
            _hand_out(super().cast_data(data.pop('labels')), data['data_samples'])
        return super().cast_data(data)

    def preprocess(self, inputs: Any, data_samples: Any, training: bool = False) -> tuple:
        clips = _stacked(inputs)
        if not isinstance(clips, Tensor):
            return super().preprocess(inputs, data_samples, training)
        if self.format_shape != 'NCTHW' or self.to_rgb or not self._enable_normalize:
            return super().preprocess(list(clips), data_samples, training)
        clips = self._normalised(clips)
        if not training or self.blending is None:
            return clips, data_samples
        if len(data_samples[0].gt_label) == 1:  # blending would read each such label on the host
            labels = torch.cat([sample.gt_label for sample in data_samples]).long()
            _hand_out(F.one_hot(labels, self.blending.num_classes), data_samples)
        draw = torch.randperm

        def draw_and_send(*args: Any, **kwargs: Any) -> Tensor:
            return draw(*args, **kwargs).to(clips.device, non_blocking=self._non_blocking)

        with replaced(torch, 'randperm', draw_and_send):  # an index on the host is waited for
            return self.blending(clips, data_samples)

    def _normalised(self, clips: Tensor) -> Tensor:
        pixels = clips.movedim(2, -1)
        # By whole lines of the picture: a CPU cannot vectorise a loop over three channels.
        line = pixels.shape[-2:]
        mean, std = (values.flatten().expand(line).flatten() for values in (self.mean, self.std))
        return (pixels.flatten(-2) - mean).div_(std).unflatten(-1, line).movedim(-1, 2)


@around(BaseLoop, '__init__')
def _with_loader_defaults(
    init: Callable[..., None], loop: BaseLoop, runner: Any, dataloader: Any
) -> None:
    # Not in the configs, where `num_workers=0` would clash with persistent workers, and another
    # preprocessor with the collation.
    model = getattr(runner.model, 'module', runner.model)
    preprocessor = getattr(model, 'data_preprocessor', None)
    if not (isinstance(preprocessor, ClipPreprocessor) and isinstance(dataloader, dict)):
        return init(loop, runner, dataloader)
    dataloader = {
        'collate_fn': collate_clips,
        'pin_memory': preprocessor.device.type == 'cuda',
        'persistent_workers': True,
        **dataloader,
    }
    dataloader['persistent_workers'] &= bool(dataloader.get('num_workers'))
    init(loop, runner, dataloader)
    # The loader must outlive the runner's reference cycles. Collected among them, it would find its
    # queues closed, and wait five seconds for each worker.
    weakref.finalize(loop, id, loop.dataloader)
