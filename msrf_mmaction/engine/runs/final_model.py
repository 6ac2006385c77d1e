"""Makes every run end with a trained model to use, even after a kill during validation."""

from mmengine.hooks import CheckpointHook, Hook
from mmengine.runner import Runner

from ...core.errors import InputError
from .earlier_runs import best_checkpoints
from .same_run import progress


def _checkpoint_hooks(runner: Runner) -> list[CheckpointHook]:
    return [hook for hook in runner.hooks if isinstance(hook, CheckpointHook)]


def models_to_use(runner: Runner, *, only_best: bool = False) -> list[str]:
    """Return the best checkpoint for each metric, or the last one if the run chooses no best."""
    return [
        path
        for hook in _checkpoint_hooks(runner)
        for path in best_checkpoints(hook) or ([] if only_best else [hook.last_ckpt])
        if path
    ]


class FinalModelHook(Hook):
    """Repeats a validation that a kill may have cut short, and names the model at the end."""

    priority = 'LOWEST'  # CheckpointHook must be ready to save

    def before_train(self, runner: Runner) -> None:
        done, total, _ = progress(runner)
        if total and not runner.max_iters:  # mmengine would save and score the untrained weights
            raise InputError(
                'An epoch has no batches, so nothing would be trained. Add training videos, lower '
                'train_dataloader.batch_size, or set train_dataloader.drop_last=False.'
            )
        # mmengine saves before it validates, so a checkpoint does not show if validation finished.
        saves_best = any(hook.save_best for hook in _checkpoint_hooks(runner))
        if not (runner.iter and runner.val_loop and saves_best):
            return
        if done == total and any(getattr(runner, 'earlier_files', {}).values()):
            return  # a run that trains nothing must not move the folder's own run aside
        loop = runner.train_loop
        loop._decide_current_val_interval()
        if done >= loop.val_begin and (done % loop.val_interval == 0 or done == total):
            runner.val_loop.run()

    def after_train(self, runner: Runner) -> None:
        if models := models_to_use(runner):
            runner.logger.info(f'The model to use is {" or ".join(models)}')
