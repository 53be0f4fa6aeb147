"""`--test-conditions`: each fold's fitted pipeline also predicts degraded copies of its test clips."""
