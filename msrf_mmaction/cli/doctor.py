"""`msrf doctor`"""

import argparse
from typing import Any

from ..apis.doctor import diagnose
from ..core.errors import InputError
from ..core.installation import as_text
from .subcommands import add_command


def add_parser(commands: Any) -> None:
    add_command(
        commands,
        'doctor',
        run,
        summary='check the installation',
        description='Show versions, devices, the convolution path and every patch, and '
        'what to do\nabout anything missing. The status is 1 if there is a fault.',
        examples='  msrf doctor\n  msrf doctor > report.txt',
    )


def run(arguments: argparse.Namespace) -> None:
    faults = []
    for topic, findings in diagnose():
        print(as_text(topic, findings), end='\n\n', flush=True)
        faults += [f'{topic} ({found.name})' for found in findings if found.status == 'FAULT']
    if faults:
        raise InputError(f'See the faults under {", ".join(faults)}.')
    print('No faults were found.')
