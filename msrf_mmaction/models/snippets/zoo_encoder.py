"""The backbone of a trained video model, as the small recipe's frozen encoder."""

from collections.abc import Sequence
from typing import Any

import torch
from mmaction.registry import MODELS
from mmengine.runner import CheckpointLoader
from torch import Tensor, nn

from ...core.errors import InputError, short_message
from ...core.state_dicts import weights_in


@MODELS.register_module()
class ZooEncoder(nn.Module):
    """Maps (N, 3, T, H, W) pixels from 0 to 255 to a summary and a feature map of each frame.

    Args:
        backbone: The config of a network that maps a clip to one (N, C, t, h, w) feature map.
        channels: That map's C.
        mean: The mean of each colour, from 0 to 255, with which the network was trained.
        std: The same for the standard deviation.
        pretrained: A zoo name or a recogniser's checkpoint. Only `init_weights` reads it, so a
            trained checkpoint needs no download.
    """

    mean: Tensor
    std: Tensor

    def __init__(
        self,
        backbone: dict[str, Any],
        channels: int,
        mean: Sequence[float] = (0, 0, 0),
        std: Sequence[float] = (1, 1, 1),
        pretrained: str | None = None,
    ) -> None:
        super().__init__()
        self.network = MODELS.build(backbone)
        self.channels, self.pretrained = channels, pretrained
        for key, values in (('mean', mean), ('std', std)):
            self.register_buffer(key, torch.tensor(values).float()[:, None, None, None])

    def init_weights(self) -> None:
        if not (source := self.pretrained):
            return
        try:
            content = CheckpointLoader.load_checkpoint(source, map_location='cpu', logger='silent')
            self.network.load_state_dict(
                {
                    key.removeprefix('backbone.'): value
                    for key, value in weights_in(content, source).items()
                    if key.startswith('backbone.')
                }
            )
        except (OSError, RuntimeError) as error:
            message = f'The weights of {source} could not be loaded: {short_message(error)}'
            raise InputError(message) from error

    def forward(self, clips: Tensor) -> tuple[Tensor, Tensor]:
        """Return (N * T, C) and (N * T, C, h, w)."""
        maps, frames = self.network((clips - self.mean) / self.std), int(clips.shape[2])
        # A network that strides in time gives neighbouring frames the same map.
        nearest = [frame * int(maps.shape[2]) // frames for frame in range(frames)]
        maps = maps[:, :, nearest].transpose(1, 2).flatten(0, 1)
        return maps.mean((2, 3)), maps
