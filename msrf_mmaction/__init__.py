"""MSRFNet for MMAction2. Importing the package repairs the host and registers every component."""

from . import upstream

upstream.repair_all()

from . import datasets, models, transforms  # noqa: E402  (they import the repaired host)

__all__ = ['datasets', 'models', 'transforms']
