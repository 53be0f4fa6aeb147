"""The tables and sentences on gaps between groups, planned comparisons, seeds and feature importance."""
