"""Work folders and resuming: no run overwrites another run's files or resumes the wrong run."""
