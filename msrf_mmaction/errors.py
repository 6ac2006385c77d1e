class InputError(ValueError):
    """A fault in the user's files or options. The `msrf` command shows it without a traceback."""
