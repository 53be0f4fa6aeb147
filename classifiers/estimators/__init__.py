"""The scikit-learn estimators that the classifiers build."""
