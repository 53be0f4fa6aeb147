"""Extracting features from clips into the cache, and loading them as the input of a fit."""
