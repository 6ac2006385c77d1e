"""Checks and times everything that concerns a GPU: `python -m benchmarks.gpu`."""
