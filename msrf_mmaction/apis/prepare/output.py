"""Writing the prepared files without overwriting anything that the user has made or edited."""

import hashlib
import json
from collections.abc import Container, Iterable, Mapping
from pathlib import Path

from ...core.atomic import atomic_path
from ...core.errors import InputError

_RECORD = '.msrf-prepared'  # a line for each file that we wrote: its SHA-256 and its name
_VIDEOS = 'videos: '  # starts the record's line for the folder of videos


def _record_line(folder: Path, path: Path, content: bytes) -> str:
    return f'{hashlib.sha256(content).hexdigest()}  {path.relative_to(folder)}\n'


def _write(path: Path, content: bytes) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(content)


def _record_lines(folder: Path) -> list[str]:
    record = folder / _RECORD
    return record.read_text('utf-8', 'replace').splitlines(True) if record.exists() else []


def _unedited_files(folder: Path) -> dict[Path, str]:
    """Return the files that are unchanged since we wrote them, with their lines in the record."""
    return {
        path: line
        for line in _record_lines(folder)
        if (path := folder / line.partition('  ')[2].rstrip('\n').lstrip('/')).is_file()
        and _record_line(folder, path, path.read_bytes()) == line
    }


def check_replaceable(folder: Path, paths: Iterable[Path]) -> None:
    ours = _unedited_files(folder)
    for path in paths:
        if path not in ours and path.exists():
            raise InputError(
                f'{path} is yours, or you have edited it, and it would be overwritten. '
                'Rename it, or choose another --out.'
            )


def check_same_videos(folder: Path, videos: Path) -> None:
    """Refuse to replace a dataset that was prepared from another folder with the same name."""
    for line in _record_lines(folder):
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
        given: Input files, such as the label map, that are kept if the user wrote or edited them.
    """
    earlier = _unedited_files(folder)
    contents = {
        path: text.encode(errors='backslashreplace')
        for path, text in texts.items()
        if path in earlier or path not in given
    }
    check_replaceable(folder, contents)
    entries = ''.join(_record_line(folder, path, content) for path, content in contents.items())
    entries += f'{_VIDEOS}{json.dumps(str(videos))}\n'
    # Record the old and the new versions until the end, so that an interrupted run can be repeated.
    _write(folder / _RECORD, (''.join(earlier.values()) + entries).encode())
    for path, content in contents.items():
        _write(path, content)
    # An outdated test list could hold videos that are now trained on, and an outdated config
    # would match `*_config.py` too.
    for path in earlier.keys() - contents.keys():
        is_list_or_config = path.name.endswith(('.txt', '.csv', '_config.py'))
        if is_list_or_config and path.resolve().is_relative_to(folder.resolve()):
            path.unlink()
    _write(folder / _RECORD, entries.encode())
