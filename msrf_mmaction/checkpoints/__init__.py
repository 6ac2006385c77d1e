"""Where checkpoints come from, what they store, and fitting their weights to a model."""
