"""`msrf ablate`"""

import argparse
import sys
from functools import partial
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..host import load_host
from .subcommands import add_command

_EXAMPLES = """\
  msrf ablate msrfnet_table4 --processes 2                  three splits of UCF101
  msrf ablate msrfnet_table5 --config msrf_hmdb51 --dry-run
  msrf ablate my_plan.toml --seeds 0 1 2 --cfg-options train_cfg.max_epochs=10
"""
_PLANS = Path(__file__).parents[1] / 'plans'


class _ConfigOptions(argparse.Action):
    """mmengine's `DictAction`, imported only if the option is given."""

    def __call__(self, *arguments: Any, **keywords: Any) -> None:
        load_host()
        from mmengine.config import DictAction

        DictAction(self.option_strings, self.dest)(*arguments, **keywords)


def add_parser(commands: Any) -> None:
    parser = add_command(
        commands,
        'ablate',
        run,
        description='Run an ablation, and write its table and plot. Run it again to resume.',
        examples=_EXAMPLES,
    )
    add = parser.add_argument
    plans = sorted(path.stem for path in _PLANS.glob('*.toml'))
    add('plan', metavar='PLAN', help=f'a TOML file, or one of {", ".join(plans)}')
    add('--config', help="a config file or a shipped config's name (default: as in the plan)")
    add('--splits', type=int, nargs='+', metavar='N', help='default: as in the plan')
    add('--seeds', type=int, nargs='+', metavar='N', help='default: as in the plan')
    add('--cfg-options', nargs='+', action=_ConfigOptions, metavar='KEY=VALUE', help='for all runs')
    add('--processes', type=int, metavar='N', help='number of torchrun processes for each run')
    add('--work-dir', metavar='FOLDER', help='default: work_dirs/ablations')
    add = parser.add_mutually_exclusive_group().add_argument
    add('--dry-run', action='store_true', help='check the plan and the data, and list the runs')
    add('--report', action='store_true', help='only write the report of the finished runs')


def run(arguments: argparse.Namespace) -> None:
    from ..apis.ablate import WORK_DIR, ablate, list_runs, report, report_files
    from ..apis.ablate.plan import read_plan
    from ..apis.ablate.tables import format_report

    overrides = ('config', 'splits', 'seeds', 'cfg_options')
    plan = read_plan(arguments.plan, **{name: getattr(arguments, name) for name in overrides})
    work_dir, processes = arguments.work_dir or WORK_DIR, arguments.processes
    if arguments.dry_run:
        for planned in list_runs(plan, work_dir, processes=processes):
            print(f'{planned.state:8}  {planned.training.folder}  {planned}')
        return
    if arguments.report:
        summary = report(plan, work_dir, processes=processes)
    else:
        say = partial(print, 'msrf:', file=sys.stderr)
        summary = ablate(plan, work_dir, processes=processes, say=say)
    print(format_report(summary))
    if summary.has_scores:
        print(f'\nWrote {", ".join(map(str, report_files(plan, work_dir)))}')
    if summary.failed and not arguments.report:
        raise InputError(
            f'{len(summary.failed)} of {len(summary.runs)} runs failed. Rerun the command to retry.'
        )
