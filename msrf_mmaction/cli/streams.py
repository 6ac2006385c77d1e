"""Keeping standard output for a command's results, so that another program can read them."""

import logging
import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, redirect_stdout
from typing import TextIO

from tqdm import tqdm

from ..upstream.patching import replaced


def print_line(text: str, stream: TextIO) -> None:
    """Print past any progress bar. Control characters in a file or class name are escaped."""
    shown = re.sub(r'[\x00-\x1f\x7f-\x9f]', lambda control: ascii(control[0])[1:-1], text)
    encoding = stream.encoding or 'utf-8'
    shares_bar = stream is sys.stderr or stream.isatty()
    with tqdm.external_write_mode(sys.stderr) if shares_bar else nullcontext():
        print(shown.encode(encoding, 'backslashreplace').decode(encoding), file=stream, flush=True)


def _show_warning(message: Warning | str, *source: object) -> None:
    print_line(f'Warning: {message}', sys.stderr)


@contextmanager
def results_stream() -> Iterator[TextIO]:
    """Yield standard output, and send everything else to standard error."""
    out = sys.stdout
    try:
        with ExitStack() as stack:
            # mmengine's handlers keep their own reference to stdout. Without it, there are none.
            logs = sys.modules.get('mmengine.logging')
            for handler in logs.MMLogger.get_current_instance().handlers if logs else ():
                if type(handler) is logging.StreamHandler:
                    stack.enter_context(replaced(handler, 'stream', sys.stderr))
            stack.enter_context(replaced(warnings, 'showwarning', _show_warning))
            stack.enter_context(redirect_stdout(sys.stderr))
            yield out
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # as with `| head`. Silence stdout, or the flush at exit fails too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), out.fileno())
        sys.exit(141)
