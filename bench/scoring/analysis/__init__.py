"""Analyses of the scores: by group of clips, by seed and by group of features."""
