"""Adding a model to a model-index.yml that its owner may have edited."""

from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from ...checkpoints import zoo
from ...core.errors import InputError


def _as_yaml(value: Any) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=1000)


def _new_index() -> dict[str, Any]:
    collections = zoo.read_index(zoo.SHIPPED_INDEX)['Collections']
    return {
        'Collections': [
            {k: each[k] for k in ('Name', 'Paper') if k in each} for each in collections
        ],
        'Models': [],
    }


def with_entry(path: Path, entry: dict[str, Any], *, replace: bool) -> dict[Path, str]:
    """Return the files to write, as {path: text} in order, so that the index lists `entry`."""
    text = path.read_text(encoding='utf-8', errors='replace') if path.exists() else ''
    index = zoo.read_index(path) if text.strip() else _new_index()
    models = index['Models']
    old = next((model for model in models if str(model['Name']) == entry['Name']), None)
    if old is None:
        models.append(entry)
        appended = f'{text.rstrip()}\n{_as_yaml([entry])}'
        with suppress(yaml.YAMLError):
            if yaml.safe_load(appended) == index:  # appending keeps the owner's comments and layout
                return {path: appended}
    elif not old.get('Weights'):
        old |= entry | old | {'Weights': entry['Weights']}
    elif PurePosixPath(str(old['Weights'])).name == PurePosixPath(entry['Weights']).name:
        if entry['Weights'] == old['Weights'] or '://' not in entry['Weights']:
            return {}
        old['Weights'] = entry['Weights']
    elif replace:
        models[models.index(old)] = entry
    else:
        raise InputError(
            f'{path} lists other weights as {entry["Name"]}. Give another --name, or --replace.'
        )
    backup = {path.with_suffix('.yml.bak'): text} if '#' in text else {}
    return backup | {path: _as_yaml(index)}
