"""A config for `msrf test MODEL`, made from the checkpoint without running any code from it."""

import csv
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.runner import CheckpointLoader

from ...annotations.label_maps import class_key
from ...annotations.video_files import scan_folder
from ...checkpoints.prediction_config import class_names_in
from ...checkpoints.stored_config import flattened, stored_config
from ...checkpoints.zoo import find_weights
from ...core.atomic import atomic_path
from ...core.errors import InputError
from ...core.outputs import make_work_folder
from ...models.snippets import SnippetRecognizer
from ...upstream.multi_label import is_multi_label
from ..report import holds_training_run
from ..shipped_configs import find_config
from ..trained import Trained, load_trained

_DATA_KEYS = ('ann_file', 'data_root', 'data_prefix.video', 'skeletons')
_LIST_DATASETS = ('VideoListDataset', 'VideoDataset', 'RecordingDataset')
_FOLDERS = 'a folder from `msrf prepare`, or one with a folder of videos for each class'
_USE_DETECT = 'To score events, run: msrf detect MODEL RECORDINGS --truth TABLE'


def is_checkpoint(name: str) -> bool:
    return name.endswith(('.pth', '.pt')) or '://' in name


def names_model(name: str) -> bool:
    """Return whether `name` is a checkpoint, or a name from the zoo that no config has."""
    with suppress(InputError):
        find_config(name)
        return False
    return is_checkpoint(name) or find_weights(name) is not None


def _test_data(variables: Mapping[str, Any]) -> dict[str, Any]:
    """Return the type and the local paths of a config's test set, under dotted keys."""
    loader = variables.get('test_dataloader') or variables.get('val_dataloader')
    values = {k.removeprefix('.dataset.'): v for k, v in flattened(loader, '').items()}
    if values.get('type') not in _LIST_DATASETS:
        return {}
    texts = {key: values[key] for key in _DATA_KEYS if isinstance(values.get(key), str)}
    paths = {key: path for key, path in texts.items() if '://' not in path}
    return paths | ({'type': 'RecordingDataset'} if values['type'] == 'RecordingDataset' else {})


def _has_spans(test_data: Mapping[str, Any]) -> bool:
    return test_data.get('type') == 'RecordingDataset'


def _list_class_folders(folder: Path, trained: Trained, list_file: Path) -> None:
    """Write a list that labels each video by the nearest folder above it that names a class."""
    labels = {class_key(name): label for label, name in enumerate(trained.classes)}
    rows = []
    for video in scan_folder(folder)[0]:
        keys = [class_key(name) for name in (folder.resolve().name, *Path(video).parent.parts)]
        if not (known := [labels[key] for key in keys if key in labels]):
            raise InputError(
                f"{folder / video} is not in a folder named after one of the model's classes, such "
                f'as {", ".join(trained.classes[:10])}. To label new videos, use `msrf predict`.'
            )
        rows.append((video, known[-1]))
    if not rows:
        raise InputError(f'{folder} holds neither videos nor a config from `msrf prepare`.')
    with atomic_path(list_file) as partial, partial.open('w', encoding='utf-8', newline='') as file:
        csv.writer(file).writerows([('video', 'label'), *rows])


def config_from_checkpoint(model: str, data: str | None, work_dir: str | None) -> Config:
    """Return a config that tests the model on its own test list, or on `data`.

    Args:
        data: A folder from `msrf prepare`, its config, or a folder with a folder for each class.
    """
    trained = load_trained(model, device='cpu')  # this checks the model's and the pipeline's types
    content = CheckpointLoader.load_checkpoint(model, map_location='cpu', logger='silent')
    run = Path(model).parent
    work_dir = work_dir or str(
        run if holds_training_run(run) else Path('work_dirs', Path(model).stem)
    )
    source, classes = _test_data(stored_config(content['meta'])), trained.classes
    if data is not None:
        configs = [Path(data)] if data.endswith('.py') else sorted(Path(data).glob('*_config.py'))
        if len(configs) > 1:
            raise InputError(f'{data} holds several configs. Name one, such as {configs[0]}.')
        if configs and configs[0].is_file():
            prepared = Config.fromfile(configs[0]).to_dict()
            source, classes = _test_data(prepared), class_names_in(prepared) or classes
            if _has_spans(source) and not is_multi_label(trained.model.cls_head):
                raise InputError(f'{data} has spans, but {model} learnt from clips. {_USE_DETECT}')
        elif Path(data).is_file():
            raise InputError(f'{data} is a file. After the model, give {_FOLDERS}. {_USE_DETECT}')
        else:
            list_file = Path(work_dir, 'test_videos.csv')
            make_work_folder(work_dir)
            _list_class_folders(Path(data), trained, list_file)
            source = {'ann_file': str(list_file), 'data_prefix.video': data}
    if 'ann_file' not in source:
        raise InputError(
            f'{data or model} names no list of videos to test on. After the model, give {_FOLDERS}.'
        )

    head = trained.model.cls_head
    dataset = {'type': 'VideoListDataset', 'pipeline': trained.cfg.test_pipeline, 'test_mode': True}
    metric: dict[str, Any] = {'type': 'AccMetric'}
    if trained.has_names:
        dataset['metainfo'] = {'classes': tuple(classes)}
    if is_multi_label(head):
        dataset |= {'multi_class': True, 'num_classes': head.num_classes}
        metric['metric_list'] = ('mean_average_precision',)
    if trained.cfg.model.cls_head.type == 'TwoStreamHead':
        metric['type'] = 'TwoStreamAccMetric'
    if _has_spans(source):
        metric = {'type': 'EventMetric'}
    is_cached = isinstance(trained.model, SnippetRecognizer)
    sampler = {'type': 'DefaultSampler', 'shuffle': False}
    cfg = Config(
        {
            'default_scope': 'mmaction',
            'work_dir': work_dir,
            'model': trained.cfg.model,
            'test_dataloader': {'batch_size': 1, 'sampler': sampler, 'dataset': dataset},
            'test_cfg': {'type': 'CachedTestLoop' if is_cached else 'TestLoop'},
            'test_evaluator': metric,
        }
    )
    cfg.merge_from_dict({f'test_dataloader.dataset.{key}': value for key, value in source.items()})
    return cfg
