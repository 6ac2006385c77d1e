"""What the pictures of `msrf compare` and `msrf explain` share."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names

from .atomic import atomic_path

PICTURES = ('.png', '.jpg', '.jpeg', '.svg', '.pdf')
# Only the first comes with matplotlib. The others, where installed, add Chinese, Japanese, Korean.
_FONTS = ('DejaVu Sans', 'Noto Sans CJK JP', 'WenQuanYi Zen Hei', 'Droid Sans Fallback')
_STYLE = {
    'text.parse_math': False,  # a class may be called '$5 or $10'
    'font.size': 9,
    'axes.titlesize': 10,
    'axes.spines.top': False,
    'axes.spines.right': False,
    'legend.frameon': False,
}


def printable(text: str) -> str:
    """Users' text on one line, without control characters."""
    return ''.join(letter if letter.isprintable() else ' ' for letter in text)


def shortened(text: str, length: int = 28) -> str:
    """Cut the middle: long names often differ only at one end."""
    text, tail = printable(text), length // 3
    return text if len(text) <= length else f'{text[: length - tail - 1]}…{text[-tail:]}'


def short_names(files: Sequence[str | os.PathLike[str]]) -> list[str]:
    """Name files without their suffix, and with the first folder that tells them apart."""
    parts = [(*Path(file).absolute().parent.parts, Path(file).stem) for file in files]
    # Every run calls its checkpoints the same.
    says_little = any(path[-1].startswith(('epoch_', 'iter_', 'best_')) for path in parts)
    for depth in range(1 + says_little, min(map(len, parts)) + 1):
        names = [path[-1] if depth == 1 else f'{path[-depth]}/{path[-1]}' for path in parts]
        if len(set(names)) == len(names):
            return names
    return [f'{path[-1]} ({number})' for number, path in enumerate(parts, 1)]


@contextmanager
def new_figure(width: float, height: float, layout: Any = 'constrained') -> Iterator[Figure]:
    """A figure in inches, free of pyplot's state and of the user's matplotlibrc."""
    fonts = [font for font in _FONTS if font in get_font_names()]
    with matplotlib.style.context(['default', _STYLE, {'font.family': fonts}]):
        yield Figure((width, height), dpi=100, layout=layout)


def save_figure(figure: Figure, path: str | os.PathLike[str]) -> None:
    with atomic_path(path) as partial:
        figure.savefig(partial)
