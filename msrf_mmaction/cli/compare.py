"""`msrf compare`"""

import argparse
import os
import sys
from typing import Any

from ..core.errors import InputError
from .subcommands import add_command

_EXAMPLES = """\
  msrf compare msrf.pkl                               accuracy, weakest classes, confusion
  msrf compare p3d.pkl msrf.pkl                       and each class's gain over the first
  msrf compare --splits msrf1.pkl msrf2.pkl msrf3.pkl              the mean over three splits
  msrf compare --splits p3d?.pkl --splits msrf?.pkl --names P3D MSRFNet --csv classes.csv
"""


def add_parser(commands: Any) -> None:
    parser = add_command(
        commands,
        'compare',
        run,
        summary='tables and a picture from test dumps',
        description='Score one model, or a baseline and a model, from what `msrf test --dump` '
        'wrote.',
        examples=_EXAMPLES,
    )
    add = parser.add_argument
    add('dumps', metavar='DUMP', nargs='*', help='one for each model, the baseline first')
    add(
        '--splits',
        metavar='DUMP',
        nargs='+',
        action='append',
        default=[],
        help="one model's dumps on several splits; give it again for a second model",
    )
    add('--names', metavar='NAME', nargs='+', help='what to call the models')
    add('--label-map', metavar='FILE', help="class names (default: the dumps' own)")
    add('--top', type=int, default=16, metavar='N', help='classes to list (default: 16)')
    add('--out', metavar='FILE', default='comparison.png', help='default: comparison.png')
    add('--csv', metavar='FILE', help="write every class's accuracy and gain")
    add('--matrix', metavar='FILE', help='write the whole confusion matrix as CSV')


def run(arguments: argparse.Namespace) -> None:
    from ..apis.compare import compare, tables
    from ..apis.compare.picture import draw_comparison
    from ..core.figures import PICTURES
    from ..core.outputs import check_output

    if arguments.top < 1:
        raise InputError(f'--top must be at least 1, not {arguments.top}.')
    if (
        arguments.csv
        and arguments.matrix
        and os.path.realpath(arguments.csv) == os.path.realpath(arguments.matrix)
    ):
        raise InputError(f'--csv and --matrix both name {arguments.csv}.')
    check_output(arguments.out, PICTURES)
    sheets = {
        tables.write_class_table: arguments.csv,
        tables.write_confusion_matrix: arguments.matrix,
    }
    for path in filter(None, sheets.values()):
        check_output(path, ['.csv'], filter(None, [arguments.label_map]))

    comparison = compare(
        *arguments.dumps, *arguments.splits, names=arguments.names, label_map=arguments.label_map
    )
    for note in comparison.notes:
        print(f'msrf: note: {note}', file=sys.stderr)
    print(tables.format_tables(comparison, top=arguments.top))
    draw_comparison(comparison, arguments.out, top=arguments.top)
    for write, path in sheets.items():
        if path:
            write(comparison, path)
    print(f'\nWrote {", ".join(filter(None, [arguments.out, *sheets.values()]))}')
