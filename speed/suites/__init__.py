"""Each module has `run_suite(work_directory)`, which yields the rows of one table."""
