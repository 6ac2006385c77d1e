"""What a runner does for its datasets: checks, splits, unreadable videos and dumps."""
