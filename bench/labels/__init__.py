"""Parsing of a corpus's label columns into a target: classes, binary labels or ratings."""
