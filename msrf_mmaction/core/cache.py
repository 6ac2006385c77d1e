"""Where results that can be made again are kept."""

import os
from pathlib import Path


def cache_folder(name: str) -> Path:
    named = Path(os.environ.get('XDG_CACHE_HOME', ''))  # its specification ignores a relative one
    return (named if named.is_absolute() else Path.home() / '.cache') / 'msrf_mmaction' / name
