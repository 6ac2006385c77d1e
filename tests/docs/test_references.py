"""What the manual names exists, and its commands parse."""

import math
import os
import pkgutil
import re
from importlib.util import find_spec
from itertools import pairwise

import pytest
from mmengine.config import Config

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


@each_page
def test_named_files_and_modules_exist(page):
    spans = [span.split() for span in inline_code(page)]
    for words in (*spans, *commands(page)):
        for before, word in pairwise(['', *words]):
            path = word.partition('::')[0].rstrip('/')
            is_placeholder = re.search(r'[A-Z]{2}|[<{]', word)
            if before == '-m' and not is_placeholder:
                assert word == 'build' or find_spec(word), word
            elif '/' in word and path.split('/')[0] in FOLDERS and not is_placeholder:
                assert any(ROOT.glob(path)), word
            elif re.fullmatch(r'msrf_mmaction(\.\w+)+', word):
                pkgutil.resolve_name(word)


@each_page
def test_commands_parse_and_their_configs_take_their_options(page):
    for words in filter(None, map(as_msrf, commands(page))):
        arguments = parsed(words)
        if words[0] in ('train', 'test'):
            name = arguments.config
            if not (name.isupper() or (name.endswith('.py') and not os.path.exists(name))):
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


def test_the_stated_limits_are_the_codes():
    text = (ROOT / 'docs/formats.md').read_text(encoding='utf-8').partition('## Limits')[2]
    rows = [line.split('|')[2:4] for line in text.splitlines() if line.startswith('|')][2:]
    assert rows
    units = {'GiB': 2**30, 'MiB': 2**20, 'million': 10**6, 'billion': 10**9, None: 1}
    for stated, constant in rows:
        factors, unit = re.match(r' ([\d,]+(?: x \d+)?) ?([GM]iB|[mb]illion)?', stated).groups()
        limit = math.prod(map(int, factors.replace(',', '').split(' x '))) * units[unit]
        assert limit == pkgutil.resolve_name(f'msrf_mmaction.{constant.strip("` ")}'), constant
