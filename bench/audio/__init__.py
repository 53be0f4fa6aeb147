"""Audio: decoding, and what is derived from the samples alone."""
