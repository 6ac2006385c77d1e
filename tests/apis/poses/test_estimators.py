import functools
import importlib.util
import shutil
import sys
import zipfile
from pathlib import Path

import av
import numpy as np
import pytest
import torch
from mmengine.config import Config
from mmengine.registry import DefaultScope
from rtmlib import Body

from msrf_mmaction.apis.poses.models import SIZES, load_estimator
from msrf_mmaction.core.errors import InputError
from msrf_mmaction.skeleton.estimation.videos import estimate_video
from msrf_mmaction.upstream import mmpose_import
from tests.apis.poses import scenes
from tests.support import run_python

pytestmark = pytest.mark.slow  # the pose models are trained first

PUBLISHED = {'rtmpose': Body.MODE, 'rtmo': Body.RTMO_MODE}
SETUPS = {
    'rtmlib top-down': dict(model='top_down.onnx', detector='detector.onnx'),
    'rtmlib top-down, raw boxes': dict(model='top_down.onnx', detector='raw_detector.onnx'),
    'rtmlib one-stage': dict(model='one_stage.onnx'),
    'mmpose top-down': dict(
        model='top_down.py', checkpoint='top_down.pth', detector='detector.onnx'
    ),
    'mmpose one-stage': dict(model='one_stage.py', checkpoint='one_stage.pth'),
}


@pytest.fixture(params=SETUPS)
def load(request, models):
    files = {option: models / name for option, name in SETUPS[request.param].items()}
    return functools.partial(load_estimator, **files)


def assert_on_target(annotation, truth):
    """One pixel of the one-stage model's input is 2.5 of the video's."""
    errors = scenes.errors(annotation, truth)
    distances = np.linalg.norm(errors, axis=1)
    print(f'mean {distances.mean():.2f}, worst {distances.max():.2f}, bias {errors.mean(0)} px')
    assert distances.mean() < 1.6
    assert distances.max() < 5
    assert abs(errors.mean(axis=0)).max() < 0.6


def test_joints_land_on_two_people_one_person_and_nobody(load, walk, capsys):
    video, truth = walk
    annotation = estimate_video(video, load(batch_size=5))
    assert not capsys.readouterr().out  # it belongs to the caller, who may print JSON
    assert annotation['total_frames'] == truth.shape[1]
    assert annotation['img_shape'] == (scenes.HEIGHT, scenes.WIDTH)
    assert annotation['keypoint_score'].max() <= 1
    assert DefaultScope.get_current_instance().scope_name == 'mmaction'
    assert_on_target(annotation, truth)


def test_exchanging_red_and_blue_finds_the_decoy_instead(load):
    """Which shows that the test above depends on the order of the channels."""
    pictures, _ = scenes.walk()
    (people,) = load()([pictures[4][..., ::-1].copy()])
    (centre,) = people[..., :2].mean(axis=1)
    assert np.linalg.norm(centre - scenes.DECOY.mean(axis=0)) < 10


def test_batches_and_a_limit_on_people_change_no_pose(load):
    pictures, _ = scenes.walk()
    together, alone, surest = (
        load(**settings)(pictures) for settings in ({}, {'batch_size': 1}, {'max_people': 1})
    )
    for everyone, same, first in zip(together, alone, surest, strict=True):
        np.testing.assert_allclose(same, everyone, atol=1e-2)
        np.testing.assert_allclose(first, everyone[:1], atol=1e-2)


def test_a_turned_video_has_upright_coordinates(models, tmp_path):
    pictures, truth = scenes.walk()
    with av.open(tmp_path / 'phone.mov', 'w') as container:
        stream = container.add_stream('png', rate=10)
        stream.width, stream.height, stream.pix_fmt = scenes.HEIGHT, scenes.WIDTH, 'rgb24'
        stream.set_display_rotation(90)
        for picture in pictures:
            stored = av.VideoFrame.from_ndarray(np.rot90(picture, -1).copy(), 'rgb24')
            container.mux(stream.encode(stored))
        container.mux(stream.encode())
    annotation = estimate_video(tmp_path / 'phone.mov', load_estimator(models / 'one_stage.onnx'))
    assert annotation['img_shape'] == (scenes.HEIGHT, scenes.WIDTH)
    assert_on_target(annotation, truth)


def publish(export, folder):
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(folder / 'model.zip', 'w') as archive:
        archive.write(export, 'sdk/end2end.onnx')
    return f'{folder.name}/model.zip'


@pytest.mark.parametrize('family', PUBLISHED)
def test_default_models_come_from_rtmlibs_tables_once(
    family, models, walk, url_of_tmp_path, tmp_path
):
    exports = {'det': 'detector', 'pose': 'top_down' if family == 'rtmpose' else 'one_stage'}
    assert set(PUBLISHED[family]) == set(SIZES.values())
    entry = dict(PUBLISHED[family]['balanced'])
    for role in exports.keys() & entry.keys():
        entry[role] = (
            f'{url_of_tmp_path}/{publish(models / f"{exports[role]}.onnx", tmp_path / role)}'
        )
    (Body.MODE if family == 'rtmpose' else Body.RTMO_MODE)['balanced'] = entry
    fetched = load_estimator(family)
    shutil.rmtree(tmp_path / 'pose')
    assert load_estimator(family).identity == fetched.identity
    assert_on_target(estimate_video(walk[0], fetched), walk[1])


def test_a_failed_download_is_explained_and_not_kept(models, url_of_tmp_path, tmp_path):
    url = f'{url_of_tmp_path}/pose/model.zip'
    with pytest.raises(InputError, match='404'):
        load_estimator(url)
    archive = tmp_path / publish(models / 'one_stage.onnx', tmp_path / 'pose')
    whole = archive.read_bytes()
    archive.write_bytes(whole[:1000])
    with pytest.raises(InputError, match=r'model\.zip could not be fetched'):
        load_estimator(url)
    archive.write_bytes(whole)
    assert load_estimator(url).model.joints == 3


@pytest.mark.parametrize(
    'name',
    [
        'rtmpose-t_8xb256-420e_coco-256x192',
        'rtmo-t_8xb32-600e_body7-416x416',
        'td-hm_mobilenetv2_8xb64-210e_coco-256x192',
    ],
)
@pytest.mark.filterwarnings('ignore:The metainfo config file')
def test_stock_configs_run_by_name(name, models, tmp_path):
    """With random weights, so only shapes can be checked."""
    mmpose_import.repair()
    import mmpose
    from mmpose.registry import MODELS

    cfg = Config.fromfile(next(Path(mmpose.__path__[0], '.mim').rglob(f'{name}.py')))
    cfg.model.backbone.pop('_scope_', None)
    with DefaultScope.overwrite_default_scope('mmpose'):
        torch.save({'state_dict': MODELS.build(cfg.model).state_dict()}, tmp_path / 'random.pth')
    detector = None if 'rtmo' in name else models / 'detector.onnx'
    estimator = load_estimator(
        name, checkpoint=tmp_path / 'random.pth', detector=detector, threshold=0.2
    )
    (people,) = estimator(scenes.walk()[0][:1])
    assert people.shape[1:] == (17, 3)
    assert len(people)


def test_mmpose_is_imported_only_when_used_and_only_through_the_repair():
    run_python("""
        import sys
        import msrf_mmaction.cli.main
        assert not {'mmpose', 'rtmlib', 'onnxruntime'} & sys.modules.keys()
        from msrf_mmaction.upstream import mmpose_import
        from importlib.util import find_spec
        if not find_spec('xtcocotools'):
            try:
                import mmpose.apis
            except ImportError:
                pass
            else:
                raise AssertionError('the repair is not needed')
        mmpose_import.repair()
        import mmpose.apis
        for name in ('mmdet', 'mmcv.ops', 'xtcocotools'):
            assert name not in sys.modules or sys.modules[name].__spec__, name
    """)


@pytest.mark.parametrize(
    ('files', 'message'),
    [
        (dict(model='absent.onnx'), r'absent\.onnx: there is no such file'),
        (dict(model='top_down.pth'), r'top_down\.pth is neither'),
        (dict(model='top_down.py'), 'give --checkpoint'),
        (dict(model='top_down.py', checkpoint='absent.pth'), r'absent\.pth cannot be read'),
        (dict(model='top_down.py', checkpoint='one_stage.pth'), r'one_stage\.pth does not fit'),
        (dict(checkpoint='top_down.pth'), 'needs its mmpose config'),
        (dict(model='detector.onnx'), r'detector\.onnx does not run as .* RTMPose or RTMO'),
        (dict(model='top_down.onnx', detector='top_down.onnx'), 'does not run as .* YOLOX'),
        (dict(model='top_down.onnx', detector='one_stage.onnx'), 'does not run as .* YOLOX'),
        (dict(model='one_stage.onnx', detector='detector.onnx'), 'takes no detector'),
    ],
)
def test_wrong_files_are_named(models, files, message):
    with pytest.raises(InputError, match=message):
        load_estimator(**{option: models / name for option, name in files.items()})


@pytest.mark.parametrize(
    'setting',
    [
        {'threshold': 50},
        {'max_people': 0},
        {'batch_size': -1},
        {'device': 'cuda:99'},
        {'size': 'x'},
    ],
)
def test_wrong_settings_are_quoted(setting):
    with pytest.raises(InputError, match=str(*setting.values())):
        load_estimator(**setting)


def test_a_checkpoint_must_be_whole_and_never_runs_code(models, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / 'ran'), 'w')

    state = torch.load(models / 'one_stage.pth')['state_dict']
    torch.save({'state_dict': state, 'meta': Trap()}, tmp_path / 'trap.pth')
    with pytest.raises(InputError, match='could run code'):
        load_estimator(models / 'one_stage.py', checkpoint=tmp_path / 'trap.pth')
    assert not (tmp_path / 'ran').exists()
    del state['backbone.0.weight']
    torch.save(state, tmp_path / 'part.pth')
    with pytest.raises(InputError, match=r'lacks 1 tensors, such as backbone\.0\.weight'):
        load_estimator(models / 'one_stage.py', checkpoint=tmp_path / 'part.pth')


def test_identity_follows_weights_config_detector_and_settings(models, tmp_path):
    base = {option: models / name for option, name in SETUPS['mmpose top-down'].items()}
    content = torch.load(base['checkpoint'])
    content['state_dict']['head.mlp_head_x.bias'] += 1
    torch.save(content, tmp_path / 'other.pth')
    (tmp_path / 'other.py').write_text(base['model'].read_text().replace('123.675', '120'))
    changes = [
        {},
        {'checkpoint': tmp_path / 'other.pth'},
        {'model': tmp_path / 'other.py'},
        {'detector': models / 'raw_detector.onnx'},
        {'threshold': 0.6},
        {'max_people': 2},
    ]
    identities = [load_estimator(**base | change).identity for change in changes]
    assert len(set(identities)) == len(changes)
    assert load_estimator(**base, batch_size=3).identity == identities[0]


@pytest.mark.parametrize('package', ['rtmlib', 'mmpose'])
def test_a_missing_library_comes_with_its_install_command(package, models, monkeypatch):
    files = SETUPS[f'{package} one-stage']
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(InputError, match=f'(?s)needs {package}.*pip install'):
        load_estimator(**{option: models / name for option, name in files.items()})


@pytest.mark.skipif(importlib.util.find_spec('mmdet') is not None, reason='mmdet is installed')
def test_an_mmdet_config_without_mmdet_points_to_onnx(models):
    with pytest.raises(InputError, match=r'needs mmdet.*ONNX'):
        load_estimator(
            models / 'top_down.onnx',
            detector=models / 'one_stage.py',
            detector_checkpoint=models / 'one_stage.pth',
        )
