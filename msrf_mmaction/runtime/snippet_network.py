"""The small recipe's network in the two halves that a detector runs, and those of an export."""

import base64
import json
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from ..events.tracker import EventSettings


class SnippetNetwork(Protocol):
    stride: float
    """The seconds from one snippet to the next."""
    window: int
    """How many snippets are scored together."""
    settings: EventSettings

    def embed(self, snippet: np.ndarray) -> Any:
        """Pass (1, 3 colours, 3 frames, H, W) pixels through the frozen network."""

    def score(self, embeddings: Sequence[Any], poses: np.ndarray | None) -> np.ndarray:
        """Return each class's probability, given a window and its (1, 2, T, joints, 3) poses."""


class ExportedSnippetNetwork:
    """Embeds with the first part of the file's graph, and scores with a graph in its metadata."""

    def __init__(self, model: Any) -> None:
        detection = json.loads(model.network.metadata['detection'])
        self.stride, self.window = detection['stride'], detection['window']
        self.settings = EventSettings(**detection['settings'])
        self._head = model.open_session(base64.b64decode(detection['graph']))
        self._names = [value.name for value in self._head.get_inputs() if value.name != 'poses']
        self._backbone = model.part(['snippets'], self._names)

    def embed(self, snippet: np.ndarray) -> list[np.ndarray]:
        return self._backbone.run(self._names, {'snippets': snippet.astype(np.float32)})

    def score(self, embeddings: Sequence[Any], poses: np.ndarray | None) -> np.ndarray:
        parts = (np.concatenate(part, 1) for part in zip(*embeddings, strict=True))
        inputs = dict(zip(self._names, parts, strict=True))
        return self._head.run(None, inputs if poses is None else inputs | {'poses': poses})[0][0]
