"""Shared parts of the estimators: scaling, tuning by speaker, calibration, and one fit for each target."""
