class InputError(ValueError):
    """A fault in the user's files or options. The `msrf` command shows it without a traceback."""

    def __init__(self, message: str) -> None:
        # torch raises a data worker's error again, with the worker's traceback as the text.
        name = type(self).__name__
        if message.startswith(f'Caught {name} in '):
            message = message.rpartition(f'.{name}: ')[2].rstrip()
        super().__init__(message)
