"""Datasets and their lists."""
