"""`msrf detect`"""

import argparse
import json
import math
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, TextIO

from ..annotations.spans import TIME_UNITS
from ..core.addresses import without_secrets
from ..core.errors import InputError
from .pose_options import add_pose_options, chosen_skeletons
from .streams import print_line, results_stream
from .subcommands import add_command

if TYPE_CHECKING:
    from ..apis.detect import Detection
    from ..events.scoring import EventScores

_EXAMPLES = """\
  msrf detect best.pth recording.mp4 more_recordings     a table of events
  msrf detect best.pth recordings --csv events.csv       to correct, and give to `msrf prepare`
  msrf detect best.pth recordings --truth times.csv --timeline events.png
  msrf detect best.pth rtsp://camera.local/stream --json
  msrf detect best.pth 0                                 the first camera
"""
_DETECT_OPTIONS = (
    *('threshold', 'smoothing', 'min_duration', 'max_gap', 'window', 'reconnect'),
    *('csv', 'vtt', 'timeline', 'captioned', 'font', 'truth', 'time_unit'),
)


def add_parser(commands: Any) -> None:
    parser = add_command(
        commands,
        'detect',
        run,
        description='Print each event with its label, start, end and score. Ctrl-C ends a live '
        'source.\nAn unreadable video does not stop the rest, and makes the exit status 1.',
        examples=_EXAMPLES,
    )
    add = parser.add_argument
    add('model', metavar='MODEL', help='an .onnx file, or a checkpoint: a path, URL or zoo name')
    add(
        'sources',
        metavar='SOURCE',
        nargs='+',
        help="a video, a folder, a camera's number, an RTSP or HTTP address, a pipe, or -",
    )
    add('--config', metavar='FILE', help="replaces the checkpoint's config; it is run as Python")
    add('--label-map', metavar='FILE', help="class names, in place of the checkpoint's")
    add('--device', help='cpu, cuda or cuda:N (default: a GPU if there is one)')
    add(
        '--reconnect',
        type=float,
        default=math.inf,
        metavar='SECONDS',
        help='give up on a lost camera or stream after this long (default: never)',
    )
    add = parser.add_argument_group('outputs').add_argument
    add('--json', action='store_true', help='print a line of JSON for each event')
    add('--csv', metavar='FILE', help='write a table that `msrf prepare` reads')
    add('--vtt', metavar='PATH', help='write subtitles: a .vtt file, or a folder')
    add('--timeline', metavar='FILE', help='draw the events: .png, .svg or .pdf')
    add('--captioned', metavar='PATH', help='write a labelled copy: a new video, or a folder')
    add('--font', metavar='FILE', help='for the captions (default: DejaVu Sans)')
    add('--truth', metavar='TABLE', help='score the events against the true ones')
    add('--time-unit', choices=TIME_UNITS, help='of --truth, if unclear')
    add = parser.add_argument_group("from scores to events (default: the model's own)").add_argument
    add('--threshold', type=float, metavar='X', help='the score that an event must reach')
    add('--smoothing', type=float, metavar='SECONDS', help='average the scores over this long')
    add('--min-duration', type=float, metavar='SECONDS', help='the shortest event')
    add('--max-gap', type=float, metavar='SECONDS', help='the longest pause within an event')
    add('--window', type=float, metavar='SECONDS', help='how much video the model sees at once')
    add_pose_options(parser)


def _describe_scores(scores: 'EventScores') -> list[str]:
    by_overlap = scores.mean_average_precision.items()
    return [
        f'Precision {scores.precision:.3f}, recall {scores.recall:.3f}, F1 {scores.f1:.3f} '
        '(a match needs an IoU of 0.5)',
        ', '.join(f'mAP@{iou} {value:.3f}' for iou, value in by_overlap),
        f'False alarms an hour: {scores.false_alarms_per_hour:.1f}',
    ]


@contextmanager
def _stopped_by_signals(stop: threading.Event) -> Iterator[None]:
    """Let Ctrl-C or `kill` end a live source with all its output. A second one interrupts."""

    def handle(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _print_results(detection: 'Detection', out: TextIO, *, json_lines: bool) -> None:
    from ..apis.detect.results import Event, as_json
    from ..apis.predict.results import Failure
    from ..events.timeline import clock_time

    failures, with_events = [], set()
    for result in detection:
        if isinstance(result, Failure):
            failures.append(result.video)
            print_line(f'Skipped {result.error}', sys.stderr)
            continue
        if json_lines:
            print_line(json.dumps(as_json(result)), out)
            continue
        if result.video not in with_events:
            with_events.add(result.video)
            print_line(result.video, out)
            print_line(f'{"start":>11}{"end":>11}  score  label', out)
        end = clock_time(result.end) if isinstance(result, Event) else '...'
        times = f'{clock_time(result.start):>11}{end:>11}'
        print_line(f'{times}  {result.score:5.2f}  {result.label}', out)
    for video, seconds in detection.seconds.items():
        if not json_lines and video not in with_events and video not in failures:
            print_line(f'{video}: no events in {clock_time(seconds)}', out)
    for line in _describe_scores(detection.scores) if detection.scores else ():
        print_line(line, sys.stderr if json_lines else out)
    if failures:
        raise InputError(f'{len(failures):,} of the sources failed. The reasons are above.')


def _load_model(arguments: argparse.Namespace) -> tuple[Any, Any]:
    """Return the model, and where its poses come from."""
    if arguments.model.lower().startswith(('rtsp://', 'rtsps://')):
        raise InputError(f'{without_secrets(arguments.model)} is a source. Name the model first.')
    from ..apis.loading import load_model

    model = load_model(
        arguments.model,
        config=arguments.config,
        device=arguments.device,
        label_map=arguments.label_map,
    )
    return model, chosen_skeletons(arguments, model)


def run(arguments: argparse.Namespace) -> None:
    from ..apis.detect import detect

    with results_stream() as out:
        model, skeletons = _load_model(arguments)
        options = {name: getattr(arguments, name) for name in _DETECT_OPTIONS}
        stop = threading.Event()
        detection = detect(
            model,
            arguments.sources,
            skeletons=skeletons,
            stop=stop,
            progress=sys.stderr.isatty(),
            **options,
        )
        with _stopped_by_signals(stop) if detection.live_source else nullcontext():
            _print_results(detection, out, json_lines=arguments.json)
