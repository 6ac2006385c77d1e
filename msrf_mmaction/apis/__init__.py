"""The functions behind the `msrf` command."""
