"""`msrf doctor`"""

import argparse
from typing import Any

from ..apis.doctor import diagnose
from ..errors import InputError
from ..installation import as_text


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        'doctor',
        help='check the installation',
        description='Show versions, devices, the convolution path and the active repairs, and '
        'what to do\nabout anything missing. The status is 1 if there is a fault.',
        epilog='examples:\n  msrf doctor\n  msrf doctor > report.txt',
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    faults = []
    for topic, findings in diagnose():
        print(as_text(topic, findings), end='\n\n', flush=True)
        faults += [f'{topic} ({found.name})' for found in findings if found.status == 'FAULT']
    if faults:
        raise InputError(f'See the faults under {", ".join(faults)}.')
    print('No faults were found.')
