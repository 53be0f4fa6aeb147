"""The parameters of a featureset that have several values, of which each fold selects one."""
