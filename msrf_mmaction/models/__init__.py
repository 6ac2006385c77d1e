"""Registered backbones, and the checking of their checkpoints."""
