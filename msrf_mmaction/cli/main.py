"""The entry point. Each command is a module whose `add_parser` sets `run`."""

import argparse
import sys
from collections.abc import Sequence

from ..errors import InputError
from . import (
    ablate,
    compare,
    demo,
    doctor,
    explain,
    export_and_publish,
    poses,
    predict,
    prepare,
    shots,
    train_and_test,
)

COMMANDS = (
    demo,
    prepare,
    shots,
    poses,
    train_and_test,
    predict,
    explain,
    compare,
    ablate,
    export_and_publish,
    doctor,
)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog='msrf', description='Action recognition on MMAction2.')
    commands = parser.add_subparsers(metavar='COMMAND', required=True)
    for command in COMMANDS:
        command.add_parser(commands)
    arguments = parser.parse_args(argv)
    try:
        arguments.run(arguments)
    except InputError as error:
        sys.exit(f'msrf: {error}')
