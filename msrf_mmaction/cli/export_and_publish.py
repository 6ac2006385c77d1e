"""`msrf export` and `msrf publish`"""

import argparse
import sys
from functools import partial
from typing import Any

from .subcommands import add_command, given_options

_EXPORT_EXAMPLES = """\
  msrf export epoch_40.pth                                  writes model.onnx
  msrf export epoch_40.pth --out dance.onnx --video clip.mp4      checked on your own video
  msrf export epoch_40.pth --int8 my_videos                 faster on a CPU, and smaller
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
        description='Write an ONNX file with the class names, and a short script that runs it.\n'
        "It is written only if onnxruntime gives PyTorch's scores on a video.",
        examples=_EXPORT_EXAMPLES,
    )
    add = parser.add_argument
    add('--out', metavar='FILE', help='default: model.onnx')
    add('--video', metavar='FILE', help='the video to check on (default: a generated one)')
    add('--skeletons', metavar='FILE', help="the videos' poses (default: they are estimated)")
    add('--int8', metavar='VIDEO', nargs='+', help='quantise it, with these videos or folders')
    add('--replace', action='store_true', help='overwrite existing files')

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
    from ..apis.export import export_onnx

    path, shape, difference, script, note, int8 = export_onnx(
        **given_options(arguments), progress=partial(print, file=sys.stderr)
    )
    print(f'{path}: {path.stat().st_size / 1e6:.1f} MB, input ({", ".join(map(str, shape))}).')
    print(int8 or f"Its scores in onnxruntime are within {difference:.1e} of PyTorch's.")
    print(note or f'{script}: runs it with only NumPy, PyAV and onnxruntime.')


def _publish(arguments: argparse.Namespace) -> None:
    from ..apis.publish import publish

    name, checkpoint, config, index = publish(**given_options(arguments))
    print(f'{checkpoint}: {checkpoint.stat().st_size / 1e6:.1f} MB')
    print(f'{config}: its config, for stock tools')
    print(f'{index}: lists it as {name}')
