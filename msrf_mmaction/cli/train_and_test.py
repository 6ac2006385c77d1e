"""`msrf train` and `msrf test`."""

import argparse
from functools import partial
from typing import Any

from ..apis.train import Tool, launch

_EXAMPLES: dict[Tool, str] = {
    'train': 'msrf train msrf_ucf101 --processes 2 --amp --cfg-options split=2',
    'test': 'msrf test msrf_ucf101 work_dirs/msrf_ucf101/epoch_40.pth --dump scores.pkl',
}


def add_parser(commands: Any) -> None:
    for tool in _EXAMPLES:
        # Define no options here, so that all arguments reach the stock script's own parser.
        parser = commands.add_parser(
            tool,
            help=f"{tool} a model with MMAction2's {tool}.py",
            add_help=False,
            prefix_chars='\0',
        )
        parser.add_argument('words', nargs=argparse.REMAINDER)
        parser.set_defaults(run=partial(_run, tool))


def own_parser(tool: Tool) -> argparse.ArgumentParser:
    """Return a parser for the options that we add to the stock script's."""
    parser = argparse.ArgumentParser(
        prog=f'msrf {tool}',
        usage='%(prog)s [--processes N] <the arguments below>',
        description='The config is a path, or the name of a config of this package or MMAction2.',
        epilog=f'example: {_EXAMPLES[tool]}',
        formatter_class=argparse.RawTextHelpFormatter,
        add_help=False,
        allow_abbrev=False,
    )
    parser.add_argument(
        '--processes', type=int, metavar='N', help='run N processes through torchrun'
    )
    return parser


def _run(tool: Tool, arguments: argparse.Namespace) -> None:
    parser = own_parser(tool)
    ours, stock = parser.parse_known_args(arguments.words)
    if {'-h', '--help'} & set(stock):
        print(parser.format_help())
    launch(tool, stock, processes=ours.processes)
