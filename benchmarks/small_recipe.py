"""CPU time of the small recipe, beside `msrf_small`, which trains a head on a frozen ResNet-50.

python -m benchmarks.small_recipe CLASS_FOLDERS [--float32] [--recording VIDEO]

Training is timed through the command line, start-up included. Prediction is timed in Python, with
the models loaded.
"""

import argparse
import os
import resource
import shutil
import sys
import tempfile
from pathlib import Path

from msrf_mmaction import detect, load_trained, predict

from .timing import cpu_ms, find_videos, print_row, print_setting, timed_command


def command_seconds(*commands: list[object]) -> float:
    """The CPU seconds of `msrf` commands, with their data workers."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    for words in commands:
        timed_command(sys.executable, '-m', 'msrf_mmaction', *words)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def resnet_options(scratch: Path) -> list[str]:
    classes = len((scratch / 'data/label_map.txt').read_text().splitlines())
    options = [f'model.cls_head.num_classes={classes}']
    for loader, subset in (('train', 'train'), ('val', 'val'), ('test', 'val')):
        dataset = f'{loader}_dataloader.dataset'
        options += [f'{dataset}.ann_file={scratch}/data/data_{subset}_list_videos.txt']
        options += [f'{dataset}.data_prefix.video={scratch}/videos']
    return options


def main(videos: Path, float32: bool, recording: Path | None) -> None:
    print_setting('torch', 'timm')
    print_row('Case', 'msrf_small', 'dinov2_small', 'Share')
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        os.environ.update(XDG_CACHE_HOME=str(scratch / 'cache'))
        shutil.copytree(videos, scratch / 'videos')
        prepare = ['prepare', scratch / 'videos', '--out', scratch / 'data']
        train = ['train', scratch / 'data/data_config.py', '--work-dir', scratch / 'dinov2']
        train += ['--cfg-options', f'model.backbone.bf16={not float32}']
        preparing = command_seconds(prepare)
        ours = preparing + command_seconds(train)
        peer = ['train', 'msrf_small', '--work-dir', scratch / 'resnet', '--cfg-options']
        theirs = preparing + command_seconds(
            [*peer, f'speed.bf16={not float32}', *resnet_options(scratch)]
        )
        print_row('prepare and train, s', theirs, ours, ours / theirs)

        first, second, *_ = sorted((scratch / 'videos').iterdir())
        shutil.move(min(first.iterdir()), second)
        again = command_seconds(prepare, train)
        print_row('again after a label changes, s', theirs, again, again / theirs)

        old = load_trained(scratch / 'resnet/epoch_12.pth', device='cpu')
        new = load_trained(scratch / 'dinov2/best_epoch_1.pth', device='cpu')
        rivals = {'old': lambda v: list(predict(old, v)), 'new': lambda v: list(predict(new, v))}
        ms = cpu_ms(rivals, find_videos(videos.resolve(), 10))
        print_row('predict, ms a clip', ms['old'], ms['new'], ms['new'] / ms['old'])
        if recording:
            rivals = {
                'old': lambda video: list(predict(old, video, window=3, stride=1)),
                'new': lambda video: list(detect(new, video)),
            }
            ms = cpu_ms(rivals, [*find_videos(videos.resolve(), 1), recording])
            print_row('windows of 3 s, or detect, ms', ms['old'], ms['new'], ms['new'] / ms['old'])


if __name__ == '__main__':
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('videos', type=Path)
    parser.add_argument('--float32', action='store_true')
    parser.add_argument('--recording', type=Path)
    main(**vars(parser.parse_args()))
