"""What `msrf train` and `msrf test` print and leave behind."""

import io
import pickle
import re
import shutil
import sys
from contextlib import chdir, redirect_stdout
from pathlib import Path

import pytest
import torch
from mmengine.config import Config

from msrf_mmaction.apis.shipped_configs import find_config
from msrf_mmaction.cli.main import main
from tests.support import tiny_config

pytestmark = pytest.mark.slow


class Terminal(io.StringIO):
    def isatty(self):
        return True


def msrf(*words):
    with redirect_stdout(io.StringIO()) as output:
        main([*map(str, words), '--workers=0'])
    return output.getvalue()


def classes_in(figures):
    labels = dict(line.split()[::-1] for line in (figures / 'train.txt').read_text().splitlines())
    return [Path(labels[label]).parent.name for label in sorted(labels)]


@pytest.fixture(scope='module')
def trained(figures, tmp_path_factory):
    """The folder of a run of two epochs, and its output."""
    folder = tmp_path_factory.mktemp('output')
    options = {
        f'{s}_dataloader.dataset.metainfo.classes': classes_in(figures) for s in ('train', 'test')
    }
    cfg = tiny_config(
        figures, 'my run', **options, **{'default_hooks.checkpoint.save_best': 'auto'}
    )
    cfg.dump(folder / 'talking_config.py')
    with chdir(folder):
        return folder, msrf('train', 'talking_config.py', '--epochs=2', '--batch-size=5')


@pytest.fixture
def model(trained):
    return next(trained[0].glob('my run/best_*.pth'))


def test_training_prints_its_epochs_the_best_models_score_and_what_to_do_next(trained, model):
    folder, output = trained
    epoch = model.stem[-1]
    accuracy = re.search(rf'Epoch {epoch}/2  loss \d\.\d+  validation accuracy (\S+)\n', output)[1]
    assert output.startswith('Training on 10 clips for 2 epochs.\nEpoch 1/2 ')
    assert (
        f'Validation at epoch {epoch}, on 5 clips:\n  Accuracy {accuracy} (95% interval ' in output
    )
    assert output.endswith(
        f"Next: msrf predict 'my run/{model.name}' VIDEO\nThe model to use is my run/{model.name}\n"
    )
    assert len(output.splitlines()) == 10
    log = (folder / re.search('Full log: (.*)', output)[1]).read_text()
    assert 'Config:' in log
    assert re.search(r'Epoch\(train\) +\[2\]\[2/2\]', log)
    assert 'The model to use is' in log.splitlines()[-1]
    report = (folder / 'my run/report.html').read_text()
    assert f'<b>{accuracy}</b>' in report
    assert report.count('<circle') == 4


def test_a_model_is_tested_without_a_config_and_runs_no_code(trained, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    content = torch.load(model)
    content['meta']['cfg'] += (
        "\ncustom_imports = dict(imports=['absent'])\nextra = open('ran', 'w')"
        "\ncustom_hooks = [dict(type='os.mkdir', path='ran')]"
        "\ntest_evaluator = dict(type='os.mkdir', path='ran')"
    )
    torch.save(content, 'model.pth')
    output = msrf('test', '--dump=alone.pkl', 'model.pth')
    assert re.search(r'  Accuracy .*', trained[1])[0] in output
    assert 'Report: work_dirs/model/report.html' in output
    assert not Path('ran').exists()
    stock = msrf('test', trained[0] / 'talking_config.py', model, '--dump=both.pkl', '--verbose')
    assert 'Epoch(test) [' in stock
    assert 'Report:' not in stock
    dumps = (pickle.loads(Path(name).read_bytes()) for name in ('alone.pkl', 'both.pkl'))
    torch.testing.assert_close(*([record['pred_score'] for record in dump] for dump in dumps))


def test_a_model_is_tested_on_other_videos(trained, model, figures, tmp_path):
    shutil.copytree(figures / 'videos/kick', tmp_path / 'Kick')
    output = msrf('test', model, tmp_path, '--dump', tmp_path / 'dump.pkl')
    assert 'Warning: The model was trained on 2 of the 3 videos' in output
    labels = {
        int(record['gt_label']) for record in pickle.loads((tmp_path / 'dump.pkl').read_bytes())
    }
    assert labels == {classes_in(figures).index('kick')}
    assert 'trained on 2 of these' in (model.parent / 'test_report.html').read_text()
    assert 'Validation' in (model.parent / 'report.html').read_text()
    assert 'Test, on 5 clips' in msrf('test', model, trained[0])  # a folder with a config
    (tmp_path / 'Kick').rename(tmp_path / 'dance')
    with pytest.raises(SystemExit, match=r'dance/.* is not in a folder named after'):
        msrf('test', model, tmp_path)


def test_a_published_model_is_tested_by_its_name(model, figures, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    main(['publish', str(model), '--name=mine'])
    assert 'Test, on 3 clips' in msrf('test', 'mine', figures / 'videos/kick')


def test_a_resumed_run_keeps_its_curves(trained, tmp_path):
    shutil.copytree(trained[0], tmp_path / 'copy')
    with chdir(tmp_path / 'copy'):
        options = (
            '--batch-size=5',
            '--cfg-options',
            'train_cfg.max_epochs=3',
            'param_scheduler.0.milestones=[2]',
        )
        output = msrf('train', 'talking_config.py', '--resume', *options)
    assert re.findall(r'Epoch (\d)', output) == ['3']
    assert (tmp_path / 'copy/my run/report.html').read_text().count('<circle') == 6


def test_a_terminal_gets_a_bar_and_a_failed_report_loses_no_model(trained, tmp_path, monkeypatch):
    (tmp_path / 'report.html').mkdir()
    monkeypatch.setattr(sys, 'stderr', Terminal())
    options = '--no-validate', '--cfg-options', 'val_dataloader.batch_size=1'
    output = msrf('train', trained[0] / 'talking_config.py', '--work-dir', tmp_path, *options)
    assert re.search(r'Training +\d+%.* left', sys.stderr.getvalue())
    assert 'Warning: The report could not be written' in output
    assert output.endswith(f'The model to use is {tmp_path}/epoch_1.pth\n')
    assert (tmp_path / 'epoch_1.pth').exists()


def test_the_small_recipe_reports_its_cross_validation(figures, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cfg = Config.fromfile(find_config('dinov2_small'))
    cfg.model.backbone.encoder.update(name='test_vit', pretrained=None)
    cfg.model.cls_head.num_classes = 5
    for stage, part in (('train', 'train'), ('val', 'test'), ('test', 'train')):
        dataset = cfg[f'{stage}_dataloader'].dataset
        dataset.update(ann_file=f'{figures}/{part}.txt', data_prefix={'video': f'{figures}/videos'})
    cfg.dump('small.py')
    output = msrf('train', 'small.py', '--work-dir=run', '--epochs=3')
    assert 'has no epochs, so --epochs is ignored' in output
    assert 'Validation, on 5 clips:' in output
    records = pickle.loads(Path('run/cross_validation.pkl').read_bytes())
    right = sum(int(record['pred_score'].argmax() == record['gt_label']) for record in records)
    assert f'Cross-validation, on 10 clips:\n  Accuracy {right / 10:.1%} ' in output
    assert f'Mistakes: {10 - right}<' in Path('run/report.html').read_text()
    assert f'Accuracy {right / 10:.1%} ' in msrf('test', 'run/best_epoch_1.pth')


def test_a_config_without_a_model_gives_a_message():
    with pytest.raises(SystemExit, match='Name a model'):
        main(['test', 'msrf_demo'])


@pytest.mark.parametrize(
    ('words', 'message'),
    [
        ('train model.pth', 'model.pth is not a config'),
        ('train events.csv', 'events.csv is not a config'),
        ('test model.onnx videos', 'model.onnx is an exported model'),
        ('test model.pth events.csv', 'events.csv is a file.* --truth TABLE'),
        ('test model.pth spans.py', 'has spans, but model.pth learnt from clips'),
    ],
)
def test_a_file_of_the_wrong_kind_gives_a_message(words, message, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(model, 'model.pth')
    shutil.copy(model, 'model.onnx')
    Path('events.csv').write_text('video,label,start,end\n')
    Path('spans.py').write_text("test_dataloader = dict(dataset=dict(type='RecordingDataset'))")
    with pytest.raises(SystemExit, match=message):
        main(words.split())


def test_a_missing_package_gives_a_message(trained, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, 'torch.utils.tensorboard', None)
    cfg = Config.fromfile(trained[0] / 'talking_config.py')
    cfg.visualizer = {'type': 'Visualizer', 'vis_backends': [{'type': 'TensorboardVisBackend'}]}
    cfg.dump(tmp_path / 'board.py')
    with pytest.raises(SystemExit, match=r'not installed: .*tensorboard'):
        msrf('train', tmp_path / 'board.py', '--work-dir', tmp_path)
