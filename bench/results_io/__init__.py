"""Results directories: which files a run owns, when they may be replaced, and how they are written and read."""
