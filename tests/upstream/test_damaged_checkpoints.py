import io
from contextlib import suppress

import pytest
import torch
from mmengine.runner import CheckpointLoader

from msrf_mmaction.core.errors import InputError

WEIGHTS = torch.arange(8.0)


def saved(**options):
    buffer = io.BytesIO()
    torch.save({'weight': WEIGHTS}, buffer, **options)
    return buffer.getvalue()


def flipped(content, position, bits):
    return content[:position] + bytes([content[position] ^ bits]) + content[position + 1 :]


@pytest.mark.parametrize('scheme', ['file', 'url', 's3'])
def test_a_flipped_bit_in_the_weights_is_refused(scheme, tmp_path, url_of_tmp_path, monkeypatch):
    content = saved()
    content = flipped(content, content.index(WEIGHTS.numpy().tobytes()), 1)
    (tmp_path / 'bad.pth').write_bytes(content)
    bucket = type('Bucket', (), {'get': lambda self, name: content})()
    monkeypatch.setattr('mmengine.runner.checkpoint.get_file_backend', lambda *a, **k: bucket)
    folder = {'file': tmp_path, 'url': url_of_tmp_path, 's3': 's3://bucket'}[scheme]
    with pytest.raises(InputError, match=r'bad\.pth was not loaded: it is damaged \(Bad CRC'):
        CheckpointLoader.load_checkpoint(f'{folder}/bad.pth')


@pytest.mark.slow
def test_no_damaged_byte_changes_what_loads(tmp_path):
    content, path = saved(), tmp_path / 'bad.pth'
    for position in range(len(content)):
        path.write_bytes(flipped(content, position, 0xFF))
        with suppress(InputError):
            loaded = CheckpointLoader.load_checkpoint(path, logger='silent')
            assert torch.equal(loaded['weight'], WEIGHTS), position


def test_files_without_checksums_still_load(tmp_path):
    (tmp_path / 'old.pth').write_bytes(saved(_use_new_zipfile_serialization=False))
    torch.serialization.set_crc32_options(False)
    try:
        (tmp_path / 'unchecked.pth').write_bytes(saved())
    finally:
        torch.serialization.set_crc32_options(True)
    for name in ('old.pth', 'unchecked.pth'):
        assert torch.equal(CheckpointLoader.load_checkpoint(tmp_path / name)['weight'], WEIGHTS)
