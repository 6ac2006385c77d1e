"""`msrf demo`: generate videos, train a small model on two processes, and test it."""

import contextlib
from pathlib import Path

from mmengine.config import Config
from mmengine.runner import Runner, find_latest_checkpoint

from ...core.errors import InputError
from ...core.files import PathLike
from ...core.outputs import make_work_folder
from ..shipped_configs import find_config
from ..train import environment, launch, on_this_node_alone
from .demo_set import write_demo_set

_MARKER = '.msrf-demo'


def run_demo(folder: PathLike = 'work_dirs/demo', *, two_stream: bool = False) -> dict[str, float]:
    """Run the demo in `folder`, and return the test metrics, such as `acc/top1`."""
    folder = Path(folder)
    is_in_use = folder.exists() and (folder.is_file() or any(folder.iterdir()))
    if is_in_use and not (folder / _MARKER).exists():
        raise InputError(f'{folder} holds other files. Give the demo a new or empty folder.')
    make_work_folder(folder)
    (folder / _MARKER).touch()
    write_demo_set(folder)

    with contextlib.chdir(folder):
        config = str(find_config('two_stream_demo' if two_stream else 'msrf_demo'))
        # On the CPU, since two processes would need two GPUs.
        with environment(**on_this_node_alone(), CUDA_VISIBLE_DEVICES=''):
            launch('train', [config], processes=2)
        cfg = Config.fromfile(config)
        cfg.load_from = find_latest_checkpoint(cfg.work_dir)
        runner = Runner.from_cfg(cfg)
        runner.model.cpu()  # so that the demo works even if torch cannot use the GPU
        return runner.test()
