"""The feature sets of openSMILE, and how they are run."""
