"""Convolution and normalisation: definitions, and fast paths."""
