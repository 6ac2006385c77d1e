"""Reading what `msrf test --dump` writes."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...core.tensor_unpickling import load_data
from ...core.unpickling import read_data

MAX_DUMP_BYTES = 4 << 30


@dataclass(frozen=True)
class Dump:
    """A model's answers on one test list."""

    path: Path
    labels: np.ndarray
    ranked: np.ndarray
    """Each video's five best classes, the best first."""
    num_classes: int
    classes: tuple[str, ...] | None
    videos: tuple[str, ...] | None


def read_dump(source: str | os.PathLike[str]) -> Dump:
    path = Path(source)
    records = _records(path)
    labels, ranked = [], []
    num_classes = np.size(_numbers(records[0]['pred_score']))
    for number, record in enumerate(records, 1):
        scores, label = _numbers(record['pred_score']), _numbers(record.get('gt_label'))
        if scores.shape != (num_classes,) or not num_classes:
            fault = "has no single row of scores. Test with model.cls_head.average_clips='prob'"
        elif not np.isfinite(scores).all():
            fault = 'has scores that are not numbers: the model has diverged'
        elif label.size > 1:
            fault = 'has several labels, and only single-label tests can be compared'
        elif not label.size or label.item() < 0:
            fault = 'has no label. Test on a list with labels'
        elif label.dtype.kind == 'f' or label.item() >= num_classes:
            fault = f'has the label {label.item()}, which is not among its {num_classes} classes'
        else:
            labels.append(int(label.item()))
            ranked.append(np.argsort(scores)[:-6:-1].copy())  # ties fall as in `AccMetric`
            continue
        raise InputError(f'{path}: video {number:,} {fault}.')
    videos = _texts([record.get('video_path', record.get('filename')) for record in records])
    classes = _texts(records[0].get('classes'))
    if classes and len(classes) != num_classes:
        classes = None  # the names of some other dataset
    return Dump(path, np.array(labels), np.array(ranked), num_classes, classes, videos)


def _records(path: Path) -> list[dict[str, Any]]:
    records = read_data(
        path, load_data, kind='a dump of `msrf test --dump`', max_bytes=MAX_DUMP_BYTES
    )
    if not (
        isinstance(records, list)
        and records
        and all(isinstance(record, dict) and 'pred_score' in record for record in records)
    ):
        raise InputError(f'{path} holds no predictions. Write them with `msrf test --dump`.')
    return records


def _numbers(value: Any) -> np.ndarray:
    """A record's field as an array, which is empty if the field is anything but numbers."""
    is_row = isinstance(value, list) and all(isinstance(item, int | float) for item in value)
    array = np.asarray(value if is_row or isinstance(value, np.ndarray | int) else [])
    return array if array.dtype.kind in 'iuf' else np.empty(0)


def _texts(values: Any) -> tuple[str, ...] | None:
    is_text = isinstance(values, list | tuple) and all(isinstance(v, str) for v in values)
    return tuple(values) if is_text and values else None
