"""Files that the project writes: the cache, tables, locks, and the inventory of a run's files."""
