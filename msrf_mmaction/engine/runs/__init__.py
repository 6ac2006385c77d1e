"""Work folders and resuming: a run never harms or impersonates another."""
