"""Errors that the user can fix, which the `msrf` command shows without a traceback."""

import errno
import re

_FREE_SPACE = 'Free some space, or write to another disk.'
_ADVICE_BY_ERRNO = {
    errno.ENOSPC: _FREE_SPACE,
    errno.EDQUOT: _FREE_SPACE,
    errno.EFBIG: 'Raise the limit on file size (ulimit -f), or write to another disk.',
    errno.EROFS: 'Write to another folder.',
    errno.EACCES: 'Change its permissions, or use another folder.',
    errno.EPERM: 'Change its permissions, or use another folder.',
}
SHARED_MEMORY_ADVICE = (
    'Give the container more shared memory (docker run --shm-size 8g), or lower num_workers in '
    'each dataloader. num_workers=0 needs no shared memory.'
)
# torch and tempfile raise these errors without an errno, so they are recognised by their text.
_MESSAGE_BY_PATTERN = {
    r'unable to allocate shared memory|out of shared memory|unable to \w+ (to )?file </torch_': (
        f'The data workers ran out of shared memory (/dev/shm). {SHARED_MEMORY_ADVICE}'
    ),
    r'No usable temporary directory': (
        'The temporary folder is full or read-only. Set TMPDIR to a folder with free space.'
    ),
    r'gloo.*(Connection (closed|reset) by peer|Broken pipe)': (
        'Another process of this run has stopped. Its message gives the cause.'
    ),
}


class InputError(ValueError):
    """A problem with the user's files or options. `msrf` shows it without a traceback."""

    def __init__(self, message: object) -> None:
        # torch re-raises a data worker's error with the traceback as its text. Keep the message.
        name, text = type(self).__name__, str(message)
        if text.startswith(f'Caught {name} in '):
            text = text.rpartition(f'.{name}: ')[2].rstrip()
        super().__init__(text)


def explain_system_error(error: BaseException | None) -> str | None:
    """Return advice for a full disk, a read-only folder and the like. Otherwise return None."""
    if error is None:
        return None
    if isinstance(error, OSError | RuntimeError):
        for pattern, message in _MESSAGE_BY_PATTERN.items():
            if re.search(pattern, str(error)):
                return message
        # Parse the errno from the text, because an error from a data worker keeps only its text.
        for number, detail in re.findall(r'\[Errno (\d+)\] (.*)', str(error)):
            if advice := _ADVICE_BY_ERRNO.get(int(number)):
                return f'{detail}. {advice}'
    return explain_system_error(error.__cause__ or error.__context__)


def as_input_error(error: OSError, path: object) -> InputError:
    """Name the file that failed, which is `path` unless the error has one, and add any advice."""
    advice = _ADVICE_BY_ERRNO.get(error.errno or 0, '')
    return InputError(f'{error.filename or path}: {error.strerror or error}. {advice}'.rstrip())


def short_message(error: BaseException) -> str:
    """Shorten another library's error to one line, to be quoted in one of our messages."""
    return ' '.join(str(error).split())[:300] or type(error).__name__
