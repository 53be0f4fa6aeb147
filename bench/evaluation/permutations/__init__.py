"""The permutation test: every fold refitted on permuted labels."""
