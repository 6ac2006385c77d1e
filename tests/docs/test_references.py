"""What the manual names exists, and its commands parse."""

import math
import os
import pkgutil
import re
from importlib.util import find_spec
from itertools import pairwise

import pytest
from mmengine.config import Config

import msrf_mmaction
from msrf_mmaction.apis.shipped_configs import find_config
from msrf_mmaction.cli.main import main
from tests.docs.pages import (
    PAGES,
    SHELLS,
    as_msrf,
    blocks,
    commands_in,
    inline_code,
    parsed,
    tokens,
)
from tests.support import ROOT

FOLDERS = ('benchmarks', 'configs', 'docs', 'experiments', 'msrf_mmaction', 'tests', 'tools')
each_page = pytest.mark.parametrize('page', PAGES)


@pytest.fixture(autouse=True)
def _in_the_checkout(monkeypatch):
    monkeypatch.chdir(ROOT)


def anchors(page):
    """As GitHub makes them from the headings."""
    titles = (text.content for tag, text in pairwise(tokens(page)) if tag.type == 'heading_open')
    return {re.sub(r'[^\w -]', '', title.lower()).replace(' ', '-') for title in titles}


def links(page):
    """Each link within the project, as a path from its root and an anchor."""
    for token in tokens(page):
        target = token.attrGet('href') or token.attrGet('src')
        if target and '://' not in target:
            path, _, anchor = target.partition('#')
            yield os.path.normpath(f'{page}/../{path}') if path else page, anchor


def commands(page):
    shell_blocks = (text for language, text in blocks(page) if language in SHELLS)
    return [words for text in shell_blocks for words in commands_in(text)]


@each_page
def test_links_and_anchors_lead_somewhere(page):
    broken = [
        (path, anchor)
        for path, anchor in links(page)
        if not os.path.exists(path) or (anchor and anchor not in anchors(path))
    ]
    assert not broken


def test_the_readme_leads_to_every_page():
    assert {page for page in PAGES if page.startswith('docs/')} <= dict(links('README.md')).keys()


@pytest.mark.slow
@each_page
def test_named_files_and_modules_exist(page):
    spans = [span.split() for span in inline_code(page)]
    for words in (*spans, *commands(page)):
        for before, word in pairwise(['', *words]):
            path = word.partition('::')[0].rstrip('/')
            is_placeholder = re.search(r'[A-Z]{2}|[<{]', word)
            is_marker = re.fullmatch(
                r"'?not( slow)?|slow|exhaustive", word
            )  # pytest's -m, not Python's
            if before == '-m' and not is_placeholder and not is_marker:
                assert word == 'build' or find_spec(word), word
            elif '/' in word and path.split('/')[0] in FOLDERS and not is_placeholder:
                assert any(ROOT.glob(path)), word
            elif re.fullmatch(r'msrf_mmaction(\.\w+)+', word):
                pkgutil.resolve_name(word)


@pytest.mark.slow
@each_page
def test_commands_parse_and_their_configs_take_their_options(page):
    for words in filter(None, map(as_msrf, commands(page))):
        arguments = parsed(words)
        if words[0] in ('train', 'test'):
            name = arguments.config
            if not (
                name.isupper() or (name.endswith(('.py', '.pth')) and not os.path.exists(name))
            ):
                Config.fromfile(find_config(name)).merge_from_dict(arguments.cfg_options or {})


@each_page
def test_commands_in_the_text_name_real_options(page, capsys):
    """They hold placeholders and leave words out, so they cannot be parsed whole."""
    for span in inline_code(page):
        if found := re.match(r'msrf ([a-z]+)', span):
            with pytest.raises(SystemExit, match=r'^0$'):
                main([found[1], '--help'])
            known = re.findall(r'--[\w-]+', capsys.readouterr().out)
            assert set(re.findall(r'--[\w-]+', span)) <= set(known), span


DOCUMENTED_PATHS = (
    *(
        'apis.ablate.ablate',
        'apis.compare.compare',
        'apis.explain.explain',
        'apis.export.export_onnx',
    ),
    *('apis.poses.extract_poses', 'apis.predict.predict', 'apis.prepare.prepare'),
    *('apis.publish.publish', 'apis.shots.describe_shots', 'apis.shots.fill_shot_cache'),
    *('apis.trained.load_trained', 'shots.find_cuts', 'skeleton.estimation.videos.estimate_video'),
    *('skeleton.files.read_pickle', 'skeleton.files.write_skeletons'),
    *('skeleton.files.write_video_skeleton', 'video.VideoReader', 'video.check_video'),
    'video.repack_video',
)
# The constant behind each row of the table of limits.
LIMITS = {
    'Pixels in a frame': 'video.errors.MAX_PIXELS',
    'Frames in a video': 'video.errors.MAX_FRAMES',
    'Pixels in a video that must be decoded whole': 'video.errors.MAX_SCANNED_PIXELS',
    'Videos in a folder, or lines in a list': 'annotations.video_files.MAX_VIDEOS',
    'Characters in a line': 'annotations.tables.text_files.MAX_LINE',
    'A list, table or label map': 'annotations.tables.text_files.MAX_BYTES',
    'Classes in a label map': 'annotations.label_maps.MAX_CLASSES',
    'A skeleton file to read': 'skeleton.files.MAX_FILE_BYTES',
    'People in a frame of it': 'skeleton.entries.MAX_PEOPLE',
    'Joints in a layout': 'skeleton.layouts.MAX_JOINTS',
    'A `.pkl` that `msrf poses` writes': 'apis.poses.output.MAX_DENSE_BYTES',
    'Joints estimated in one video': 'skeleton.estimation.slots.MAX_JOINTS',
    "Characters in a checkpoint's config": 'checkpoints.stored_config.MAX_CHARACTERS',
    'Steps in its pipeline': 'checkpoints.allowed_types.MAX_STEPS',
    "Frames or pixels in such a step's arguments": 'checkpoints.allowed_types.MAX_STEP_NUMBER',
    'A test dump': 'apis.compare.dumps.MAX_DUMP_BYTES',
    "An ablation's plan": 'apis.ablate.plan.MAX_PLAN_BYTES',
    'Its variants x splits x seeds x tests': 'apis.ablate.plan.MAX_TESTS',
    'Videos in one `msrf explain`': 'cli.explain.MAX_VIDEOS',
    'Models in one `msrf explain`': 'cli.explain.MAX_CHECKPOINTS',
}


def test_the_stated_limits_are_the_codes():
    text = (ROOT / 'docs/formats.md').read_text(encoding='utf-8').partition('## Limits')[2]
    rows = [line.split('|')[1:3] for line in text.splitlines() if line.startswith('|')][2:]
    assert rows
    units = {'GiB': 2**30, 'MiB': 2**20, 'million': 10**6, 'billion': 10**9, None: 1}
    for what, stated in rows:
        constant = LIMITS[what.strip()]
        factors, unit = re.match(r' ([\d,]+(?: x \d+)?) ?([GM]iB|[mb]illion)?', stated).groups()
        limit = math.prod(map(int, factors.replace(',', '').split(' x '))) * units[unit]
        assert limit == pkgutil.resolve_name(f'msrf_mmaction.{constant}'), constant


def test_the_api_page_lists_every_export():
    page = (ROOT / 'docs/api.md').read_text(encoding='utf-8')
    for name in msrf_mmaction.__all__:
        assert f'`{name}' in page, name
        assert getattr(msrf_mmaction, name).__name__ == name


@pytest.mark.parametrize('path', DOCUMENTED_PATHS)
def test_paths_that_earlier_manuals_showed_still_work(path):
    assert callable(pkgutil.resolve_name(f'msrf_mmaction.{path}'))
