"""The entry point. It imports only the chosen command's module, so that help comes at once."""

import argparse
import io
import logging
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from ..core.addresses import without_secrets
from ..core.errors import InputError, explain_system_error
from ..host import load_host

# Each command's module, whose `add_parser` sets `run`, and its line in `msrf --help`. A module
# imports its API inside `run`, because most APIs need torch and MMAction2.
COMMANDS = {
    'demo': ('demo', 'generate stick-figure videos, train a model on them and test it'),
    'prepare': ('prepare', 'make lists and a config from videos'),
    'shots': ('shots', 'find the shots of a video, or of a list of them'),
    'poses': ('poses', 'extract skeletons from videos'),
    'train': ('train_and_test', 'train a model'),
    'test': ('train_and_test', 'measure the accuracy of a model'),
    'predict': ('predict', 'label videos with a trained or exported model'),
    'detect': ('detect', 'find what happens when, in recordings or live video'),
    'explain': ('explain', 'show where a model looks, or its scale weights'),
    'compare': ('compare', 'score and compare test results'),
    'ablate': ('ablate', 'train and test a grid of variants, splits and seeds'),
    'export': ('export_and_publish', 'export a model to ONNX'),
    'publish': ('export_and_publish', 'write a small checkpoint to share'),
    'info': ('info', "count a model's parameters and multiply-adds, and time it"),
    'doctor': ('doctor', 'check the installation'),
}


def build_parser(command: str) -> argparse.ArgumentParser:
    """Return a parser that knows `command`'s arguments. For any other word, it lists commands."""
    parser = argparse.ArgumentParser(prog='msrf', description='Action recognition on MMAction2.')
    commands = parser.add_subparsers(metavar='COMMAND', required=True)
    if command in COMMANDS:
        module, _ = COMMANDS[command]
        import_module(f'.{module}', __package__).add_parser(commands)
    else:
        for name, (_, summary) in COMMANDS.items():
            commands.add_parser(name, help=summary)
    return parser


def _needs_host(command: str, arguments: argparse.Namespace) -> bool:
    if command in ('predict', 'detect'):
        from ..runtime.exported import is_exported

        return not is_exported(arguments.model)
    return command not in ('doctor', 'train', 'test')  # these load it themselves


def main(argv: Sequence[str] | None = None) -> None:
    if argv is None:  # run as a program
        logging.raiseExceptions = False  # on a full disk, each log line would print a traceback
        if isinstance(sys.stdout, io.TextIOWrapper):  # a name may not fit the terminal's encoding
            sys.stdout.reconfigure(errors='backslashreplace')
    words = sys.argv[1:] if argv is None else argv
    command = words[0] if words else ''
    parser = build_parser(command)
    arguments, unknown = parser.parse_known_args(words)
    if unknown:  # argparse would print a misplaced address with its password
        parser.error(f'unrecognized arguments: {" ".join(map(without_secrets, unknown))}')
    try:
        if _needs_host(command, arguments):
            load_host()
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
