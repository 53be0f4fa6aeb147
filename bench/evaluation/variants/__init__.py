"""Variations of a cell's parameters or training data: tuned parameters, auxiliary corpora, fewer speakers."""
