"""Teaching a head what its training footage looks like, so that other footage gives no event."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from ...models.snippets import StatisticsHead
from ...models.snippets.head import nearest_similarity

# Videos from a single camera are all very alike, but another view of the action must still pass.
_MAX_REQUIRED_SIMILARITY = 0.6


def remember_examples(
    head: StatisticsHead,
    read: Callable[[Tensor], Tensor],
    rows: Tensor,
    groups: np.ndarray,
    rejected_share: float,
) -> None:
    """Keep some of `rows` as examples, and require the similarity that most reach across groups."""
    rows = rows[torch.randperm(len(rows), generator=torch.Generator().manual_seed(0))]
    rows = rows[: len(head.examples)]
    examples = head.look(read(rows))
    head.examples.zero_()[: len(rows)] = examples
    own_groups = torch.from_numpy(groups)[rows]
    similarity = (examples @ examples.T).masked_fill(own_groups[:, None] == own_groups, 0)
    reached = nearest_similarity(similarity).quantile(rejected_share) if len(rows) > 3 else 0
    head.required_similarity.fill_(min(reached, _MAX_REQUIRED_SIMILARITY))
