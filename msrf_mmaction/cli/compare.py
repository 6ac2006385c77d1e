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
        description='Score one model, or compare two, from the output of `msrf test --dump`.',
        examples=_EXAMPLES,
    )
    add = parser.add_argument
    add('dumps', metavar='DUMP', nargs='*', help='one dump for each model, the baseline first')
    splits_help = "one model's dumps on several splits; give it again for a second model"
    add('--splits', metavar='DUMP', nargs='+', action='append', default=[], help=splits_help)
    add('--names', metavar='NAME', nargs='+', help='the names of the models in the output')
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
    csv_paths = [path for path in (arguments.csv, arguments.matrix) if path]
    if len(set(map(os.path.realpath, csv_paths))) < len(csv_paths):
        raise InputError(f'--csv and --matrix both name {arguments.csv}.')
    check_output(arguments.out, PICTURES)
    for path in csv_paths:
        check_output(path, ['.csv'], filter(None, [arguments.label_map]))

    comparison = compare(
        *arguments.dumps, *arguments.splits, names=arguments.names, label_map=arguments.label_map
    )
    for note in comparison.notes:
        print(f'msrf: note: {note}', file=sys.stderr)
    print(tables.format_tables(comparison, top=arguments.top))
    draw_comparison(comparison, arguments.out, top=arguments.top)
    if arguments.csv:
        tables.write_class_table(comparison, arguments.csv)
    if arguments.matrix:
        tables.write_confusion_matrix(comparison, arguments.matrix)
    print(f'\nWrote {", ".join([arguments.out, *csv_paths])}')
