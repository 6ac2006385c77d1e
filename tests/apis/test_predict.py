import json
import logging
import shutil
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from mmaction.apis import inference_recognizer, init_recognizer
from mmengine import load
from mmengine.config import Config
from mmengine.logging import MMLogger, print_log

from msrf_mmaction.apis.demo.stick_figures import ACTIONS, FRAMES
from msrf_mmaction.apis.explain import explain
from msrf_mmaction.apis.predict import predict
from msrf_mmaction.apis.predict.windows import spans
from msrf_mmaction.apis.prepare.config import ConfigOptions, ListFile, ready_config
from msrf_mmaction.apis.publish import publish
from msrf_mmaction.apis.shipped_configs import find_config
from msrf_mmaction.apis.trained import Trained, load_trained
from msrf_mmaction.checkpoints.prediction_config import prediction_config
from msrf_mmaction.checkpoints.stored_config import parse_config
from msrf_mmaction.cli.main import main
from msrf_mmaction.core.errors import InputError
from msrf_mmaction.runtime.video_model import video_results
from msrf_mmaction.skeleton.files import read_pickle, write_skeletons
from msrf_mmaction.transforms import VideoDecode
from msrf_mmaction.video import Timing, VideoReader
from tests.apis.poses.scenes import save
from tests.support import randomised, tiny_config
from tests.video.clips import AV1, GOP, Clip, overwrite, packet_in

KICK = 'videos/kick/kick_test_000.mp4'
FPS = 10  # of what `save` writes


def save_model(cfg, path, **meta):
    """Random weights whose scores depend strongly on the video."""
    model = randomised(init_recognizer(cfg.copy(), device='cpu'))
    for weight in model.cls_head.parameters():
        weight.data.normal_(std=0.3 if cfg.model.cls_head.in_channels < 100 else 0.005)
    meta = {'cfg': cfg.pretty_text, 'dataset_meta': {'classes': ACTIONS}} | meta
    torch.save({'state_dict': model.state_dict(), 'meta': meta}, path)
    return path


@pytest.fixture(scope='module')
def checkpoints(figures, tmp_path_factory):
    folder, found = tmp_path_factory.mktemp('models'), {}
    for name in ('msrf_demo', 'two_stream_demo'):
        cfg = tiny_config(figures, folder / name, name)
        if name == 'two_stream_demo':
            cfg.test_dataloader.dataset.pipeline[1].cache_dir = str(folder / 'shots')
        cfg.dump(folder / f'{name}.py')
        found[name] = save_model(cfg, folder / f'{name}.pth')
    return found


@pytest.fixture
def edited(checkpoints, tmp_path):
    """Saves MSRFNet's checkpoint with `old` replaced in its config, or with other `meta`."""

    def edit(old='', new='', **meta):
        content = torch.load(checkpoints['msrf_demo'])
        assert old in content['meta']['cfg']
        content['meta'] |= {'cfg': content['meta']['cfg'].replace(old, new)} | meta
        torch.save(content, tmp_path / 'edited.pth')
        return tmp_path / 'edited.pth'

    return edit


@pytest.fixture
def run(capsys):
    def lines(*arguments):
        capsys.readouterr()
        main(['predict', *map(str, arguments), '--json'])
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return lines


@pytest.mark.slow
@pytest.mark.parametrize('name', ['msrf_demo', 'two_stream_demo'])
def test_scores_equal_those_of_msrf_test_and_of_stock_inference(
    name, checkpoints, figures, tmp_path, run
):
    checkpoint, skeletons = checkpoints[name], figures / 'skeletons.pkl'
    config = str(checkpoint.with_suffix('.py'))
    main(['test', config, str(checkpoint), '--dump', str(tmp_path / 'dump.pkl')])
    tested = [sample['pred_score'].numpy() for sample in load(tmp_path / 'dump.pkl')]
    assert np.ptp(tested, axis=0).max() > 1e-3
    videos = [figures / 'videos' / x for x in (figures / 'test.txt').read_text().split()[::2]]
    lines = run(checkpoint, *videos, '--skeletons', skeletons)
    model = load_trained(checkpoint).model
    for video, line, expected in zip(videos, lines, tested, strict=True):
        assert (line['video'], line['label']) == (str(video), ACTIONS[expected.argmax()])
        assert line['top'][0] == {'label': line['label'], 'score': line['score']}
        by_name = {guess['label']: guess['score'] for guess in line['top']}
        scores = [by_name[action] for action in ACTIONS]
        np.testing.assert_allclose(scores, expected, atol=1e-5)
        stock = inference_recognizer(model, video_results(video) | {'skeletons': skeletons})
        np.testing.assert_allclose(scores, stock.pred_score, atol=1e-5)


@pytest.mark.slow
def test_a_published_model_predicts_by_url_and_hugging_face_id(
    checkpoints, figures, tmp_path, url_of_tmp_path, monkeypatch, run
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr('huggingface_hub.constants.HF_HUB_CACHE', str(tmp_path / 'hub'))
    monkeypatch.setattr('huggingface_hub.constants.HF_HUB_OFFLINE', True)
    snapshot = Path('hub/models--me--dance/snapshots', '0' * 40)
    file = publish(checkpoints['msrf_demo'], snapshot).checkpoint
    (snapshot.parents[1] / 'refs').mkdir()
    (snapshot.parents[1] / 'refs' / 'main').write_text(snapshot.name)
    (expected,) = run(checkpoints['msrf_demo'], figures / KICK)
    for source in (f'{url_of_tmp_path}/{file}', 'me/dance'):
        assert run(source, figures / KICK) == [expected]


@pytest.mark.slow
def test_a_diverged_model_and_a_file_without_weights_are_named(checkpoints, figures, tmp_path):
    content, path = torch.load(checkpoints['msrf_demo']), tmp_path / 'nan.pth'
    content['state_dict']['cls_head.fc_cls.bias'][:] = torch.nan
    torch.save(content, path)
    (failure,) = predict(load_trained(path), figures / KICK)
    assert failure.error.startswith(f'{figures / KICK}: The scores are not numbers')
    for words in (
        ['explain', path, figures / KICK, f'--out={tmp_path}/a.png'],
        ['export', path, f'--out={tmp_path}/a.onnx'],
    ):
        with pytest.raises(SystemExit, match='training diverge'):
            main([*map(str, words)])
    torch.save({'state_dict': 3}, path)
    with pytest.raises(InputError, match='holds no weights'):
        load_trained(path)


@pytest.mark.slow
def test_class_folders_become_named_predictions(figures, tmp_path, monkeypatch, run):
    monkeypatch.chdir(tmp_path)
    names = {'kick': "l'été {{x}}", 'crouch': 'sit down'}
    for action, name in names.items():
        shutil.copytree(figures / 'videos' / action, f'phone/{name}')
    main(['prepare', 'phone', '--workers', '1'])
    small = ['model.backbone.encoder.name=test_vit', 'model.backbone.encoder.pretrained=None']
    small += ['train_dataloader.num_workers=0']
    main(['train', 'data/phone/phone_config.py', '--work-dir', 'run', '--cfg-options', *small])
    shutil.rmtree('data')
    shutil.rmtree('phone')
    (line,) = run('run/best_epoch_1.pth', figures / KICK)
    assert {guess['label'] for guess in line['top']} == set(names.values())


def test_a_dataset_with_nothing_held_out_keeps_a_test_pipeline():
    sources = {'train': ListFile(Path('list'), Path('videos'))}
    text = ready_config('kinetics', ['a', 'b'], sources, [], ConfigOptions('full'))
    steps = prediction_config(parse_config(text), trusted=False).test_pipeline
    assert 'TenCrop' in [step.type for step in steps]


@pytest.mark.slow
def test_a_config_built_on_a_stock_one_may_be_stored():
    variables = Config.fromfile(find_config('tpn_k400')).to_dict()
    assert prediction_config(variables, trusted=False).model.neck.type == 'TPN'


def test_bad_inputs_are_named_and_do_not_stop_the_rest(checkpoints, figures, tmp_path, capsys):
    (tmp_path / 'a.mp4').write_text('no video')
    (tmp_path / 'empty').mkdir()
    shutil.copy(figures / KICK, tmp_path / 'b\x1b[2J.mp4')
    sources = [tmp_path, tmp_path / 'gone.mp4', tmp_path / 'empty']
    with pytest.raises(SystemExit, match='3 of the inputs failed'):
        main(['predict', str(checkpoints['msrf_demo']), *map(str, sources), '--top', '2'])
    out, err = capsys.readouterr()
    (line,) = out.splitlines()
    assert line.startswith(f'{tmp_path}/b\\x1b[2J.mp4: ')
    assert sum(action in line.partition(': ')[2] for action in ACTIONS) == 2
    assert all(name in err for name in ('a.mp4', 'gone.mp4', 'empty holds no videos'))


def test_a_second_checkpoint_stops_the_command_before_any_prediction(checkpoints, figures, capsys):
    with pytest.raises(SystemExit, match='is a checkpoint, not a video'):
        main(['predict', *[str(checkpoints['msrf_demo'])] * 2, str(figures / KICK)])
    assert not capsys.readouterr().out


@pytest.mark.slow
def test_like_videos_share_a_pass_and_keep_their_order(checkpoints, figures, tmp_path):
    trained, videos = load_trained(checkpoints['msrf_demo']), sorted(figures.rglob('*.mp4'))
    (tmp_path / 'bad.mp4').write_text('no video')
    small = save(tmp_path / 'small.mkv', np.full((5, 32, 32, 3), 99, np.uint8))
    listed = [*videos[:10], tmp_path / 'bad.mp4', *videos[10:12], small]
    passes = []
    with trained.model.register_forward_hook(lambda _, __, samples: passes.append(len(samples))):
        results = list(predict(trained, listed))
    assert passes == [8, 2, 2, 1]
    assert [result.video for result in results] == list(map(str, listed))
    assert 'bad.mp4' in results.pop(10).error
    for result in results:
        alone = trained.scores(trained.prepare(result.video))
        np.testing.assert_allclose(result.scores, alone, atol=1e-5)
    trained.model.cls_head.fc_cls.bias.data[:] = torch.nan
    failures = predict(trained, videos[:2])
    assert [failure.error.split(': The scores')[0] for failure in failures] == list(
        map(str, videos[:2])
    )


def test_logs_stay_out_of_the_results(checkpoints, figures, monkeypatch, run):
    score = Trained.scores

    def chatty(self, prepared):
        print_log('A remark.', 'current', logging.WARNING)
        return score(self, prepared)

    monkeypatch.setattr(MMLogger.get_current_instance().handlers[0], 'stream', sys.stdout)
    monkeypatch.setattr(Trained, 'scores', chatty)
    assert len(run(checkpoints['msrf_demo'], figures / KICK)) == 1


@pytest.mark.slow
def test_decoding_runs_beside_the_network_and_only_a_little_ahead(
    checkpoints, figures, monkeypatch
):
    decoded, decode, score = threading.Semaphore(0), VideoDecode.transform, Trained.scores

    def counting(self, results):
        decoded.release()
        return decode(self, results)

    def waiting(self, prepared):
        assert all(decoded.acquire(timeout=30) for _ in range(3))
        assert not decoded.acquire(timeout=0.2)
        return score(self, prepared)

    monkeypatch.setattr('msrf_mmaction.apis.predict.batches.MAX_INPUTS', 1)
    monkeypatch.setattr(VideoDecode, 'transform', counting)
    monkeypatch.setattr(Trained, 'scores', waiting)
    results = predict(load_trained(checkpoints['msrf_demo']), figures / 'videos')
    assert next(results).label in ACTIONS
    results.close()
    assert not any(thread.name.startswith('msrf-prefetch') for thread in threading.enumerate())


@pytest.mark.parametrize(
    ('old', 'new', 'message'),
    [
        ('model = dict(', "open('{mark}', 'w')\nmodel = dict(", 'is code'),
        ('base_channels=16', "base_channels=open('{mark}', 'w')", 'is code'),
        ("type='I3DHead'", "type='logging.FileHandler', filename='{mark}'", 'FileHandler'),
        ('depth=50', "depth=50, norm_cfg=dict(type='logging.FileHandler')", 'FileHandler'),
        ("type='MSRFP3DResNet'", "type='timm.resnet18'", 'timm.resnet18'),
        ("type='MSRFP3DResNet'", "type='MSRFP3DResNet', _scope_='mmpose'", '_scope_'),
        ("type='VideoDecode'", "type='TorchVisionWrapper', op='Resize'", 'TorchVisionWrapper'),
        ("type='VideoDecode'", "type='ImgAug', transforms='default'", 'ImgAug'),
        ('base_channels=16', 'base_channels=2048', 'far larger'),
        ('clip_len=4', 'clip_len=4000', 'limit of 4,096'),
        ('clip_len=4', 'clip_length=4', 'clip_length'),
        ('model = dict(', 'model = dict((', 'cannot be parsed'),
    ],
)
def test_a_stored_config_is_refused_before_it_does_harm(old, new, message, edited, tmp_path):
    mark = tmp_path / 'mark'
    with pytest.raises(InputError, match=rf'edited\.pth.*{message}.*--config'):
        load_trained(edited(old, new.format(mark=mark)))
    assert not mark.exists()


@pytest.mark.slow
def test_stored_imports_and_places_are_dropped(checkpoints, figures, tmp_path, monkeypatch):
    (tmp_path / 'planted.py').write_text('raise SystemExit("imported")')
    monkeypatch.syspath_prepend(tmp_path)
    content, place = torch.load(checkpoints['two_stream_demo']), str(tmp_path / 'place')
    cfg = Config(parse_config(content['meta']['cfg']), format_python_code=False)
    cfg.update(custom_imports={'imports': ['planted']}, default_scope='planted')
    cfg.model.backbone.update(pretrained=place, init_cfg={'type': 'Pretrained', 'file': place})
    steps = cfg.test_dataloader.dataset.pipeline
    steps[0].update(io_backend='lmdb', db_path=place)
    steps[1].cache_dir = steps[3].source = steps[3].keypoint_folder = place
    content['meta']['cfg'] = f'{cfg.pretty_text}\nunused = open({place!r}, "w")'
    torch.save(content, tmp_path / 'model.pth')
    trained = load_trained(tmp_path / 'model.pth')
    (result,) = predict(trained, figures / KICK, skeletons=figures / 'skeletons.pkl')
    assert result.label in ACTIONS
    assert place not in trained.cfg.pretty_text
    assert not Path(place).exists()


def test_the_parser_reads_what_mmengine_writes():
    variables = {'a': {'x.y': [(-1, np.inf), {'b c': None}], 2: -1e-5}, 'b': ("it's {{é}}\n", True)}
    assert parse_config(Config(variables).pretty_text) == variables


@pytest.mark.slow
def test_a_config_and_a_label_map_serve_bare_weights(checkpoints, edited, figures, tmp_path, run):
    (named,) = run(checkpoints['msrf_demo'], figures / KICK)
    bare = edited(cfg=None, dataset_meta={})
    with pytest.raises(SystemExit, match=r'no config.*--config FILE'):
        run(bare, figures / KICK)
    assert run(bare, figures / KICK, '--config', 'msrf_demo') == [named]
    with pytest.raises(SystemExit, match=r'edited\.pth.*no rgb or skeleton|edited\.pth.*stream'):
        run(bare, figures / KICK, '--config', 'two_stream_demo')

    nameless, number = (
        edited('classes=(', 'other=(', dataset_meta={}),
        ACTIONS.index(named['label']),
    )
    assert run(nameless, figures / KICK)[0]['label'] == number
    label_map = tmp_path / 'names.txt'
    label_map.write_text('a\nb\nc\nd\ne\n')
    assert run(nameless, figures / KICK, '--label-map', label_map)[0]['label'] == 'abcde'[number]
    label_map.write_text('a\nb\n')
    with pytest.raises(SystemExit, match=r'names\.txt names 2 classes, but .* has 5'):
        run(nameless, figures / KICK, '--label-map', label_map)


@pytest.mark.slow
def test_a_stock_model_predicts_but_not_with_weights_missing(checkpoints, figures, tmp_path):
    cfg = Config.fromfile(checkpoints['msrf_demo'].with_suffix('.py'))
    cfg.model.backbone.type = 'ResNet3dSlowOnly'
    del cfg.model.backbone.scales, cfg.model.backbone.fusion
    cfg.test_dataloader.dataset.pipeline = cfg.test_pipeline = [
        {'type': 'DecordInit'},
        {'type': 'SampleFrames', 'clip_len': 4, 'num_clips': 2, 'test_mode': True},
        {'type': 'DecordDecode'},
        *cfg.test_pipeline[3:],
    ]
    path = save_model(cfg, tmp_path / 'stock.pth')
    stock = inference_recognizer(init_recognizer(cfg, str(path), 'cpu'), str(figures / KICK))
    for window in (None, 60):
        (result,) = predict(load_trained(path), figures / KICK, window=window)
        np.testing.assert_allclose(result.scores, stock.pred_score, atol=1e-6)
    published = publish(path, tmp_path / 'published')
    assert published.name == 'model_5_classes'
    assert 'In Collection' not in published.model_index.read_text()
    (tmp_path / 'text.mp4').write_text('no video')
    (failure,) = predict(load_trained(path), tmp_path / 'text.mp4')
    assert 'text.mp4: cannot read the video' in failure.error
    with pytest.raises(InputError, match=r'text\.mp4: cannot read the video'):
        explain(load_trained(path), tmp_path / 'text.mp4')
    content = torch.load(path)
    del content['state_dict']['cls_head.fc_cls.weight']
    torch.save(content, path)
    with pytest.raises(InputError, match=r'stock\.pth does not fit.*fc_cls\.weight'):
        load_trained(path)


@pytest.fixture(scope='module')
def joined(figures, tmp_path_factory):
    """Three clips, one video of them all, and the skeletons of the four."""
    folder = tmp_path_factory.mktemp('joined')
    entries = read_pickle(figures / 'skeletons.pkl')['annotations'][:3]
    clips = [
        list(VideoReader(next(figures.glob(f'videos/*/{entry["frame_dir"]}.mp4'))).frames())
        for entry in entries
    ]
    parts = [save(folder / f'{e["frame_dir"]}.mkv', c) for e, c in zip(entries, clips, strict=True)]
    whole = entries[0] | {'frame_dir': 'whole', 'total_frames': 3 * FRAMES}
    for key in ('keypoint', 'keypoint_score'):
        whole[key] = np.concatenate([entry[key] for entry in entries], axis=1)
    write_skeletons(folder / 'skeletons.pkl', split={}, annotations=[*entries, whole])
    return save(folder / 'whole.mkv', np.concatenate(clips)), parts, folder / 'skeletons.pkl'


@pytest.mark.slow
@pytest.mark.parametrize(
    ('name', 'stride'), [('msrf_demo', 1), ('two_stream_demo', 0.5), ('two_stream_demo', 2)]
)
def test_a_window_scores_as_that_part_would_alone(name, stride, checkpoints, joined):
    whole, parts, skeletons = joined
    trained, length = load_trained(checkpoints[name]), FRAMES / FPS
    windows = predict(trained, whole, skeletons=skeletons, window=length, stride=stride * length)
    by_start = {window.span.start: window.scores.tolist() for window in windows}
    assert list(by_start) == list(range(0, 2 * FRAMES + 1, int(stride * FRAMES)))
    alone = [result.scores.tolist() for result in predict(trained, parts, skeletons=skeletons)]
    for number in range(0, 3, max(int(stride), 1)):
        assert by_start[number * FRAMES] == pytest.approx(alone[number], abs=1e-5)


def test_windows_cover_the_end_and_do_not_drift():
    assert [span[:2] for span in spans(Timing(25, 10), 1, 1)] == [(0, 10), (10, 20), (15, 25)]
    assert [span[:2] for span in spans(Timing(5, 10), 1e308, 1e308)] == [(0, 5)]
    assert [span.start for span in spans(Timing(3, 10), 1e-9, 1e-9)] == [0, 1, 2]
    assert list(spans(Timing(200_000, 30000 / 1001), 1, 1))[3600].seconds[0] == pytest.approx(
        3600, abs=0.02
    )


@pytest.mark.slow
@given(
    st.lists(st.sampled_from([0.02, 0.033, 0.4, 3600]), min_size=1, max_size=30),
    st.floats(0.1, 5),
    st.floats(0.3, 1),
)
def test_windows_cover_a_variable_rate_with_the_frames_that_are_shown(durations, length, share):
    edges = np.cumsum([0, *durations])
    windows = list(spans(Timing(len(durations), 1, edges), length, share * length))
    assert len(windows) <= 8 * len(durations)  # however long a frame stays
    starts, ends = np.array([window.seconds for window in windows]).T
    assert (starts[0], ends[-1]) == pytest.approx((0, edges[-1]))
    assert (starts[1:] <= ends[:-1] + 1e-6).all()
    for first, stop, (start, end) in windows:
        assert edges[first] - 1e-5 <= start < edges[first + 1]
        assert edges[stop - 1] < end <= edges[stop] + 1e-5


@pytest.mark.slow
def test_windows_and_captions_follow_the_times_of_the_frames(checkpoints, tmp_path, run):
    # A second each at 25 fps, at 5 fps, with all frames lost but one, and at 25 fps.
    steps = (1,) * 25 + (5,) * 5 + (25,) + (1,) * 25
    video = Clip(frames=len(steps), gaps=steps, pixel_aspect=2).write(tmp_path / 'a.mkv')
    with pytest.warns(UserWarning, match=r'a\.mkv has no frames from 2\.\d\d to 3\.00 s'):
        list(predict(load_trained(checkpoints['msrf_demo']), video, window=4))
    options = '--window', 1, '--stride', 2, '--captioned', tmp_path / 'b.mp4'
    lines = run(checkpoints['msrf_demo'], video, *options)
    assert [(x['start'], x['end'], x['frames']) for x in lines] == [
        (0, 1, [0, 25]),
        (2, 3, [30, 31]),
        (3, 4, [31, 56]),
    ]
    original, copy = VideoReader(video), VideoReader(tmp_path / 'b.mp4')
    np.testing.assert_allclose(copy.timing.edges, np.cumsum((0, *steps)) / 25)
    assert copy.pixel_aspect == 2
    darkening = np.subtract(list(original.frames()), list(copy.frames()), dtype=float)
    captioned = darkening[:, :10, :3].mean((1, 2, 3)) > 25
    assert captioned.tolist() == [True] * 25 + [False] * 5 + [True] * 26


def test_windows_reach_the_end_when_only_decoding_finds_the_damage(checkpoints, tmp_path):
    packet = packet_in(video := AV1.write(tmp_path / 'a.mp4'), GOP + 1)
    overwrite(video, packet.pos + packet.size - 6, bytes(6))
    results = list(predict(load_trained(checkpoints['msrf_demo']), video, window=0.4))
    assert results[-1].span.stop == 69  # of 70
    expected = [(0.4 * n, 0.4 * (n + 1)) for n in range(7)]
    np.testing.assert_allclose([result.span.seconds for result in results], expected)


def test_a_captioned_copy_marks_the_windows_and_overwrites_nothing(edited, tmp_path, run):
    checkpoint = edited(dataset_meta={'classes': [f'{n} é $x$ ' * 20 for n in range(5)]})
    video = save(tmp_path / 'grey.mkv', np.full((12, 96, 128, 3), 128, np.uint8))
    options = checkpoint, video, '--window', 0.4, '--stride', 0.8, '--captioned'
    lines = run(*options, tmp_path / 'copies')
    assert [(x['start'], x['end'], x['frames']) for x in lines] == [
        (0, 0.4, [0, 4]),
        (0.8, 1.2, [8, 12]),
    ]
    copy = tmp_path / 'copies' / 'grey_captioned.mp4'
    frames = np.array(list(VideoReader(copy).frames()))
    assert [frame[:12].std() > 20 for frame in frames] == [True] * 4 + [False] * 4 + [True] * 4
    assert np.abs(frames[:, 32:] - 128.0).max() < 6
    for taken in (video, copy, copy.parent):
        with pytest.raises(SystemExit, match='never overwritten'):
            run(*options, taken)


@pytest.mark.parametrize(
    ('options', 'message'),
    [
        ({'window': float('nan')}, 'positive number of seconds'),
        ({'stride': 1}, 'need --window'),
        ({'top': 0}, 'at least 1'),
        ({'window': 1, 'captioned': 'one.mp4'}, 'would both be copied'),
        ({'window': 1, 'font': 'gone.ttf'}, r'gone\.ttf'),
        ({'skeletons': 'gone.pkl'}, r'gone\.pkl'),
    ],
)
def test_wrong_options_are_refused_before_any_work(options, message, checkpoints, figures):
    with pytest.raises(InputError, match=message):
        predict(load_trained(checkpoints['two_stream_demo']), figures / 'videos', **options)
