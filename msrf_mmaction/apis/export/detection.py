"""What `msrf detect` needs of the small recipe, beside the main graph: a graph for one window."""

import base64
import json
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...core.errors import InputError
from ...models.snippets.backbone import FRAMES_PER_SNIPPET
from ...runtime.exported import open_session
from ..trained.snippet_network import TorchSnippetNetwork
from .graph import Inputs, as_arrays, trace


class _WindowHead(nn.Module):
    def __init__(self, head: Any) -> None:
        super().__init__()
        self.head = head

    def forward(self, *inputs: Tensor) -> Tensor:
        features, poses = (inputs[:-1], inputs[-1]) if self.head.joints else (inputs, None)
        return self.head.event_scores(self.head.pool(features, poses))


@torch.no_grad()
def detection_metadata(model: Any, example: Inputs) -> str:
    """Return JSON with the event settings, and with a graph that takes any number of snippets."""
    features, head = model.backbone(example['clips']), _WindowHead(model.cls_head).eval()

    def window_of(count: int) -> Inputs:
        window = {f'embedding_{number}': part[:, :count] for number, part in enumerate(features)}
        if 'poses' in example:
            window['poses'] = example['poses'][:, :, : FRAMES_PER_SNIPPET * count]
        return window

    longest = window_of(features.summary.shape[1])
    axes = {name: {2: 'frames'} if name == 'poses' else {1: 'window'} for name in longest}
    graph = trace(head, longest, ['scores'], axes)
    session = open_session(graph)
    for window in (longest, window_of(2)):
        (scores,) = session.run(None, as_arrays(window))
        if not np.allclose(scores, head(*window.values()), rtol=5e-3, atol=1e-4):
            raise InputError("The export's scores for events differ from PyTorch's.")
    network = TorchSnippetNetwork(model)
    return json.dumps(
        {
            'stride': network.stride,
            'window': network.window,
            'settings': asdict(network.settings),
            'graph': base64.b64encode(graph).decode(),
        }
    )
