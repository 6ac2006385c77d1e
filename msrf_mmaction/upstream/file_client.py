"""Stock video readers log two deprecations of mmengine's `FileClient` that no user can act on."""

from typing import Any

from mmengine.fileio import file_client

from .patching import around


def repair() -> None:
    @around(file_client, 'print_log')
    def without_deprecations(log: Any, message: str, *args: Any, **kwargs: Any) -> None:
        if 'will be deprecated' not in message:
            log(message, *args, **kwargs)
