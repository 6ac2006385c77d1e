"""Running a grid of variants, splits and seeds, and reporting on it. See docs/ablations.md."""

from collections.abc import Callable
from pathlib import Path

from filelock import FileLock, Timeout

from ...core.errors import InputError, explain_system_error, short_message
from ...core.figures import printable
from ...core.files import PathLike
from ...core.outputs import check_output
from ...engine.data.presence import require_data
from ...engine.usable_gpu import require_usable_gpus
from .grid import Run, runs_of
from .jobs import complete_run
from .picture import draw_report
from .plan import Plan
from .summary import Report, summarise
from .tables import write_tables

WORK_DIR = 'work_dirs/ablations'


def ablate(
    plan: Plan,
    work_dir: PathLike = WORK_DIR,
    *,
    processes: int | None = None,
    say: Callable[[str], None] = print,
) -> Report:
    """Train and test the unfinished runs of a plan, and rewrite the report after each run.

    A run that fails does not stop the others. It is listed in the report's `failed`.

    Args:
        plan: From `read_plan`.
        processes: Number of torchrun processes for each run. By default, runs use this process.
        say: Called with each progress message.
    """
    runs = list_runs(plan, work_dir, processes=processes)
    unfinished = [run for run in runs if run.state != 'finished']
    if unfinished:
        require_usable_gpus(processes)
    say(f'{len(runs) - len(unfinished)} of {len(runs)} runs with these settings are finished.')
    errors = {}
    for number, run in enumerate(unfinished, 1):
        say(f'Run {number} of {len(unfinished)}: {run}, in {run.training.folder}')
        try:
            with FileLock(f'{run.training.folder}.lock', timeout=0):
                complete_run(run, processes)
        except Timeout:
            say(f'Skipped {run}: another `msrf ablate` is working on it.')
        except Exception as error:
            cause = explain_system_error(error) or f'{type(error).__name__}: {short_message(error)}'
            errors[str(run)] = printable(cause)
            say(f'Failed: {run}: {errors[str(run)]}')
        if run is not unfinished[-1]:
            _write_report(summarise(plan, runs, errors), work_dir)
    return _write_report(summarise(plan, runs, errors), work_dir)


def list_runs(
    plan: Plan, work_dir: PathLike = WORK_DIR, *, processes: int | None = None
) -> list[Run]:
    """Check the plan and its data, and return its runs. Nothing is written."""
    if processes is not None and processes < 1:
        raise InputError(f'The number of processes must be at least 1, not {processes}.')
    for path in report_files(plan, work_dir):
        check_output(path, [path.suffix])
    runs = runs_of(plan, Path(work_dir), processes)
    for run in runs:
        require_data(run.training.cfg, ['train'])
        for test in run.tests.values():
            require_data(test.cfg, ['test'])
    return runs


def report(plan: Plan, work_dir: PathLike = WORK_DIR, *, processes: int | None = None) -> Report:
    """Write the report of the finished runs. This also works while `ablate` is running."""
    summary = summarise(plan, list_runs(plan, work_dir, processes=processes), {})
    if not summary.has_scores:
        raise InputError(
            f'{work_dir} has no scores from these settings yet. Use the same options as for the '
            f'runs, including --processes. {" ".join(summary.notes)}'.rstrip()
        )
    return _write_report(summary, work_dir)


def report_files(plan: Plan, work_dir: PathLike) -> list[Path]:
    """Return the paths of the Markdown table, the summary CSV, the per-run CSV and the plot."""
    stem = f'{plan.path.stem}-{plan.config.stem}'
    return [Path(work_dir, stem + end) for end in ('.md', '.csv', '-runs.csv', '.png')]


def _write_report(summary: Report, work_dir: PathLike) -> Report:
    if summary.has_scores:
        *tables, picture = report_files(summary.plan, work_dir)
        write_tables(summary, *tables)
        draw_report(summary, picture)
    return summary
