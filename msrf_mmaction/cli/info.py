"""`msrf info`"""

import argparse
import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from .subcommands import add_command, given_options

if TYPE_CHECKING:
    from ..apis.info import Info

_EXAMPLES = """\
  msrf info msrf_k400                     a shipped config, by name
  msrf info my_config.py --device cpu
  msrf info epoch_40.pth --json
"""


def add_parser(commands: Any) -> None:
    parser = add_command(
        commands,
        'info',
        _info,
        description="Count a model's parameters and multiply-adds, and time it on one view of its "
        'test pipeline.\nA config is built with random weights.',
        examples=_EXAMPLES,
        api_defaults=True,
    )
    add = parser.add_argument
    add('source', metavar='CONFIG_OR_MODEL', help='a config, its name, or a checkpoint')
    add('--config', metavar='FILE', help="a config, in place of the checkpoint's own")
    add('--device', help='cpu, cuda or cuda:N (default: a GPU if there is one)')
    add('--json', action='store_true', help='print one JSON object')


def _info(arguments: argparse.Namespace) -> None:
    from ..apis.info import info

    options = given_options(arguments)
    as_json = options.pop('json', False)
    result = info(**options)
    print(json.dumps(asdict(result)) if as_json else _table(result))


def _billions(count: int) -> str:
    return f'{count / 1e9:.{1 if count >= 10**10 else 3}f} G'


def _table(result: 'Info') -> str:
    threads = f', threads: {result.threads}' if result.device == 'cpu' else ''
    rows = {
        'Backbone': result.backbone,
        'Parameters': f'{result.parameters:,}',
        'One view': f'{" x ".join(map(str, result.view_shape))} (channels, frames, height, width)',
        'Views per video': result.views,
        'Multiply-adds per view': '',
        '  as the paper counts them': _billions(result.multiply_adds),
        '  as we compute them': _billions(result.computed_multiply_adds),
        'Inference per view': f'{1000 * result.seconds:.1f} ms ({result.device}{threads}, float32)',
    }
    return '\n'.join(f'{name:<28}{value}'.rstrip() for name, value in rows.items())
