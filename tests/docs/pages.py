"""Reading the manual: its pages' links, code and commands."""

import shlex
import shutil
import subprocess
import tempfile
from argparse import Namespace
from functools import cache

from markdown_it import MarkdownIt

from msrf_mmaction.apis.train import stock_tool
from msrf_mmaction.cli.main import build_parser
from msrf_mmaction.cli.train_and_test import own_parser
from tests.support import ROOT

PAGES = [
    str(path.relative_to(ROOT)) for path in sorted([*ROOT.glob('*.md'), *ROOT.glob('docs/**/*.md')])
]
SHELLS = ('', 'sh', 'bash', 'shell')
# With no PATH, bash expands the words of every command and hands them here instead of running it.
_RECORDER = """
set -f
exec 3>&1 >/dev/null
record() { printf '%s\\0' "$@" >&3; printf '\\1' >&3; }
command_not_found_handle() { record "$@"; }
cd() { :; }
source() { :; }
"""


@cache
def tokens(page):
    """Every block and every piece of inline text, in order."""
    blocks = MarkdownIt().enable('table').parse((ROOT / page).read_text(encoding='utf-8'))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def inline_code(page):
    return [token.content for token in tokens(page) if token.type == 'code_inline']


def blocks(page):
    """Each fenced block's language and text."""
    return [(token.info, token.content) for token in tokens(page) if token.type == 'fence']


@cache
def commands_in(block):
    """The words of each command, with variables and braces expanded but not wildcards."""
    # A word with a slash is not looked up, so each that could start a command becomes a function.
    paths = {word for word in shlex.split(block, comments=True) if word.endswith('.sh')}
    paths |= {line.split()[0] for line in block.splitlines() if line.startswith(('/', '.'))}
    functions = ''.join(f'function {path} {{ record {path} "$@"; }}\n' for path in paths)
    with tempfile.TemporaryDirectory() as scratch:
        shell = subprocess.run(
            [shutil.which('bash'), '-c', _RECORDER + functions + block],
            cwd=scratch,
            env={'PATH': scratch},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
    assert not shell.stderr, block
    return [command.split('\0')[:-1] for command in shell.stdout.split('\1')[:-1]]


def as_msrf(words):
    """The words after `msrf` for a command that amounts to it, or None."""
    match words:
        case ['msrf', *rest] | ['python', '-m', 'msrf_mmaction', *rest]:
            return rest
        case ['python', 'tools/train.py' | 'tools/test.py' as tool, *rest]:
            return [tool[len('tools/') : -len('.py')], *rest]
        case ['tools/dist_train.sh', config, processes, *rest]:
            return ['train', config, '--processes', processes, *rest]
        case ['tools/dist_test.sh', config, checkpoint, processes, *rest]:
            return ['test', config, checkpoint, '--processes', processes, *rest]
        case ['tools/demo.sh', *rest]:
            return ['demo', *rest]
    return None


def parsed(words):
    """What the real parsers make of the words after `msrf`."""
    arguments = build_parser(words[0]).parse_args(words)
    if words[0] not in ('train', 'test'):
        return arguments
    ours, rest = own_parser(words[0]).parse_known_args(arguments.words)
    _, stock = stock_tool(words[0], rest)
    return Namespace(**vars(ours), **vars(stock))
