"""Fitting the small recipe: statistics are computed once, then a head is solved for."""
