import pytest
from mmengine.config import Config
from mmengine.logging import MessageHub
from mmengine.runner import Runner

from tests.support import tiny_config

FORMATTER = 'mmengine.config.config.FormatCode'


def interrupt(*args, **kwargs):
    raise KeyboardInterrupt


@pytest.mark.slow
def test_ctrl_c_during_a_save_stays_an_interrupt(figures, tmp_path, monkeypatch):
    runner = Runner.from_cfg(tiny_config(figures, tmp_path))
    runner.train()
    before = {path.name: path.read_bytes() for path in tmp_path.glob('*.pth')}
    for step in (FORMATTER, 'torch.save', 'os.fsync'):
        with monkeypatch.context() as patch:
            patch.setattr(step, interrupt)
            with pytest.raises(KeyboardInterrupt):
                runner.save_checkpoint(str(tmp_path), 'epoch_1.pth')
        assert {path.name: path.read_bytes() for path in tmp_path.glob('*.pth')} == before


def test_ctrl_c_while_the_log_is_copied_is_not_swallowed():
    hub = MessageHub('interrupted')
    hub.update_info('slow', type('Slow', (), {'__deepcopy__': interrupt})())
    with pytest.raises(KeyboardInterrupt):
        hub.state_dict()


def test_ctrl_c_leaves_a_config_file_whole(tmp_path, monkeypatch):
    Config({'a': 1}).dump(tmp_path / 'config.py')
    monkeypatch.setattr(FORMATTER, interrupt)
    with pytest.raises(KeyboardInterrupt):
        Config({'a': 2}).dump(tmp_path / 'config.py')
    assert [path.read_text() for path in tmp_path.iterdir()] == ['a = 1\n']
