import csv
import json
import shutil

import numpy as np
import pytest
import torch
from filelock import FileLock
from mmengine.dataset import Compose
from mmengine.hooks import Hook
from mmengine.registry import HOOKS

from msrf_mmaction.apis.ablate import ablate, list_runs, report
from msrf_mmaction.apis.ablate.grid import runs_of
from msrf_mmaction.apis.ablate.jobs import seconds_per_epoch, steps_in_epoch
from msrf_mmaction.apis.ablate.plan import read_plan
from msrf_mmaction.apis.compare import compare
from msrf_mmaction.cli.main import main
from msrf_mmaction.core.errors import InputError
from tests.support import ROOT, tiny_config

TWO = "[variants]\nplain = 'model.backbone.scales=1'\nsum = 'model.backbone.fusion=sum'\n"


@HOOKS.register_module(force=True)
class InterruptOnce(Hook):
    epochs = None

    def before_train_epoch(self, runner):
        self.epochs.append(runner.epoch)
        if self.epochs == [0, 1]:
            raise KeyboardInterrupt


@pytest.fixture(scope='module')
def config_text(figures):
    """A config with two splits, whose lists are in FOLDER."""
    cfg = tiny_config(figures, 'unused', split=1, official_splits=(1, 2))
    cfg.train_dataloader.dataset.ann_file = 'FOLDER/train_split_1.txt'
    cfg.test_dataloader.dataset.ann_file = 'FOLDER/val_split_1.txt'
    cfg.default_hooks.checkpoint.save_best = 'auto'
    return ''.join(f'{key} = {value!r}\n' for key, value in cfg.to_dict().items())


@pytest.fixture
def plan_file(config_text, figures, tmp_path, monkeypatch):
    """Writes a plan for that config. Its second split tests on ten videos."""
    monkeypatch.chdir(tmp_path)
    # Every job has its own config, and formatting it with yapf is much of a tiny run's time.
    monkeypatch.setattr('mmengine.config.config.FormatCode', lambda text, **_: (text, False))
    for split, test_list in ((1, 'test.txt'), (2, 'train.txt')):
        shutil.copy(figures / 'train.txt', f'train_split_{split}.txt')
        shutil.copy(figures / test_list, f'val_split_{split}.txt')
    (tmp_path / 'tiny.py').write_text(config_text.replace('FOLDER', str(tmp_path)))

    def write(text):
        (tmp_path / 'my plan.toml').write_text(f"config = 'tiny.py'\n{text}")
        return 'my plan.toml'

    return write


def rows_of(path):
    with open(path, encoding='utf-8-sig', newline='') as file:
        return list(csv.DictReader(file))


def pretend(run, score):
    results = [(run.training, {'seconds_per_epoch': 2 * run.split})]
    results += [(job, {'metrics': {'acc/top1': score}}) for job in run.tests.values()]
    for job, result in results:
        job.folder.mkdir(parents=True, exist_ok=True)
        (job.folder / 'result.json').write_text(json.dumps(result))


@pytest.mark.slow
def test_a_grid_goes_on_after_a_failure_and_keeps_what_is_finished(plan_file, tmp_path, capsys):
    path = plan_file(
        "splits = [2]\nseeds = [7]\n[variants]\nplain = 'model.backbone.scales=1'\n"
        "broken = 'model.backbone.fusion=product'\nsum = 'model.backbone.fusion=sum'\n"
    )
    with pytest.raises(SystemExit, match='1 of 3 runs failed'):
        main(['ablate', path, '--work-dir', 'my work'])
    assert "fusion must be 'learned' or 'sum'" in capsys.readouterr().out.split('# my plan')[1]
    runs = list_runs(read_plan(path), 'my work')
    assert [run.state for run in runs] == ['finished', 'failed', 'finished']

    singles = rows_of('my work/my plan-tiny-runs.csv')
    for row, run, scales in zip(singles, runs[::2], ([], [1, 2, 3]), strict=True):
        scored = compare(f'{row["folder"]}/scores.pkl')
        assert scored.videos.sum() == 10
        assert float(row['score']) == pytest.approx(scored.models[0].mean[0])
        [checkpoint] = run.training.folder.rglob('*.pth')  # and no best one
        saved = torch.load(checkpoint)
        assert saved['meta']['seed'] == 7
        key = 'backbone.layer1.0.conv2.conv.trained_scales'
        assert list(saved['state_dict'].get(key, [])) == scales
        assert list(run.training.folder.glob('train/*/vis_data/scalars.json'))
    assert float(rows_of('my work/my plan-tiny.csv')[0]['seconds_per_epoch']) > 0

    def finished_files():
        return {f: f.stat().st_mtime_ns for r in runs[::2] for f in r.training.folder.rglob('*')}

    before = finished_files()
    plan_file(f'splits = [2]\nseeds = [7]\n{TWO.replace("plain", "renamed")}')
    main(['ablate', path, '--work-dir', 'my work'])
    assert finished_files() == before
    assert 'renamed' in (tmp_path / 'my work' / 'my plan-tiny.md').read_text()


@pytest.mark.slow
def test_an_interrupted_run_resumes_and_is_tested_on_each_list(plan_file, monkeypatch):
    monkeypatch.setattr(InterruptOnce, 'epochs', [])
    path = plan_file(
        "[variants]\nplain = 'model.backbone.scales=1 train_cfg.max_epochs=2'\n[tests]\n"
        "all = ''\nthree = 'test_dataloader.dataset.indices=3'"
    )
    plan = read_plan(path, cfg_options={'custom_hooks': [{'type': 'InterruptOnce'}]})
    with pytest.raises(KeyboardInterrupt):
        ablate(plan)
    assert [run.state for run in list_runs(plan)] == ['begun']
    [run] = ablate(plan).runs
    assert InterruptOnce.epochs == [0, 1, 1]
    assert [job.result['videos'] for job in run.tests.values()] == [5, 3]
    assert 'epoch_2.pth' in next(run.tests['all'].folder.rglob('*.log')).read_text()


@pytest.mark.slow
def test_only_equal_settings_share_a_folder(plan_file, tmp_path):
    path = plan_file("[variants]\nplain = ''")

    def folders(processes=None, seeds=None, splits=None, **options):
        plan = read_plan(path, seeds=seeds, splits=splits, cfg_options=options)
        return list_runs(plan, processes=processes)[0].tests[''].folder.parts[-2:]

    first = folders()
    assert folders(1, **{'train_dataloader.num_workers': 3}) == first
    retested = folders(**{'test_dataloader.dataset.pipeline.1.num_clips': 1})
    assert (retested[0] == first[0], retested[1] == first[1]) == (True, False)
    others = [folders(2), folders(seeds=[1]), folders(splits=[2])]
    others += [folders(**{key: 1}) for key in ('optim_wrapper.optimizer.lr', 'speed.bf16')]
    for weights in (b'old', b'new'):
        (tmp_path / 'start.pth').write_bytes(weights)
        others.append(folders(load_from='start.pth'))
    shutil.copy('val_split_1.txt', 'train_split_1.txt')
    others.append(folders())
    assert len({training for training, _ in [first, *others]}) == 1 + len(others)


@pytest.mark.slow
def test_a_report_pairs_the_finished_runs_and_keeps_names_as_text(plan_file, tmp_path, capsys):
    path = plan_file('splits = [1, 2]\nseeds = [0, 1]\n' + TWO.replace('sum =', "'=a|<b>$' ="))
    main(['ablate', path, '--dry-run'])
    assert capsys.readouterr().out.count('new ') == 8
    with pytest.raises(InputError, match='no scores'):
        report(read_plan(path))
    assert not (tmp_path / 'work_dirs').exists()

    runs = list_runs(read_plan(path))
    for run, score in zip(runs, [0.5, 0.7, 0.6, 0.74, 0.9, None, None, 0.1], strict=True):
        if score:
            pretend(run, score)
    main(['ablate', path, '--report'])
    text = ' '.join(capsys.readouterr().out.split())
    assert r'| =a\|\<b\>\$ | 60.0 | 42.0 | 48.0 ± 33.6 | 3 | +7.0 ± 4.2 | 4.0 |' in text
    assert '6 of 8 runs are finished' in text
    plain, other = rows_of('work_dirs/ablations/my plan-tiny.csv')
    assert (plain['mean'], plain['sd'], plain['gain']) == ('70.0', '20.0', '')
    assert (other['variant'], other['pairs'], other['gain']) == ("'=a|<b>$", '2', '7.0')
    assert (tmp_path / 'work_dirs/ablations/my plan-tiny.png').stat().st_size > 5000

    said = []
    with FileLock(f'{runs[5].training.folder}.lock'):
        ablate(read_plan(path, splits=[2], seeds=[1]), say=said.append)
    assert 'another `msrf ablate`' in said[-1]
    assert runs[5].state == 'new'


@pytest.mark.parametrize(
    ('text', 'message'),
    [
        ('[variants', 'TOML'),
        ('', 'names no variants'),
        (f'seed = [1]\n{TWO}', "no 'seed'"),
        (f'seeds = 3\n{TWO}', 'must be a list'),
        (f'seeds = [1, 1]\n{TWO}', 'distinct'),
        (f'seeds = {list(range(2000))}\n{TWO}', 'limit'),
        (f'splits = [3]\n{TWO}', 'no split 3'),
        (f'{TWO}seeds = [1]', 'before the tables'),
        (f"{TWO}a = 'model.backbone.scales=(1, 2)'", 'KEY=VALUE'),
        (f"{TWO}a = 'model.backbone.norm_eval=False, speed.bf16=True'", 'no commas'),
        (f"{TWO}a = 'model.backbone.norm_eval=False\xa0speed.bf16=True'", 'plain spaces'),
        (f"{TWO}[tests]\na = 'model.backbone.scales=1,2'", 'would undo a variant'),
        (f"{TWO}[tests]\na = 'train_cfg.max_epochs=2'", 'a test trains nothing'),
        (f"options = 'model.backbone.frozen_stages=3'\n{TWO}", '--recipe full'),
        (f"{TWO}a = 'train_pipeline.1.clip_len=8'", 'would change nothing'),
        (f"{TWO}a = 'randomness.seed=1'", '--seeds'),
        (f"{TWO}a = 'param_scheduler.5.gamma=1'", 'does not fit'),
        (f"{TWO}a = 'model.backbone.scales=1'", "'plain' and 'a' have equal settings"),
        (f"{TWO}[tests]\na = 'test_dataloader.dataset.ann_file=no.txt'", 'data is not there'),
    ],
)
def test_a_bad_plan_is_refused_before_any_run(plan_file, tmp_path, text, message):
    with pytest.raises(SystemExit, match=message):
        main(['ablate', plan_file(text)])
    assert not (tmp_path / 'work_dirs').exists()


def test_an_option_for_all_runs_cannot_undo_a_variant(plan_file):
    with pytest.raises(SystemExit, match=r"'plain' sets model\.backbone\.scales"):
        main(['ablate', plan_file(TWO), '--cfg-options', 'model.backbone.scales=1,2'])


@pytest.mark.slow
def test_time_per_epoch_leaves_out_warming_up(figures):
    cfg = tiny_config(figures, 'unused', **{'train_dataloader.batch_size': 4})
    assert [steps_in_epoch(cfg, processes) for processes in (1, 2)] == [3, 2]
    assert seconds_per_epoch(np.array([60, 1, 1, 2, 1, 2, 1]), 2) == 3
    assert seconds_per_epoch(np.array([1, 2]), 10) == 15


@pytest.mark.slow
@pytest.mark.parametrize('data', ['ucf101', 'hmdb51'])
def test_the_shipped_plans_hold_the_papers_rows_and_share_their_trainings(tmp_path, data):
    def runs(name, model):
        plan = read_plan(name, config=f'{model}_{data}', splits=[2])
        return runs_of(plan, tmp_path, None)

    def trainings(runs):
        return {run.training.folder for run in runs}

    four, five = runs('msrfnet_table4', 'msrf'), runs('msrfnet_table5', 'msrf')
    assert trainings(four) < trainings(five)
    backbones = [run.training.cfg.model.backbone for run in five]
    assert [(b.fusion, b.scales) for b in backbones[1:]] == [
        (fusion, list(range(1, n + 1))) for fusion in ('sum', 'learned') for n in range(2, 9)
    ]
    assert f'{data}_val_split_2' in five[0].tests[''].cfg.test_dataloader.dataset.ann_file

    four, six = runs('two_stream_table4', 'two_stream'), runs('two_stream_table6', 'two_stream')
    assert trainings(six) == trainings(four[1:2])
    assert [r.tests[''].cfg.model.cls_head.weights for r in six] == [[1, 0], [0, 1], [1, 1]]
    for run, weighting in zip(four, [None, 'entropy', 'motion'], strict=True):
        for loader in (run.training.cfg.train_dataloader, run.tests[''].cfg.test_dataloader):
            sampler = Compose(loader.dataset.pipeline).transforms[1]
            assert getattr(sampler, 'weighting', None) == weighting


@pytest.mark.slow
def test_the_sampling_plan_fits_a_config_that_samples_uniformly(tmp_path):
    plan = read_plan('two_stream_table4', config='two_stream_small', splits=[1])
    pipelines = [
        r.tests[''].cfg.test_dataloader.dataset.pipeline for r in runs_of(plan, tmp_path, 1)
    ]
    samplers = [Compose(steps).transforms[1] for steps in pipelines]
    assert [getattr(step, 'weighting', None) for step in samplers] == [None, 'entropy', 'motion']


@pytest.mark.slow
@pytest.mark.parametrize('path', sorted(ROOT.glob('experiments/*.toml')), ids=lambda p: p.stem)
def test_the_experiments_plans_fit_their_configs(tmp_path, path):
    plan = read_plan(path, splits=[1], seeds=[0])
    for run in runs_of(plan, tmp_path, None):
        for test in run.tests.values():
            assert Compose(test.cfg.test_dataloader.dataset.pipeline).transforms[1].test_mode
