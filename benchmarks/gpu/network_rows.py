"""Times a backbone alone: a training step with its SGD update, or an inference pass."""

from typing import Any, NamedTuple

import torch

from ..networks import NETWORKS
from .setting import Setting, step_seconds


class Contestant(NamedTuple):
    model: str
    is_ours: bool
    bf16: bool = True
    compiled: bool = False
    """With `torch.compile`, in channels-last."""
    options: dict[str, Any] = {}  # noqa: RUF012  (never changed)


CONTESTANTS = {
    'literal': Contestant('msrf', False),
    'ours': Contestant('msrf', True),
    'ours, one scale': Contestant('msrf', True, options={'scales': (1,)}),
    'ours, cuDNN only': Contestant('msrf', True, options={'fast': False}),
    'plain two-stream, fp32': Contestant('two-stream', False, bf16=False),
    'our two-stream': Contestant('two-stream', True),
    'plain two-stream': Contestant('two-stream', False),
    'literal, compiled': Contestant('msrf', False, compiled=True),
    'ours, compiled': Contestant('msrf', True, compiled=True),
}


def time_network(name: str, mode: str, batch: int, setting: Setting) -> float:
    """Return the seconds per step."""
    model, is_ours, bf16, compiled, options = CONTESTANTS[name]
    training = mode == 'training'
    peer, ours = NETWORKS[model].values()
    network = (ours if is_ours else peer)(**setting.options[model], **options).to(setting.device)
    network.train(training)
    channels, frames, side = setting.clips[model]
    clips = torch.randn(batch, channels, frames, side, side, device=setting.device)
    if compiled:
        torch.compiler.reset()  # or the limit on recompiling would make later rows eager
        network.to(memory_format=torch.channels_last_3d)
        clips = clips.contiguous(memory_format=torch.channels_last_3d)
        network.compile(backend=setting.backend, dynamic=False)
    optimiser = torch.optim.SGD(network.parameters(), lr=1e-4, momentum=0.9, weight_decay=1e-4)

    def step() -> None:
        autocast = torch.autocast(setting.device, torch.bfloat16, enabled=bf16)
        with torch.set_grad_enabled(training), autocast:
            features = network(clips)
        if training:
            streams = features if isinstance(features, tuple) else (features,)
            sum(stream.float().square().mean() for stream in streams).backward()
            optimiser.step()
            optimiser.zero_grad()

    return step_seconds(step, setting)
