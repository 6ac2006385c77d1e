"""Reading JSON: Label Studio, VIA, ActivityNet, and plain lists such as Something-Something's."""

import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...core.errors import InputError, short_message
from ..tables.text_files import line_error
from .label_studio import is_label_studio, read_label_studio
from .record import Span, ending_by, without_instants
from .timed_tables import TableOptions, read_rows
from .times import Clock

_FORMAT_BY_KEY = {
    'categories': "COCO's JSON",
    '_via_img_metadata': 'a VIA 2 project of pictures',
    'tracks': "CVAT's JSON",
}


def is_json(path: Path, start: bytes) -> bool:
    has_suffix = path.suffix.lower() in ('.json', '.jsonl')
    return has_suffix or bool(re.match(rb'(\[\s*)?\{\s*"[^"]*"\s*:', start))


def _load(path: Path) -> Any:
    data = path.read_bytes()
    try:
        text = data.decode(json.detect_encoding(data))
        if re.match(r'\{.*\}\s*\n\s*\{', text) or path.suffix.lower() == '.jsonl':
            return [json.loads(line) for line in text.split('\n') if line.strip()]
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise line_error(path, error.lineno, f'this is not valid JSON: {error.msg}.') from error
    except (ValueError, RecursionError) as error:
        raise InputError(f'{path} is not valid JSON: {short_message(error)}') from error


def _via(path: Path, project: dict[str, Any]) -> Iterator[Span]:
    for key, entry in project['metadata'].items():
        if len(entry.get('z', ())) != 2 or entry.get('xy'):
            continue  # a region in a frame, or a note on the whole file
        file = project['file'][str(project['view'][str(entry['vid'])]['fid_list'][0])]
        start, end = map(float, entry['z'])
        span = Span(f'{path}, segment {key}', str(file['fname']), None, start, end)
        if not entry['av']:
            raise span.error('this segment has no label.')
        attribute, value = next(iter(entry['av'].items()))
        # An attribute with options stores their ids, with commas between several.
        options = project.get('attribute', {}).get(attribute, {}).get('options')
        for choice in str(value).split(',') if options else [value]:
            yield span._replace(label=str((options or {}).get(choice, choice)))


def _activitynet(path: Path, database: dict[str, Any], clock: Clock) -> Iterator[Span]:
    # Downloaded videos are named with or without 'v_', whatever the annotations say.
    names = ((prefix, key.removeprefix('v_')) for key in database for prefix in ('', 'v_'))
    prefix = next((prefix for prefix, name in names if clock.duration(prefix + name)), None)
    # The labels of the test videos are withheld, which does not mean that nothing happens in them.
    labelled = {entry.get('subset') for entry in database.values() if entry.get('annotations')}
    for key, entry in database.items():
        if entry.get('subset') not in labelled:
            continue
        video = key if prefix is None else prefix + key.removeprefix('v_')
        span = Span(f'{path}, video {key}', video, split=entry.get('subset') or '')
        if not entry.get('annotations'):
            yield span
        for annotation in entry.get('annotations') or ():
            start, end = map(float, annotation['segment'])
            is_ambiguous = annotation['label'] == 'Ambiguous'
            label = None if is_ambiguous else str(annotation['label'])
            timed = span._replace(label=label, start=start, end=end, is_ambiguous=is_ambiguous)
            yield ending_by(timed, float(entry.get('duration') or math.inf))


def _plain_list(path: Path, entries: list[dict[str, Any]], options: TableOptions) -> list[Span]:
    if 'template' in entries[0]:  # Something-Something's 'label' also names the objects
        return [
            Span(f'{path}, entry {number}', str(e['id']), re.sub(r'[\[\]]', '', e['template']))
            for number, e in enumerate(entries, 1)
        ]
    keys = list(dict.fromkeys(key for entry in entries for key in entry))
    rows = (['' if entry.get(key) is None else entry[key] for key in keys] for entry in entries)
    return read_rows(f'{path} (as a table with a header)', [keys, *rows], options)


def _read(path: Path, data: Any, options: TableOptions) -> list[Span] | None:
    if isinstance(data, list):
        if not data or not all(isinstance(entry, dict) for entry in data):
            return None if data else []
        if is_label_studio(data):
            return read_label_studio(path, data, options.clock.frame_rate)
        return _plain_list(path, data, options)
    if not isinstance(data, dict):
        return None
    if {'metadata', 'file', 'view'} <= data.keys():
        return list(_via(path, data))
    database = data.get('database', data)
    if any(isinstance(entry, dict) and 'annotations' in entry for entry in database.values()):
        return without_instants(list(_activitynet(path, database, options.clock)))
    return _plain_list(path, [data], options) if {'video', 'label'} <= data.keys() else None


def read_json(path: Path, options: TableOptions) -> list[Span]:
    data = _load(path)
    try:
        spans = _read(path, data, options)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        problem = f'lacks {error}' if isinstance(error, KeyError) else f'is malformed: {error}'
        raise InputError(f'{path}: an entry {problem}.') from error
    if spans is None:
        names = [
            name for key, name in _FORMAT_BY_KEY.items() if isinstance(data, dict) and key in data
        ]
        raise InputError(
            f'{path} is {names[0] if names else "a JSON file of an unknown kind"}, which is not '
            "supported. Give an export of Label Studio or VIA 3, a file like ActivityNet's, or a "
            'list of objects with the keys video, label, start and end.'
        )
    return spans
