"""The tables and sentences on tuned and swept parameters, auxiliary corpora and learning curves."""
