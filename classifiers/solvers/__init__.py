"""The linear algebra that the estimators share: kernels, least squares, and their reuse between folds."""
