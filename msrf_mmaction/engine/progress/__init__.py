"""Following a run: recording its losses and predictions, and showing its progress."""
