"""Label videos with a model from `msrf export`. It needs only: pip install numpy av onnxruntime

    python model_predict.py clip.mp4 another.mp4

`msrf export` writes this script beside the model. Each class below does the work of the step of
that name in the model's test pipeline: it reads and changes a dict of results.
"""

import argparse
import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import numpy as np

Results = dict[str, Any]
FORMAT = 2
SNIPPET_STEP_SECONDS = 1 / 15  # long enough to show slow motion, short enough to follow a punch


def frames_in_segments(total_frames: int, positions: np.ndarray) -> np.ndarray:
    """Return the frame at each position, given as (clips, segments) fractions of a segment.

    Segments share no frame unless the video has fewer frames than segments.
    """
    segments = positions.shape[-1]
    edges = np.arange(segments + 1) * total_frames // segments
    return edges[:-1] + (positions * np.diff(edges)).astype(np.int64)


def even_positions(clips: int, segments: int) -> np.ndarray:
    """Spread the clips evenly within each segment. A single clip takes the middle."""
    return np.repeat((np.arange(clips)[:, None] + 0.5) / clips, segments, axis=1)


def snippet_frames(key_frames: np.ndarray, total_frames: int, fps: float) -> np.ndarray:
    """Return (..., 3) frame numbers: each key frame between its two neighbours.

    A key frame at the very start or end moves inwards, so that it has both.
    """
    step = min(max(1, round(fps * SNIPPET_STEP_SECONDS)), (total_frames - 1) // 2)
    centres = np.clip(key_frames, step, total_frames - 1 - step)
    return centres[..., None] + np.array([-step, 0, step])


def most_seen_people(points: np.ndarray, scores: np.ndarray, clips: int) -> np.ndarray:
    """Return (clips, 2, frames, joints, 3): x, y and score of each clip's two most seen people."""
    joined = np.concatenate([points, scores[..., None]], -1, dtype=np.float32)
    by_clip = np.stack(np.split(np.pad(joined, [(0, 2), (0, 0), (0, 0), (0, 0)]), clips, 1))
    most_seen = np.argsort(-by_clip[..., 2].sum((2, 3)), kind='stable')[:, :2]
    return by_clip[np.arange(clips)[:, None], most_seen]


def _linear_taps(old: int, new: int, area: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the two old pixels that make each new one, and their weights in 2048ths."""
    places, scale = np.arange(new), 1 / (new / old)
    centres = ((places + 0.5) * scale - 0.5).astype(np.float32)
    first = np.floor(places * scale if area else centres)
    share = np.maximum(places + 1 - (first + 1) * (new / old), 0) % 1 if area else centres - first
    pixels = np.clip([first, first + 1], 0, old - 1).astype(int)
    return pixels, np.rint(2048 * np.array([1 - share, share], np.float32)).astype(np.int32)


def _average_rows(image: np.ndarray, height: int) -> np.ndarray:
    """Shrink the first axis, weighing each old row by how much of it a new row covers."""
    scale = len(image) / height
    top = np.arange(height) * scale
    rows = top.astype(int) + np.arange(int(scale) + 2)[:, None]
    cover = (np.minimum(rows + 1, top + scale) - np.maximum(rows, top)).clip(0) / scale
    taps = zip(rows.clip(max=len(image) - 1), cover.astype(np.float32), strict=True)
    return np.asarray(sum(image[row] * weight[:, None, None] for row, weight in taps))


def resize(image: np.ndarray, width: int, height: int, *, area: bool = False) -> np.ndarray:
    """Resize (H, W, C) uint8 pixels with OpenCV's arithmetic, which the model was trained on."""
    old_height, old_width = image.shape[:2]
    if area and width <= old_width and height <= old_height:
        turned = _average_rows(_average_rows(image, height).swapaxes(0, 1), width)
        return (turned.swapaxes(0, 1) + 0.5).astype(np.uint8)
    rows, down = _linear_taps(old_height, height, area)
    (left, right), across = _linear_taps(old_width, width, area)
    pairs, across = image[rows], across[:, :, None]
    mixed = pairs.take(left, 2) * across[0] + pairs.take(right, 2) * across[1]
    upper, lower = (mixed >> 4) * down[:, :, None, None] >> 16
    return ((upper + lower + 2) >> 2).astype(np.uint8)


class Video:
    """A plain reader, which decodes the file once to count its frames and again to read them."""

    def __init__(self, path: str) -> None:
        self.path = path
        times: list[Any] = [frame.time for frame in self._frames()]
        if not times:
            raise ValueError('it has no frames')
        self.count = len(times)
        if None not in times and max(times) > min(times):
            self.fps = (len(times) - 1) / (max(times) - min(times))

    def __len__(self) -> int:
        return self.count

    def _frames(self) -> Iterator[av.VideoFrame]:
        # The empty whitelist keeps a playlist from reaching other files or hosts.
        options = {'protocol_whitelist': 'none'}
        with open(self.path, 'rb') as file, av.open(file, 'r', options=options) as container:
            if not container.streams.video:
                raise ValueError('it has no video stream')
            self.fps = float(container.streams.video[0].guessed_rate or 25)
            yield from container.decode(video=0)

    def read(self, numbers: np.ndarray, size: Sequence[int] | None) -> list[np.ndarray]:
        wanted, pictures = set(numbers.tolist()), {}
        for number, frame in zip(range(max(wanted) + 1), self._frames(), strict=False):
            if frame.color_trc in (16, 18):
                raise ValueError('it is in HDR, which `msrf predict` converts but this cannot')
            turns = round(frame.rotation / 90)
            size = size or (frame.width, frame.height)[:: -1 if turns % 2 else 1]
            if number in wanted:
                width, height = size[:: -1 if turns % 2 else 1]
                pixels = frame.reformat(width, height, 'rgb24', threads=1).to_ndarray()
                pictures[number] = np.rot90(pixels, turns)
        return [pictures[number] for number in numbers.tolist()]


class VideoInit:
    reader: Any = Video

    def __call__(self, results: Results) -> Results:
        video = self.reader(results['filename'])
        return results | {'video_reader': video, 'total_frames': len(video), 'avg_fps': video.fps}


@dataclass
class SegmentSampleFrames:
    clip_len: int = 4
    num_clips: int = 1
    test_mode: bool = True

    def frames(self, results: Results) -> np.ndarray:
        positions = even_positions(self.num_clips, self.clip_len)
        return frames_in_segments(results['total_frames'], positions)

    def __call__(self, results: Results) -> Results:
        frames = self.frames(results)
        return results | {'frame_inds': frames.ravel(), 'num_clips': len(frames)}


class SnippetSampleFrames(SegmentSampleFrames):
    def __init__(self, snippets: int = 8, num_clips: int = 1) -> None:
        super().__init__(snippets, num_clips)

    def frames(self, results: Results) -> np.ndarray:
        return snippet_frames(super().frames(results), results['total_frames'], results['avg_fps'])


@dataclass
class SampleFrames(SegmentSampleFrames):
    frame_interval: int = 1
    twice_sample: bool = False

    def frames(self, results: Results) -> np.ndarray:
        total, count = results['total_frames'], self.num_clips
        offsets = np.arange(self.clip_len) * self.frame_interval
        room = max(total - offsets[-1] - 1, 0)
        if self.clip_len == 1:  # a 2D model's clips are single frames, one in each segment
            edges = np.arange(count) * (total / count)
            starts = np.append(edges + total / count / 2, edges if self.twice_sample else [])
        elif count > 1:
            starts = np.rint(np.arange(count * (1 + self.twice_sample)) * (room / (count - 1)))
        else:
            starts = np.array([room // 2])
        return (starts.astype(int)[:, None] + offsets) % total


@dataclass
class VideoDecode:
    size: Sequence[int] | None = None

    def __call__(self, results: Results) -> Results:
        imgs = results['video_reader'].read(results['frame_inds'], self.size)
        return results | {'imgs': imgs, 'img_shape': imgs[0].shape[:2]}


@dataclass
class LoadSkeleton:
    frame_step: int = 1

    def __call__(self, results: Results) -> Results:
        poses = results.get('all_poses')
        if poses is None or poses.ndim != 4 or poses.shape[1] != results['total_frames']:
            raise ValueError(f'give --poses, as (people, {results["total_frames"]}, joints, 3)')
        poses = np.nan_to_num(poses[:, results['frame_inds']])
        return results | {'keypoint': poses[..., :2], 'keypoint_score': poses[..., 2]}


@dataclass
class PackPoses:
    layout: Any = 'coco'

    def __call__(self, results: Results) -> Results:
        points, scores = results.pop('keypoint'), results.pop('keypoint_score')
        return results | {'poses': most_seen_people(points, scores, results['num_clips'])}


@dataclass
class Resize:
    scale: Sequence[int]
    keep_ratio: bool = True
    interpolation: str = 'bilinear'

    def __post_init__(self) -> None:
        if self.interpolation not in ('bilinear', 'area') or isinstance(self.scale, float):
            raise TypeError('only a size, with bilinear or area interpolation')

    def __call__(self, results: Results) -> Results:
        old = np.array(results['imgs'][0].shape[1::-1])
        width, height = self.scale
        if self.keep_ratio:
            short, long = (max(self.scale), np.inf) if -1 in self.scale else sorted(self.scale)
            width, height = (old * min(long / old.max(), short / old.min()) + 0.5).astype(int)
        if 'keypoint' in results:  # a pixel's centre has whole coordinates
            factors = (np.array([width, height]) / old).astype(np.float32)
            results['keypoint'] = results['keypoint'] * factors + (factors - 1) / 2
        area = self.interpolation == 'area'
        return results | {'imgs': [resize(x, width, height, area=area) for x in results['imgs']]}


@dataclass
class CenterCrop:
    crop_size: int | Sequence[int]

    def corners(self, spare: np.ndarray) -> list[np.ndarray]:
        """Return each crop's left and top, given the width and height that a crop leaves over."""
        return [spare // 2]

    def versions(self, crop: list[np.ndarray]) -> list[np.ndarray]:
        return crop

    def __call__(self, results: Results) -> Results:
        width, height = size = np.broadcast_to(self.crop_size, 2)
        spare = results['imgs'][0].shape[1::-1] - size
        if spare.min() < 0:
            raise ValueError(f'its frames are smaller than the crop of {width}x{height}')
        corners, crops = self.corners(spare), []
        for x, y in corners:
            crops += self.versions([img[y : y + height, x : x + width] for img in results['imgs']])
        if 'keypoint' in results:
            results['keypoint'] = results['keypoint'] - corners[-1].astype(np.float32)
        return results | {'imgs': crops}


class ThreeCrop(CenterCrop):
    def corners(self, spare: np.ndarray) -> list[np.ndarray]:
        return [spare // 2 * steps for steps in (0, 2, 1)]


class TenCrop(CenterCrop):
    def corners(self, spare: np.ndarray) -> list[np.ndarray]:
        return [spare // 4 * steps for steps in ((0, 0), (4, 0), (0, 4), (4, 4), (2, 2))]

    def versions(self, crop: list[np.ndarray]) -> list[np.ndarray]:
        return crop + [img[:, ::-1] for img in crop]


STEPS: dict[str, Any] = {
    **{step.__name__: step for step in (SegmentSampleFrames, SnippetSampleFrames, SampleFrames)},
    **{step.__name__: step for step in (Resize, CenterCrop, ThreeCrop, TenCrop)},
    **{step.__name__: step for step in (LoadSkeleton, PackPoses)},
    **{f'{reader}Init': VideoInit for reader in ('Video', 'Decord', 'OpenCV', 'PyAV')},
    **{f'{reader}Decode': VideoDecode for reader in ('Video', 'Decord', 'OpenCV', 'PyAV')},
}


def build_steps(pipeline: Sequence[Mapping[str, Any]], known: Mapping[str, Any] = STEPS) -> list:
    """Build a test pipeline, except for the steps that shape tensors: `Network.run` does that."""
    steps = []
    for step in pipeline:
        options = {name: value for name, value in step.items() if name != 'type'}
        if step['type'] not in ('FormatShape', 'PackActionInputs'):
            try:
                steps.append(known[step['type']](**options))
            except (KeyError, TypeError):
                raise ValueError(f'its test pipeline has the step {dict(step)}') from None
    return steps


class Network:
    """An onnxruntime session of an exported model, with the model's metadata."""

    def __init__(self, session: Any) -> None:
        self.session, self.metadata = session, session.get_modelmeta().custom_metadata_map
        if self.metadata.get('msrf_format') not in map(str, range(1, FORMAT + 1)):
            raise ValueError('it does not come from `msrf export`, or comes from a newer version')
        self.classes = tuple(json.loads(self.metadata['classes']))
        self.pipeline = json.loads(self.metadata['test_pipeline'])
        self.clip_len = json.loads(self.metadata['input_shape'])[2]

    def inputs(self, results: Results) -> Iterator[dict[str, np.ndarray]]:
        """Yield the inputs for each view, which is one crop of one clip."""
        for view, start in enumerate(range(0, len(results['imgs']), self.clip_len)):
            clip = np.stack(results['imgs'][start : start + self.clip_len]).transpose(3, 0, 1, 2)
            inputs = {'clips': np.ascontiguousarray(clip[None], np.float32)}
            if 'poses' in results:
                inputs['poses'] = results['poses'][None, view % len(results['poses'])]
            yield inputs

    def run(self, results: Results) -> list[np.ndarray]:
        """Return the scores, then any other outputs, each averaged over the views."""
        views = [self.session.run(None, inputs) for inputs in self.inputs(results)]
        scores, *others = (np.concatenate(rows).mean(0) for rows in zip(*views, strict=True))
        return [self.final_scores(scores), *others]

    def final_scores(self, mean: np.ndarray) -> np.ndarray:
        if self.metadata.get('after_mean') == 'softmax':
            return np.exp(mean - np.logaddexp.reduce(mean))
        if self.metadata.get('after_mean') == 'sigmoid':
            return np.exp(-np.logaddexp(0, -mean))
        return mean


def main() -> None:
    import onnxruntime

    script = Path(__file__)
    beside = script.with_name(script.name.replace('_predict.py', '.onnx'))
    parser = argparse.ArgumentParser(description='Print a line of JSON for each video.')
    parser.add_argument('videos', metavar='VIDEO', nargs='+')
    parser.add_argument('--model', default=beside, help=f'default: {beside.name}')
    poses_help = 'for a model that takes them: a .npy of x, y and score for each video'
    parser.add_argument('--poses', metavar='FILE', nargs='+', help=poses_help)
    arguments = parser.parse_args()
    if len(arguments.poses or arguments.videos) != len(arguments.videos):
        parser.error('give one file of poses for each video')
    network = Network(onnxruntime.InferenceSession(arguments.model))
    steps, failed = build_steps(network.pipeline), False
    for number, video in enumerate(arguments.videos):
        try:
            poses = np.load(arguments.poses[number]) if arguments.poses else None
            results = {'filename': video, 'all_poses': poses}
            for step in steps:
                results = step(results)
            scores = dict(zip(network.classes, network.run(results)[0].tolist(), strict=True))
        except Exception as error:  # the libraries' errors have no common base class
            print(f'Skipped {video!r}: {error}', file=sys.stderr)
            failed = True
            continue
        label = max(scores, key=scores.__getitem__)
        print(json.dumps({'video': video, 'label': label, 'scores': scores}), flush=True)
    sys.exit(failed)


if __name__ == '__main__':
    main()
