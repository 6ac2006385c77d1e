"""Adding a subcommand's parser, in the same style for every command."""

import argparse
from collections.abc import Callable
from typing import Any


def add_command(
    commands: Any,
    name: str,
    run: Callable[[argparse.Namespace], None],
    *,
    description: str,
    examples: str,
    api_defaults: bool = False,
) -> argparse.ArgumentParser:
    """With `api_defaults`, omitted options stay unset, so the Python function's defaults apply."""
    parser = commands.add_parser(
        name,
        description=description,
        epilog=f'examples:\n{examples}',
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS if api_defaults else None,
    )
    parser.set_defaults(run=run)
    return parser


def given_options(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name, value in vars(arguments).items() if name != 'run'}
