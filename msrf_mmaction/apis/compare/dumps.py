"""Reading what `msrf test --dump` writes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...core.files import PathLike
from ...core.tensor_unpickling import load_data
from ...core.unpickling import read_data

MAX_DUMP_BYTES = 4 << 30


@dataclass(frozen=True)
class Dump:
    """A model's predictions on one test list."""

    path: Path
    labels: np.ndarray
    ranked: np.ndarray
    """Each video's five best classes, the best first."""
    num_classes: int
    classes: tuple[str, ...]
    videos: tuple[str, ...]
    """Like `classes`, this is empty if the dump does not store the names."""


def read_dump(source: PathLike) -> Dump:
    path = Path(source)
    records = read_records(path)
    labels, ranked = [], []
    num_classes = np.size(_numbers(records[0]['pred_score']))
    for number, record in enumerate(records, 1):
        scores, label = _numbers(record['pred_score']), _numbers(record.get('gt_label'))
        if scores.shape != (num_classes,) or not num_classes:
            problem = "has no single row of scores. Test with model.cls_head.average_clips='prob'"
        elif not np.isfinite(scores).all():
            problem = 'has scores that are not numbers: the model has diverged'
        elif label.size > 1:
            problem = 'has several labels, and only single-label tests can be compared'
        elif not label.size or label.item() < 0:
            problem = 'has no label. Test on a list with labels'
        elif label.dtype.kind == 'f' or label.item() >= num_classes:
            problem = f'has the label {label.item()}, which is not among its {num_classes} classes'
        else:
            labels.append(int(label.item()))
            ranked.append(np.argsort(scores)[:-6:-1].copy())  # ties break as in `AccMetric`
            continue
        raise InputError(f'{path}: video {number:,} {problem}.')
    videos = _strings([record.get('video_path', record.get('filename')) for record in records])
    classes = _strings(records[0].get('classes'))
    if len(classes) != num_classes:
        classes = ()  # they are the names of some other dataset
    return Dump(path, np.array(labels), np.array(ranked), num_classes, classes, videos)


def read_records(path: Path) -> list[dict[str, Any]]:
    records = read_data(path, load_data, kind='a dump of `msrf test`', max_bytes=MAX_DUMP_BYTES)
    if not (
        isinstance(records, list)
        and records
        and all(isinstance(record, dict) and 'pred_score' in record for record in records)
    ):
        raise InputError(f'{path} holds no predictions. Write them with `msrf test --dump`.')
    return records


def _numbers(value: Any) -> np.ndarray:
    """Convert a record's field to an array, which is empty unless the field holds numbers."""
    is_row = isinstance(value, list) and all(isinstance(item, int | float) for item in value)
    array = np.asarray(value if is_row or isinstance(value, np.ndarray | int) else [])
    return array if array.dtype.kind in 'iuf' else np.empty(0)


def _strings(values: Any) -> tuple[str, ...]:
    is_text = isinstance(values, list | tuple) and all(isinstance(v, str) for v in values)
    return tuple(values) if is_text else ()
