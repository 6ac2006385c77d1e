"""Convolution and normalisation: definitions, and fast paths for the CPU."""
