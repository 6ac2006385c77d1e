"""From `msrf prepare` to a prediction: the small recipe, several labels, frames and spans."""

import json
import os
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from mmaction.registry import DATASETS, MODELS
from mmengine.config import Config
from mmengine.fileio import load

from msrf_mmaction.annotations.catalog import Catalog, Clip
from msrf_mmaction.annotations.lists import read_list
from msrf_mmaction.apis.predict import predict
from msrf_mmaction.apis.prepare import prepare, probes
from msrf_mmaction.apis.prepare.config import default_recipe
from msrf_mmaction.apis.trained import load_trained
from msrf_mmaction.cli.main import main
from msrf_mmaction.core.errors import InputError
from msrf_mmaction.video.writer import write_video

pytestmark = pytest.mark.slow  # `prepare` starts worker processes
COLOURS = {'red': (200, 0, 0), 'green': (0, 200, 0), 'blue': (0, 0, 200)}
TINY = dict(type='ResNet3dSlowOnly', depth=18, base_channels=4, pretrained=None)


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def frames_of(name, count=4, shape=(32, 48)):
    """Noisy frames of the colours that the name mentions."""
    colour = sum(np.array(rgb) * (word in name) for word, rgb in COLOURS.items())
    noise = np.random.default_rng(list(name.encode())).integers(0, 40, (count, *shape, 3))
    return list(np.uint8(noise + colour))


def film(*names, **options):
    for name in names:
        write_video(Path('in', name), frames_of(name, **options), 10)


def two_classes(count=3, **options):
    film(*(f'{label}/{n}.mp4' for label in ('green', 'red') for n in range(count)), **options)


def saved(name, text):
    Path(name).write_text(text)
    return name


def trained_with(data, **options):
    """Train the prepared config with a tiny network, and return the model to use."""
    config = Config.fromfile(data.config)
    if data.recipe == 'full':
        config.model.backbone, config.model.cls_head.in_channels = TINY, 32
        config.train_cfg.max_epochs = 1
    elif config.model.backbone.encoder.type == 'TimmEncoder':
        config.model.backbone.encoder.update(name='test_vit', pretrained=None)
    for loader in filter(None, (config[f'{s}_dataloader'] for s in ('train', 'val', 'test'))):
        loader.num_workers = 0
        for step in loader.dataset.pipeline:
            small = {'snippets': 2, 'crop_size': 32, 'size': 32, 'scale': (-1, 32)}
            keys = small if data.recipe == 'full' else ['snippets']
            step.update({key: small[key] for key in keys if key in step})
    config.merge_from_dict(options)
    config.dump('tiny.py')
    main(['train', 'tiny.py', '--work-dir', 'run'])
    [best] = Path('run').glob('best_*.pth')
    return best


def test_the_default_trains_on_every_clip_with_its_group(capsys):
    film(*(f'{label}/take{n // 2}/{n}.mp4' for label in ('green', 'red') for n in range(4)))
    main(['prepare', 'in', '--out', 'out', '--workers=1'])
    printed = capsys.readouterr().out
    assert 'train: 8 videos' in printed
    assert 'val:' not in printed
    [path] = Path('out').glob('*_config.py')
    config = Config.fromfile(path)
    assert config.val_dataloader is None
    assert config.test_dataloader.dataset.ann_file == config.train_dataloader.dataset.ann_file
    assert config.model.backbone.encoder.size == (224, 168)
    rows = read_list(config.train_dataloader.dataset.ann_file)
    assert len({(row.video.split('/')[1], row.group) for row in rows}) == 2
    assert len({row.group for row in rows}) == 2
    recorded = json.loads(Path('out/.msrf-trained').read_text())
    assert [video for video, *_ in recorded] == [row.video for row in rows]

    os.rename('out', 'renamed')
    prepare('in', out='renamed', workers=1)
    assert [path.name for path in Path('renamed').glob('*_config.py')] == ['renamed_config.py']


def test_preparing_again_opens_only_new_videos_and_is_never_refused(monkeypatch):
    two_classes()
    held = read_list(prepare('in', workers=1).subsets['val'].list_file)
    opened, real = [], probes.map_in_parallel
    monkeypatch.setattr(
        probes, 'map_in_parallel', lambda *args, **kw: opened.extend(args[1]) or real(*args, **kw)
    )
    film('blue/0.mp4')
    os.rename(f'in/{held[0].video}', 'in/blue/relabelled.mp4')
    os.remove(f'in/{held[1].video}')
    data = prepare('in', workers=1)
    assert [Path(path).name for path in opened] == ['0.mp4', 'relabelled.mp4']
    assert (data.used_subsets['train'].videos, data.notes) == (6, ())
    Path('in/blue/0.mp4').write_bytes(b'damaged')
    assert [cause for cause, _ in prepare('in', workers=1).left_out] == ['unreadable']


def test_clips_that_the_user_holds_out_are_not_trained_on():
    two_classes()
    prepare('in', workers=1)
    data = prepare('in', val_share=0.3, workers=1)
    config = Config.fromfile(data.config)
    train, val = (read_list(config[f'{s}_dataloader'].dataset.ann_file) for s in ('train', 'val'))
    assert (len(train), len(val), len({row.video for row in train + val})) == (4, 2, 6)
    assert 'small recipe trained on 2 of the videos' in data.notes[0]


def test_upright_folders_of_frames_train_and_predict():
    for name in (f'{label}/clip {n}' for label in ('green', 'red') for n in range(3)):
        os.makedirs(f'in/{name}')
        for number, frame in enumerate(frames_of(name, shape=(48, 32)), 8):
            cv2.imwrite(f'in/{name}/{number}.png', frame[..., ::-1])
    data = prepare('in', workers=1)
    config = Config.fromfile(data.config)
    assert config.model.backbone.encoder.size == (168, 224)
    assert DATASETS.build(config.test_dataloader.dataset)[0]['inputs'].shape[-2:] == (224, 168)
    trained = load_trained(trained_with(data))
    results = list(predict(trained, ['in/green', 'in/red/clip 1']))
    assert [result.top[0].label for result in results] == ['green'] * 3 + ['red']
    assert results[-1].video == 'in/red/clip 1'

    rows = [f'{label}/clip {n}' for label in ('green', 'red') for n in range(2)]
    raw = saved('raw.txt', ''.join(f'"{row}" 4 {int("red" in row)}\n' for row in rows))
    repacked = prepare('in', raw, out='full', recipe='full', repack=True, workers=1)
    assert repacked.classes == ('0', '1')
    assert DATASETS.build(Config.fromfile(repacked.config).val_dataloader.dataset)[0]


@pytest.mark.parametrize('recipe', ['small', 'full'])
def test_several_labels_train_and_predict(recipe):
    cells = {f'{cell} {n}.mp4': cell for cell in ('red', 'green', 'red+green') for n in range(4)}
    film(*cells)
    rows = ''.join(f'{name},{cell.replace("+", "|")}\n' for name, cell in cells.items())
    data = prepare('in', saved('labels.csv', f'video,label\n{rows}'), recipe=recipe, workers=1)
    assert data.classes == ('green', 'red')
    [result] = predict(load_trained(trained_with(data)), 'in/red+green 0.mp4')
    if recipe == 'small':
        assert result.scores.min() > 0.5
        assert len(load('run/cross_validation.pkl')) == 12
    assert result.scores.sum() != pytest.approx(1)


@pytest.mark.parametrize(
    ('official', 'videos', 'recipe'),
    [('hmdb51', 20_000, 'small'), (None, 20_001, 'full'), ('kinetics', 180, 'full')],
)
def test_the_size_chooses_the_recipe(official, videos, recipe):
    clips = [Clip(str(n), str(n), 'a') for n in range(videos)]
    assert default_recipe(Catalog({'train': clips}, ['a'], official)) == recipe


def test_a_rare_class_weighs_in_the_full_recipes_training_and_score():
    film(*(f'red/{n}.mp4' for n in range(6)), 'green/0.mp4', 'green/1.mp4')
    data = prepare('in', recipe='full', workers=1)
    assert Config.fromfile(data.config).train_dataloader.dataset.sample_by_class
    assert 'mean1' in trained_with(data).name


@pytest.mark.parametrize(
    ('name', 'expected'),
    [
        ('facebook/dinov2-base', 'vit_base_patch14_dinov2.lvd142m'),
        ('timm/resnet18.a1_in1k', 'resnet18.a1_in1k'),
        ('resnet18', 'resnet18'),
    ],
)
def test_a_backbone_by_name(name, expected):
    two_classes(2)
    config = Config.fromfile(prepare('in', backbone=name, workers=1).config)
    assert config.model.backbone.encoder == dict(type='TimmEncoder', name=expected, size=(224, 168))


@pytest.mark.parametrize('name', ['dinov9', 'timm/nothing', 'resnet18.no_such_weights'])
def test_an_unknown_backbone_is_refused(name):
    with pytest.raises(InputError, match=f'--backbone {name}'):
        prepare('in', backbone=name)


def test_a_video_model_is_the_backbone_with_its_own_normalisation():
    model = dict(
        type='Recognizer3D',
        backbone=TINY,
        cls_head=dict(type='I3DHead', in_channels=32, num_classes=5),
        data_preprocessor=dict(
            type='ActionDataPreprocessor', mean=[9, 8, 7], std=[50, 60, 70], format_shape='NCTHW'
        ),
    )
    source = MODELS.build(model)
    source.eval()
    text = Config(dict(model=model, test_pipeline=[dict(type='VideoInit')])).pretty_text
    torch.save({'state_dict': source.state_dict(), 'meta': {'cfg': text}}, 'source.pth')
    two_classes()
    best = trained_with(prepare('in', backbone='source.pth', workers=1))
    os.remove('source.pth')
    trained = load_trained(best)
    assert next(predict(trained, 'in/red/0.mp4')).top[0].label == 'red'

    clips = 255 * torch.rand(1, 3, 4, 64, 64, generator=torch.Generator().manual_seed(0))
    expected = source.backbone(source.data_preprocessor.preprocess([clips], None)[0][0])
    summary, maps = trained.model.backbone.encoder(clips)
    torch.testing.assert_close(maps, expected[0].transpose(0, 1))
    assert summary.shape == (4, 32)


def stretches_in(subset):
    return [
        (row.video, *row.times, *row.labels)
        for row in read_list(subset.list_file, multi_class=True)
    ]


def test_spans_become_stretches_that_cover_their_recordings():
    film('a.mp4', 'v_quiet.mp4', 'unseen.mp4', count=60)
    table = saved(
        'events.csv', 'video,label,start,end\na,run,1,3\na,talk,2,4\na,run,5,6.5\nquiet,,,\n'
    )
    data = prepare('in', table, workers=1)
    assert stretches_in(data.subsets['train']) == [
        ('a.mp4', 0, 1),
        ('a.mp4', 1, 2, 0),
        ('a.mp4', 2, 3, 0, 1),
        ('a.mp4', 3, 4, 1),
        ('a.mp4', 4, 5),
        ('a.mp4', 5, 6, 0),
        ('v_quiet.mp4', 0, 6),
    ]
    assert data.subsets['train'].videos_by_class == {'run': 2, 'talk': 1}
    assert data.left_out == (('unlabelled', 'unseen.mp4'),)
    assert Config.fromfile(data.config).train_dataloader.dataset.type == 'RecordingDataset'


@pytest.mark.parametrize(
    ('row', 'message'),
    [
        ('run,7,7.5,train', r'line 5: the span from 7 to 7\.5 s is outside a\.mp4'),
        ('run,4,9,train', r'line 5: .*lasts 6\.00 s'),
        ('run,4,3,train', 'line 5: the end'),
        ('run,4,5,val', 'line 5: a is in val here, and in train at .*line 2'),
    ],
)
def test_impossible_spans_are_named_with_their_line(row, message):
    film('a.mp4', count=60)
    good = ''.join(f'a,run,{n},{n}.5,train\n' for n in range(3))
    with pytest.raises(InputError, match=message):
        prepare('in', saved('events.csv', f'video,label,start,end,split\n{good}a,{row}'), workers=1)


def test_the_full_recipe_keeps_a_recording_on_one_side():
    film(*(f'{n}.mp4' for n in range(4)), count=60)
    rows = ''.join(f'{n},run,0,1.5\n' for n in range(4))
    data = prepare('in', saved('e.csv', f'video,label,start,end\n{rows}'), recipe='full', workers=1)
    assert (data.subsets['train'].videos, data.subsets['val'].videos) == (3, 1)
    times = [row[1:] for row in stretches_in(data.subsets['val'])]
    assert times == [(0, 1.5, 0), (1.5, 3), (3, 4.5), (4.5, 6)]


def test_the_full_recipe_trains_in_place_on_one_recording_split_by_time():
    seconds = ['red' if second % 4 == 1 else 'grey' for second in range(12)]
    write_video('in/long.mp4', [frame for word in seconds for frame in frames_of(word, 10)], 10)
    rows = ''.join(f'long,red,{start},{start + 1}\n' for start in (1, 5, 9))
    data = prepare('in', saved('e.csv', f'video,label,start,end\n{rows}'), recipe='full', workers=1)
    train, val = (stretches_in(data.subsets[subset]) for subset in ('train', 'val'))
    assert (train[-1][2], val[0]) == (8.1, ('long.mp4', 9, 10, 0))
    dataset = DATASETS.build(Config.fromfile(data.config).val_dataloader.dataset)
    for sample in map(dataset.__getitem__, range(len(dataset))):
        is_red = sample['inputs'][0, 0].float().mean((1, 2)) > 100
        assert is_red.tolist() == [bool(sample['data_samples'].gt_label)] * 4
    assert load_trained(trained_with(data)).classes == ('red',)
