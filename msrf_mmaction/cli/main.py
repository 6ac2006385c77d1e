"""The entry point. Each command is a module whose `add_parser` sets `run`."""

import argparse
import gc
import io
import logging
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from ..core.addresses import without_secrets
from ..core.errors import InputError, explain_system_error

# The modules that add commands, in the order that `msrf --help` lists them.
COMMANDS = (
    'demo',
    'prepare',
    'shots',
    'poses',
    'train_and_test',
    'predict',
    'detect',
    'explain',
    'compare',
    'ablate',
    'export_and_publish',
    'doctor',
)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog='msrf', description='Action recognition on MMAction2.')
    commands = parser.add_subparsers(metavar='COMMAND', required=True)
    for command in COMMANDS:
        import_module(f'.{command}', __package__).add_parser(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    if argv is None:
        # Run as a program. Imports live until exit, so the garbage collector can skip them.
        gc.freeze()
        logging.raiseExceptions = False  # on a full disk, each log line would print a traceback
        if isinstance(sys.stdout, io.TextIOWrapper):  # a name may not fit the terminal's encoding
            sys.stdout.reconfigure(errors='backslashreplace')
    parser = build_parser()
    arguments, unknown = parser.parse_known_args(argv)
    if unknown:  # argparse would print a misplaced address with its password
        parser.error(f'unrecognized arguments: {" ".join(map(without_secrets, unknown))}')
    try:
        arguments.run(arguments)
        sys.stdout.flush()  # fail here if stdout is a file on a full disk
    except InputError as error:
        sys.exit('\n'.join([f'msrf: {error}', *getattr(error, '__notes__', ())]))
    except Exception as error:
        if not (message := explain_system_error(error)):
            raise
        if argv is None:
            with suppress(OSError):  # or Python would try to flush it again at exit
                sys.stdout.close()
        sys.exit(f'msrf: {message}')
