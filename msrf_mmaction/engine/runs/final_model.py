"""Every run ends with one model to use, also if it was killed while it validated."""

from mmengine.hooks import CheckpointHook, Hook
from mmengine.runner import Runner

from .earlier_runs import best_checkpoints
from .same_run import progress


def _savers(runner: Runner) -> list[CheckpointHook]:
    return [hook for hook in runner.hooks if isinstance(hook, CheckpointHook)]


class FinalModelHook(Hook):
    """Repeats a validation that a kill may have cut short, and names the model at the end."""

    priority = 'LOWEST'  # CheckpointHook must be ready to save

    def before_train(self, runner: Runner) -> None:
        # mmengine saves before it validates, so a checkpoint cannot tell whether that followed.
        if not (runner.iter and runner.val_loop and any(h.save_best for h in _savers(runner))):
            return
        done, total, _ = progress(runner)
        if done == total and any(getattr(runner, 'earlier_files', {}).values()):
            return  # a run that trains nothing must not displace the folder's own
        loop = runner.train_loop
        loop._decide_current_val_interval()
        if done >= loop.val_begin and (done % loop.val_interval == 0 or done == total):
            runner.val_loop.run()

    def after_train(self, runner: Runner) -> None:
        for hook in _savers(runner):
            if models := [path for path in best_checkpoints(hook) or [hook.last_ckpt] if path]:
                runner.logger.info(f'The model to use is {" or ".join(models)}')
