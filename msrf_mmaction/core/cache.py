"""The location of the package's disk caches."""

import os
from pathlib import Path


def cache_folder(name: str) -> Path:
    root = Path(os.environ.get('XDG_CACHE_HOME', ''))  # the XDG standard ignores relative paths
    return (root if root.is_absolute() else Path.home() / '.cache') / 'msrf_mmaction' / name
