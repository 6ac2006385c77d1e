"""Lets `--resume` continue a run only if the config still has that run's data and model."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from mmengine.hooks import Hook
from mmengine.runner import IterBasedTrainLoop, Runner

from ...checkpoints.stored_config import flattened, stored_config
from ...core.errors import InputError
from ...datasets.bad_videos import DEFAULT_SHARE
from ...upstream.patching import Original
from .data_record import KEY, Record, record_in, record_of_run

_COMPARED = ('model', 'train_dataloader', 'optim_wrapper', 'param_scheduler')
_IGNORED = re.compile(
    # Speed and precision.
    r'\.(num_workers|persistent_workers|pin_memory|prefetch_factor|with_cp|fast|triton|fused)\b'
    r'|^optim_wrapper\.(type|dtype|loss_scale)\b'
    # The data's location. The data record and ClassNameHook compare the data itself.
    r'|\.(ann_file|data_root|data_prefix|skeletons|source|keypoint_folder|cache_dir)\b'
    r'|\.(indices|metainfo|max_bad_share|_scope_)\b'
)
# An interrupted run may need these changed, for example to fit a smaller GPU.
_ADJUSTABLE = re.compile(
    r'^train_dataloader\.|\.(clip_grad|accumulative_counts|pretrained|init_cfg|test_cfg)\b'
)
_MAX_SHOWN = 5


class Difference(NamedTuple):
    text: str
    is_adjustable: bool  # whether an unfinished run may continue despite it


def progress(runner: Runner) -> tuple[int, int, str]:
    """Return the finished and the total count, and their unit: 'epoch' or 'iter'."""
    if isinstance(runner.train_loop, IterBasedTrainLoop):
        return runner.iter, runner.max_iters, 'iter'
    return runner.epoch, runner.max_epochs, 'epoch'


def _settings(config: Mapping[str, Any]) -> dict[str, str]:
    return {
        key: json.dumps(value, default=str)  # a tuple then equals a list
        for part in _COMPARED
        for key, value in flattened(config.get(part), part).items()
        if not _IGNORED.search(key)
    }


def _setting_differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[Difference]:
    before, now = _settings(old), _settings(new)
    for key in before | now:
        if before.get(key) != now.get(key):
            text = f'{key} was {before.get(key, "not set")}, and is now {now.get(key, "not set")}'
            yield Difference(text, bool(_ADJUSTABLE.search(key)))


def _data_differences(old: Record, new: Record) -> Iterator[Difference]:
    for part, name in (('train', 'training'), ('val', 'validation')):
        if old.get(part) and new[part] and old[part] != new[part]:
            gone, added = len(old[part] - new[part]), len(new[part] - old[part])
            yield Difference(
                f'{gone} of its {len(old[part])} {name} videos are gone, changed or relabelled, '
                f'and {added} are new',
                # Allow for unreadable videos that the user has repaired or removed.
                max(gone, added) <= DEFAULT_SHARE * len(old[part]),
            )
    if old.get('skeletons', new['skeletons']) != new['skeletons']:
        yield Difference('the skeletons have changed', is_adjustable=True)


def _listed(differences: list[Difference]) -> str:
    lines = [difference.text for difference in differences[:_MAX_SHOWN]]
    lines += [f'and {len(differences) - _MAX_SHOWN} more'] * (len(differences) > _MAX_SHOWN)
    return ''.join(f'\n  {line}' for line in lines)


def _schedule_ends(runner: Runner) -> list[int | None]:
    schedulers = runner.param_schedulers if isinstance(runner.param_schedulers, list) else []
    return [getattr(scheduler, 'end', None) for scheduler in schedulers]


def resume_checked(resume: Original, runner: Runner, filename: str, *args: Any, **kw: Any) -> None:
    """Call the stock `Runner.resume`, and set `runner.resumed_from` for our hooks."""
    configured = _schedule_ends(runner)
    try:
        resume(runner, filename, *args, **kw)
    except ValueError as error:
        if 'parameter group' not in str(error):  # torch's error for a mismatched optimiser state
            raise
        raise InputError(
            f'{filename} belongs to a run with another model or optimiser, so it was not resumed. '
            'Give this run another --work-dir, or leave out --resume.'
        ) from error
    runner.resumed_from = filename
    if any(configured) and _schedule_ends(runner) != configured:
        runner.logger.warning(
            "The learning rate follows the checkpoint's schedule, whose length differs from the "
            "config's, and stays at its last value once that schedule ends. For a new schedule, "
            'give the checkpoint as load_from, without --resume.'
        )


class SameRunHook(Hook):
    """Compares a resumed checkpoint's data and settings with the config's, before any save."""

    priority = 'VERY_HIGH'  # after ClassNameHook, whose advice is more specific

    def __init__(self) -> None:
        self._meta: Mapping[str, Any] = {}

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        self._meta = checkpoint.get('meta') or {}

    def before_train(self, runner: Runner) -> None:
        meta, self._meta = self._meta, {}
        if not (meta and hasattr(runner, 'resumed_from')):
            return
        done, total, unit = progress(runner)
        old = stored_config(meta)
        differences = list(self._differences(runner, meta, old))
        if done > total:
            text = f'it has reached {unit} {done}, and train_cfg.max_{unit}s is now {total}'
            differences.append(Difference(text, is_adjustable=False))
        planned = flattened(old.get('train_cfg'), '').get(f'.max_{unit}s')
        is_finished = done in (total, planned)
        if refused := [found for found in differences if is_finished or not found.is_adjustable]:
            raise InputError(
                f'{runner.resumed_from} belongs to another run, so it was not resumed:'
                f'{_listed(refused)}\nGive this run another --work-dir, or leave out --resume. To '
                'start it from those weights, add --cfg-options load_from=PATH.'
            )
        if differences:
            runner.logger.warning(f'The run continues with these changes:{_listed(differences)}')
        if done == total:
            runner.logger.warning(
                f'Nothing is left to train: {runner.resumed_from} has finished {unit} {done} of '
                f'{total}. To train again, leave out --resume.'
            )

    @staticmethod
    def _differences(runner: Runner, meta: Mapping, old: Mapping) -> Iterator[Difference]:
        recorded, current = record_in(meta), record_of_run(runner)
        if current['train'] and KEY not in meta:  # its lists may have been rewritten since
            runner.logger.warning(
                f'{runner.resumed_from} does not record its training videos. Make sure that '
                "it was trained on this config's data."
            )
        yield from _data_differences(recorded, current)
        # Print and parse the config as a checkpoint does, so that equal values compare equal.
        new = stored_config({'cfg': runner.cfg.pretty_text})
        if old and new:
            yield from _setting_differences(old, new)
        seed = (new.get('randomness') or {}).get('seed')
        if seed is not None and meta.get('seed') not in (None, seed):
            yield Difference(f'the seed was {meta["seed"]}, and is now {seed}', is_adjustable=False)
