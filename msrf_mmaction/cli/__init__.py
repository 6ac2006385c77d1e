"""The `msrf` command: arguments and output only."""
