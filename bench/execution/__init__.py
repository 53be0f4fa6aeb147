"""Running jobs on processes, threads or a cluster, and the keys under which their results are cached."""
