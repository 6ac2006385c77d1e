"""Reading Label Studio's JSON and JSON-MIN exports."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..tables.cells import MENTIONS_VIDEO
from .record import Span

Task = dict[str, Any]


def is_label_studio(tasks: list[Task]) -> bool:
    return any(isinstance(task.get('data'), dict) or 'annotation_id' in task for task in tasks)


def _values(task: Task) -> list[dict[str, Any]] | None:
    """Return the results of a task's final annotation, or None if nobody has annotated it."""
    if 'data' not in task:  # JSON-MIN has each control's results under the control's name
        if not task.get('annotation_id'):
            return None
        lists = (value for value in task.values() if isinstance(value, list))
        choice = task.get('choice', [])
        whole = choice if isinstance(choice, dict) else {'choices': [choice] if choice else []}
        return [whole, *(item for items in lists for item in items if isinstance(item, dict))]
    done = [each for each in task.get('annotations', ()) if not each.get('was_cancelled')]
    done.sort(key=lambda annotation: bool(annotation.get('ground_truth')))
    return [result.get('value', {}) for result in done[-1]['result']] if done else None


def _timed_spans(span: Span, value: dict[str, Any], frame_rate: float | None) -> Iterator[Span]:
    if 'sequence' in value:
        raise span.error("Label Studio's tracked boxes are not supported. Use TimelineLabels.")
    if 'start' in value:  # regions on the sound track are in seconds
        for label in value['labels']:
            yield span._replace(label=label, start=float(value['start']), end=float(value['end']))
    for frames in value.get('ranges', ()):
        if frame_rate is None:
            raise span.error(
                'Label Studio counts frames at the frameRate of the labelling configuration, which '
                'the export does not hold. Give it with --frame-rate. If none was set, it is 24.'
            )
        start, end = (frames['start'] - 1) / frame_rate, frames['end'] / frame_rate
        for label in value['timelinelabels']:
            yield span._replace(label=label, start=start, end=end)


def read_label_studio(path: Path, tasks: list[Task], frame_rate: float | None) -> list[Span]:
    """Read the spans or, in a project that has none, the choices for whole videos."""
    timed, whole = [], []
    for number, task in enumerate(tasks, 1):
        if (values := _values(task)) is None:
            continue
        data = task.get('data', task)
        videos = [text for text in data.values() if MENTIONS_VIDEO.search(str(text))]
        video = videos[0] if videos and 'video' not in data else data['video']
        span = Span(f'{path}, task {task.get("id", number)}', str(video))
        timed += [s for value in values for s in _timed_spans(span, value, frame_rate)] or [span]
        whole += [span._replace(label=c) for value in values for c in value.get('choices', ())]
    return timed if any(span.label for span in timed) else whole
