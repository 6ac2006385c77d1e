import pytest

from msrf_mmaction.annotations.video_files import VideoFinder, list_videos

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
        ('/data/upload/3/12345678-1.mp4', FILES[:1]),
        ('1a2b3c4d-x.mp4', FILES[5:]),
        ('/data/upload/3/1a2b3c4d-2.mp4', FILES[1:3]),
        ('/data/local-files/?d=sit/caf%C3%A9.MOV', FILES[3:4]),
        ('20240105-1.mp4', []),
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


@pytest.mark.parametrize('space', ['\xa0', '\u202f', '\u3000', ' \u200b'])
def test_unusual_spaces_match_ordinary_ones(space):
    plain, unusual = 'run/my clip.mp4', f'run/my{space}clip.mp4'
    assert VideoFinder([plain]).find(unusual) == [plain]
    assert VideoFinder([unusual]).find(plain) == [unusual]
    assert VideoFinder([plain, unusual]).find(unusual) == [unusual]


def test_an_upload_finds_the_name_that_label_studio_simplified():
    files = ['run/My clip (2).mp4', 'run/My clip.mp4']
    assert VideoFinder(files).find('/data/upload/1/0a1b2c3d-My_clip_2.mp4') == files[:1]


def test_folders_of_frames_are_clips_but_thumbnails_are_not(tmp_path):
    for folder in ('jump/v1', 'jump/v2', 'jump/thumbs', 'jump', 'frames/jump/v2'):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        for number in range(3):
            (tmp_path / f'{folder}/img_{number:05}.jpg').touch()
    assert list_videos(tmp_path) == ['frames/jump/v2', 'jump/v1', 'jump/v2']
    (tmp_path / 'jump/v2.mp4').touch()
    assert list_videos(tmp_path) == ['jump/v1', 'jump/v2.mp4']


@pytest.mark.parametrize('name', ['b', 'B.CAM', 'clips/run/b.cam'])
def test_finding_a_video_with_an_unknown_suffix(name):
    assert VideoFinder(['run/b.cam']).find(name) == ['run/b.cam']
