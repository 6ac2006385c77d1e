"""`msrf export` and `msrf publish`"""

import argparse
import sys
from functools import partial
from typing import Any

from ..apis.export import export_onnx
from ..apis.publish import publish
from .subcommands import add_command, given_options

_EXPORT_EXAMPLES = """\
  msrf export epoch_40.pth                                  writes model.onnx
  msrf export epoch_40.pth --out dance.onnx --video clip.mp4      checked on your own video
  msrf export two_stream.pth --video clip.mp4 --skeletons skeletons.pkl
"""
_PUBLISH_EXAMPLES = """\
  msrf publish epoch_40.pth --name dance          then: msrf predict dance clip.mp4
  msrf publish epoch_40.pth --name dance --url https://example.org/models
"""


def _add_command(commands: Any, name: str, run: Any, **texts: Any) -> argparse.ArgumentParser:
    parser = add_command(commands, name, run, api_defaults=True, **texts)
    add = parser.add_argument
    add('source', metavar='CHECKPOINT', help='a path, a URL, a Hugging Face id or a zoo name')
    add('--config', metavar='FILE', help="a config, in place of the checkpoint's own")
    add('--label-map', metavar='FILE', help="class names, in place of the checkpoint's own")
    return parser


def add_parser(commands: Any) -> None:
    parser = _add_command(
        commands,
        'export',
        _export,
        description='Write an ONNX file with a dynamic batch size, the normalisation and the '
        "class names.\nIt is written only if onnxruntime gives PyTorch's scores on a video.",
        examples=_EXPORT_EXAMPLES,
    )
    add = parser.add_argument
    add('--out', metavar='FILE', help='default: model.onnx')
    add('--video', metavar='FILE', help='the video to check on (default: a generated one)')
    add('--skeletons', metavar='FILE', help="the video's poses (default: they are estimated)")
    add('--replace', action='store_true', help='overwrite an existing file')

    parser = _add_command(
        commands,
        'publish',
        _publish,
        description='Write the weights, the class names and the config for prediction, with a hash '
        'in the\nname and an entry in model-index.yml. Nothing is uploaded.',
        examples=_PUBLISH_EXAMPLES,
    )
    add = parser.add_argument
    add('--out', metavar='FOLDER', help='default: published')
    add('--name', help='its name in the zoo (default: generated, like msrf_101_classes)')
    add('--url', help='URL of the folder that will host the file (default: beside the index)')
    add('--replace', action='store_true', help='replace a published model of the same name')


def _export(arguments: argparse.Namespace) -> None:
    path, shape, difference = export_onnx(
        **given_options(arguments), progress=partial(print, file=sys.stderr)
    )
    print(f'{path}: {path.stat().st_size / 1e6:.1f} MB, input ({", ".join(map(str, shape))}).')
    print(f"Its scores in onnxruntime are within {difference:.1e} of PyTorch's.")


def _publish(arguments: argparse.Namespace) -> None:
    name, checkpoint, config, index = publish(**given_options(arguments))
    print(f'{checkpoint}: {checkpoint.stat().st_size / 1e6:.1f} MB')
    print(f'{config}: its config, for stock tools')
    print(f'{index}: lists it as {name}')
