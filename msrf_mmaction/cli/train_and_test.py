"""`msrf train` and `msrf test`."""

import argparse
import ast
import sys
from functools import partial
from importlib.metadata import distribution
from typing import Any, Literal

from ..host import load_host
from ..upstream.patching import replaced

Tool = Literal['train', 'test']
_EXAMPLES: dict[Tool, str] = {
    'train': 'msrf train msrf_ucf101 --processes 2 --amp --cfg-options split=2',
    'test': 'msrf test work_dirs/msrf_ucf101/epoch_40.pth --dump scores.pkl',
}
_CONFIG_HELP = 'CONFIG is a path, or the name of a config of this package or MMAction2.'
_USAGES: dict[Tool, str] = {
    'train': f'%(prog)s CONFIG [options]\n\n{_CONFIG_HELP}',
    'test': (
        '%(prog)s MODEL [VIDEOS] [options]\n       %(prog)s CONFIG MODEL [options]\n\n'
        'VIDEOS is a folder from `msrf prepare`, or one with a folder for each class. By default,\n'
        f'the model is scored on the test list of its training run.\n{_CONFIG_HELP}'
    ),
}


def add_parser(commands: Any) -> None:
    for tool in _EXAMPLES:
        # Define no options here, so that all arguments reach the stock script's own parser.
        parser = commands.add_parser(
            tool,
            add_help=False,
            prefix_chars='\0',
        )
        parser.add_argument('words', nargs=argparse.REMAINDER)
        parser.set_defaults(run=partial(_run, tool))


def own_parser(tool: Tool) -> argparse.ArgumentParser:
    """Return a parser for the options that we add to the stock script's."""
    parser = argparse.ArgumentParser(
        prog=f'msrf {tool}',
        usage=_USAGES[tool],
        epilog=f'example: {_EXAMPLES[tool]}',
        formatter_class=argparse.RawTextHelpFormatter,
        add_help=False,
        allow_abbrev=False,
    )
    if tool == 'train':
        parser.add_argument(
            '--epochs', type=int, metavar='N', help='train for N epochs; the schedules scale too'
        )
    parser.add_argument('--batch-size', type=int, metavar='N', help='clips a step, in each process')
    parser.add_argument(
        '--workers',
        type=int,
        metavar='N',
        help="data workers for each process (default: your config's, or else one for each core)",
    )
    parser.add_argument('--verbose', action='store_true', help="print mmengine's full log")
    parser.add_argument(
        '--processes', type=int, metavar='N', help='run N processes through torchrun'
    )
    return parser


def _exit_with_stock_help(tool: Tool) -> None:
    """Run only `parse_args` of MMAction2's script, because the script's imports take seconds."""
    script = distribution('mmaction2').locate_file(f'mmaction/.mim/tools/{tool}.py')
    module = ast.parse(script.read_text())
    module.body = [node for node in module.body if isinstance(node, ast.FunctionDef)]
    names: dict[str, Any] = {'argparse': argparse, 'DictAction': 'store'}
    exec(compile(module, str(script), 'exec'), names)
    with replaced(sys, 'argv', [f'msrf {tool}', '--help']):
        names['parse_args']()


def _run(tool: Tool, arguments: argparse.Namespace) -> None:
    parser = own_parser(tool)
    ours, stock = parser.parse_known_args(arguments.words)
    if {'-h', '--help'} & set(stock):
        print(parser.format_help())
        _exit_with_stock_help(tool)
    load_host()
    from ..apis.train import launch
    from ..apis.train.choices import Choices

    choices = Choices(getattr(ours, 'epochs', None), ours.batch_size, ours.workers, ours.verbose)
    launch(tool, stock, processes=ours.processes, choices=choices)
