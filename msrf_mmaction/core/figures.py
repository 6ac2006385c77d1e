"""The style, labels and saving that the figures of compare, explain and ablate share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names

from .atomic import atomic_path
from .files import PathLike

PICTURES = ('.png', '.jpg', '.jpeg', '.svg', '.pdf')
# matplotlib ships the first font. The others, if installed, add Chinese, Japanese and Korean.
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
    """Replace line breaks and other control characters in a user's text with spaces."""
    return ''.join(letter if letter.isprintable() else ' ' for letter in text)


def shortened(text: str, length: int = 28) -> str:
    """Shorten text by cutting out its middle, because long names often differ only at one end."""
    text, tail = printable(text), length // 3
    return text if len(text) <= length else f'{text[: length - tail - 1]}…{text[-tail:]}'


def short_names(files: Sequence[PathLike]) -> list[str]:
    """Return each file's stem, with the nearest folder that tells the files apart if needed."""
    parts = [(*Path(file).absolute().parent.parts, Path(file).stem) for file in files]
    # Checkpoints have the same names in every run, so they always need their folder.
    needs_folder = any(path[-1].startswith(('epoch_', 'iter_', 'best_')) for path in parts)
    for depth in range(1 + needs_folder, min(map(len, parts)) + 1):
        names = [path[-1] if depth == 1 else f'{path[-depth]}/{path[-1]}' for path in parts]
        if len(set(names)) == len(names):
            return names
    return [f'{path[-1]} ({number})' for number, path in enumerate(parts, 1)]


@contextmanager
def new_figure(
    width: float, height: float, layout: Any = 'constrained', *, save_to: PathLike | None = None
) -> Iterator[Figure]:
    """Yield a figure, sized in inches, that ignores pyplot's state and the user's matplotlibrc."""
    fonts = [font for font in _FONTS if font in get_font_names()]
    with matplotlib.style.context(['default', _STYLE, {'font.family': fonts}]):
        figure = Figure((width, height), dpi=100, layout=layout)
        yield figure
        if save_to:
            with atomic_path(save_to) as partial:
                figure.savefig(partial)
