import pytest
from mmengine.runner import Runner

from msrf_mmaction.upstream import patching


def test_a_patch_is_recorded_with_its_purpose(monkeypatch):
    monkeypatch.setattr(patching, 'PATCHES', {})

    class Counter:
        @classmethod
        def following(cls, number):
            return number + 1

    def doubled(following, cls, number):
        """Double the result."""
        return 2 * following(cls, number)

    patching.around(Counter, 'following', doubled)
    assert Counter.following(3) == 8
    assert patching.PATCHES == {'Counter.following': 'Double the result.'}


def test_a_second_patch_of_one_target_is_refused():
    before = Runner.train
    with pytest.raises(RuntimeError, match=r'Runner\.train is already patched'):
        patching.around(Runner, 'train', lambda train, runner: None)
    assert Runner.train is before


def test_every_patch_says_what_it_does():
    assert [target for target, purpose in patching.PATCHES.items() if not purpose] == []
