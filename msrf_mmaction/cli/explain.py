"""`msrf explain`"""

import argparse
from typing import Any

from tqdm import tqdm

from ..core.errors import InputError
from .pose_options import add_pose_options, chosen_skeletons
from .subcommands import add_command

MAX_VIDEOS, MAX_CHECKPOINTS = 32, 4
_EXAMPLES = """\
  msrf explain msrf.pth clip.mp4                     the predicted class, into explanation.png
  msrf explain msrf.pth clip.mp4 --out cam.mp4       as a video
  msrf explain msrf.pth a.mp4 b.mp4 --beside p3d.pth --label LongJump      two models
  msrf explain two_stream.pth clip.mp4 --skeletons skeletons.pkl           a row for each stream
  msrf explain msrf.pth --scales                     the learned scale weights, into scales.png
"""


def add_parser(commands: Any) -> None:
    parser = add_command(
        commands,
        'explain',
        run,
        description='Draw Grad-CAM over the frames of videos, or plot the learned scale weights.',
        examples=_EXAMPLES,
    )
    add = parser.add_argument
    add('checkpoint', metavar='CHECKPOINT', help='a path, URL, Hugging Face id or zoo name')
    videos = add('videos', metavar='VIDEO', nargs='+', default=[], help='omit with --scales')
    videos.required = False  # nargs='*' would not find videos that follow an option
    add('--scales', action='store_true', help='plot the scale weights by layer instead')
    add('--beside', metavar='CHECKPOINT', action='append', default=[], help='a model to compare')
    add('--out', metavar='FILE', help='.png, .jpg, .svg or .pdf; or .mp4, .gif or .webm')
    add('--label', metavar='CLASS', help="a name or number (default: each model's prediction)")
    add('--frames', type=int, default=8, metavar='N', help='frames in each row (default: 8)')
    add('--label-map', metavar='FILE', help="class names (default: the checkpoint's own)")
    add('--device', help='cpu, cuda or cuda:N (default: a GPU if there is one)')
    add = parser.add_argument_group('give these once for all models, or once for each').add_argument
    add('--name', action='append', help="the model's name in the captions")
    add('--layer', action='append', help='such as layer3 or conv5 (default: the last feature map)')
    add('--config', action='append', help="a config, in place of the checkpoint's own")
    add_pose_options(parser)


def _value_per_model(arguments: argparse.Namespace, option: str, count: int) -> list[Any]:
    values = getattr(arguments, option) or [None]
    if len(values) not in (1, count):
        raise InputError(f'Give --{option} once, or once for each of the {count} models.')
    return values * (count // len(values))


def run(arguments: argparse.Namespace) -> None:
    from ..apis.explain import explain
    from ..apis.explain.pictures import caption, draw_explanations
    from ..apis.explain.scales import draw_scale_weights, scale_weights
    from ..apis.trained import load_trained
    from ..core.figures import PICTURES, printable, short_names
    from ..core.outputs import VIDEOS, check_output

    sources, videos = [arguments.checkpoint, *arguments.beside], arguments.videos
    if arguments.scales == bool(videos):
        raise InputError('Give either videos or --scales. A second checkpoint goes after --beside.')
    if len(videos) > MAX_VIDEOS or len(sources) > MAX_CHECKPOINTS:
        raise InputError(f'The limit is {MAX_VIDEOS} videos and {MAX_CHECKPOINTS} checkpoints.')
    if arguments.frames < 1:
        raise InputError(f'--frames must be at least 1, not {arguments.frames}.')
    out = arguments.out or ('explanation.png' if videos else 'scales.png')
    check_output(out, PICTURES + VIDEOS if videos else PICTURES, videos)
    names, layers, configs = (
        _value_per_model(arguments, option, len(sources)) for option in ('name', 'layer', 'config')
    )
    names = names if names[0] else short_names(sources)

    plots = []
    panels: list[list[Any]] = [[] for _ in videos]
    for source, name, layer, config in zip(sources, names, layers, configs, strict=True):
        trained = load_trained(
            source, config=config, device=arguments.device, label_map=arguments.label_map
        )
        try:
            if arguments.scales:
                plots.append((name, scale_weights(trained.model)))
                continue
            skeletons = chosen_skeletons(arguments, trained)
            trained.check_skeletons(videos, skeletons)
            progress = tqdm(videos, printable(name), unit='video', leave=False, disable=None)
            for video, video_panels in zip(progress, panels, strict=True):
                streams = explain(
                    trained, video, label=arguments.label, layer=layer, skeletons=skeletons
                )
                video_panels += [(name, stream) for stream in streams]
        except InputError as error:
            raise InputError(f'Cannot explain {source}. {error}') from error
    if arguments.scales:
        draw_scale_weights(plots, out)
    else:
        titled = list(zip(short_names(videos), panels, strict=True))
        draw_explanations(titled, out, frames=arguments.frames)
        for video, video_panels in zip(videos, panels, strict=True):
            print(printable(video), *(caption(*panel) for panel in video_panels), sep='\n  ')
    print(f'Wrote {out}')
