"""`--resume` continues only a run that has the config's data and model."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from mmengine.hooks import Hook
from mmengine.runner import IterBasedTrainLoop, Runner

from ...checkpoints.stored_config import flattened, stored_config
from ...core.errors import InputError
from ...datasets.bad_videos import DEFAULT_SHARE
from .data_record import KEY, Record, record_in, record_of_run

_COMPARED = ('model', 'train_dataloader', 'optim_wrapper', 'param_scheduler')
_IGNORED = re.compile(
    # Speed and precision.
    r'\.(num_workers|persistent_workers|pin_memory|prefetch_factor|with_cp|fast|fused)\b'
    r'|^optim_wrapper\.(type|dtype|loss_scale)\b'
    # Where the data lies. The data record and ClassNameHook compare the data itself.
    r'|\.(ann_file|data_root|data_prefix|skeletons|source|keypoint_folder|cache_dir)\b'
    r'|\.(indices|metainfo|max_bad_share|_scope_)\b'
)
# An interrupted run may need these changed, for example to fit a smaller GPU.
_ADJUSTABLE = re.compile(
    r'^train_dataloader\.|\.(clip_grad|accumulative_counts|pretrained|init_cfg|test_cfg)\b'
)
_SHOWN = 5


class Difference(NamedTuple):
    text: str
    is_adjustable: bool  # whether an unfinished run may go on despite it


def progress(runner: Runner) -> tuple[int, int, str]:
    """Return the number of epochs or iterations that are done, their total, and which they are."""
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
                # As many as may be unreadable can be repaired or taken out.
                max(gone, added) <= DEFAULT_SHARE * len(old[part]),
            )
    if old.get('skeletons', new['skeletons']) != new['skeletons']:
        yield Difference('the skeletons have changed', is_adjustable=True)


def _listed(differences: list[Difference]) -> str:
    lines = [difference.text for difference in differences[:_SHOWN]]
    lines += [f'and {len(differences) - _SHOWN} more'] * (len(differences) > _SHOWN)
    return ''.join(f'\n  {line}' for line in lines)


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
                f'{runner.resumed_from} is of another run, so it was not resumed:'
                f'{_listed(refused)}\nGive this run another --work-dir, or leave out --resume. To '
                'start it from those weights, add --cfg-options load_from=PATH.'
            )
        if differences:
            runner.logger.warning(f'The run goes on with these changes:{_listed(differences)}')
        if done == total:
            runner.logger.warning(
                f'Nothing is left to train: {runner.resumed_from} has finished {unit} {done} of '
                f'{total}. To train again, leave out --resume.'
            )

    @staticmethod
    def _differences(
        runner: Runner, meta: Mapping[str, Any], old: Mapping[str, Any]
    ) -> Iterator[Difference]:
        recorded, current = record_in(meta), record_of_run(runner)
        if current['train'] and KEY not in meta:  # its lists may have been rewritten since
            runner.logger.warning(
                f'{runner.resumed_from} does not record its training videos. Make sure that '
                "it was trained on this config's data."
            )
        yield from _data_differences(recorded, current)
        # Through the same printing and parsing, so that equal values compare equal.
        new = stored_config({'cfg': runner.cfg.pretty_text})
        if old and new:
            yield from _setting_differences(old, new)
        seed = (new.get('randomness') or {}).get('seed')
        if seed is not None and meta.get('seed') not in (None, seed):
            yield Difference(f'the seed was {meta["seed"]}, and is now {seed}', is_adjustable=False)
