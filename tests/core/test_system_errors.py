"""A full disk, a read-only folder and a small /dev/shm end in a message."""

import errno
import os
import resource
from contextlib import contextmanager

import numpy as np
import pytest
import torch

from msrf_mmaction.cli.main import main
from msrf_mmaction.core.errors import explain_system_error
from msrf_mmaction.video.writer import write_video
from tests.support import tiny_config


@contextmanager
def files_no_larger_than(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture
def train(figures, tmp_path):
    def run(**options):
        tiny_config(figures, tmp_path / 'run', **options).dump(tmp_path / 'config.py')
        main(['train', str(tmp_path / 'config.py')])

    return run


@pytest.mark.slow
def test_a_full_disk_names_the_checkpoint(train, tmp_path, monkeypatch):
    def write_some(backend, content, path):
        with open(path, 'wb') as file:
            file.write(content[:100])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr('mmengine.fileio.LocalBackend.put', write_some)
    with pytest.raises(SystemExit, match=r"No space left on device: '.*epoch_1\.pth'\. Free some"):
        train()
    assert not list(tmp_path.rglob('*.pth'))


def test_a_video_that_does_not_fit_is_named(tmp_path):
    noise = np.random.randint(256, size=(4, 128, 128, 3), dtype=np.uint8)
    with pytest.raises(OSError, match='too large') as raised, files_no_larger_than(1000):
        write_video(tmp_path / 'out.mp4', noise, 4)
    assert "out.mp4'. Raise the limit" in explain_system_error(raised.value)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize('number', [errno.EROFS, errno.EACCES])
def test_a_folder_that_cannot_be_written_is_named(number, train, tmp_path, monkeypatch):
    make_folder = os.mkdir

    def refuse(path, *args, **kwargs):  # permissions would not stop the root user
        if str(path) == str(tmp_path / 'run'):
            raise OSError(number, os.strerror(number), str(path))
        make_folder(path, *args, **kwargs)

    monkeypatch.setattr(os, 'mkdir', refuse)
    with pytest.raises(SystemExit, match=f'run cannot be written: {os.strerror(number)}'):
        train()


# The first moves a batch to shared memory as it collates, and the second only as it sends it.
@pytest.mark.slow
@pytest.mark.parametrize('preprocessor', ['ClipPreprocessor', 'ActionDataPreprocessor'])
def test_too_little_shared_memory_is_explained(preprocessor, train, monkeypatch):
    def without_room(*args, **kwargs):
        raise RuntimeError(
            'unable to allocate shared memory(shm) for file </torch_1_2_3>: '
            'No space left on device (28)'
        )

    for method in ('_new_using_fd_cpu', '_share_fd_cpu_'):
        monkeypatch.setattr(torch.UntypedStorage, method, without_room)
    loader = {'train_dataloader.num_workers': 1, 'train_dataloader.timeout': 300}
    with pytest.raises(SystemExit, match=r'shared memory \(/dev/shm\).*--shm-size'):
        train(**loader, **{'model.data_preprocessor.type': preprocessor})


def test_other_errors_keep_their_traceback():
    assert explain_system_error(FileNotFoundError(errno.ENOENT, 'No such file', 'a')) is None
    assert explain_system_error(RuntimeError('shapes do not match')) is None
