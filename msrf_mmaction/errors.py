class InputError(ValueError):
    """A fault in the user's files or options. The `msrf` command shows it without a traceback."""

    def __init__(self, message: object) -> None:
        # torch raises a data worker's error again, with the worker's traceback as the text.
        name, text = type(self).__name__, str(message)
        if text.startswith(f'Caught {name} in '):
            text = text.rpartition(f'.{name}: ')[2].rstrip()
        super().__init__(text)
