"""The tables of --importance: the importance of each group of features, and the effect size of each feature."""
