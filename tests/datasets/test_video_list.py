"""VideoListDataset on its own and under mmengine's runner, with stock model and steps."""

import pickle
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from mmaction.datasets import VideoDataset
from mmaction.registry import DATASETS
from mmengine.config import Config
from mmengine.runner import Runner
from torch.utils.data import DataLoader

from msrf_mmaction.apis.shipped_configs import STOCK
from msrf_mmaction.core.errors import InputError
from msrf_mmaction.datasets import VideoListDataset
from msrf_mmaction.video import VideoError
from msrf_mmaction.video.writer import write_video
from tests.support import run

GOOD = [f'{number}.mp4 {number % 2}' for number in range(7)]


@pytest.fixture(scope='module')
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp('videos')
    for name in (*range(7), 'sub/cafe\u0301 (1)'):
        write_video(folder / f'{name}.mp4', np.full((4, 32, 32, 3), 99, np.uint8), 10)
    (folder / 'empty.mp4').touch()
    (folder / 'text.mp4').write_text('not a video')
    return folder


@pytest.fixture
def dataset(videos, tmp_path):
    def describe(lines, name='list', reader='Video', **options):
        (tmp_path / f'{name}.txt').write_text('\n'.join(lines))
        return dict(
            type='VideoListDataset',
            ann_file=str(tmp_path / f'{name}.txt'),
            data_prefix=dict(video=str(videos)),
            pipeline=[
                dict(type=f'{reader}Init'),
                dict(type='SampleFrames', clip_len=1),
                dict(type=f'{reader}Decode'),
                dict(type='FormatShape', input_format='NCHW'),
                dict(type='PackActionInputs', meta_keys=('filename',)),
            ],
            **options,
        )

    return describe


@pytest.fixture
def config(dataset, tmp_path):
    def loader(lines, name, workers, **options):
        return dict(
            batch_size=2,
            num_workers=workers,
            sampler=dict(type='DefaultSampler', shuffle=name == 'train'),
            dataset=dataset(lines, name, **options),
        )

    def describe(train=GOOD, val=GOOD, workers=0, **options):
        backbone = dict(
            type='ResNet', depth=18, num_stages=1, strides=[1], dilations=[1], out_indices=[0]
        )
        head = dict(type='TSNHead', in_channels=64, num_classes=2, average_clips='prob')
        return Config(
            dict(
                custom_imports=dict(imports=['msrf_mmaction']),
                default_scope='mmaction',
                work_dir=str(tmp_path / 'work'),
                model=dict(
                    type='Recognizer2D',
                    backbone=backbone,
                    cls_head=head,
                    data_preprocessor=dict(
                        type='ActionDataPreprocessor', mean=[0] * 3, std=[99] * 3
                    ),
                ),
                train_dataloader=loader(train, 'train', workers, **options),
                # Without test_mode, as users forget it: the loop alone must decide.
                val_dataloader=loader(val, 'val', workers, **options),
                test_dataloader=loader(val, 'val', workers, test_mode=True, **options),
                train_cfg=dict(type='EpochBasedTrainLoop', max_epochs=2),
                val_cfg=dict(type='ValLoop'),
                test_cfg=dict(type='TestLoop'),
                val_evaluator=[dict(type='AccMetric'), dump(tmp_path)],
                test_evaluator=[dict(type='AccMetric'), dump(tmp_path)],
                optim_wrapper=dict(optimizer=dict(type='SGD', lr=0.001)),
                default_hooks=dict(checkpoint=None),
                env_cfg=dict(dist_cfg=dict(backend='gloo')),
                randomness=dict(seed=0),
            )
        )

    return describe


def dump(folder):
    return dict(type='DumpResults', out_file_path=str(folder / 'dump.pkl'))


def scored(folder):
    results = pickle.loads((folder / 'dump.pkl').read_bytes())
    return [Path(result['filename']).name for result in results]


def runner_of(config, tmp_path):
    config.experiment_name = tmp_path.name  # loggers are kept by name
    return Runner.from_cfg(config)


def log_of(tmp_path):
    return ''.join(path.read_text() for path in tmp_path.glob('work/*/*.log'))


@pytest.mark.parametrize(
    ('lines', 'options'),
    [
        (GOOD, {}),
        (['0.mp4'], {}),
        (['0.mp4 0 2', '1.mp4 1'], dict(multi_class=True, num_classes=3)),
    ],
)
def test_reads_a_plain_list_as_stock_does(dataset, lines, options):
    arguments = dataset(lines, serialize_data=False, **options)
    del arguments['type']
    assert VideoListDataset(**arguments).data_list == VideoDataset(**arguments).data_list


@pytest.mark.parametrize('space', [' ', '\xa0'])
def test_finds_a_name_written_on_another_system(dataset, space):
    videos = DATASETS.build(dataset([f'sub\\caf\u00e9{space}(1).mp4,1'], test_mode=True))
    assert videos[0]['data_samples'].gt_label == 1


@pytest.mark.parametrize('reader', ['Video', 'Decord'])
@pytest.mark.parametrize('bad', ['absent.mp4', 'empty.mp4', 'text.mp4'])
def test_without_a_runner_training_skips_and_testing_raises(dataset, reader, bad, videos):
    lines = [f'{bad} 0', '1.mp4 1']
    sample = DATASETS.build(dataset(lines, reader=reader))[0]['data_samples']
    assert (sample.filename, sample.gt_label) == (str(videos / '1.mp4'), 1)
    with pytest.raises(VideoError, match=bad):
        DATASETS.build(dataset(lines, reader=reader, test_mode=True))[0]


def test_a_wholly_bad_list_stops_at_once(dataset):
    videos = DATASETS.build(dataset([f'gone{number}.mp4 0' for number in range(5000)]))
    with pytest.raises(InputError, match=r'(?s)list\.txt: none of the 10\d .*gone0\.mp4'):
        videos[0]


@pytest.mark.slow
def test_a_worker_that_finds_nothing_readable_gives_no_traceback(dataset):
    videos = DATASETS.build(dataset(['text.mp4 0', 'empty.mp4 1']))
    batches = iter(DataLoader(videos, batch_size=2, num_workers=1))
    with pytest.raises(InputError, match=r'^\S*list\.txt: none of the 2 videos') as caught:
        next(batches)
    assert len(str(caught.value).splitlines()) == 3
    assert not list(batches)  # which ends the worker


@pytest.mark.slow
def test_a_workers_complaint_names_the_video_without_a_traceback(dataset):
    arguments = dataset(GOOD)
    arguments['pipeline'].insert(3, dict(type='RenderSkeleton'))
    batches = iter(DataLoader(DATASETS.build(arguments), batch_size=len(GOOD), num_workers=1))
    with pytest.raises(InputError, match=r'^Put the step.*\nThe video was .*0\.mp4$'):
        next(batches)
    assert not list(batches)


def test_a_fault_of_the_pipeline_is_not_a_bad_video(dataset):
    arguments = dataset(GOOD, reader='Decord')
    del arguments['pipeline'][1]
    with pytest.raises(KeyError, match=r'(?s)frame_inds.*3\.mp4'):
        DATASETS.build(arguments)[3]


@pytest.mark.slow
@pytest.mark.parametrize(
    ('lists', 'message'),
    [
        (dict(train=['0.mp4 1', '', '1.mp4 2']), r'train\.txt, line 3: label 2 .*count from 1'),
        (dict(val=['0.mp4 0', '1.mp4 5']), r'val\.txt, line 2: label 5 .*num_classes=6'),
        (dict(val=['0.mp4 0', '1.mp4']), r'val\.txt, line 2: 1\.mp4 has no label'),
        (dict(train=[]), r'train\.txt lists no videos'),
    ],
)
def test_bad_labels_stop_before_the_first_step(config, tmp_path, lists, message):
    wrapped = config(**lists)
    inner = wrapped.train_dataloader.dataset
    wrapped.train_dataloader.dataset = dict(type='RepeatDataset', times=2, dataset=inner)
    runner = runner_of(wrapped, tmp_path)
    with pytest.raises(InputError, match=message):
        runner.train()
    assert 'train/loss' not in runner.message_hub.log_scalars


@pytest.mark.slow
def test_an_unlabelled_list_can_be_dumped(config, tmp_path):
    unscored = config(val=['0.mp4', '1.mp4'])
    unscored.test_evaluator = dump(tmp_path)
    runner_of(unscored, tmp_path).test()
    assert scored(tmp_path) == ['0.mp4', '1.mp4']


@pytest.mark.slow
@pytest.mark.parametrize(
    'loop',
    [
        dict(type='EpochBasedTrainLoop', max_epochs=2),
        dict(type='IterBasedTrainLoop', max_iters=8, val_interval=4),
    ],
)
def test_training_outlives_bad_videos_and_names_each_once(config, tmp_path, loop):
    training = config(['text.mp4 0', *GOOD], ['0.mp4 0', 'empty.mp4 0', '1.mp4 1'], workers=2)
    training.train_cfg = loop
    runner = runner_of(training, tmp_path)
    runner.train()
    # Left to the garbage collector, the iteration-based loop's workers take seconds to end.
    vars(runner.train_loop).pop('dataloader_iterator', None)
    assert runner.iter == 8
    assert scored(tmp_path) == ['0.mp4', '1.mp4']
    log = log_of(tmp_path)
    assert log.count('text.mp4') == log.count('empty.mp4') == 1
    assert 'leave out 1 unreadable of the 3' in log
    assert log.count('skipped_videos: 1') == 2


@pytest.mark.slow
def test_too_many_bad_videos_stop_training(config, tmp_path):
    runner = runner_of(config(['text.mp4 0', 'empty.mp4 0', *GOOD]), tmp_path)
    with pytest.raises(InputError, match=r'^\S*train\.txt: 2 of 9 videos cannot be read'):
        runner.train()


@pytest.mark.slow
def test_testing_stops_at_a_bad_video_unless_told(config, tmp_path):
    lines = ['0.mp4 0', 'text.mp4 1', '1.mp4 1']
    with pytest.raises(InputError, match=r'(?s)val\.txt: 1 of 3 .*text\.mp4'):
        runner_of(config(val=lines), tmp_path).test()
    metrics = runner_of(config(val=lines, max_bad_share=0.1), tmp_path).test()
    assert metrics['skipped_videos'] == 1
    assert scored(tmp_path) == ['0.mp4', '1.mp4']


@pytest.mark.slow
def test_two_ranks_of_stock_train_share_one_count(config, tmp_path):
    # Rank 1 gets the bad validation video, and the odd length makes the sampler pad.
    lists = ['text.mp4 0', *GOOD], ['0.mp4 0', 'empty.mp4 0', *GOOD[1:4]]
    training = config(*lists, workers=1, reader='Decord')
    training.train_cfg.max_epochs = 2
    training.dump(tmp_path / 'config.py')
    script = STOCK / 'tools/train.py'
    launch = [sys.executable, '-m', 'torch.distributed.run', '--standalone', '--nproc-per-node=2']
    output = run(*launch, script, tmp_path / 'config.py', '--launcher=pytorch', cwd=tmp_path)
    assert output.count('text.mp4') == output.count('empty.mp4') == 1
    assert '1 of 8 training videos were unreadable' in output
    assert scored(tmp_path) == ['0.mp4', '1.mp4', '2.mp4', '3.mp4']


UNBALANCED = [*(f'{number}.mp4 0' for number in range(6)), '6.mp4 1']


@pytest.mark.parametrize('kind', ['VideoListDataset', 'VideoDataset'])
@pytest.mark.parametrize('options', [{}, dict(multi_class=True, num_classes=2)])
def test_class_balanced_dataset_repeats_the_rare_class(dataset, kind, options):
    inner = dataset(UNBALANCED, **options) | dict(type=kind)
    videos = DATASETS.build(dict(type='ClassBalancedDataset', oversample_thr=0.8, dataset=inner))
    assert [videos.get_cat_ids(idx) for idx in range(len(videos))] == [[0]] * 6 + [[1]] * 3


@pytest.mark.slow
def test_sample_by_class_draws_the_classes_equally_often(dataset):
    videos = DATASETS.build(dataset(UNBALANCED, sample_by_class=True) | dict(pipeline=[]))
    drawn = Counter(Path(video['filename']).stem for _ in range(400) for video in videos)
    assert drawn.total() == 2800
    assert drawn.pop('6') == pytest.approx(1400, rel=0.06)
    assert list(drawn.values()) == pytest.approx([1400 / 6] * 6, rel=0.2)


@pytest.mark.slow
def test_sample_by_class_scores_each_video_once(config, tmp_path):
    runner_of(config(UNBALANCED, UNBALANCED, sample_by_class=True), tmp_path).train()
    assert scored(tmp_path) == [f'{number}.mp4' for number in range(7)]


def test_a_copied_dataset_still_knows_a_bad_video(dataset):
    videos = DATASETS.build(dataset(['text.mp4 0'], reader='Decord', test_mode=True))
    with pytest.raises(VideoError, match=r'text\.mp4: DecordInit failed'):
        pickle.loads(pickle.dumps(videos))[0]  # as a spawned worker gets it
