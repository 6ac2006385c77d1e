"""MSRFNet for MMAction2. Importing the package repairs the host and registers every component."""

from . import installation, upstream

try:
    upstream.repair_all()
    from . import datasets, models, transforms  # they import the repaired host
except Exception as error:
    installation.explain_failed_import(error)
    raise

__all__ = ['datasets', 'models', 'transforms']
