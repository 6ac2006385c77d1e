"""The `speed` key of a config."""
