"""Checks for properties of a corpus that inflate a score, or make it incomparable with published ones."""
