"""Loading of a corpus directory or a manifest as one table of clips. `loader.load_corpus` is the entry point."""
