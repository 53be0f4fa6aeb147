"""`--per-corpus`: one grid of cells on several corpora."""
