"""MSRFNet for MMAction2. Importing the package repairs the host and registers every component."""

import gc

from . import installation, upstream

# torch and MMAction2 create a million lasting objects, which the collector would walk many times.
_was_collecting = gc.isenabled()
gc.disable()
try:
    upstream.repair_all()
    from . import datasets, engine, models, transforms  # they import the repaired host

    engine.install()
except Exception as error:
    installation.explain_failed_import(error)
    raise
finally:
    if _was_collecting:
        gc.enable()

__all__ = ['datasets', 'models', 'transforms']
