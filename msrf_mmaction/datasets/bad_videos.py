"""Counting the videos that a run could not read, and deciding when they are too many."""

import logging
from collections.abc import Mapping
from itertools import islice

from mmengine import dist
from mmengine.logging import print_log

from ..core.errors import InputError

DEFAULT_SHARE = 0.05
# The metainfo key under which a replacement sample lists the unreadable videos that it replaces.
# It travels with the batch, so data workers need no shared state.
STANDS_IN_FOR = 'stands_in_for'


def some_reasons(reasons: Mapping[str, str]) -> str:
    return ''.join(f'\n  {reason}' for reason in islice(reasons.values(), 5))


class BadVideos:
    """The unreadable videos of one list. `reasons` maps each file to its error message."""

    def __init__(self, source: str, total: int, share: float) -> None:
        self.source, self.total, self.share = source, total, share
        self.allowed = max(1, int(share * total)) if share else 0
        self.reasons: dict[str, str] = {}
        self._not_logged: dict[str, str] = {}

    def add(self, reasons: Mapping[str, str]) -> None:
        new = {file: reason for file, reason in reasons.items() if file not in self.reasons}
        self.reasons.update(new)
        self._not_logged.update(new)
        if len(self.reasons) > self.allowed:
            raise InputError(
                f'{self.source}: {len(self.reasons)} of {self.total} videos cannot be read, and '
                f'max_bad_share={self.share} allows {self.allowed}. Run `msrf prepare` to list '
                f'only the readable ones, or raise max_bad_share.{some_reasons(self.reasons)}'
            )

    def pool(self) -> None:
        """Gather the other ranks' bad videos, and log the new ones. Every rank must call this."""
        for reasons in dist.all_gather_object(self._not_logged):
            self.add(reasons)
        self.log_new()

    def log_new(self) -> None:
        first = len(self.reasons) - len(self._not_logged) + 1
        for count, reason in enumerate(self._not_logged.values(), first):
            warn(f'Skipped bad video {count} of at most {self.allowed}: {reason}')
        self._not_logged = {}


def warn(message: str) -> None:
    if dist.is_main_process():
        print_log(message, 'current', logging.WARNING)
