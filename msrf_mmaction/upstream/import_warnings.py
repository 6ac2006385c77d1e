"""Two warnings on every start ask users to undo the dependency set that works."""

import warnings


def repair() -> None:
    warnings.filterwarnings('ignore', 'Fail to import ``MultiScaleDeformableAttention``')
    warnings.filterwarnings('ignore', 'pkg_resources is deprecated')
