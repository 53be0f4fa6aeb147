"""The report of a study: one grid of cells on several corpora."""
