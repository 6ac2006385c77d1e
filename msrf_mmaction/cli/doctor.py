"""`msrf doctor`"""

import argparse
from typing import Any

from ..core.errors import InputError, short_message
from ..core.installation import as_text, check_packages
from ..host import load_host
from .subcommands import add_command


def add_parser(commands: Any) -> None:
    add_command(
        commands,
        'doctor',
        run,
        description='Show versions, devices, the convolution path and every patch, and '
        'what to do\nabout anything missing. The status is 1 if there is a fault.',
        examples='  msrf doctor\n  msrf doctor > report.txt',
    )


def run(arguments: argparse.Namespace) -> None:
    try:
        load_host()
    except Exception as error:  # a broken package can raise anything
        print(as_text('Versions', list(check_packages())), end='\n\n')
        raise InputError(f'the package does not load ({short_message(error)}).') from error
    from ..apis.doctor import diagnose

    faults = []
    for topic, findings in diagnose():
        print(as_text(topic, findings), end='\n\n', flush=True)
        faults += [f'{topic} ({found.name})' for found in findings if found.status == 'FAULT']
    if faults:
        raise InputError(f'See the faults under {", ".join(faults)}.')
    print('No faults were found.')
