"""Training a pipeline on a whole corpus, storing it, and predicting with it."""
