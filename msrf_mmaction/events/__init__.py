"""Spans of time: from frames to scores to events, and scoring events against the truth."""
