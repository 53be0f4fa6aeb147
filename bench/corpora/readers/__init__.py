"""A reader for each layout of a corpus directory. To add one, see `base`."""
