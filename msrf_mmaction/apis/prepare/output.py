"""Writing into a folder that may also hold the user's files, or their edits of ours."""

import hashlib
import json
from collections.abc import Container, Iterable, Mapping
from pathlib import Path

from ...core.atomic import atomic_path
from ...core.errors import InputError

_RECORD = '.msrf-prepared'  # a line for each file that we wrote: its SHA-256 and its name
_VIDEOS = 'videos: '  # starts the record's line for the folder of videos


def _entry(folder: Path, path: Path, content: bytes) -> str:
    return f'{hashlib.sha256(content).hexdigest()}  {path.relative_to(folder)}\n'


def _write(path: Path, content: bytes) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(content)


def _recorded(folder: Path) -> list[str]:
    record = folder / _RECORD
    return record.read_text('utf-8', 'replace').splitlines(True) if record.exists() else []


def _untouched(folder: Path) -> dict[Path, str]:
    """Return the record's lines for the files that are still as we wrote them."""
    return {
        path: line
        for line in _recorded(folder)
        if (path := folder / line.partition('  ')[2].rstrip('\n').lstrip('/')).is_file()
        and _entry(folder, path, path.read_bytes()) == line
    }


def check_replaceable(folder: Path, paths: Iterable[Path]) -> None:
    ours = _untouched(folder)
    for path in paths:
        if path not in ours and path.exists():
            raise InputError(
                f'{path} is yours, or you have edited it, and it would be overwritten. '
                'Rename it, or choose another --out.'
            )


def check_same_videos(folder: Path, videos: Path) -> None:
    """Two datasets whose folders have one name would get the same default `folder`."""
    for line in _recorded(folder):
        if line.startswith(_VIDEOS):
            earlier = Path(json.loads(line.removeprefix(_VIDEOS)))
            if earlier.is_dir() and not earlier.samefile(videos):
                raise InputError(
                    f'{folder} was prepared from {earlier}. Give --out another folder, or that '
                    'one to replace it.'
                )


def write_files(
    folder: Path, texts: Mapping[Path, str], videos: Path, *, given: Container[Path] = ()
) -> None:
    """Replace what an earlier run wrote in `folder` with `texts`.

    Args:
        given: Files that say the same already. If they are the user's, they stay as they are.
    """
    earlier = _untouched(folder)
    contents = {
        path: text.encode(errors='backslashreplace')
        for path, text in texts.items()
        if path in earlier or path not in given
    }
    check_replaceable(folder, contents)
    entries = ''.join(_entry(folder, path, content) for path, content in contents.items())
    entries += f'{_VIDEOS}{json.dumps(str(videos))}\n'
    # Until the end both versions count as ours, so an interrupted run can be repeated.
    _write(folder / _RECORD, (''.join(earlier.values()) + entries).encode())
    for path, content in contents.items():
        _write(path, content)
    # An outdated test list could hold videos that are now trained on.
    for path in earlier.keys() - contents.keys():
        if path.suffix == '.txt' and path.resolve().is_relative_to(folder.resolve()):
            path.unlink()
    _write(folder / _RECORD, entries.encode())
