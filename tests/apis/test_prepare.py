import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from mmaction.datasets import VideoDataset
from mmaction.registry import DATASETS
from mmengine.config import Config
from mmengine.fileio import load

from msrf_mmaction.annotations.holdout import hold_out
from msrf_mmaction.annotations.lists import read_list
from msrf_mmaction.annotations.reading import read_catalog
from msrf_mmaction.apis.prepare import prepare
from msrf_mmaction.cli.main import main
from msrf_mmaction.core.errors import InputError
from msrf_mmaction.video import VideoReader
from msrf_mmaction.video.writer import write_video

pytestmark = pytest.mark.slow  # `prepare` starts worker processes


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def film(*names, frames=3, root='in'):
    """Write videos whose frames brighten in turn, each with bytes of its own."""
    for name in names:
        noise = np.random.default_rng(list(name.encode())).integers(0, 20, (32, 48, 3))
        write_video(Path(root, name), [np.uint8(noise + 40 * (i % 6)) for i in range(frames)], 10)


def save(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
    return name


def two_classes(count=2, root='in'):
    film(*(f'{label}/{i}.mp4' for label in ('run', 'sit') for i in range(count)), root=root)


def listed(data, subset):
    entries = read_list(data.subsets[subset].list_file)
    return {entry.video: data.classes[entry.labels[0]] for entry in entries}


def snapshot(folder):
    files = (path for path in Path(folder).rglob('*') if path.is_file())
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in files}


def test_class_folders_become_a_config_that_loads_from_anywhere(capsys, monkeypatch, tmp_path):
    odd, root = "it's {{fileDirname}} {{$HOME:x}} {{{é", 'my {{ fileBasename }} clips'
    film(
        *(f'{label}/take {i}.mp4' for label in (odd, 'sit') for i in range(5)),
        'loose.mp4',
        root=root,
    )
    save(f'{root}/sit/broken.mp4', 'not a video')
    main(['prepare', root, '--out', 'out', '--val-share', '0.2'])
    printed = capsys.readouterr().out
    for expected in ('train: 8 videos', 'val: 2 videos', '1 unreadable', 'broken.mp4', 'loose.mp4'):
        assert expected in printed
    assert Path('out/label_map.txt').read_text() == f'{odd}\nsit\n'

    monkeypatch.chdir('/')
    config = Config.fromfile(tmp_path / 'out/out_config.py')
    assert 'site-packages' not in config.text
    assert config.model.cls_head.num_classes == 2
    assert config.model.backbone.encoder.name == 'vit_small_patch14_dinov2.lvd142m'
    assert 'official_splits' not in config
    for subset, count in (('train', 8), ('val', 2), ('test', 2)):
        dataset = DATASETS.build(config[f'{subset}_dataloader'].dataset)
        assert (len(dataset), dataset.metainfo['classes']) == (count, (odd, 'sit'))
        assert dataset[count - 1]['data_samples'].gt_label == 1


def test_copies_stay_on_one_side_and_a_test_share_is_apart():
    two_classes(5)
    for path in list(Path('in').glob('*/*.mp4')):
        shutil.copy(path, path.with_stem(f'{path.stem} copy'))
    data = prepare('in', test_share=0.2)
    sides = [
        {name.replace(' copy', '') for name in listed(data, subset)} for subset in data.subsets
    ]
    assert [len(side) for side in sides] == [6, 2, 2]
    assert len(set().union(*sides)) == 10
    assert 'test_list' in Config.fromfile(data.config).test_dataloader.dataset.ann_file
    prepare('in')
    assert not data.subsets['test'].list_file.exists()


def test_a_split_of_the_users_is_kept_without_its_leaks():
    film('train/run/1.mp4', 'train/run/2.mp4', 'train/Sit/1.mp4', 'Test/sit/2.mp4')
    shutil.copy('in/Test/sit/2.mp4', 'in/train/Sit/leak.mp4')
    data = prepare('in')
    assert listed(data, 'test') == {'Test/sit/2.mp4': 'Sit'}
    assert (data.subsets['train'].videos, data.subsets['val'].videos) == (2, 1)
    assert data.left_out == (('held out, so not trained on', 'train/Sit/leak.mp4'),)


def test_copies_in_different_classes_are_left_out():
    two_classes(3)
    shutil.copy('in/run/0.mp4', 'in/sit/misfiled.mp4')
    data = prepare('in')
    cause = 'copies in different classes'
    assert data.left_out == ((cause, 'run/0.mp4'), (cause, 'sit/misfiled.mp4'))
    assert sum(subset.videos for subset in data.subsets.values()) == 5


def test_a_class_added_to_the_label_map_keeps_the_others_numbers():
    two_classes()
    label_map = prepare('in').label_map
    film('lie/0.mp4')
    label_map.write_bytes(edited := b'run\r\nsit\r\nlie')
    assert prepare('in', label_map='data/in/label_map.txt').classes == ('run', 'sit', 'lie')
    with pytest.raises(InputError, match=r'label_map\.txt is yours'):
        prepare('in')
    assert label_map.read_bytes() == edited


def test_another_dataset_of_the_same_name_needs_its_own_folder():
    two_classes(root='a/videos')
    two_classes(3, root='b/videos')
    prepare('a/videos')
    with pytest.raises(InputError, match=r'prepared from .*a/videos\. Give --out'):
        prepare('b/videos')
    prepare('b/videos', out='data/videos')
    os.rename('b', 'moved')
    assert prepare('moved/videos').subsets['train'].videos == 4


@pytest.mark.parametrize(
    ('label', 'options', 'mirrored', 'recipe'),
    [
        ('SwipeLeft', [], False, 'full'),
        ('turn_counter-clockwise', [], False, 'full'),
        ('TURN RIGHT', ['--flip'], True, 'full'),
        ('upright row', [], True, 'full'),
        ('links', ['--no-flip'], False, 'full'),
    ],
)
def test_classes_with_a_direction_are_never_mirrored(label, options, mirrored, recipe, capsys):
    film(*(f'{name}/{i}.mp4' for name in (label, 'sit') for i in range(2)))
    main(['prepare', 'in', '--recipe', recipe, '--workers=1', *options])
    assert ('not mirrored' not in capsys.readouterr().out) == mirrored
    config = Config.fromfile('data/in/in_config.py')
    assert ('Flip' in config.text or 'TenCrop' in config.text) == mirrored
    assert DATASETS.build(config.test_dataloader.dataset)[0]['inputs'].dim() == 5


def test_a_table_as_a_spreadsheet_saves_it():
    two_classes(3)
    table = save(
        'labels.csv',
        'Our clips\n\nPerson;Class;File name\nann;Run;RUN\\0.MP4\nann;sit;sit/0\n;;\n'
        'bo;Run;run/1.mp4\nBo;sit ;sit/1.mp4\nbo;run;run/1.mp4\ncy;lie;lie/1.mp4\n',
    )
    data = prepare('in', table, val_share=0.5)
    assert data.classes == ('Run', 'sit')
    assert sorted(sorted(listed(data, subset).items()) for subset in data.subsets) == [
        [(f'run/{i}.mp4', 'Run'), (f'sit/{i}.mp4', 'sit')] for i in range(2)
    ]
    assert sorted(data.report.read_text().splitlines()) == [
        'listed twice: run/1.mp4',
        'missing: lie/1.mp4',
        'unlabelled: run/2.mp4',
        'unlabelled: sit/2.mp4',
    ]


def test_two_lists_with_numbers_and_a_label_map():
    two_classes()
    lists = [
        save(f'{s}.txt', f'run/{i}.mp4 3\nsit/{i}.mp4 1') for i, s in enumerate(['train', 'val'])
    ]
    data = prepare('in', lists, label_map=save('map.txt', '1 sit\n2 lie\n3 run'))
    assert data.subsets['val'].list_file.read_text() == 'run/1.mp4 2\nsit/1.mp4 0\n'
    assert data.untrained_classes == ('lie',)


@pytest.mark.parametrize(
    ('table', 'message'),
    [
        ('0.mp4,run', r'line 1: 0\.mp4 could be run/0\.mp4 or sit/0\.mp4'),
        ('run/0.mp4,run\nsit/0.mp4,', 'line 2: .*no label'),
        ('run/0.mp4,run,7', 'line 1: .*header'),
        ('run/0.mp4 run train\nsit/0.mp4 sit test', 'line 1: .*header'),
        ('video,what,who\nrun/0.mp4,run,ann', '--label-column'),
        ('video,label,split\nrun/0.mp4,run,later', "line 2: .*'later'"),
    ],
)
def test_unclear_tables_are_refused(table, message):
    two_classes(1)
    with pytest.raises(InputError, match=rf'labels\.csv.*{message}'):
        prepare('in', save('labels.csv', table))


@pytest.mark.parametrize(
    ('arguments', 'message'),
    [
        (['nowhere'], 'nowhere is not a folder'),
        (['in/run'], 'no usable labelled video'),
        (['.'], "only one class, 'in'"),
        (['in'], 'No video can be set aside'),
        (['in', 'absent.csv'], 'absent.csv cannot be read'),
        (['in', '--val-share', '20'], 'fractions'),
    ],
)
def test_the_command_ends_with_a_message(arguments, message):
    two_classes(1)
    with pytest.raises(SystemExit, match=message):
        main(['prepare', *arguments])
    assert not Path('data').exists()


def test_only_untouched_files_of_ours_are_replaced():
    two_classes()
    data = prepare('in')
    data.config.write_text(data.config.read_text() + 'lr = 1\n')
    before = snapshot('data')
    with pytest.raises(InputError, match=r'in_config\.py is yours'):
        prepare('in', seed=1)
    assert snapshot('data') == before


def test_kinetics_in_its_usual_namings():
    a, b, c, d, e = (letter * 11 for letter in 'abcde')
    film(
        f'videos_train/air_drumming/{a}_000001_000011.mp4',
        f'videos_train/{b}.mkv',
        f'videos_val/{c}_0_10.mp4',
    )
    film(f'videos_train/{d}.mp4', frames=80)
    head = 'label,youtube_id,time_start,time_end\n'
    save('csv/k_train.csv', f'{head}air drumming,{a},1,11\nzumba,{b},5.0,15.0\nzumba,{d},0,1\n')
    save('csv/k_validate.csv', f'{head}zumba,{c},0,10\nbowling,{e},0,10\n')
    with pytest.raises(InputError, match='3 classes, not 400'):
        prepare('in', 'csv')
    data = prepare(
        'in', 'csv', label_map=save('map.txt', 'abseiling\nair drumming\nbowling\nzumba')
    )
    assert [cause for cause, _ in data.left_out] == ['missing', 'untrimmed']
    stock = VideoDataset(str(data.subsets['train'].list_file), [], dict(video='in/videos_train'))
    assert [(os.path.exists(item['filename']), item['label']) for item in stock] == [
        (True, 1),
        (True, 3),
    ]
    assert prepare('in', 'csv', renumber=True).classes == ('air drumming', 'zumba')


def test_repacking_resumes_and_leaves_the_originals():
    two_classes()
    film('run/0.avi', frames=5)
    originals = snapshot('in')
    options = dict(out='in', repack=True, short_side=16, val_share=0.2)  # copies are no class
    data = prepare('in', **options)
    assert originals.items() <= snapshot('in').items()
    config = Config.fromfile(data.config)
    datasets = [DATASETS.build(config[f'{s}_dataloader'].dataset) for s in ('train', 'val')]
    files = [
        dataset.get_data_info(i)['filename'] for dataset in datasets for i in range(len(dataset))
    ]
    assert len(set(files)) == 5
    for file in files:
        reader = VideoReader(file)
        frames = np.stack(reader.read(list(range(len(reader)))))
        assert frames.shape[1:] == (16, 24, 3)
        assert frames.mean((1, 2, 3)) == pytest.approx(10 + 40 * np.arange(len(frames)), abs=6)

    copies = Path('in/repacked_16/videos')
    before = snapshot(copies)
    (copies / 'sit/0.mp4').write_bytes(b'damaged')
    (copies / 'sit/.partial-1.mp4').touch()
    film('sit/1.mp4', frames=4)
    assert prepare('in', **options).classes == ('run', 'sit')
    after = snapshot(copies)
    assert after.keys() == before.keys()
    assert {
        path.relative_to(copies).as_posix() for path in after if after[path] != before[path]
    } == {'sit/0.mp4', 'sit/1.mp4'}


def test_copies_never_go_among_the_users_files():
    two_classes(root='out/repacked_256/videos')
    with pytest.raises(InputError, match='where the copies would go'):
        prepare('out/repacked_256/videos', out='out', repack=True)
    two_classes()
    with pytest.raises(InputError, match='did not make'):
        prepare('in', out='out', repack=True)


def test_ucf101_keeps_its_official_counts_and_numbers(real_data):
    folder = real_data / 'ucf101'
    data = prepare(folder / 'videos', folder / 'ucfTrainTestlist')
    counts = [subset.annotated for subset in data.subsets.values()]
    assert counts == [9537, 3783, 9586, 3734, 9624, 3696]
    assert [data.subsets[f'{s}_split_1'].videos for s in ('train', 'val')] == [180, 69]
    assert len(data.left_out) == 13320 - 249
    assert Path('data/ucf101/ucf101_val_split_1_videos.txt').read_text().split()[1] == '14'
    config = Config.fromfile(data.config)
    assert (config.model.cls_head.num_classes, config.official_splits) == (101, (1, 2, 3))


def test_hmdb51_keeps_its_official_counts(real_data):
    data = prepare(real_data / 'hmdb51/videos', real_data / 'hmdb51')
    assert [subset.annotated for subset in data.subsets.values()] == [3570, 1530] * 3
    assert (len(data.classes), data.classes.index('climb')) == (51, 5)


def test_kinetics_keeps_its_official_counts_and_numbers(real_data):
    folder = real_data / 'kinetics400'
    data = prepare(folder / 'videos', folder)
    assert (data.subsets['val'].annotated, data.subsets['val'].videos) == (19906, 2)
    assert data.subsets['val'].list_file.name == 'kinetics400_val_list_videos.txt'
    assert list(data.classes) == (folder / 'label_map.txt').read_text().splitlines()


def test_ucf101_as_plain_folders_is_split_by_recording(real_data):
    lines = (real_data / 'ucf101/ucfTrainTestlist/testlist01.txt').read_text().split()
    sides = hold_out(read_catalog(lines, [], {}).subsets['train'], 0.2, 0, {})
    kept, held = ({clip.name.rpartition('_c')[0] for clip in side} for side in sides)
    assert not kept & held
    assert len({clip.label for clip in sides[1]}) == 101
    assert len(sides[1]) == pytest.approx(0.2 * len(lines), rel=0.15)


def test_ready_configs_train_and_test():
    two_classes()
    small = ['model.backbone.base_channels=4', 'model.cls_head.in_channels=128']
    small += ['model.backbone.type=ResNet3dSlowOnly', 'model.backbone.pretrained=None']

    def run(command, data, *more):
        config = Config.fromfile(data.config)
        del config.model.backbone.scales, config.model.backbone.fusion  # spares compiling kernels
        config.train_cfg.max_epochs = 1
        for loader in filter(None, (config[f'{s}_dataloader'] for s in ('train', 'val', 'test'))):
            loader.num_workers = 0
        config.dump(f'{command}.py')
        main([command, f'{command}.py', *more, '--cfg-options', *small])

    run('train', prepare('in', recipe='full'))
    checkpoint = 'work_dirs/train/epoch_1.pth'
    assert torch.load(checkpoint)['meta']['dataset_meta']['classes'] == ('run', 'sit')

    only_test = save('test.csv', 'video,label,split\nrun/0.mp4,run,test\nsit/0.mp4,sit,test')
    run(
        'test',
        prepare('in', only_test, out='scored', recipe='full'),
        checkpoint,
        '--dump',
        'dump.pkl',
    )
    assert [int(result['gt_label']) for result in load('dump.pkl')] == [0, 1]


def test_every_file_is_used_or_accounted_for():
    two_classes(1)
    film('run/a.h264', 'run/b.mp4', 'sit/c.mkv', 'sit/d.mp4')
    for old, new in (('a.h264', 'a.264'), ('b.mp4', 'b.cam'), ('c.mkv', 'c'), ('d.mp4', 'd.LRV')):
        [path] = Path('in').glob(f'*/{old}')
        path.rename(path.with_name(new))
    for name in ('run/._0.mp4', 'run/notes.rtf', 'run/0.jpg', 'run/1.jpg', '.old/2.mp4'):
        save(f'in/{name}', 'text')
    for name in ('1.png', '2.png'):
        save(f'in/sit/thumbs/{name}', 'text')
    Path('in/sit/still.jfif').write_bytes(cv2.imencode('.jpg', np.zeros((32, 32, 3), 'u1'))[1])
    data = prepare('in', workers=1)
    used = listed(data, 'train') | listed(data, 'val')
    assert sorted(used) == ['run/0.mp4', 'run/a.264', 'run/b.cam', 'sit/0.mp4', 'sit/c']
    assert data.report.read_text().splitlines() == [
        'hidden or system file: .old/',
        'hidden or system file: run/._0.mp4',
        'not a video: run/0.jpg',
        'not a video: run/1.jpg',
        'not a video: run/notes.rtf',
        'not a video: sit/still.jfif',
        'preview, backup or unfinished download: sit/d.LRV',
        'thumbnails: sit/thumbs/',
    ]


def test_people_stay_on_one_side_and_each_class_is_counted(capsys):
    counts = {'fall': 1, 'walk': 3}
    people = ('ann', 'bob', 'cy')
    film(*(f'{who}/{c}/{i}.mp4' for who in people for c in counts for i in range(counts[c])))
    with pytest.raises(SystemExit, match='--folders group/class'):
        main(['prepare', 'in'])
    main(['prepare', 'in', '--folders', 'group/class', '--val-share=0.2', '--workers=1'])
    printed = ' '.join(capsys.readouterr().out.split())
    assert 'train val class 2 1 fall 6 3 walk' in printed
    assert 'imbalanced: walk has 6 training videos and fall has 2' in printed
    assert 'groups ann, bob, cy' in printed
    held = read_list('data/in/in_val_list_videos.txt')
    assert len({entry.video.split('/')[0] for entry in held}) == 1


@pytest.mark.parametrize('has_history', [True, False])
def test_preparing_again_never_scores_a_video_that_was_trained_on(has_history):
    def contents(data, subset):
        return {Path('in', video).read_bytes() for video in listed(data, subset)}

    two_classes(10)
    data = prepare('in', workers=1)
    trained, names = contents(data, 'train'), sorted(listed(data, 'train'))
    if not has_history:  # as earlier versions left the folder
        os.remove('data/in/.msrf-trained')
    os.rename(f'in/{names[0]}', 'in/sit/relabelled.mp4')
    os.rename(f'in/{names[1]}', 'away.mp4')
    for seed in range(1, 4):
        film(f'run/new{seed}.mp4')
        if seed == 3:
            os.rename('away.mp4', f'in/{names[1]}')
        data = prepare('in', seed=seed, val_share=0.9, workers=1)
        assert not contents(data, 'val') & trained
        assert data.subsets['val'].videos == 4 + seed
        assert '--new-split' in data.notes[0]
    data = prepare('in', val_share=0.5, new_split=True, workers=1)
    assert contents(data, 'val') & trained
    assert not data.notes


def test_preparing_again_explains_what_the_earlier_split_prevents():
    two_classes(3)
    held = listed(prepare('in', workers=1), 'val')
    again = prepare('in', workers=1)
    assert (listed(again, 'val'), again.notes) == (held, ())
    with pytest.raises(InputError, match=r'earlier run.*--new-split'):
        prepare('in', val_share=0.2, test_share=0.3, workers=1)
    rows = [f'{video},{label},val' for video, label in listed(again, 'train').items()]
    table = save('in/labels.csv', '\n'.join(['video,label,split', *rows]))
    data = prepare('in', table, workers=1)
    assert 'Your val subset has videos that an earlier run listed for training (4,' in data.notes[0]
    assert 'labels.csv' not in data.report.read_text()
