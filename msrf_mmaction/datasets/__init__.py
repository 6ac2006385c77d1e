"""Datasets and their lists."""

from . import splits_option  # noqa: F401  (it hooks into the runner)
