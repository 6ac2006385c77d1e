"""`msrf demo`: generate videos, train a small model on two processes, and test it."""

import contextlib
import io
from pathlib import Path

from mmengine.config import Config
from mmengine.runner import Runner, find_latest_checkpoint

from ...core.errors import InputError
from ...core.files import PathLike
from ...core.outputs import make_work_folder
from ..shipped_configs import find_config
from ..train import environment, launch, on_this_node_alone
from ..train.choices import Choices
from .demo_set import write_demo_recording, write_demo_set

_MARKER = '.msrf-demo'


def claim_folder(folder: Path) -> None:
    """Make a folder for generated videos, unless it holds files that the demo did not write."""
    is_in_use = folder.exists() and (folder.is_file() or any(folder.iterdir()))
    if is_in_use and not (folder / _MARKER).exists():
        raise InputError(f'{folder} holds other files. Give the demo a new or empty folder.')
    make_work_folder(folder)
    (folder / _MARKER).touch()


def _config(two_stream: bool) -> Path:
    return find_config('two_stream_demo' if two_stream else 'msrf_demo')


def demo_model(folder: Path, *, two_stream: bool) -> Path:
    """Return the checkpoint that the demo left in `folder`."""
    run = folder / Config.fromfile(_config(two_stream)).work_dir
    return run / Path(find_latest_checkpoint(str(run))).name


def run_demo(folder: PathLike = 'work_dirs/demo', *, two_stream: bool = False) -> dict[str, float]:
    """Run the demo in `folder`, and return the test metrics, such as `acc/top1`."""
    folder = Path(folder)
    claim_folder(folder)
    write_demo_set(folder)
    write_demo_recording(folder)

    with contextlib.chdir(folder):
        # On the CPU, since two processes would need two GPUs. PET_REDIRECTS has torchrun hide
        # the ranks' standard output, which leaves the progress bar and any errors.
        with environment(**on_this_node_alone(), CUDA_VISIBLE_DEVICES='', PET_REDIRECTS='1'):
            launch('train', [str(_config(two_stream))], processes=2, choices=Choices(workers=0))
        cfg = Config.fromfile(_config(two_stream))
        cfg.load_from = str(demo_model(Path(), two_stream=two_stream))
        with contextlib.redirect_stdout(io.StringIO()):  # the log is also in a file
            runner = Runner.from_cfg(cfg)
            runner.model.cpu()  # so that the demo works even if torch cannot use the GPU
            return runner.test()
