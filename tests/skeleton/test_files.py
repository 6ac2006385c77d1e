import os
import pickle
import pickletools
from collections import OrderedDict
from pathlib import Path

import numpy as np
import pytest
from mmaction.datasets import PoseDataset

from msrf_mmaction.core.errors import InputError
from msrf_mmaction.skeleton import files
from msrf_mmaction.skeleton.files import read_pickle, write_skeletons, write_video_skeleton

ARRAYS = [
    np.arange(24, dtype=np.float16).reshape(2, 3, 4),
    np.arange(24, dtype='>f4').reshape(2, 3, 4).T,
    np.arange(24).reshape(2, 3, 4).transpose(1, 0, 2),
    np.arange(24, dtype=np.int16)[::2],
    np.zeros((0, 5, 17, 2), np.float32),
    np.broadcast_to(True, (3,)),
    np.array(['a', 'ßc']),
    np.array(2.5),
]
CONTENT = OrderedDict(arrays=ARRAYS, size=(np.int64(3), np.float16(0.5)), valid={0.5: {1}})


class Calls:
    def __init__(self, *reduction):
        self.reduction = reduction

    def __reduce__(self):
        return self.reduction


def assert_is_content(loaded):
    assert (loaded['size'], loaded['valid']) == ((3, 0.5), {0.5: {1}})
    for actual, expected in zip(loaded['arrays'], ARRAYS, strict=True):
        assert type(actual) is np.ndarray
        assert (actual.shape, actual.dtype.name) == (expected.shape, expected.dtype.name)
        np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize('protocol', range(6))
def test_reads_what_pickle_wrote_under_either_numpy(tmp_path, protocol):
    content = pickle.dumps(CONTENT, protocol)
    if protocol < 4:  # names are lines of text, so they can be given NumPy 1's spelling
        content = content.replace(b'numpy._core', b'numpy.core')
    (tmp_path / 'a.pkl').write_bytes(content)
    assert_is_content(read_pickle(tmp_path / 'a.pkl'))


def test_written_files_name_nothing_that_numpy_1_lacks(tmp_path):
    write_video_skeleton(tmp_path / 'a.pkl', CONTENT)
    content = (tmp_path / 'a.pkl').read_bytes()
    assert [op.name for op, *_ in pickletools.genops(content)].count('STACK_GLOBAL') == 1
    assert b'core' not in content
    for loaded in (read_pickle(tmp_path / 'a.pkl'), pickle.loads(content)):
        assert_is_content(loaded)
        assert all(array.flags.writeable for array in loaded['arrays'])


@pytest.mark.parametrize(('split', 'part'), [(None, None), ({'val': ['a']}, 'val')])
def test_stock_pose_dataset_loads_written_files(tmp_path, split, part):
    write_skeletons(tmp_path / 'a.pkl', [dict(frame_dir='a', label=3, keypoint=ARRAYS[0])], split)
    (entry,) = map(PoseDataset(str(tmp_path / 'a.pkl'), [], split=part).get_data_info, [0])
    np.testing.assert_array_equal(entry['keypoint'], ARRAYS[0])


def test_what_could_not_be_read_back_is_not_written(tmp_path):
    write_video_skeleton(tmp_path / 'a.pkl', {'frame_dir': 'a'})
    with pytest.raises(TypeError, match='plain data'):
        write_video_skeleton(tmp_path / 'a.pkl', {'frame_dir': Path('a')})
    assert read_pickle(tmp_path / 'a.pkl') == {'frame_dir': 'a'}


def test_a_pickle_calls_nothing_and_holds_no_pointers(tmp_path):
    path, trace = tmp_path / 'a.pkl', tmp_path / 'trace'
    for content in (
        Calls(os.mkdir, (str(trace),)),
        Calls(np.ndarray, ((1,), 'O', bytes(8))),
        np.array([None]),
        np.zeros(1, [('a', 'O')]),
    ):
        path.write_bytes(pickle.dumps([content]))
        with pytest.raises(InputError, match=r'a\.pkl was not loaded'):
            read_pickle(path)
    assert not trace.exists()


def test_a_list_named_a_trillion_times_is_read_once(tmp_path):
    nested = [1]
    for _ in range(40):
        nested = [nested, nested]
    (tmp_path / 'a.pkl').write_bytes(pickle.dumps(nested))
    first, second = read_pickle(tmp_path / 'a.pkl')
    assert first is second


def test_absent_damaged_and_oversized_files_are_named(tmp_path, monkeypatch):
    path = tmp_path / 'a.pkl'
    with pytest.raises(InputError, match=r'a\.pkl cannot be read'):
        read_pickle(path)
    for content in (b'', b'<html>', pickle.dumps(CONTENT)[:200]):
        path.write_bytes(content)
        with pytest.raises(InputError, match=r'a\.pkl was not loaded'):
            read_pickle(path)
    monkeypatch.setattr(files, 'MAX_FILE_BYTES', 100)
    with pytest.raises(InputError, match=r'a\.pkl exceeds the limit'):
        read_pickle(path)
