import hashlib
import io
import socket

import huggingface_hub
import pytest
import torch
from mmaction.models import ResNet3dSlowOnly
from mmengine.config import Config
from mmengine.runner import CheckpointLoader
from safetensors.torch import save_file

from msrf_mmaction.apis.shipped_configs import CONFIGS
from msrf_mmaction.checkpoints import zoo
from msrf_mmaction.core.errors import InputError
from msrf_mmaction.core.state_dicts import check_shapes
from msrf_mmaction.models import MSRFP3DResNet
from tests.support import NARROW, ROOT


def holding(number):
    buffer = io.BytesIO()
    torch.save({'x': torch.tensor(number)}, buffer)
    return buffer.getvalue()


def load(source):
    return int(CheckpointLoader.load_checkpoint(str(source))['x'])


HASH = hashlib.sha256(holding(1)).hexdigest()[:8]
NAME = f'dance_sha256-{HASH}.pth'


def write_index(folder, weights=NAME):
    (folder / zoo.INDEX).write_text(f'Models:\n- Name: dance\n  Weights: {weights}\n')


@pytest.fixture(autouse=True)
def _offline_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr('huggingface_hub.constants.HF_HUB_CACHE', str(tmp_path / 'hub'))
    monkeypatch.setattr('huggingface_hub.constants.HF_HUB_OFFLINE', True)


def test_a_published_file_is_checked_by_path_folder_and_name(tmp_path):
    write_index(tmp_path)
    for source in (NAME, tmp_path, 'dance'):
        (tmp_path / NAME).write_bytes(holding(1))
        assert load(source) == 1
        (tmp_path / NAME).write_bytes(holding(2))
        with pytest.raises(InputError, match=f'its name has the hash {HASH}'):
            load(source)


@pytest.mark.parametrize(
    'name', ['run-20240131.pth', 'run-deadbeef.pth', 'run_20240131-1a2b3c4d.pth', 'msrf_k400']
)
def test_a_users_own_file_may_have_any_name(name, tmp_path, recwarn):
    (tmp_path / name).write_bytes(holding(2))
    assert load(name) == 2
    assert len(recwarn) == name.endswith(('deadbeef.pth', '1a2b3c4d.pth'))


def test_downloads_and_their_cached_copies_are_checked(tmp_path, url_of_tmp_path):
    url, served = f'{url_of_tmp_path}/{NAME}', tmp_path / NAME
    cached = tmp_path / 'cache' / 'hub' / 'checkpoints' / NAME
    served.write_bytes(holding(2))
    with pytest.raises(InputError, match='its name has the hash'):
        load(url)
    assert not cached.exists()
    served.write_bytes(holding(1))
    write_index(tmp_path, f'{url}?download=1')
    assert load('dance') == 1
    cached.write_bytes(holding(2))
    assert load(url) == 1
    served.unlink()
    assert load(url) == 1
    cached.write_bytes(holding(2))
    with pytest.raises(InputError, match=r'could not be fetched.*404'):
        load(url)


def test_a_stock_url_with_a_stale_hash_loads_and_stays_cached(tmp_path, url_of_tmp_path):
    served = tmp_path / 'stock_20220901-df42dc84.pth'
    served.write_bytes(holding(2))
    for _ in ('served', 'cached'):
        with pytest.warns(UserWarning, match='its name has the hash df42dc84'):
            assert load(f'{url_of_tmp_path}/{served.name}') == 2
        served.unlink(missing_ok=True)


def test_files_put_into_torchs_cache_serve_offline_and_are_kept(tmp_path, url_of_tmp_path):
    cache = tmp_path / 'cache' / 'hub' / 'checkpoints'
    cache.mkdir(parents=True)
    (cache / 'swin.pth').write_bytes(holding(3))
    with socket.socket() as deaf:
        deaf.bind(('127.0.0.1', 0))
        with pytest.warns(UserWarning, match='unreachable'):
            assert load(f'http://127.0.0.1:{deaf.getsockname()[1]}/swin.pth') == 3
    with pytest.raises(InputError, match='404'):
        load(f'{url_of_tmp_path}/swin.pth')
    unreadable = cache / f'old-{hashlib.sha256(b"text").hexdigest()[:8]}.pth'
    unreadable.write_bytes(b'text')
    with pytest.raises(InputError, match='damaged'):
        load(f'{url_of_tmp_path}/{unreadable.name}')
    assert unreadable.read_bytes() == b'text'


def test_a_published_file_serves_before_it_is_uploaded(tmp_path, url_of_tmp_path):
    write_index(tmp_path, f'{url_of_tmp_path}/absent/{NAME}')
    (tmp_path / NAME).write_bytes(holding(1))
    assert load('dance') == load(tmp_path) == 1


def test_a_work_folder_and_a_malformed_url_are_explained(tmp_path):
    (tmp_path / 'run').mkdir()
    (tmp_path / 'run' / 'epoch_2.pth').touch()
    with pytest.raises(InputError, match=r'run is a folder.* such as run/epoch_2\.pth'):
        load('run')
    with pytest.raises(InputError, match='Invalid IPv6 URL'):
        load('http://[::1/a.pth')


def test_urls_without_a_hash_are_kept_apart(tmp_path, url_of_tmp_path):
    for number in (1, 2):
        path = tmp_path / str(number) / 'run-20240131.pth'
        path.parent.mkdir()
        url = f'{url_of_tmp_path}/{number}/{path.name}'
        path.write_bytes(holding(number)[:200])
        with pytest.raises(InputError, match='damaged'):
            load(url)
        path.write_bytes(holding(number))
        assert load(url) == number


def test_hugging_face_ids(tmp_path):
    snapshot = tmp_path / 'hub' / 'models--me--dance' / 'snapshots' / ('0' * 40)
    snapshot.mkdir(parents=True)
    (snapshot.parents[1] / 'refs').mkdir()
    (snapshot.parents[1] / 'refs' / 'main').write_text(snapshot.name)
    save_file({'x': torch.tensor(3)}, snapshot / 'other.safetensors')
    assert load('hf://me/dance/other.safetensors') == 3
    with pytest.raises(InputError, match='name the weights: hf://me/dance/FILE'):
        load('me/dance')
    write_index(snapshot)
    for source in ('me/dance', 'hf://me/dance', f'hf://me/dance@{snapshot.name}/{NAME}'):
        (snapshot / NAME).write_bytes(holding(1))
        assert load(source) == 1
        (snapshot / NAME).write_bytes(holding(2))
        with pytest.raises(InputError, match='its name has the hash'):
            load(source)


@pytest.mark.parametrize('path', ['hub/mistyped', 'absent/epoch_1.pth', 'a/b/c', 'unknown'])
def test_a_mistyped_path_is_not_looked_up_on_hugging_face(path, tmp_path):
    (tmp_path / 'hub').mkdir()
    with pytest.raises(FileNotFoundError):
        load(path)


def test_an_index_cannot_loop(tmp_path):
    write_index(tmp_path, '.')
    with pytest.raises(InputError, match='which is not a file'):
        load(tmp_path)


def test_the_zoo_lists_every_config_and_claims_no_weights():
    models = zoo.read_index(zoo.SHIPPED_INDEX)['Models']
    shipped = {path for path in CONFIGS.rglob('*.py') if '_base_' not in path.parts}
    assert {ROOT / model['Config'] for model in models} == shipped
    assert not any(model.get('Weights') or model['Results'] for model in models)
    with pytest.raises(InputError, match='Run: msrf train msrf_k400'):
        load('msrf_k400')


@pytest.mark.slow
def test_each_stock_start_fits_its_configs():
    def state(kind, config):
        backbone = Config.fromfile(config).model.backbone
        backbone = {**backbone.get('rgb', backbone), 'base_channels': NARROW['base_channels']}
        del backbone['type']
        with torch.device('meta'):
            return kind(**backbone).state_dict()

    stock = {model['Name']: model for model in zoo.read_index(zoo.STOCK_INDEX)['Models']}
    theirs = {}
    for model in zoo.read_index(zoo.SHIPPED_INDEX)['Models']:
        starts = model['Metadata'].get('Starts From', [])
        ours = state(MSRFP3DResNet, ROOT / model['Config']) if starts else {}
        for name in starts:
            if name not in theirs:
                assert zoo.find_weights(name) == stock[name]['Weights'] or 'kinetics700' in name
                config = zoo.STOCK_INDEX.parents[3] / stock[name]['Config']
                theirs[name] = state(ResNet3dSlowOnly, config)
            check_shapes(ours, theirs[name])
    assert len(theirs) == 7


@pytest.mark.parametrize(('frames', 'digits'), [('4x16x1', '98b1b0a7'), ('8x8x1', '15b93b10')])
def test_kinetics700_names_give_the_replaced_files(frames, digits):
    name = f'slowonly_imagenet-pretrained-r50_16xb16-{frames}-steplr-150e_kinetics700-rgb'
    assert zoo.find_weights(name).endswith(f'/slowonly/{name}/{name}_20221013-{digits}.pth')


def test_a_proxy_that_refuses_hugging_face_gives_a_message(url_of_tmp_path, monkeypatch):
    for scheme in ('https_proxy', 'HTTPS_PROXY'):
        monkeypatch.setenv(scheme, url_of_tmp_path)  # which answers CONNECT with an error
    monkeypatch.setenv('no_proxy', 'nothing.invalid')
    monkeypatch.setattr('huggingface_hub.constants.HF_HUB_OFFLINE', False)
    address = url_of_tmp_path.replace('http', 'https') + '/{repo_id}/{revision}/{filename}'
    monkeypatch.setattr('huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE', address)
    huggingface_hub.close_session()  # a session keeps the proxy that it started with
    with pytest.raises(InputError, match='could not be fetched') as caught:
        load('hf://me/dance/dance.pth')
    huggingface_hub.close_session()
    assert type(caught.value.__cause__).__name__ == 'ProxyError'
