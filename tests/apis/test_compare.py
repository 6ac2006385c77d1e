import csv
import os
import pickle
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from mmaction.evaluation import confusion_matrix, mean_class_accuracy, top_k_accuracy
from mmengine.runner import Runner

from msrf_mmaction.apis.compare import compare
from msrf_mmaction.cli.main import main
from msrf_mmaction.core.errors import InputError
from msrf_mmaction.core.tensor_unpickling import load_data
from tests.support import tiny_config


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def dump(path, labels, answers, *, classes=3, videos='v/{}.mp4', order=1, **fields):
    """`answers` are predicted classes, or rows of scores."""
    scores = torch.as_tensor(answers)
    scores = torch.eye(classes)[scores] if scores.dim() == 1 else scores
    records = [
        {'gt_label': torch.tensor([label]), 'pred_score': score.clone(), **fields}
        | ({'filename': videos.format(number)} if videos else {})
        for number, (label, score) in enumerate(zip(labels, scores, strict=True))
    ]
    Path(path).write_bytes(pickle.dumps(records[::order], protocol=2))
    return path


def sheet(path):
    with open(path, encoding='utf-8-sig', newline='') as file:
        return list(csv.reader(file))


@pytest.mark.slow
def test_a_real_dump_names_its_videos_and_classes(figures, tmp_path):
    cfg = tiny_config(figures, tmp_path)
    cfg.test_evaluator = [cfg.test_evaluator, dict(type='DumpResults', out_file_path='a.pkl')]
    metrics = Runner.from_cfg(cfg).test()
    records = pickle.loads(Path('a.pkl').read_bytes())
    assert records[4]['video_path'].endswith('kick/kick_test_000.mp4')
    assert records[4]['pred_score'].untyped_storage().nbytes() == 5 * 4
    comparison = compare('a.pkl', 'a.pkl')
    assert comparison.classes == cfg.videos.metainfo.classes
    assert comparison.models[0].mean[0] == pytest.approx(100 * metrics['acc/top1'])
    assert not comparison.notes


@pytest.mark.slow
def test_figures_equal_mmactions():
    labels, scores = np.arange(200) % 12, np.random.rand(200, 12).round(1)  # with ties
    (model,) = compare(dump('a.pkl', labels, scores)).models
    assert model.mean[:2] / 100 == pytest.approx(top_k_accuracy(scores, labels, (1, 5)))

    scores += np.random.rand(200, 12) / 100
    (model,) = compare(dump('a.pkl', labels, scores)).models
    assert model.mean[2] / 100 == pytest.approx(mean_class_accuracy(scores, labels))
    main(['compare', 'a.pkl', '--matrix', 'matrix.csv'])
    written = np.array([row[1:] for row in sheet('matrix.csv')[1:]], int)
    assert np.array_equal(written, confusion_matrix(scores.argmax(1), labels))


@pytest.mark.slow
def test_splits_count_equally_and_gains_are_by_class(capsys):
    old = [dump('old_1.pkl', [0, 1], [0, 0]), dump('old_2.pkl', [0, 1, 1, 1], [0, 1, 0, 0])]
    new = [dump('new_1.pkl', [0, 1], [1, 1]), dump('new_2.pkl', [0, 1, 1, 1], [0, 1, 1, 1])]
    Path('names.txt').write_text('=1+1\n$café_^$\nuntested\n', encoding='utf-8')
    main(['compare', '--splits', *old, '--splits', *new, '--label-map=names.txt', '--csv=c.csv'])
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ['new', 'mean', '75.00', '100.00', '75.00'] in rows
    assert sheet('c.csv') == [
        ['class', 'videos', 'old', 'new', 'gain'],
        ["'=1+1", '2', '100.0', '50.0', '-50.0'],
        ['$café_^$', '4', '16.667', '100.0', '83.333'],
        ['untested', '0', '', '', ''],
    ]
    assert cv2.imread('comparison.png').std() > 10


@pytest.mark.slow
def test_400_classes_are_cut_down_to_those_that_matter(capsys):
    labels = np.arange(400)
    old, new = np.where(labels == 333, 0, labels), np.where(labels == 77, 200, labels)
    main(['compare', *(dump(f'{n}.pkl', labels, a, classes=400) for n, a in enumerate([old, new]))])
    classes = capsys.readouterr().out.split('\n\n')[1].splitlines()[2:]
    assert [len(classes), classes[0].split()[1], classes[-1].split()[1]] == [20, '333', '77']
    assert max(cv2.imread('comparison.png').shape) < 2000


def test_other_videos_or_orders_never_pass_silently():
    labels = [0, 1, 2]
    named, nameless = dump('a.pkl', labels, labels), dump('n.pkl', labels, labels, videos=None)
    with pytest.raises(InputError, match=r'different videos: 3 are only in a\.pkl'):
        compare(named, dump('b.pkl', labels, labels, videos='v/{}b.mp4'))
    with pytest.raises(InputError, match='different orders'):
        compare(nameless, dump('b.pkl', labels, labels, order=-1))
    for other, note in [
        (nameless, 'n.pkl does not name its videos'),
        (dump('c.pkl', labels, labels, order=-1), 'different orders'),
        (dump('d.pkl', labels, labels, videos='repacked/{}.mkv'), "'repacked/'"),
    ]:
        comparison = compare(named, other)
        assert note in comparison.notes[0]
        assert not comparison.gains.any()
    with pytest.raises(InputError, match='not two splits'):
        compare([named, 'c.pkl'])
    with pytest.raises(InputError, match='has 4'):
        compare(named, dump('b.pkl', labels, labels, classes=4))


@pytest.mark.parametrize(
    ('record', 'message'),
    [
        ({'gt_label': torch.tensor([-1])}, 'no label'),
        ({'gt_label': torch.tensor([0, 1, 1])}, 'several labels'),
        ({'gt_label': torch.tensor([3])}, 'not among'),
        ({'pred_score': torch.full((3,), torch.nan)}, 'diverged'),
        ({'pred_score': torch.ones(2, 3)}, 'average_clips'),
    ],
)
def test_unusable_predictions_are_named(record, message):
    with pytest.raises(InputError, match=f'a.pkl: video 1 .*{message}'):
        compare(dump('a.pkl', [0], [0], **record))


def test_one_sheet_does_not_replace_the_other():
    with pytest.raises(SystemExit, match='both name'):
        main(['compare', dump('a.pkl', [0], [0]), '--csv=c.csv', '--matrix=./c.csv'])


class Call:
    def __init__(self, *call):
        self.call = call

    def __reduce__(self):
        return self.call


def test_no_code_runs_even_from_inside_a_tensor():
    code = Call(os.mkdir, ('ran',))
    for content in (code, Call(torch.storage._load_from_bytes, (pickle.dumps(code),))):
        with pytest.raises(InputError, match='could run code'):
            compare(dump('a.pkl', [0], [0], extra=content))
    assert not Path('ran').exists()


@pytest.mark.parametrize('dtype', [torch.float32, torch.float16, torch.bfloat16, torch.int64])
def test_views_of_a_batch_are_read_as_stock_dumps_store_them(dtype):
    view = (torch.rand(4, 6) * 50).to(dtype)[2, 1::2]
    Path('a.pkl').write_bytes(pickle.dumps(view, protocol=2))
    with open('a.pkl', 'rb') as file:
        assert load_data(file).tolist() == view.tolist()
