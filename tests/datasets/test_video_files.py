import pytest

from msrf_mmaction.datasets.video_files import VideoFinder, list_videos

FILES = ['run/1.mp4', 'run/2.mp4', 'sit/2.mp4', 'sit/cafe\u0301.MOV', 'sit/x.avi', 'sit/x.mp4']


@pytest.mark.parametrize(
    ('name', 'found'),
    [
        ('./run/1.mp4', FILES[:1]),
        ('1', FILES[:1]),
        ('C:\\clips\\Run\\1.MP4', FILES[:1]),
        ('sit/1.mp4', []),
        ('2.mp4', FILES[1:3]),
        ('caf\u00e9.mov', FILES[3:4]),
        ('x.mp4', FILES[5:]),
    ],
)
def test_finding(name, found):
    assert VideoFinder(FILES).find(name) == found


def test_listing_follows_links_and_passes_over_debris(tmp_path):
    for name in ('in/a/1.MP4', 'in/a/._1.MP4', 'in/a/n.txt', 'in/__MACOSX/a/1.mp4', 'far/2.avi'):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / 'in/b').symlink_to(tmp_path / 'far')
    (tmp_path / 'in/a/loop').symlink_to(tmp_path / 'in')
    assert list_videos(tmp_path / 'in') == ['a/1.MP4', 'b/2.avi']
