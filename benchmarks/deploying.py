"""Time an exported model: its first answer against the checkpoint's, and int8 against float32.

python -m benchmarks.deploying best.pth model.onnx int8.onnx clip.mp4
"""

import argparse
import subprocess
import sys
import time
from functools import partial

import onnxruntime

from msrf_mmaction import load_model

from .timing import race


def command_seconds(*words):
    start = time.perf_counter()
    subprocess.run([sys.executable, '-m', 'msrf_mmaction', *words], check=True, capture_output=True)
    return time.perf_counter() - start


def view_seconds(paths, video, threads, rounds):
    model = load_model(paths[0]).with_views(1)
    view = next(model.network.inputs(model.prepare(video)))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # An idle session's threads would otherwise spin on the next one's cores.
    options.add_session_config_entry('session.force_spinning_stop', '1')
    sessions = {path: onnxruntime.InferenceSession(path, options) for path in paths}
    return race({path: partial(s.run, None, view) for path, s in sessions.items()}, rounds).values()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ('checkpoint', 'float32', 'int8', 'video'):
        parser.add_argument(name)
    parser.add_argument('--rounds', type=int, default=5)
    args = parser.parse_args()
    print(f'msrf --help: {command_seconds("--help"):.2f} s')
    for model in (args.checkpoint, args.float32, args.int8):
        print(f'msrf predict {model}: {command_seconds("predict", model, args.video):.2f} s')
    for threads in (1, 2):
        slow, fast = view_seconds([args.float32, args.int8], args.video, threads, args.rounds)
        print(
            f'One view, {threads} threads: float32 {1000 * slow:.0f} ms, int8 {1000 * fast:.0f} ms,'
            f' {slow / fast:.2f} times as fast'
        )


if __name__ == '__main__':
    main()
